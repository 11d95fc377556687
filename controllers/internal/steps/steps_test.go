package steps

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/portcullis-capi/portcullis/internal/outcome"
)

const period = time.Hour

var (
	errFailed  = errors.New("bad gateway")
	errWaiting = outcome.Wait("Busy", "busy")
	errBlocked = outcome.Block("Quota", "the quota is full")
)

// rig is an object with one step, on a fake clock.
type rig struct {
	*WithT
	schedule *Schedule
	object   Object

	input         string
	unmet, result error
	during        func()
	runs          int
}

func withRig(t *testing.T, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		test(&rig{WithT: NewWithT(t), schedule: NewSchedule(period, time.Minute), object: Object{
			Object:    &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: "demo", UID: "first", Generation: 1}},
			Checksums: map[string]string{},
		}})
	})
}

func (r *rig) step() Step {
	return Step{
		Name:  "step",
		State: func() []any { return []any{r.input} },
		Needs: func() error { return r.unmet },
		Run: func(context.Context) error {
			r.runs++
			if r.during != nil {
				r.during()
			}
			return r.result
		},
	}
}

// pass makes one pass, and returns it.
func (r *rig) pass() *Pass {
	ctx, pass, done := r.schedule.Begin(context.Background(), r.object)
	defer done()
	_ = pass.Do(ctx, r.step())
	return pass
}

// delay makes one pass, sleeps until the next is due, and returns how long that was.
func (r *rig) delay() time.Duration {
	next := r.pass().Next(r.step())
	time.Sleep(next)
	return next
}

// edited returns the object as it is after a change of its spec.
func (r *rig) edited() *metav1.PartialObjectMetadata {
	newer := r.object.DeepCopyObject().(*metav1.PartialObjectMetadata)
	newer.Generation++
	return newer
}

func TestASettledStepRunsOnlyForNewInputsOrAFullCheck(t *testing.T) {
	withRig(t, func(r *rig) {
		r.Expect(r.pass().Next(r.step())).To(Equal(period))
		r.object.Object = r.edited()
		time.Sleep(period - time.Second)
		r.Expect(r.pass().Ran(r.step())).To(BeFalse())
		r.input = "new"
		r.Expect(r.pass().Ran(r.step())).To(BeTrue())
		time.Sleep(time.Second)
		r.Expect(r.pass().Ran(r.step())).To(BeTrue())
		r.pass().Unsettle(r.step())
		r.Expect(r.pass().Ran(r.step())).To(BeTrue())
	})
}

func TestAStepWaitsForWhatItNeedsWithNoTimer(t *testing.T) {
	withRig(t, func(r *rig) {
		r.unmet = errWaiting
		pass := r.pass()
		r.Expect(r.runs).To(BeZero())
		r.Expect(pass.Result(r.step())).To(MatchError(errWaiting))
		r.Expect(pass.Next(r.step())).To(Equal(period))
		r.unmet = nil
		r.Expect(pass.Result(r.step())).To(MatchError(ErrPending))
		r.Expect(pass.Next(r.step())).To(BeNumerically("<", time.Second))
	})
}

func TestAFailingStepBacksOffUntilSomethingChanges(t *testing.T) {
	for name, change := range map[string]func(*rig){
		"input":      func(r *rig) { r.input = "new" },
		"spec":       func(r *rig) { r.object.Object = r.edited() },
		"annotation": func(r *rig) { r.object.SetAnnotations(map[string]string{"retry": "now"}) },
		"trigger":    func(r *rig) { r.object.Trigger = "new password" },
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				r.result = errBlocked
				first, second := r.delay(), r.delay()
				r.Expect(second).To(BeNumerically(">", first))
				r.Expect(r.pass().Trying(r.step())).To(Equal(first + second))
				r.Expect(r.pass().Result(r.step())).To(MatchError(errBlocked))
				r.Expect(r.runs).To(Equal(3))

				change(r)
				r.Expect(r.delay()).To(Equal(first))
				r.Expect(r.runs).To(Equal(4))
			})
		})
	}
}

func TestWaitingForSomethingNewIsPolledBrisklyAgain(t *testing.T) {
	withRig(t, func(r *rig) {
		r.result = errWaiting
		first := r.delay()
		r.Expect(r.delay()).To(BeNumerically(">", first))
		r.result = outcome.Wait("Busy", "busy with the next thing")
		r.Expect(r.delay()).To(Equal(first))
	})
}

func TestWorkThatIsAcceptedAndThenFailsBacksOff(t *testing.T) {
	withRig(t, func(r *rig) {
		var last time.Duration
		for range 5 {
			r.result = errWaiting
			r.Expect(r.delay()).To(Equal(outcome.Delay(errWaiting, 0)))
			r.result = errBlocked
			next := r.delay()
			r.Expect(next).To(BeNumerically(">", last))
			last = next
		}
	})
}

func TestOnlyACheckThatCouldNotBeMadeLeavesAStepSettled(t *testing.T) {
	for result, settled := range map[error]bool{errFailed: true, errWaiting: false, errBlocked: false} {
		withRig(t, func(r *rig) {
			r.delay()
			r.result = result
			pass := r.pass()
			r.Expect(pass.Result(r.step())).To(MatchError(result))
			r.Expect(pass.Settled(r.step())).To(Equal(settled), result.Error())
		})
	}
}

func TestAnInterruptedStepIsNoFailureAndRunsAgainIfTheEditIsUndone(t *testing.T) {
	withRig(t, func(r *rig) {
		r.pass()
		newer := r.edited()
		r.input, r.result, r.during = "half applied", context.Canceled, func() { r.schedule.Interrupt(newer) }
		r.Expect(r.pass().Result(r.step())).To(MatchError(ErrPending))

		r.object.Object, r.input, r.result, r.during = newer, "", nil, nil
		r.Expect(r.pass().Ran(r.step())).To(BeTrue())
	})
}

// Checksums are stored in status; a new format would run every step of every object at an upgrade.
func TestChecksumFormat(t *testing.T) {
	if got, want := Checksum(map[string]string{"flavor": "m1.small"}, "az1"), "92483605ce00aee4"; got != want {
		t.Errorf("Checksum() = %s, want %s", got, want)
	}
}
