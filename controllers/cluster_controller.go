package controllers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/cluster/access"
	"github.com/portcullis-capi/portcullis/controllers/internal/drift"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/metrics"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

type clusterReconciler struct {
	reconciler
	drift   *drift.Tracker
	metrics metrics.Clusters
	gateway *gatewayReports
	// builders has a place for each status being written of a cluster that is not built yet.
	builders chan struct{}
}

// builderWrites is low because a new cluster's status changes often and is dear to
// validate. Many such writes at once would have a revocation queue behind them in the API server.
const builderWrites = 2

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=openstackclusters,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=openstackclusters/status,verbs=patch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters,verbs=get;list;watch

func (r *clusterReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	began, object := time.Now(), &infrav1.OpenStackCluster{}
	if ours, err := r.fetch(ctx, req, object); err != nil {
		return ctrl.Result{}, err
	} else if !ours {
		return resultAfter(0, r.letGo(ctx, req.NamespacedName, object))
	}
	s, err := r.newScope(ctx, object)

	var next time.Duration
	building := !s.established()
	switch {
	case isPaused(s.cluster, object):
		s.notePause()
		s.suspendAccess(outcome.Wait(clusterv1.PausedReason, "While the cluster is paused, changes to the list are not applied and the listeners are not checked"))
	case err != nil:
		s.suspendAccess(access.Unverified(err))
	case !object.DeletionTimestamp.IsZero():
		next, err = s.reconcileDelete(ctx)
	case s.cluster == nil:
		waiting := outcome.Wait(infrav1.WaitingForClusterReason, "waiting for a Cluster whose spec.infrastructureRef names this object")
		s.suspendAccess(waiting)
		err = s.awaitOwner(ctx, waiting)
	case s.adopting():
		next, err = s.reconcileAdoption(ctx)
		s.suspendAccess(outcome.Wait(infrav1.AdoptingReason, "Until CAPO's resources are adopted, changes to the list are not applied; see the Adopted condition"))
	default:
		next, err = s.reconcileNormal(ctx)
	}
	if !apierrors.IsConflict(err) { // That pass worked on an old object, and is repeated at once.
		next = s.explainProbe(next)
		s.reportGateway(r.gateway)
		err = cmp.Or(r.publishStatus(ctx, s, building, began), err)
	} else {
		s.watch.Abandon()
	}
	result, err := resultAfter(next, err)
	if err == nil && next > 0 { // A pass that met a conflict keeps its priority.
		result.Priority = &s.priority
	}
	return result, err
}

// publishStatus stores status, and has the metrics, the events and the tracker follow it.
func (r *clusterReconciler) publishStatus(ctx context.Context, s *clusterScope, building bool, began time.Time) error {
	err := r.saveInTurn(ctx, &s.scope, building)
	if err != nil { // What is stored may be stale, and only the metrics can say so.
		conditions.Set(s.object, access.Unknown(access.Unverified(err)).Condition())
	}
	if s.suspended && errors.Is(s.verdict.Cause, access.ErrDeleting) { // They last for as long as there is an API to guard.
		r.metrics.Forget(client.ObjectKeyFromObject(s.object))
	} else {
		r.measure(s.object, s.stored, began)
	}
	if err != nil {
		s.watch.Abandon()
		return err
	}
	s.announceAccess()
	s.announceOutage()
	if !s.suspended {
		s.closeWatch()
	}
	return nil
}

// saveInTurn never keeps a running cluster waiting.
func (r *clusterReconciler) saveInTurn(ctx context.Context, s *scope[infrav1.OpenStackClusterStatus], building bool) error {
	if building && s.unsaved() {
		select {
		case r.builders <- struct{}{}:
			defer func() { <-r.builders }()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return s.save(ctx)
}

// reconcileNormal returns the time until the next pass.
func (s *clusterScope) reconcileNormal(ctx context.Context) (time.Duration, error) {
	interruptible, done := s.beginPass(ctx)
	defer done()
	wait, err := s.runSteps(interruptible)
	s.publishVerdict(interruptible)
	if err != nil {
		return 0, err
	}
	next := wait()
	s.prioritize(next)
	return s.beforeExpiry(s.reportExpiry(next)), s.reportSteps(ctx)
}

// beginPass returns a context that ends when there is newer work. It has ended already if
// status claims more than the evidence supports, so that no request delays its correction.
func (s *clusterScope) beginPass(ctx context.Context) (context.Context, context.CancelFunc) {
	if s.lapsed {
		s.schedule.Cancel(client.ObjectKeyFromObject(s.object))
	}
	ctx, done := s.begin(ctx)
	ctx, expired := s.untilExpiry(ctx)
	return ctx, func() {
		expired()
		done()
	}
}

// prioritize sets the priority of the next pass, which is so long away.
func (s *clusterScope) prioritize(next time.Duration) {
	switch {
	case s.lapsed && next < time.Second: // This pass may have taken the place of a revocation.
		s.priority = priorityShared
	case s.established() && !s.pass.Settled(s.accessStep()):
		s.priority = priorityApplying
	}
}

// runSteps is the list of what a cluster needs. It returns a function that gives the time
// until the next pass, to call once the verdict has had its say in that.
func (s *clusterScope) runSteps(ctx context.Context) (next func() time.Duration, err error) {
	after := func(some ...steps.Step) func() time.Duration {
		return func() time.Duration { return s.pass.Next(some...) }
	}
	if connected, err := s.connect(ctx, s.claim); !connected {
		return after(s.loginStep()), err // A failure to log in goes into a condition, and has its own back-off.
	}
	if wait, busy := s.changeAccessFirst(ctx); busy {
		return func() time.Duration { return wait }, nil
	}

	// Each step runs whichever failed before it, and waits if it lacks what it needs.
	// Those on one line share no part of status, and run side by side. The groups
	// are made while Octavia is building the load balancer.
	needs := [][]steps.Step{
		{s.externalNetworkStep(), s.networkStep(), s.failureDomainsStep()},
		{s.loadBalancerStep(), s.routerStep()},
		{s.accessStep()},
		{s.bastionGroupStep()},
		{s.securityGroupsStep()},
		{s.poolsStep()},
		{s.endpointStep()},
		{s.bastionStep()},
	}
	for _, line := range needs {
		steps.Together(func(step steps.Step) { s.do(ctx, step) }, line...)
		if slices.ContainsFunc(line, s.pass.Ran) {
			s.replan()
		}
	}
	return after(append(slices.Concat(needs...), s.loginStep())...), nil
}

// changeAccessFirst sends a change of the list before anything else can delay
// it. While Octavia applies it the other steps stand back, so that the result
// is reported at once, but not for so long that a stuck balancer starves them.
func (s *clusterScope) changeAccessFirst(ctx context.Context) (next time.Duration, busy bool) {
	const patience = 20 * time.Second
	step := s.accessStep()
	if !s.reachable() || s.spec.HasLoadBalancer() && !s.locateBalancer(ctx) {
		return 0, false
	}
	wasSettled := s.pass.Settled(step)
	s.do(ctx, step)
	result := s.pass.Result(step)
	underWay := outcome.Is(result, outcome.Waiting) && !errors.Is(result, errAddressesUnknown) ||
		outcome.Is(result, outcome.Failed) && !s.pass.Settled(step) && !gophercloud.ResponseCodeIs(result, 404) // What is gone is for another step to make.
	switch {
	case result == nil && !wasSettled && s.provisioned():
		s.priority = priorityApplying // The groups and the bastion follow the list.
		return time.Millisecond, true
	case underWay && s.pass.Trying(step) < patience:
		return s.pass.Next(step), true
	}
	return 0, false
}
