package controllers

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/sharedlists"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// allowListReconciler says where a list is in force. Applying it is the business
// of each cluster, whose status is all that this goes by.
type allowListReconciler struct {
	reconciler
	memory reachMemory
}

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=openstackallowlists,verbs=get;list;watch
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=openstackallowlists/status,verbs=patch

func (r *allowListReconciler) setup(mgr ctrl.Manager) error {
	inNamespace := gathered(func(ctx context.Context, o client.Object) []ctrl.Request {
		var lists infrav1alpha1.OpenStackAllowListList
		if err := r.client.List(ctx, &lists, client.InNamespace(o.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "Cannot find the lists to wake")
		}
		requests := make([]ctrl.Request, len(lists.Items))
		for i := range lists.Items {
			requests[i].NamespacedName = client.ObjectKeyFromObject(&lists.Items[i])
		}
		return requests
	})
	return ctrl.NewControllerManagedBy(mgr).
		For(&infrav1alpha1.OpenStackAllowList{}).
		Watches(&clusterv1.Cluster{}, inNamespace, onChangeOf(func(c *clusterv1.Cluster) []any { return []any{c.Labels, c.Spec.InfrastructureRef} })).
		Watches(&infrav1.OpenStackCluster{}, inNamespace, onChangeOf(reachInputs)).
		Complete(r)
}

func (r *allowListReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	list := &infrav1alpha1.OpenStackAllowList{}
	if err := r.client.Get(ctx, req.NamespacedName, list); err != nil || r.filteredOut(list) || !list.DeletionTimestamp.IsZero() {
		r.memory.forget(req.NamespacedName)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	var clusters clusterv1.ClusterList
	var infras infrav1.OpenStackClusterList
	for _, kind := range []client.ObjectList{&clusters, &infras} {
		if err := r.client.List(ctx, kind, client.InNamespace(list.Namespace), client.UnsafeDisableDeepCopy); err != nil {
			return ctrl.Result{}, err
		}
	}

	now, before := time.Now(), list.DeepCopy()
	reach := newReach(list, allowlist.AllowList, sharedlists.Entries(list), now, stillGivenIn(ctx, r.client, now))
	r.memory.resume(req.NamespacedName, reach)
	reach.addList(ctx, list, clusters.Items, infras.Items)
	list.Status.Clusters, list.Status.InForce = &reach.selected, &reach.inForce
	conditions.Set(list, reach.condition())
	if err := r.publish(ctx, before, list); err != nil {
		return resultAfter(0, err)
	}

	said := strings.Split(conditions.GetMessage(before, infrav1alpha1.InForceCondition), clauseSeparator)
	for _, obstacle := range []obstacle{obstacleOpen, obstacleLimit} {
		if clause := reach.clause(obstacle); clause != "" && !slices.Contains(said, clause) {
			r.warn(list, obstacle.reason, clause)
		}
	}
	return resultAfter(reach.next(now), nil)
}

// addList takes a list, and the clusters of its namespace.
func (r *reach) addList(ctx context.Context, list *infrav1alpha1.OpenStackAllowList, clusters []clusterv1.Cluster, infras []infrav1.OpenStackCluster) {
	for i, entry := range list.Spec.Entries {
		r.checkEntry("spec.entries", i, entry.CIDR)
	}
	unselected := map[string]*infrav1.OpenStackCluster{}
	for i := range infras {
		unselected[infras[i].Name] = &infras[i]
	}
	for i := range clusters {
		if ours := infrastructureOf(ctx, &clusters[i]); len(ours) > 0 && sharedlists.Selects(list, &clusters[i]) {
			r.addSelected(clusters[i].Name, unselected[ours[0].Name])
			delete(unselected, ours[0].Name)
		}
	}
	for _, infra := range unselected {
		r.addUnselected(cmp.Or(clusterNameOf(infra), infra.Name), infra)
	}
}

// publish stores a status that was worked out from the cache, if it is news. A
// stale copy makes it fail with a conflict.
func (r reconciler) publish(ctx context.Context, before, after client.Object) error {
	if equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	return r.client.Status().Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// timeUntil is zero, which asks for no requeue, if nothing expires.
func timeUntil(expiry, now time.Time) time.Duration {
	if expiry.IsZero() {
		return 0
	}
	// The queue's clock stops while the machine sleeps, and overflows on centuries.
	return min(expiry.Sub(now), time.Hour)
}
