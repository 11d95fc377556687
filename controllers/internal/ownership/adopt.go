package ownership

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/base"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/migrate/adoption"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// CAPOClaimFinalizer is CAPO's finalizer for the claim of a floating address.
const CAPOClaimFinalizer = infrav1.MachineFinalizer + "/ip-claim"

// Adopt runs instead of all other steps until CAPO's resources are marked, and leaves Ready as it is. It returns the
// time until the next reconcile. waiting says that another object must be adopted first: a change of that ends the back-off.
// cloudCtx is for the cloud, and may be interrupted sooner than ctx.
func (s *Scope) Adopt(ctx, cloudCtx context.Context, waiting bool) (time.Duration, error) {
	loginErr := s.Steps.Do(cloudCtx, s.Login())
	_ = s.ReportSteps(infrav1.OpenStackAuthenticationSucceededCondition, s.Login())
	if loginErr != nil {
		if !s.mayBeWrongProject() {
			conditions.Set(s.Object, base.Condition(infrav1.AdoptedCondition, loginErr))
		}
		return s.Steps.RequeueAfter(s.Login()), nil // The failure is in a condition, and has its own back-off.
	}
	if err := s.TakeOwnership(ctx); err != nil {
		return 0, err
	}

	type inputs struct{ Waiting bool }
	step := steps.New("adopt", func() inputs { return inputs{waiting} }, func(ctx context.Context, _ inputs) error { return s.markExisting(ctx) }).
		Requires(func() error { return s.OwnerIDErr })
	s.Do(cloudCtx, step)
	result := s.Steps.Result(step)
	s.Steps.Invalidate(step)
	if s.reportAdoption(result); result == nil {
		return time.Millisecond, nil // The other steps start from a status that has been stored.
	}
	return s.Steps.RequeueAfter(step, s.Login()), nil
}

// markExisting finds everything, and only then marks it. The marks are the only record of its progress.
func (s *Scope) markExisting(ctx context.Context) error {
	recorded, err := adoption.Parse(s.Object.GetAnnotations()[infrav1.AdoptAnnotation])
	if err != nil {
		return outcome.Block(infrav1.InvalidAnnotationReason, "annotation %s: %w", infrav1.AdoptAnnotation, err)
	}
	adopting := &owner.Adoption{Deleting: !s.Object.GetDeletionTimestamp().IsZero()}
	inService, err := s.FindExisting(ctx, adopting, recorded)
	if err != nil {
		return err
	}
	if err := adopting.Mark(ctx); err != nil {
		return err
	}
	if len(adopting.Missing) > 0 {
		s.Events.Warning(s.Object, infrav1.ResourceMissingEvent, "Not found in project "+s.Location().ProjectID+", and so not deleted: "+lookup.Some(adopting.Missing))
	}
	if inService {
		return s.Patch(ctx, s.annotateProvisioned)
	}
	return nil
}

func (s *Scope) reportAdoption(result error) {
	if s.Report(infrav1.AdoptedCondition, result); result == nil {
		s.syncAdoptedCondition()
		s.Events.Normal(s.Object, infrav1.AdoptedEvent, "Whatever CAPO made for this object now bears the mark "+string(s.Mark()))
	}
}

// syncAdoptedCondition sets or removes the condition of an object that is not adopting.
func (s *Scope) syncAdoptedCondition() {
	if _, asked := s.Object.GetAnnotations()[infrav1.AdoptAnnotation]; !asked {
		conditions.Delete(s.Object, infrav1.AdoptedCondition)
	} else if !s.Adopting() {
		conditions.Set(s.Object, metav1.Condition{Type: infrav1.AdoptedCondition, Status: metav1.ConditionTrue, Reason: infrav1.AdoptedReason})
	}
}

// mayBeWrongProject reports whether an adoption found nothing, in which case the credentials may be changed to another project's.
func (s *Scope) mayBeWrongProject() bool {
	return s.Adopting() && conditions.GetReason(s.Object, infrav1.AdoptedCondition) == infrav1.ResourceMissingReason
}
