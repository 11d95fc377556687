package controllers

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/migrate/adoption"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// deed is what an object records of the resources that it owns. It is kept
// twice: status is lost in a move, and annotations in a kubectl replace.
type deed struct {
	holder conditioned
	record *infrav1.ProvisioningStatus
}

// ownerID prefers status, which an edit of the manifest cannot reach.
func (d deed) ownerID() string {
	return cmp.Or(d.record.OwnerID, d.holder.GetAnnotations()[infrav1.OwnerIDAnnotation])
}

func (d deed) mark() owner.Mark {
	return owner.NewMark(d.holder.GetNamespace(), d.holder.GetName(), d.ownerID())
}

func (d deed) provisioned() bool { return orZero(orZero(d.record.Initialization).Provisioned) }

// The provisioned annotation is "<mark> <project> <region>". With the mark in
// it, it does not speak for a copy of the manifest.
func (d deed) stampProvisioned() {
	if home := d.home(); home.ProjectID != "" {
		annotations.AddAnnotations(d.holder, map[string]string{
			infrav1.ProvisionedAnnotation: fmt.Sprintf("%s %s %s", d.mark(), home.ProjectID, home.Region),
		})
	}
}

// place is where resources are. Who logs in to it may change.
type place struct{ ProjectID, Region string }

func (d deed) provisionedIn() (place, bool) {
	where, ours := strings.CutPrefix(d.holder.GetAnnotations()[infrav1.ProvisionedAnnotation], string(d.mark())+" ")
	if !ours {
		return place{}, false
	}
	project, region, _ := strings.Cut(where, " ")
	return place{ProjectID: project, Region: region}, true
}

// established reports whether the object has ever been provisioned, here or before a move.
func (d deed) established() bool {
	_, before := d.provisionedIn()
	return before || d.provisioned()
}

// home is the project and region that the resources are in, if known.
func (d deed) home() place {
	if where, ok := d.provisionedIn(); ok {
		return where
	}
	identity := orZero(d.record.Identity)
	return place{ProjectID: identity.ProjectID, Region: identity.Region}
}

// ownerIn is the object as the owner of resources in a cluster, which can be nil.
func (d deed) ownerIn(cluster *clusterv1.Cluster, tags []string) owner.Owner {
	name := cmp.Or(d.holder.GetLabels()[clusterv1.ClusterNameLabel], d.holder.GetName())
	if cluster != nil {
		name = cluster.Name
	}
	return owner.Owner{
		Mark: d.mark(), Namespace: d.holder.GetNamespace(), Cluster: name,
		ProjectID: d.home().ProjectID, Tags: tags, Established: d.established(),
	}
}

// ownerScope is the scope of an object that owns cloud resources.
type ownerScope[S any] struct {
	scope[S]
	deed
	finalizer   string
	identityRef infrav1.OpenStackIdentityReference
	// clusterHome, if set, is where an object that has no home yet must make it.
	clusterHome place
	// builtBefore is any sign, besides the deed and the finalizer, that the object has had resources.
	builtBefore bool
	unclaimable error
	// credentialsUnfinished says that they work, but that their hold or their expiry is still to come.
	credentialsUnfinished bool
	// startOver, if set, says that nothing has been built yet, and forgets what was found in the cloud.
	startOver func()
	// survey finds what CAPO made for the object, and records it in status. It reports whether that was in service.
	survey func(context.Context, *owner.Takeover, adoption.Recorded) (inService bool, err error)
}

// begin reads the credentials and starts a pass.
func (s *ownerScope[S]) begin(ctx context.Context) (context.Context, context.CancelFunc) {
	if s.cloudErr == nil {
		s.cloud, s.cloudErr = s.credentials.Open(ctx, s.self.GetNamespace(), s.identityRef)
		// A hold that cannot be renewed is tried again, but does not keep a running cluster from its revocations.
		if outcome.Is(s.cloudErr, outcome.Failed) && s.established() {
			ctrl.LoggerFrom(ctx).Error(s.cloudErr, "Using the credentials without holding them")
			s.cloud, s.cloudErr = s.credentials.Borrow(ctx, s.self.GetNamespace(), s.identityRef)
			s.credentialsUnfinished = true
		}
	}
	s.keepAdopted()
	return s.start(ctx, &s.record.Checksums)
}

// claim stores the finalizer and the ID that the mark is made from, before
// anything is created, and puts back what kubectl replace has dropped. It comes
// after the first login, so that an object whose credentials never worked can
// be deleted without them.
func (s *ownerScope[S]) claim(ctx context.Context) error {
	if s.unclaimable = s.checkOwnerID(); s.unclaimable != nil {
		return nil //nolint:nilerr // It goes into Ready.
	}
	id := cmp.Or(s.ownerID(), rand.Text())
	err := s.change(ctx, func() {
		controllerutil.AddFinalizer(s.self, s.finalizer)
		controllerutil.RemoveFinalizer(s.self, capoClaimFinalizer)
		annotations.AddAnnotations(s.self, map[string]string{infrav1.OwnerIDAnnotation: id})
		if s.provisioned() && !s.adopting() {
			s.stampProvisioned()
		}
		if conditions.IsTrue(s.self, infrav1.AdoptedCondition) {
			annotations.AddAnnotations(s.self, map[string]string{infrav1.AdoptedAnnotation: string(s.mark())})
		}
	})
	if err == nil {
		s.record.OwnerID = id
	}
	return err
}

