package controllers

import (
	"cmp"
	"slices"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// firstConnection is how long Cluster API is given to connect to a new control
// plane. Until it has, the probe is False for every cluster.
const firstConnection = time.Minute

// probeFails reports whether Cluster API cannot reach a control plane that has been up.
func probeFails(cluster *clusterv1.Cluster) bool {
	return cluster != nil && conditions.IsTrue(cluster, clusterv1.ClusterControlPlaneInitializedCondition) &&
		conditions.IsFalse(cluster, clusterv1.ClusterRemoteConnectionProbeCondition)
}

// explainProbe names the likely cause when Cluster API cannot reach a Restricted
// cluster. It takes the time until the next pass, and may shorten it.
func (s *clusterScope) explainProbe(next time.Duration) time.Duration {
	if !probeFails(s.cluster) || !s.spec.Restricted() || isPaused(s.cluster, s.object) || !s.object.DeletionTimestamp.IsZero() {
		conditions.Delete(s.object, infrav1.APIReachableCondition)
		return next
	}
	initialized := conditions.GetLastTransitionTime(s.cluster, clusterv1.ClusterControlPlaneInitializedCondition)
	if left := firstConnection - time.Since(initialized.Time); left > 0 {
		return min(cmp.Or(next, left), left)
	}

	var ranges []string
	for _, entry := range orZero(s.status.APIAccess).Entries {
		if entry.Source == string(allowlist.Management) {
			ranges = append(ranges, entry.CIDR)
		}
	}
	slices.Sort(ranges)
	cause := outcome.Block("ManagementRangesSuspected", "Cluster API's probe cannot reach the API of this Restricted cluster. "+
		"The likely cause is that the management ranges (now %s) lack the address that the management cluster connects from; "+
		"add it to the manager's --management-cidrs or, for this cluster alone, to spec.apiServerLoadBalancer.allowedCIDRs",
		cmp.Or(lookup.Some(slices.Compact(ranges)), "none"))
	s.report(s.object, conditionFor(infrav1.APIReachableCondition, cause), cause)
	return next
}
