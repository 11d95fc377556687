package webhooks

import (
	"net/netip"
	"testing"

	. "github.com/onsi/gomega"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// The suite in test/admission covers the rest, but its manager has management ranges.
func TestARestrictedClusterIsWarnedOfMissingManagementRanges(t *testing.T) {
	g := NewWithT(t)
	open := &infrav1.OpenStackCluster{Spec: infrav1.OpenStackClusterSpec{
		ManagedSubnets:        []infrav1.SubnetSpec{{CIDR: "10.6.0.0/24"}},
		APIServerLoadBalancer: &infrav1.APIServerLoadBalancer{},
	}}
	restricted := open.DeepCopy()
	restricted.Spec.APIServerLoadBalancer.AllowedCIDRs = []string{"192.0.2.7"}
	var template infrav1.OpenStackClusterTemplate
	template.Spec.Template.Spec = restricted.Spec

	unconfigured := clusterWebhook{policies: policies{live: policyReader{}}}
	warn := ConsistOf(And(ContainSubstring("--management-cidrs"), ContainSubstring("PORTCULLIS_MANAGEMENT_CIDRS")))
	g.Expect(unconfigured.ValidateCreate(t.Context(), restricted)).To(warn)
	g.Expect(unconfigured.ValidateUpdate(t.Context(), open, restricted)).To(warn)
	g.Expect(clusterTemplateWebhook{}.ValidateCreate(t.Context(), &template)).To(warn)

	g.Expect(unconfigured.ValidateCreate(t.Context(), open)).To(BeEmpty())
	for _, opts := range []Options{{ManagementCIDRs: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}, {HasManagementCluster: true}} {
		configured := clusterWebhook{opts: opts, policies: unconfigured.policies}
		g.Expect(configured.ValidateCreate(t.Context(), restricted)).To(BeEmpty())
	}
}