// checkOwnerID refuses a new ID to an object that has had one: it would disown
// all that the object has built, and build it again.
func (s *ownerScope[S]) checkOwnerID() error {
	_, stamped := s.self.GetAnnotations()[infrav1.ProvisionedAnnotation]
	switch {
	case s.ownerID() != "", !stamped && s.adopting(): // CAPO's finalizers have the same names as ours.
	case !stamped && s.provisioned(): // A status of ours would have the ID.
		return outcome.Block("NotAdopted", "this object has a status that CAPO wrote; to take over its cloud resources, set the annotation %s to \"true\"", infrav1.AdoptAnnotation)
	case stamped, s.builtBefore, controllerutil.ContainsFinalizer(s.self, s.finalizer):
		return outcome.Block("OwnerIDLost", "this object has been reconciled before, but lacks the annotation %s, so its cloud resources cannot be told from others; "+
			"restore it from a backup. If this is a copy of another object's manifest, remove its finalizers and annotations. "+
			"If the first was deleted and this is its replacement, delete and create its Cluster or Machine too. "+
			"If CAPO reconciled it, set the annotation %s to \"true\"", infrav1.OwnerIDAnnotation, infrav1.AdoptAnnotation)
	}
	return nil
}

// awaitOwner says that nothing can be done yet.
func (s *ownerScope[S]) awaitOwner(ctx context.Context, waiting error) error {
	if s.adopting() {
		s.report(s.self, conditionFor(infrav1.AdoptedCondition, waiting), nil)
	} else if !s.established() {
		s.report(s.self, conditionFor(clusterv1.ReadyCondition, waiting), nil)
	}
	if s.record.OwnerID == "" {
		return nil
	}
	return s.claim(ctx) // kubectl replace drops the finalizer along with the owner.
}

// lastingFault is what keeps an object that was once provisioned from being Ready:
// one of these steps needs a person. A lost status is no fault; it is rebuilt.
func (s *ownerScope[S]) lastingFault(vital ...steps.Step) error {
	var unchecked error
	for _, step := range vital {
		result := s.pass.Result(step)
		// A load balancer in ERROR takes no change but goes on serving, and a change of the list can put it there.
		if _, reason := outcome.Of(result); outcome.Is(result, outcome.Blocked) && reason != "LoadBalancerError" {
			return result
		}
		if errors.Is(result, steps.ErrPending) && conditions.IsFalse(s.self, clusterv1.ReadyCondition) {
			unchecked = result // The fault that was reported may still be there.
		}
	}
	return unchecked
}

// reportReady sets Ready. With no fault, and with the facts that others read in
// status, the object is provisioned for good.
func (s *ownerScope[S]) reportReady(ctx context.Context, fault error, factsKnown bool) error {
	fault = cmp.Or(s.unclaimable, fault)
	if s.provisioned() && errors.Is(fault, steps.ErrPending) {
		return nil // The last word stands.
	}
	if fault == nil && factsKnown && !s.provisioned() {
		if err := s.change(ctx, s.stampProvisioned); err != nil {
			return err
		}
		s.record.Initialization = &infrav1.InitializationStatus{Provisioned: new(true)}
	}
	s.record.Ready = s.provisioned()
	if fault == nil && !s.provisioned() {
		// Status is being rebuilt. Any value but True would suspend the health checks.
		conditions.Delete(s.self, clusterv1.ReadyCondition)
		return nil
	}
	s.report(s.self, conditionFor(clusterv1.ReadyCondition, fault), s.unclaimable)
	return nil
}

// finalize runs tearDown until it succeeds, and then lets the object go. It
// returns the time until the next pass.
func (s *ownerScope[S]) finalize(ctx context.Context, state func() []any, tearDown func(context.Context) error) (time.Duration, error) {
	if !controllerutil.ContainsFinalizer(s.self, s.finalizer) {
		return 0, nil
	}
	interruptible, done := s.begin(ctx)
	defer done()
	return s.finalizeIn(ctx, interruptible, state, tearDown)
}

// finalizeIn is finalize within a pass that has begun, whose context is interruptible.
func (s *ownerScope[S]) finalizeIn(ctx, interruptible context.Context, state func() []any, tearDown func(context.Context) error) (time.Duration, error) {
	step := steps.Step{Name: "delete", State: state, Run: func(ctx context.Context) error {
		if err := s.checkOwnerID(); err != nil {
			return err
		}
		err := s.login(ctx)
		if ctx.Err() == nil {
			s.report(s.self, conditionFor(infrav1.OpenStackAuthenticationSucceededCondition, err), nil)
		}
		if err != nil {
			return err
		}
		if err := s.adoptForDeletion(ctx); err != nil {
			return err
		}
		if err := tearDown(ctx); err != nil || !s.pass.Late.MayCreate() {
			return err
		}
		return outcome.Wait(clusterv1.DeletingReason, "all is deleted, but the cloud did not answer a request to create something; waiting to see if that lands")
	}}
	s.pass.Unsettle(step)
	result := s.pass.Do(interruptible, step)
	if result == nil {
		*s.status = *s.stored // There may be no object left to write status to.
		return 0, s.change(ctx, func() {
			controllerutil.RemoveFinalizer(s.self, s.finalizer)
			controllerutil.RemoveFinalizer(s.self, capoClaimFinalizer)
		})
	}

	ready := conditionFor(clusterv1.ReadyCondition, result)
	if outcome.Is(result, outcome.Waiting) {
		ready.Reason = clusterv1.DeletingReason
	}
	s.report(s.self, ready, result)
	return s.pass.Next(step), nil
}
