package controllers

import (
	"context"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/cluster/access"
)

// announceTakeover runs once this manager leads. When no status makes a claim that it has not checked
// itself, it says so on its Lease. Until then the plug-in believes none: the cloud may have changed with no leader.
func (r *clusterReconciler) announceTakeover(ctx context.Context) error {
	var key client.ObjectKey
	key.Namespace, key.Name, _ = strings.Cut(r.options.Lease, "/")
	var identity string
	announce := func() (done bool, err error) {
		lease := &coordinationv1.Lease{}
		if identity == "" { // Just after the election, the holder is this manager.
			err = r.live.Get(ctx, key, lease)
			identity = orZero(lease.Spec.HolderIdentity)
			return false, err
		}
		clusters := &infrav1.OpenStackClusterList{}
		if err := r.client.List(ctx, clusters, client.UnsafeDisableDeepCopy); err != nil || slices.ContainsFunc(clusters.Items, r.hasUncheckedClaim) {
			return false, err
		}
		if err := r.live.Get(ctx, key, lease); err != nil || orZero(lease.Spec.HolderIdentity) != identity {
			return err == nil, err
		}
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, infrav1.JudgedByAnnotation, identity)
		err = r.client.Update(ctx, lease)
		return err == nil, err
	}
	for ticks := time.Tick(200 * time.Millisecond); ; {
		done, err := announce()
		if err != nil && ctx.Err() == nil {
			ctrl.LoggerFrom(ctx).Error(err, "Cannot say on the Lease that every cluster has been judged")
		}
		if done {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
	}
}

func (r *clusterReconciler) hasUncheckedClaim(object infrav1.OpenStackCluster) bool {
	return access.AsAsked(verdictIn(&object.Status)) && !r.filteredOut(&object) && !r.drift.HasJudged(client.ObjectKeyFromObject(&object))
}
