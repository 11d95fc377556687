package cli

import (
	"net/netip"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

func explained(c *cluster, address string) string {
	var out strings.Builder
	explain(adviser{cluster: c}, netip.MustParseAddr(address)).describe(&out)
	return out.String()
}

func TestARemovedRangeThatWasLastSeenInForceIsNamed(t *testing.T) {
	g, c := NewWithT(t), enforcedCluster()
	g.Expect(explained(c, "192.0.2.8")).To(ContainSubstring("To admit it"))

	lb := c.infra.Spec.APIServerLoadBalancer
	lb.Enabled, lb.AdditionalPorts, lb.PortAllowedCIDRs = new(true), []int32{8132}, []infrav1.PortAllowedCIDRs{{Port: 8132}}
	c.infra.Status.APIServerLoadBalancer = &infrav1.LoadBalancer{AllowedCIDRs: []string{"192.0.2.7/32", "198.51.100.0/25"}}
	c.infra.Status.APIAccess.Ports = []infrav1.PortAccessStatus{{Port: 8132, AllowedCIDRs: []string{"198.51.100.128/25"}}}
	for _, status := range []metav1.ConditionStatus{metav1.ConditionFalse, metav1.ConditionUnknown} {
		c.condition().Status = status
		for address, want := range map[string]string{
			"198.51.100.1":   `removed from the list of port 6443, but was last seen in force there, as 198.51.100.0/25\.\s+.* not in the last reported list of port 8132`,
			"198.51.100.129": `not in the last reported list of port 6443.*\s+.* removed from the list of port 8132, but was last seen in force there, as 198.51.100.128/25\.`,
			"192.0.2.7":      `would get through on port 6443`,
			"192.0.2.8":      `not in the last reported list of port 6443`,
		} {
			g.Expect(explained(c, address)).To(And(MatchRegexp(want), Not(ContainSubstring("admit it"))))
		}
	}
}

func TestNobodyIsSaidToGetThroughADisabledLoadBalancer(t *testing.T) {
	c := enforcedCluster()
	c.condition().Status, c.condition().Reason = metav1.ConditionFalse, infrav1.LoadBalancerDisabledReason
	for _, address := range []string{"192.0.2.7", "192.0.2.8"} {
		NewWithT(t).Expect(explained(c, address)).To(And(ContainSubstring("admits nobody"), Not(ContainSubstring("get through"))))
	}
}
