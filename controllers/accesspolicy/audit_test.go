package accesspolicy

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

func TestWhatStatusShowsToViolateAPolicy(t *testing.T) {
	policy := &infrav1alpha1.OpenStackAccessPolicy{Spec: infrav1alpha1.OpenStackAccessPolicySpec{RequireAllowList: true, ShortestPrefix: &infrav1alpha1.ShortestPrefix{IPv4: 16}}}
	subnet := func(cidr string, shared bool) string {
		return fmt.Sprintf(`network: {shared: %t, subnets: [{cidr: %s}]}, apiAccess: {entries: [{cidr: %[2]s, source: Subnet}]}`, shared, cidr)
	}
	verdict := func(reason string) string { return `conditions: [{type: APIAccessEnforced, reason: ` + reason + `}], ` }
	const wideEntry = `apiAccess: {entries: [{cidr: 10.0.0.0/8, source: AllowList}]}`
	for status, want := range map[string]string{
		subnet("128.0.0.0/2", false):                      "subnet 128.0.0.0/2",
		subnet("10.0.0.0/8", true):                        "subnet 10.0.0.0/8",
		subnet("10.0.0.0/8", false):                       "",
		verdict("NodeExposed"):                            "can get past the list",
		verdict("Applying") + wideEntry:                   "",
		verdict("Paused") + wideEntry:                     "stays in force",
		verdict("NotManaged") + `apiAccess: {mode: Open}`: "the cluster is Open",
		verdict("Paused") + `apiAccess: {entries: [{cidr: 10.0.0.0/8, source: Management}]}`: "",
	} {
		g, cluster := NewWithT(t), &infrav1.OpenStackCluster{}
		g.Expect(yaml.UnmarshalStrict([]byte(`{spec: {apiServerLoadBalancer: {restricted: true}, controlPlaneEndpoint: {host: api}}, status: {`+status+`}}`), cluster)).To(Succeed())
		if faults := auditStatus(policy, cluster, true); want == "" {
			g.Expect(faults).To(BeEmpty(), status)
		} else {
			g.Expect(faults).To(ConsistOf(HaveField("Detail", ContainSubstring(want))), status)
		}
	}
}
