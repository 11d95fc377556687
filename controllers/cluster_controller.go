package controllers

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/drift"
	"github.com/portcullis-capi/portcullis/internal/metrics"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/internal/steps"
)

type clusterReconciler struct {
	reconciler
	drift   drift.Watcher
	news    drift.News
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
	if ours, err := r.fetch(ctx, req, object); !ours {
		if err == nil {
			r.forget(req.NamespacedName)
		}
		return ctrl.Result{}, err
	}
	s, err := r.newScope(ctx, object)
	if err != nil {
		return ctrl.Result{}, err
	}
	r.drift.Hold(req.NamespacedName)
	defer r.watchForDrift(s)

	var next time.Duration
	building := !s.established()
	switch {
	case isPaused(s.cluster, object):
		s.notePause()
		s.reportAccessUnknown(outcome.Wait(clusterv1.PausedReason, "While the cluster is paused, changes to the list are not applied and the listeners are not checked"))
	case !object.DeletionTimestamp.IsZero():
		next, err = s.reconcileDelete(ctx)
	case s.cluster == nil:
		waiting := outcome.Wait(reasonWaitingForCluster, "waiting for a Cluster whose spec.infrastructureRef names this object")
		s.reportAccessUnknown(waiting)
		err = s.awaitOwner(ctx, waiting)
	case s.adopting():
		s.reportAccessUnknown(outcome.Wait(reasonAdopting, "Until CAPO's resources are adopted, changes to the list are not applied; see the Adopted condition"))
		next, err = s.reconcileAdoption(ctx)
	default:
		next, err = s.reconcileNormal(ctx)
	}
	if err == nil {
		next = s.explainProbe(next)
		s.reportGateway(r.gateway)
		if err = r.saveInTurn(ctx, &s.scope, building); err == nil {
			r.measure(s, began)
			s.announceAccess()
		}
	}
	result, err := resultAfter(next, err)
	if err == nil && next > 0 { // A pass that met a conflict keeps its priority.
		result.Priority = &s.priority
	}
	return result, err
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
	// No listing watches the groups of a node that clients can reach past the listener.
	if len(s.access().ExposedNodeIPs) > 0 {
		s.checkEvery = 10 * time.Minute
	}
	interruptible, done := s.begin(ctx)
	defer done()
	interruptible, expired := s.untilExpiry(interruptible)
	defer expired()
	next, err := s.runSteps(interruptible)
	if err != nil {
		return 0, err
	}
	if s.established() && !s.pass.Settled(s.accessStep()) {
		s.priority = priorityApplying
	}
	next, err = s.beforeExpiry(s.reportExpiry(next)), s.reportSteps(ctx)
	if interruptible.Err() != nil {
		s.keepUnknownAfterPause()
	}
	return next, err
}

// runSteps is the list of what a cluster needs.
func (s *clusterScope) runSteps(ctx context.Context) (time.Duration, error) {
	s.publishPlan(s.lastPlanned()) // Even if the cloud cannot be reached.
	if s.pass.Do(ctx, s.loginStep()) != nil {
		return s.pass.Next(s.loginStep()), nil //nolint:nilerr // The failure goes into a condition, and has its own back-off.
	}
	if err := s.claim(ctx); err != nil || s.unclaimable != nil {
		return 0, err
	}
	if next, busy := s.changeAccessFirst(ctx); busy {
		return next, nil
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
		{s.accessStep()}, // A group admits the endpoint's address.
		{s.wayRoundStep()},
		{s.bastionStep()},
	}
	for _, line := range needs {
		steps.Together(func(step steps.Step) { s.do(ctx, step) }, line...)
	}
	return s.pass.Next(append(slices.Concat(needs...), s.loginStep())...), nil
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
	underWay := outcome.Is(result, outcome.Waiting) && !errors.Is(result, errNothingToGoBy) ||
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
