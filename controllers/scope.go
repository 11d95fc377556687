package controllers

import (
	"context"
	"encoding/json"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/credentials"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// scope is one reconcile of one object, whose status is of type S.
type scope[S any] struct {
	reconciler
	self conditioned
	// status is the object's, and is being worked on. The API server has stored.
	status, stored *S

	pass     *steps.Pass
	cloud    credentials.Credentials
	cloudErr error
	// checkEvery, if set, shortens the sync period for this object.
	checkEvery time.Duration
	// intent, if set, returns what writes work toward, besides the spec.
	intent func() any
}

// fetch reads an object, and reports whether it is ours to reconcile.
func (r reconciler) fetch(ctx context.Context, req ctrl.Request, object client.Object) (bool, error) {
	r.schedule.Reading(req.NamespacedName)
	err := r.readFresh(ctx, req.NamespacedName, object)
	if apierrors.IsNotFound(err) {
		r.schedule.Forget(req.NamespacedName)
		return false, nil
	}
	return err == nil && !annotations.IsExternallyManaged(object) && !r.filteredOut(object), err
}

// isPaused is to be asked before deletion: clusterctl move deletes paused
// objects whose resources must stay. The cluster can be nil.
func isPaused(cluster *clusterv1.Cluster, object client.Object) bool {
	_, moving := object.GetAnnotations()[clusterctlv1.DeleteForMoveAnnotation]
	return moving || annotations.HasPaused(object) || cluster != nil && annotations.IsPaused(cluster, object)
}

// notePause publishes a pause. The first pass after it checks everything.
func (s *scope[S]) notePause() {
	setPaused(s.self, true)
	s.schedule.Reset(client.ObjectKeyFromObject(s.self))
}

// start begins a pass over the checksums in status. Set the credentials first.
func (s *scope[S]) start(ctx context.Context, checksums *map[string]string) (context.Context, context.CancelFunc) {
	if *checksums == nil {
		*checksums = map[string]string{}
	}
	var done context.CancelFunc
	ctx, s.pass, done = s.schedule.Begin(ctx, steps.Object{
		Object: s.self, Checksums: *checksums, Healthy: s.healthy(), Trigger: s.cloud.Version, Period: s.checkEvery, Intent: s.intent,
	})
	setPaused(s.self, false)
	return ctx, done
}

// healthy reports whether the conditions say that all is as asked.
func (s *scope[S]) healthy() bool {
	return len(s.self.GetConditions()) > 0 && !slices.ContainsFunc(s.self.GetConditions(), func(c metav1.Condition) bool {
		if c.Type == infrav1.CredentialsExpiringCondition || c.Type == infrav1.GatewayReadyCondition {
			return false
		}
		if c.ObservedGeneration != s.self.GetGeneration() {
			return true // Work on a later spec may have been cut short.
		}
		if c.Type == clusterv1.PausedCondition {
			return c.Status != metav1.ConditionFalse
		}
		return c.Status != metav1.ConditionTrue && c.Reason != infrav1.OpenReason
	})
}

// change stores a change to the metadata or the spec, and keeps the status in hand.
func (s *scope[S]) change(ctx context.Context, change func()) error {
	before := s.self.DeepCopyObject().(client.Object)
	change()
	stored, err := s.edit(ctx, before, s.self)
	if s.written.note(stored, err); err != nil {
		return err
	}
	s.self.SetResourceVersion(stored.GetResourceVersion())
	s.self.SetGeneration(stored.GetGeneration())
	return nil
}

func (s *scope[S]) unsaved() bool { return !equality.Semantic.DeepEqual(s.stored, s.status) }

// save writes all of status in one request, so that no condition is seen without
// the facts that it speaks of, even if status was erased meanwhile.
func (s *scope[S]) save(ctx context.Context) error {
	if !s.unsaved() {
		return nil
	}
	patch, err := json.Marshal([]map[string]any{
		{"op": "test", "path": "/metadata/uid", "value": s.self.GetUID()},
		{"op": "add", "path": "/status", "value": s.status},
	})
	if err != nil {
		return err
	}
	s.schedule.Writing(s.self, s.status)
	stored := s.self.DeepCopyObject().(client.Object)
	err = s.client.Status().Patch(ctx, stored, client.RawPatch(types.JSONPatchType, patch))
	if s.written.note(stored, err); err != nil {
		s.schedule.Distrust(s.self) // The cloud may have changed in ways that the stored status does not show.
	}
	return err
}

// resultAfter turns the end of a reconcile into controller-runtime's terms.
func resultAfter(next time.Duration, err error) (ctrl.Result, error) {
	switch {
	case apierrors.IsConflict(err):
		return ctrl.Result{RequeueAfter: time.Millisecond}, nil
	case err != nil:
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	return ctrl.Result{RequeueAfter: next}, nil
}

// withNeutron adapts a step's function to be given the client that it needs.
func (s *scope[S]) withNeutron(run func(context.Context, *gophercloud.ServiceClient) error) func(context.Context) error {
	return func(ctx context.Context) error {
		neutron, err := s.cloud.Connection.Network(ctx)
		if err != nil {
			return err
		}
		return run(ctx, neutron)
	}
}

func (s *scope[S]) resultOf(some ...steps.Step) error {
	results := make([]error, len(some))
	for i, step := range some {
		results[i] = s.pass.Result(step)
	}
	return outcome.Worst(results...)
}

// part is a condition and the steps that it speaks for.
type part struct {
	condition string
	steps     []steps.Step
}

// reportParts sets the conditions, and returns the worst result among them.
func (s *scope[S]) reportParts(parts ...part) error {
	var all []error
	for _, part := range parts {
		result := s.resultOf(part.steps...)
		all = append(all, result)
		// Until a step has run again, its last word stands, with the generation that it was about.
		if !errors.Is(result, steps.ErrPending) || !conditions.Has(s.self, part.condition) {
			s.report(s.self, conditionFor(part.condition, result), result)
		}
	}
	return outcome.Worst(all...)
}

func orZero[T any](pointer *T) T {
	var zero T
	return ptr.Deref(pointer, zero)
}

// addressOf is invalid for a text that is empty or is a DNS name.
func addressOf(text string) netip.Addr {
	addr, _ := netip.ParseAddr(text)
	return addr
}

func waitFor(what string) error { return outcome.Wait("WaitingForDependency", "waiting for %s", what) }
