package cli

import (
	"net/netip"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

func gatewayCluster() *cluster {
	c := enforcedCluster()
	c.infra.Spec.Gateway = &infrav1.Gateway{Enabled: true, AllowedCIDRs: []string{"198.51.100.7/24"}}
	c.infra.Status.Gateway = &infrav1.GatewayStatus{URL: gatewayURL, Audience: "audience"}
	c.infra.Status.Conditions = append(c.infra.Status.Conditions,
		metav1.Condition{Type: infrav1.GatewayReadyCondition, Status: metav1.ConditionTrue, Reason: "Ready", ObservedGeneration: 2})
	return c
}

func described(r report) string {
	var out strings.Builder
	r.describe(&out)
	return out.String()
}

func TestAGrantIsInForceOnlyWhileNothingSaysOtherwise(t *testing.T) {
	type accessGrant = infrav1alpha1.ClusterAccessGrant
	for want, spoil := range map[string]func(*accessGrant, *cluster){
		"InForce Some":   func(*accessGrant, *cluster) {},
		"Ended Expired":  func(g *accessGrant, _ *cluster) { g.Spec.ExpiresAt = &metav1.Time{Time: noon} },
		"Ended Deleting": func(g *accessGrant, _ *cluster) { g.DeletionTimestamp = &metav1.Time{Time: noon} },
		"Ended Revoked": func(g *accessGrant, _ *cluster) {
			g.Annotations = map[string]string{infrav1alpha1.GrantRevokedAnnotation: ""}
		},
		"Dormant GatewayDisabled": func(_ *accessGrant, c *cluster) { c.infra.Spec.Gateway.Enabled = false },
		"Unknown Outdated":        func(g *accessGrant, _ *cluster) { g.Generation++ },
		"Unknown NotReported":     func(g *accessGrant, _ *cluster) { g.Status.Conditions = nil },
		"Unknown Some":            func(g *accessGrant, _ *cluster) { g.Status.Conditions[0].Status = metav1.ConditionUnknown },
		"NotReady Some":           func(g *accessGrant, _ *cluster) { g.Status.Conditions[0].Status = metav1.ConditionFalse },
	} {
		g, c := &accessGrant{}, gatewayCluster()
		g.Status.Conditions = []metav1.Condition{{Type: clusterv1.ReadyCondition, Status: metav1.ConditionTrue, Reason: "Some"}}
		spoil(g, c)
		status := grantStatusOf(g, c, noon)
		NewWithT(t).Expect(string(status.State) + " " + status.Reason).To(Equal(want))
	}
}

func TestStatusAndExplainTellOfTheGateway(t *testing.T) {
	g, c, without := NewWithT(t), gatewayCluster(), enforcedCluster()
	inside := explain(adviser{cluster: c}, netip.MustParseAddr("198.51.100.9"))
	g.Expect(inside.Verdict).To(Equal(refused))
	g.Expect(described(inside)).To(ContainSubstring("198.51.100.9 is in the gateway's list"))
	g.Expect(described(explain(adviser{cluster: c}, netip.MustParseAddr("192.0.2.7")))).To(ContainSubstring("192.0.2.7 is not in the gateway's list"))
	g.Expect(described(statusOf(c))).To(And(ContainSubstring(gatewayURL), ContainSubstring("198.51.100.0/24"), Not(ContainSubstring("not known to be ready"))))
	g.Expect(described(fleetStatus{Items: []clusterStatus{statusOf(without), statusOf(c)}})).To(MatchRegexp(`GATEWAY\n.* -\n.* Ready\n`))
	g.Expect(described(statusOf(without)) + described(fleetStatus{Items: []clusterStatus{statusOf(without)}})).NotTo(MatchRegexp("(?i)gateway"))

	c.infra.Generation++
	g.Expect(described(statusOf(c))).To(ContainSubstring("not known to be ready (Outdated)"))
}
