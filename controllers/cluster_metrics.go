package controllers

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/metrics"
	"github.com/portcullis-capi/portcullis/internal/steps"
)

// measure brings the metrics up to a status that has been stored.
func (r *clusterReconciler) measure(s *clusterScope, began time.Time) {
	key := client.ObjectKeyFromObject(s.object)
	if !s.object.DeletionTimestamp.IsZero() {
		r.metrics.Forget(key)
		return
	}
	r.metrics.Record(key, s.accessIn(s.stored), s.accessIn(s.status), began)
	r.metrics.RecordExpiry(key, orZero(orZero(s.status.Identity).ExpiresAt).Time)
}

func (s *clusterScope) accessIn(status *infrav1.OpenStackClusterStatus) metrics.Access {
	access, condition := orZero(status.APIAccess), orZero(meta.FindStatusCondition(status.Conditions, infrav1.APIAccessEnforcedCondition))
	var lists []any
	for _, port := range s.spec.Ports() {
		list := clusterspec.ListOn(access, port)
		lists = append(lists, list.IsOpen(), list.Prefixes())
	}
	enforced := condition.Status == metav1.ConditionTrue
	return metrics.Access{
		// While the cluster is paused, the spec and status can disagree.
		Restricted: s.spec.Restricted() || access.Mode == infrav1.APIAccessRestricted,
		Enforced:   enforced, Paused: meta.IsStatusConditionTrue(status.Conditions, clusterv1.PausedCondition),
		EnforcedBy: string(access.EnforcedBy), Reason: condition.Reason,
		Wanted: steps.Checksum(lists...), InForce: enforced || condition.Reason == infrav1.OpenReason,
	}
}

// forget drops all that is kept for a cluster which is gone, or is no longer ours.
func (r *clusterReconciler) forget(key client.ObjectKey) {
	r.drift.Forget(key)
	r.metrics.Forget(key)
}
