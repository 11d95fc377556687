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
	const (
		wideConfirmed = `ready: true, apiServerLoadBalancer: {allowedCIDRs: [10.0.0.0/8]}, `
		enforced      = `conditions: [{type: APIAccessEnforced, status: "True"}]`
	)
	for _, c := range []struct {
		status         string
		violatedBefore bool
		want           string
	}{
		{subnet("128.0.0.0/2", false), false, "subnet 128.0.0.0/2"},
		{subnet("10.0.0.0/8", true), false, "subnet 10.0.0.0/8"},
		{subnet("10.0.0.0/8", false), false, ""},
		{verdict("NodeExposed"), false, "can get past the list"},
		{verdict("Applying") + wideConfirmed, false, ""},
		{verdict("Paused") + wideConfirmed, false, "stays in force"},
		{verdict("Unverified") + wideConfirmed + `apiAccess: {entries: [{cidr: 192.0.2.7/32, source: Spec}]}`, false, "stays in force"},
		{verdict("Paused") + wideConfirmed + `apiAccess: {entries: [{cidr: 10.0.0.0/8, source: Management}]}`, false, ""},
		{verdict("NotManaged") + `ready: true, apiAccess: {mode: Open}`, false, "may be Open"},
		{verdict("Paused"), false, ""},
		{verdict("Paused"), true, "an earlier violation"},
		{enforced, true, ""},
	} {
		g, cluster := NewWithT(t), &infrav1.OpenStackCluster{}
		g.Expect(yaml.UnmarshalStrict([]byte(`{spec: {apiServerLoadBalancer: {restricted: true}, controlPlaneEndpoint: {host: api}}, status: {`+c.status+`}}`), cluster)).To(Succeed())
		if faults := auditCluster(policy, cluster, c.violatedBefore); c.want == "" {
			g.Expect(faults).To(BeEmpty(), c.status)
		} else {
			g.Expect(faults).To(ConsistOf(HaveField("Detail", ContainSubstring(c.want))), c.status)
		}
	}
}
