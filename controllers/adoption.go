package controllers

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/migrate/adoption"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// capoClaimFinalizer is CAPO's, for the claim of a floating address.
const capoClaimFinalizer = infrav1.MachineFinalizer + "/ip-claim"

// adopting reports whether the object has yet to take over CAPO's resources. Like the
// rest of the deed, the end of that is kept twice: in a condition and in an annotation.
func (d deed) adopting() bool {
	annotations := d.holder.GetAnnotations()
	_, asked := annotations[infrav1.AdoptAnnotation]
	return asked && annotations[infrav1.AdoptedAnnotation] != string(d.mark()) && !conditions.IsTrue(d.holder, infrav1.AdoptedCondition)
}

// keepAdopted keeps the condition of an object that is not adopting.
func (s *ownerScope[S]) keepAdopted() {
	if _, asked := s.self.GetAnnotations()[infrav1.AdoptAnnotation]; !asked {
		conditions.Delete(s.self, infrav1.AdoptedCondition)
	} else if !s.adopting() {
		conditions.Set(s.self, metav1.Condition{Type: infrav1.AdoptedCondition, Status: metav1.ConditionTrue, Reason: infrav1.AdoptedCondition})
	}
}

// mayBeElsewhere reports whether the credentials may have led to the wrong project, and so may be changed.
func (s *ownerScope[S]) mayBeElsewhere() bool {
	return s.adopting() && conditions.GetReason(s.self, infrav1.AdoptedCondition) == owner.ReasonResourceMissing
}

// reconcileAdoption takes the place of all other steps until the resources are marked,
// and leaves Ready as it is. A change of the state is worth another try at once.
func (s *ownerScope[S]) reconcileAdoption(ctx context.Context, state ...any) (time.Duration, error) {
	interruptible, done := s.begin(ctx)
	defer done()

	login := s.pass.Do(interruptible, s.loginStep())
	_ = s.reportParts(part{infrav1.OpenStackAuthenticationSucceededCondition, []steps.Step{s.loginStep()}})
	if login != nil {
		if !s.mayBeElsewhere() {
			s.report(s.self, conditionFor(infrav1.AdoptedCondition, login), nil)
		}
		return s.pass.Next(s.loginStep()), nil // The failure is in a condition, and has its own back-off.
	}
	if err := s.claim(ctx); err != nil {
		return 0, err
	}
	step := steps.Step{
		Name: "adopt", State: func() []any { return state }, Needs: func() error { return s.unclaimable }, Run: s.adopt,
	}
	s.do(interruptible, step)
	result := s.pass.Result(step)
	s.pass.Unsettle(step)
	s.reportAdoption(result)
	if result == nil {
		return time.Millisecond, nil // The other steps start from a status that is stored.
	}
	return s.pass.Next(step, s.loginStep()), nil
}

// adoptForDeletion marks what CAPO made, since deletion goes by the mark.
func (s *ownerScope[S]) adoptForDeletion(ctx context.Context) error {
	if !s.adopting() {
		return nil
	}
	if err := s.claim(ctx); err != nil {
		return err
	}
	err := s.adopt(ctx)
	if ctx.Err() == nil {
		s.reportAdoption(err)
	}
	return err
}

// adopt looks for everything, and then marks it. It keeps no record of its progress but the marks.
func (s *ownerScope[S]) adopt(ctx context.Context) error {
	recorded, err := adoption.Parse(s.self.GetAnnotations()[infrav1.AdoptAnnotation])
	if err != nil {
		return outcome.Block("InvalidAnnotation", "annotation %s: %w", infrav1.AdoptAnnotation, err)
	}
	takeover := &owner.Takeover{Deleting: !s.self.GetDeletionTimestamp().IsZero()}
	inService, err := s.survey(ctx, takeover, recorded)
	if err != nil {
		return err
	}
	if err := takeover.Mark(ctx); err != nil {
		return err
	}
	if len(takeover.Missing) > 0 {
		s.warn(s.self, owner.ReasonResourceMissing, "Not found in project "+s.home().ProjectID+", and so not deleted: "+lookup.Some(takeover.Missing))
	}
	if inService {
		return s.change(ctx, s.stampProvisioned)
	}
	return nil
}

func (s *ownerScope[S]) reportAdoption(result error) {
	s.report(s.self, conditionFor(infrav1.AdoptedCondition, result), result)
	if result == nil {
		s.keepAdopted()
		s.inform(s.self, infrav1.AdoptedCondition, "Whatever CAPO made for this object now bears the mark "+string(s.mark()))
	}
}
