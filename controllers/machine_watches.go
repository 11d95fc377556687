package controllers

import (
	"context"
	"math/rand/v2"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

func (r *machineReconciler) setup(mgr ctrl.Manager) error {
	inCluster := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, o client.Object) []ctrl.Request {
		return r.requestsFor(ctx, &infrav1.OpenStackMachineList{}, o.GetNamespace(), clusterIndex, clusterNameOf(o))
	})
	return r.watchingIdentities(ctrl.NewControllerManagedBy(mgr), &infrav1.OpenStackMachineList{}).
		WithOptions(r.laned(r.options.MachineConcurrency, r.credentialsOf)).
		For(&infrav1.OpenStackMachine{}, isNews(r.schedule, func(m *infrav1.OpenStackMachine) any { return m.Status }, notAtStart)).
		Watches(&infrav1.OpenStackMachine{}, handler.Funcs{CreateFunc: spreadFirstPasses}).
		Watches(&clusterv1.Machine{}, handler.EnqueueRequestsFromMapFunc(util.MachineToInfrastructureMapFunc(infrav1.GroupVersion.WithKind("OpenStackMachine"))),
			onChangeOf(func(m *clusterv1.Machine) []any { return []any{m.Generation} })).
		Watches(&clusterv1.Cluster{}, inCluster, onChangeOf(func(c *clusterv1.Cluster) []any {
			return []any{c.Spec.Paused, c.Spec.InfrastructureRef, c.Status.Initialization.InfrastructureProvisioned}
		})).
		Watches(&infrav1.OpenStackCluster{}, inCluster, onChangeOf(func(c *infrav1.OpenStackCluster) []any {
			status := c.Status
			return []any{
				c.Labels, c.Spec.IdentityRef, conditions.IsTrue(c, infrav1.OpenStackAuthenticationSucceededCondition), status.Network, status.PrimarySubnetID,
				status.ControlPlaneSecurityGroup, status.WorkerSecurityGroup, orZero(status.APIServerLoadBalancer).Pools,
				conditions.IsTrue(c, infrav1.AdoptedCondition),
			}
		})).
		Complete(r)
}

// spreadFirstPasses keeps a new manager's look at thousands of finished machines from slowing its first revocations.
func spreadFirstPasses(_ context.Context, e event.CreateEvent, q queue) {
	const soonest, spread = 2 * time.Second, 10 * time.Second
	machine, delay := e.Object.(*infrav1.OpenStackMachine), time.Duration(0)
	if machine.Status.Ready && machine.DeletionTimestamp.IsZero() {
		delay = soonest + rand.N(spread) //nolint:gosec // Only jitter.
	}
	if e.IsInInitialList {
		q.AddAfter(ctrl.Request{NamespacedName: client.ObjectKeyFromObject(machine)}, delay)
	}
}

func (r *machineReconciler) credentialsOf(ctx context.Context, req ctrl.Request) infrav1.OpenStackIdentityReference {
	object := &infrav1.OpenStackMachine{}
	_ = r.client.Get(ctx, req.NamespacedName, object, client.UnsafeDisableDeepCopy) // The reconcile reports any failure.
	return r.credentialsFor(ctx, object, object.Spec)
}

// credentialsFor returns those of a machine or a template, as far as the cache knows them.
func (r reconciler) credentialsFor(ctx context.Context, object client.Object, spec infrav1.OpenStackMachineSpec) infrav1.OpenStackIdentityReference {
	_, infra, _ := r.clusterNamed(ctx, object.GetNamespace(), clusterNameOf(object))
	ref, _ := identityOf(spec, infra)
	return ref
}
