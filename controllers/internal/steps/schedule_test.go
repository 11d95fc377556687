package steps

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestOnlyAHealthyStatusIsTrustedAfterARestart(t *testing.T) {
	for _, healthy := range []bool{true, false} {
		withRig(t, func(r *rig) {
			r.pass()
			r.schedule, r.object.Healthy = NewSchedule(period, time.Minute), healthy
			r.Expect(r.pass().Ran(r.step())).To(Equal(!healthy))
			time.Sleep(period)
			r.Expect(r.pass().Ran(r.step())).To(BeTrue())
		})
	}
}

func TestAFullCheckComesEarly(t *testing.T) {
	for name, cause := range map[string]func(*rig){
		"distrusted": func(r *rig) { r.schedule.Distrust(r.object) },
		"forgotten":  func(r *rig) { r.schedule.Forget(client.ObjectKeyFromObject(r.object)) },
		"recreated":  func(r *rig) { r.object.SetUID("second") },
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				r.pass()
				cause(r)
				r.Expect(r.pass().Ran(r.step())).To(BeTrue())
			})
		})
	}
}

func TestOnlyANewerSpecInterruptsAPass(t *testing.T) {
	withRig(t, func(r *rig) {
		ctx, _, done := r.schedule.Begin(context.Background(), r.object)
		defer done()
		r.schedule.Interrupt(r.object)
		r.Expect(ctx.Err()).To(Succeed())
		r.schedule.Interrupt(r.edited())
		r.Expect(ctx.Err()).To(MatchError(context.Canceled))
	})
}

func TestAnEditBetweenTheReadAndThePassInterruptsIt(t *testing.T) {
	withRig(t, func(r *rig) {
		r.schedule.Interrupt(r.edited())
		r.Expect(r.pass().Ran(r.step())).To(BeFalse())
		r.object.Object = r.edited()
		r.Expect(r.pass().Ran(r.step())).To(BeTrue())

		r.schedule.Interrupt(r.edited())
		r.object.SetUID("second")
		r.Expect(r.pass().Ran(r.step())).To(BeTrue())
	})
}

func TestACancelBetweenTheReadAndThePassInterruptsIt(t *testing.T) {
	withRig(t, func(r *rig) {
		key := client.ObjectKeyFromObject(r.object)
		r.schedule.Reading(key)
		r.schedule.Cancel(key)
		r.Expect(r.pass().Ran(r.step())).To(BeFalse())
		r.schedule.Reading(key)
		r.Expect(r.pass().Ran(r.step())).To(BeTrue())
	})
}

func TestOnlyTheLastWrittenStatusIsAnEcho(t *testing.T) {
	withRig(t, func(r *rig) {
		r.Expect(r.schedule.Wrote(r.object, "first")).To(BeFalse())
		r.pass()
		r.schedule.Writing(r.object, "first")
		r.schedule.Writing(r.object, "second")
		r.Expect(r.schedule.Wrote(r.object, "first")).To(BeFalse())
		r.Expect(r.schedule.Wrote(r.object, "second")).To(BeTrue())
	})
}
