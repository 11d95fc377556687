package controllers

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

func (r *clusterReconciler) setup(mgr ctrl.Manager) error {
	ofMachine := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, machine client.Object) []ctrl.Request {
		cluster := &clusterv1.Cluster{}
		if r.client.Get(ctx, client.ObjectKey{Namespace: machine.GetNamespace(), Name: clusterNameOf(machine)}, cluster, client.UnsafeDisableDeepCopy) != nil {
			return nil
		}
		return infrastructureOf(ctx, cluster)
	})
	if r.options.Lease != "" {
		if err := mgr.Add(manager.RunnableFunc(r.announceTakeover)); err != nil {
			return err
		}
	}
	return r.watchingIdentities(ctrl.NewControllerManagedBy(mgr), &infrav1.OpenStackClusterList{}).
		WithOptions(r.laned(r.options.ClusterConcurrency, r.credentialsOf)).
		For(&infrav1.OpenStackCluster{}, isNews(r.schedule, func(c *infrav1.OpenStackCluster) any { return c.Status })).
		Watches(&infrav1.OpenStackCluster{}, handler.Funcs{CreateFunc: r.hurryMissedChange, UpdateFunc: r.hurrySpecChange}).
		Watches(&clusterv1.Cluster{}, handler.EnqueueRequestsFromMapFunc(infrastructureOf),
			onChangeOf(func(c *clusterv1.Cluster) []any { return []any{c.Generation, c.Labels} })).
		Watches(&clusterv1.Cluster{}, handler.Funcs{UpdateFunc: r.hurryOwnerChange}, onChangeOf(func(c *clusterv1.Cluster) []any { return []any{c.Labels, c.Spec.Paused} })).
		Watches(&infrav1alpha1.OpenStackAllowList{}, r.hurryAffected(), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&infrav1alpha1.OpenStackAccessPolicy{}, r.hurryAffected(), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.Namespace{}, r.hurryAffected(), builder.OnlyMetadata, builder.WithPredicates(predicate.LabelChangedPredicate{})).
		Watches(&infrav1.OpenStackCluster{}, r.hurryAffected(), builder.WithPredicates(
			predicate.NewPredicateFuncs(r.isManagementCluster),
			changeOf(func(c *infrav1.OpenStackCluster) []any { return []any{c.Status.DiscoveredRouterIPs, clusterNameOf(c)} }),
		)).
		Watches(&infrav1.OpenStackMachine{}, ofMachine, onChangeOf(func(m *infrav1.OpenStackMachine) []any {
			return []any{m.DeletionTimestamp, m.Finalizers, m.Status.InstanceState, m.Status.Addresses, m.Status.Resources}
		})).
		Watches(&clusterv1.Machine{}, ofMachine, onChangeOf(func(m *clusterv1.Machine) []any { return []any{m.DeletionTimestamp, m.Status.NodeRef} })).
		Watches(&clusterv1.Cluster{}, handler.EnqueueRequestsFromMapFunc(infrastructureOf), onChangeOf(func(c *clusterv1.Cluster) []any {
			return []any{probeFails(c), fmt.Sprint(withheldByTopology(c))}
		})).
		WatchesRawSource(r.driftSource()).
		WatchesRawSource(r.gateway).
		Complete(r)
}

func (r *clusterReconciler) credentialsOf(ctx context.Context, req ctrl.Request) infrav1.OpenStackIdentityReference {
	object := &infrav1.OpenStackCluster{}
	_ = r.client.Get(ctx, req.NamespacedName, object, client.UnsafeDisableDeepCopy) // The reconcile reports any failure.
	return object.Spec.IdentityRef
}

// hurrySpecChange puts an edited cluster ahead of those that are only being
// built, polled or checked, since the edit may be a revocation.
func (r *clusterReconciler) hurrySpecChange(_ context.Context, e event.UpdateEvent, q queue) {
	before, after := e.ObjectOld.(*infrav1.OpenStackCluster), e.ObjectNew.(*infrav1.OpenStackCluster)
	if equality.Semantic.DeepEqual(before.Spec.APIServerLoadBalancer, after.Spec.APIServerLoadBalancer) {
		return
	}
	r.schedule.Interrupt(after)
	enqueue(q, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(after)}, priorityEdited)
}

// hurryMissedChange does the same at the start, for an edit that the last manager did not see into force.
// Any other running cluster may have missed a shared list's edit, and costs the cloud nothing if it has not.
func (r *clusterReconciler) hurryMissedChange(_ context.Context, e event.CreateEvent, q queue) {
	object := e.Object.(*infrav1.OpenStackCluster)
	if conditions.IsTrue(object, infrav1.APIAccessEnforcedCondition) {
		r.drift.Inherit(client.ObjectKeyFromObject(object))
	}
	if verdict := conditions.Get(object, infrav1.APIAccessEnforcedCondition); object.Status.Ready && verdict != nil {
		priority := priorityApplying
		if verdict.ObservedGeneration != object.Generation {
			priority = priorityEdited
		}
		enqueue(q, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(object)}, priority)
	}
}

// hurryOwnerChange is for a Cluster's labels, which select shared lists, and for its
// pause, during which it has had no revocation.
func (r *clusterReconciler) hurryOwnerChange(ctx context.Context, e event.UpdateEvent, q queue) {
	for _, req := range infrastructureOf(ctx, e.ObjectNew) {
		if !maps.Equal(e.ObjectOld.GetLabels(), e.ObjectNew.GetLabels()) {
			r.schedule.Cancel(req.NamespacedName)
		}
		enqueue(q, req, priorityShared)
	}
}

func infrastructureOf(_ context.Context, cluster client.Object) []ctrl.Request {
	ref := cluster.(*clusterv1.Cluster).Spec.InfrastructureRef
	if ref.APIGroup != infrav1.GroupVersion.Group || ref.Kind != "OpenStackCluster" {
		return nil
	}
	return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: cluster.GetNamespace(), Name: ref.Name}}}
}
