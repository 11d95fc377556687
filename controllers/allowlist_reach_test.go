package controllers

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/sharedlists"
)

// listScene is a list that is in force in one of two clusters, and in the other unless a case changes that.
type listScene struct {
	list     infrav1alpha1.OpenStackAllowList
	cluster  *clusterv1.Cluster
	infra    *infrav1.OpenStackCluster
	access   *infrav1.APIAccessStatus
	enforced *metav1.Condition
}

func (s *listScene) notEnforced(status metav1.ConditionStatus, reason string) {
	s.enforced.Status, s.enforced.Reason = status, reason
}

func (s *listScene) skip(reason string) {
	s.access.Entries, s.access.Skipped = nil, []infrav1.SkippedAPIAccessEntry{{APIAccessEntry: s.access.Entries[0], Reason: reason}}
}

func TestAListIsInForceOnlyWhereStatusShowsJustItsEntries(t *testing.T) {
	expiry := time.Date(2999, 1, 5, 18, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		change            func(*listScene)
		selected, inForce int32
		reason, message   string
	}{
		"as it should be":        {func(*listScene) {}, 2, 2, "InForce", ""},
		"skipped for its family": {func(s *listScene) { s.skip("AddressFamily") }, 2, 2, "InForce", ""},
		"over the limit":         {func(s *listScene) { s.skip("Limit"); s.notEnforced("False", "TooManyEntries") }, 2, 1, "TooManyEntries", ": b"},
		"an older spec":          {func(s *listScene) { s.infra.Generation++ }, 2, 1, "Applying", ": b"},
		"an older expiry":        {func(s *listScene) { s.access.Entries[0].ExpiresAt = nil }, 2, 1, "Applying", ": b"},
		"another list's entry":   {func(s *listScene) { s.access.Entries[0].Name = "other" }, 2, 1, "Applying", ": b"},
		"a removed entry":        {func(s *listScene) { s.list.Spec.Entries = nil }, 2, 0, "Applying", ": a, b"},
		"a busy load balancer":   {func(s *listScene) { s.notEnforced("False", "LoadBalancerBusy") }, 2, 1, "Applying", ": b"},
		"not yet created":        {func(s *listScene) { s.cluster.Spec.InfrastructureRef.Name = "c"; s.access.Entries = nil }, 2, 1, "Applying", ": b"},
		"a way round":            {func(s *listScene) { s.notEnforced("False", "NodeExposed") }, 2, 1, "NotEnforced", ": b"},
		"paused":                 {func(s *listScene) { s.notEnforced("Unknown", "Paused") }, 2, 1, "ClusterPaused", ": b"},
		"Open":                   {func(s *listScene) { s.access.Mode = infrav1.APIAccessOpen }, 2, 1, "ClusterOpen", ": b"},
		"another provider's":     {func(s *listScene) { s.cluster.Spec.InfrastructureRef.Kind = "DevCluster"; s.access.Entries = nil }, 1, 1, "InForce", ""},
		"no longer selected":     {func(s *listScene) { s.cluster.Labels = nil }, 1, 1, "Withdrawing", ": b"},
		"no longer selected, and on its way out": {func(s *listScene) {
			s.cluster.Labels, s.access.Entries = nil, nil
			s.notEnforced("False", "Applying")
		}, 1, 1, "Withdrawing", ": b"},
		"a bad entry": {func(s *listScene) {
			s.list.Spec.Entries = append(s.list.Spec.Entries, infrav1alpha1.AllowListEntry{DescribedRange: infrav1alpha1.DescribedRange{CIDR: "10/8"}})
		}, 2, 2, "InvalidEntry", `spec.entries[1] ("10/8"`},
	} {
		t.Run(name, func(t *testing.T) {
			var clusters []clusterv1.Cluster
			var infras []infrav1.OpenStackCluster
			prod := map[string]string{"env": "prod"}
			for _, name := range []string{"a", "b"} {
				clusters = append(clusters, clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: prod}, Spec: clusterv1.ClusterSpec{
					InfrastructureRef: clusterv1.ContractVersionedObjectReference{APIGroup: infrav1.GroupVersion.Group, Kind: "OpenStackCluster", Name: name},
				}})
				infras = append(infras, infrav1.OpenStackCluster{ObjectMeta: metav1.ObjectMeta{Name: name, Generation: 3}, Status: infrav1.OpenStackClusterStatus{
					Conditions:            []metav1.Condition{{Type: infrav1.APIAccessEnforcedCondition, Status: metav1.ConditionTrue, ObservedGeneration: 3}},
					APIServerLoadBalancer: &infrav1.LoadBalancer{AllowedCIDRs: []string{"192.0.2.7/32"}},
					APIAccess: &infrav1.APIAccessStatus{Mode: infrav1.APIAccessRestricted, Entries: []infrav1.APIAccessEntry{
						{CIDR: "192.0.2.7/32", Source: "AllowList", Name: "office", ExpiresAt: &metav1.Time{Time: expiry}},
					}},
				}})
			}
			s := &listScene{cluster: &clusters[1], infra: &infras[1], access: infras[1].Status.APIAccess, enforced: &infras[1].Status.Conditions[0]}
			s.list.Name, s.list.Spec.ClusterSelector = "office", &metav1.LabelSelector{MatchLabels: prod}
			s.list.Spec.Entries = []infrav1alpha1.AllowListEntry{
				{DescribedRange: infrav1alpha1.DescribedRange{CIDR: "192.0.2.7"}, ExpiresAt: &metav1.Time{Time: expiry.Add(time.Millisecond)}},
			}
			c.change(s)

			g, reach := NewWithT(t), reachOf(t.Context(), &s.list, sharedlists.Entries(&s.list), clusters, infras)
			g.Expect([]int32{reach.selected, reach.inForce}).To(Equal([]int32{c.selected, c.inForce}))
			g.Expect(reach.condition().Reason).To(Equal(c.reason))
			status := metav1.ConditionFalse
			if c.reason == "InForce" {
				status = metav1.ConditionTrue
			}
			g.Expect(reach.condition().Status).To(Equal(status))
			g.Expect(reach.condition().Message).To(ContainSubstring(c.message))
		})
	}
}
