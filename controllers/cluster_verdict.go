package controllers

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/cluster/access"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

func verdictIn(status *infrav1.OpenStackClusterStatus) metav1.Condition {
	return orZero(meta.FindStatusCondition(status.Conditions, infrav1.APIAccessEnforcedCondition))
}

// connect logs in, and reports whether the cloud can be worked on. If not, no fact can be read.
func (s *clusterScope) connect(ctx context.Context, claim func(context.Context) error) (connected bool, err error) {
	if s.unconnected = s.pass.Do(ctx, s.loginStep()); s.unconnected == nil {
		err = claim(ctx)
		s.unconnected = cmp.Or(err, s.unclaimable)
	}
	if s.unconnected != nil {
		s.watch.Disconnect(s.unconnected)
		s.replan()
		return false, err
	}
	// The project is the login's own: the annotation that also names it is the tenant's to edit.
	s.watch.Connect(s.cloud.Connection, orZero(s.status.Identity).ProjectID)
	s.replan()
	s.verdict, _ = s.judge()
	s.planRepairs()
	return true, nil
}

func (s *clusterScope) judge() (access.Verdict, access.Ledger) {
	if s.mayBeUndone() { // Only the access step can take this back.
		s.watch.Note(func(ledger access.Ledger) access.Ledger {
			ledger.Unanswered = true
			return ledger
		})
	}
	return s.watch.Judge(cmp.Or(s.unconnected, s.pass.Result(s.accessStep())), s.pass.Result(s.securityGroupsStep()))
}

// planRepairs has the steps run again whose resources the verdict finds wanting, unless they have just run.
func (s *clusterScope) planRepairs() {
	recheck := func(needed bool, step steps.Step) {
		if needed && !s.pass.Ran(step) {
			s.pass.Recheck(step)
		}
	}
	recheck(s.verdict.Repair.Lists, s.accessStep())
	recheck(s.verdict.Repair.Balancer, s.loadBalancerStep())
	recheck(s.verdict.Repair.Endpoint, s.endpointStep())
	recheck(s.verdict.Repair.Bastion, s.bastionStep())
}

// outdating wraps a step that can change what some facts show. A routine check, of a
// cluster that was found to be in order, leaves them standing.
func (s *clusterScope) outdating(step steps.Step, kinds ...access.Kind) steps.Step {
	run := step.Run
	step.Run = func(ctx context.Context) error {
		if !s.pass.Settled(step) || s.verdict.Cause != nil {
			defer s.watch.Outdate(kinds...)
		}
		return run(ctx)
	}
	return step
}

// publishVerdict ends a pass: it judges the cluster, and renders that into status.
func (s *clusterScope) publishVerdict(ctx context.Context) {
	var ledger access.Ledger
	for since, again := time.Now(), true; again; again = s.watch.Await(ctx, s.verdict, since) {
		s.replan()
		s.verdict, ledger = s.judge()
	}
	s.planRepairs()
	access.Render(s.status, s.plan, ledger, s.verdict)
	s.status.APIAccess.ManagerLease = s.options.Lease
	s.report(s.object, s.verdict.Condition(), s.verdict.Cause)
}

// suspendAccess says why the list is neither applied nor checked, and stops watching the cloud.
func (s *clusterScope) suspendAccess(cause error) {
	s.suspended, s.verdict = true, access.Unknown(cause)
	access.RenderLedger(s.status, s.watch.Suspend())
	if s.status.APIAccess != nil {
		s.status.APIAccess.ManagerLease = s.options.Lease
	}
	conditions.Set(s.object, s.verdict.Condition())
}

// letGo is for an object that is gone, externally managed or filtered out. If its
// status has a verdict of this manager's, that is withdrawn, and its metrics stay.
func (r *clusterReconciler) letGo(ctx context.Context, key client.ObjectKey, object *infrav1.OpenStackCluster) error {
	watched := r.drift.Forget(key)
	r.schedule.Reset(key)
	cause := outcome.Wait(infrav1.NotManagedReason, "the annotation %s is set, so the list is neither applied nor checked; remove it to have that again", clusterv1.ManagedByAnnotation)
	ours := conditions.Has(object, infrav1.APIAccessEnforcedCondition)
	if r.filteredOut(object) {
		cause = outcome.Wait(infrav1.NotManagedReason, "the label %s is not %q, so the manager that kept the list no longer applies or checks it", clusterv1.WatchLabel, r.options.WatchFilter)
		ours = ours && r.wasOurs(object, watched || conditions.GetMessage(object, infrav1.APIAccessEnforcedCondition) == cause.Error())
	}
	if !ours {
		r.metrics.Forget(key)
		return nil
	}
	s := scope[infrav1.OpenStackClusterStatus]{reconciler: r.reconciler, self: object, status: &object.Status, stored: object.Status.DeepCopy()}
	conditions.Set(object, access.Unknown(cause).Condition())
	r.measure(object, s.stored, time.Now())
	return s.save(ctx)
}

// wasOurs reports whether the verdict on a cluster that is filtered out is this manager's, and not that of one with another filter.
func (r *clusterReconciler) wasOurs(object *infrav1.OpenStackCluster, remembered bool) bool {
	lease := orZero(object.Status.APIAccess).ManagerLease
	_, labelled := object.Labels[clusterv1.WatchLabel]
	switch {
	case r.options.Lease == "":
		return lease == "" && remembered
	case lease == "": // Status does not say, but no filter at all selects an object with no label.
		return !labelled
	}
	return lease == r.options.Lease
}
