// Package steps runs the steps of a reconcile only when they need to run.
//
// A step that succeeds leaves a checksum of its inputs and results in the
// object's status. While that matches, the step is skipped and costs no cloud
// request, until the next full check. A step that does not succeed is retried on
// a schedule of its own, so one that is polled does not hammer one that is blocked.
package steps

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/portcullis-capi/portcullis/internal/openstack/latewrites"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// Step is one thing that an object needs.
type Step struct {
	Name string
	// State returns all that the step depends on, and all that it has recorded in status.
	State func() []any
	// Needs, if set, says what other step this one is waiting for, if any. It asks
	// nothing of the cloud, and the wait needs no timer: it ends in some pass.
	Needs func() error
	// Run observes, acts and returns. It never sleeps.
	Run func(context.Context) error
}

func (s Step) unmet() error {
	if s.Needs == nil {
		return nil
	}
	return s.Needs()
}

// ErrPending is the result of a step that has yet to run with its present inputs.
var ErrPending = outcome.Wait("Pending", "not yet reconciled")

// attempt is the latest run of a step that did not succeed.
type attempt struct {
	inputs string
	err    error
	// polls counts repeats of the present wait. failures outlasts waits, so that
	// work which is accepted and then fails is not sent again at full speed.
	polls, failures int
	// since is when these inputs were first tried.
	since, notBefore time.Time
}

// Pass runs steps for one reconcile of one object. Steps that share no state may run side by side.
type Pass struct {
	// Late has the object's writes that got no answer.
	Late    *latewrites.Page
	trigger string

	mutex     sync.Mutex
	memory    *memory
	checksums map[string]string
	ran       map[string]bool
}

// locked guards the pass's maps. No function of a step is called under it, since those may ask about other steps.
func locked[T any](p *Pass, use func() T) T {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return use()
}

// Do runs a step, unless it is settled or is to be left alone for now, and
// returns its result.
func (p *Pass) Do(ctx context.Context, step Step) error {
	settled, last := p.Settled(step), p.attempt(step)
	if !settled {
		// Even if the step gets no further: should its old state come back, the cloud may have moved on.
		p.Unsettle(step)
	}
	switch {
	case ctx.Err() != nil, step.unmet() != nil,
		last == nil && settled && p.checked(step),
		last != nil && time.Now().Before(last.notBefore):
		return p.Result(step)
	}

	err := step.Run(p.Late.For(ctx, step.Name))
	if err != nil && ctx.Err() != nil {
		return p.Result(step) // Interrupted, which says nothing about the cloud.
	}
	if err == nil {
		p.settle(step)
		return nil
	}
	// A check that could not be made leaves the last known state standing.
	if !outcome.Is(err, outcome.Failed) {
		p.Unsettle(step)
	}
	p.record(ctx, step, last, err)
	return err
}

func (p *Pass) settle(step Step) {
	p.Late.Done(step.Name)
	checksum := Checksum(step.State()...)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.ran[step.Name], p.memory.checked[step.Name], p.checksums[step.Name] = true, true, checksum
	delete(p.memory.attempts, step.Name)
}

func (p *Pass) record(ctx context.Context, step Step, last *attempt, err error) {
	next := &attempt{inputs: Checksum(p.trigger, step.State()), err: err, since: time.Now()}
	if last != nil {
		next.since, next.failures = last.since, last.failures
		// Waiting for something new is progress, and is polled briskly again.
		if err.Error() == last.err.Error() {
			next.polls = last.polls + 1
		}
	}
	retries := next.polls
	if !outcome.Is(err, outcome.Waiting) {
		retries = next.failures
		next.failures++
	}
	next.notBefore = time.Now().Add(outcome.Delay(err, retries))
	p.mutex.Lock()
	p.ran[step.Name], p.memory.attempts[step.Name] = true, next
	p.mutex.Unlock()

	if log := ctrl.LoggerFrom(ctx).WithValues("step", step.Name); outcome.Is(err, outcome.Waiting) {
		log.V(2).Info("Waiting", "cause", err.Error())
	} else {
		log.Error(err, "Step did not succeed")
	}
}

func (p *Pass) checked(step Step) bool {
	return locked(p, func() bool { return p.memory.checked[step.Name] })
}

func (p *Pass) attempt(step Step) *attempt {
	last := locked(p, func() *attempt { return p.memory.attempts[step.Name] })
	if last != nil && last.inputs == Checksum(p.trigger, step.State()) {
		return last
	}
	return nil
}

// Settled reports whether a step has succeeded with its present state, and
// nothing has been learnt to the contrary.
func (p *Pass) Settled(step Step) bool {
	stored := locked(p, func() string { return p.checksums[step.Name] })
	return stored != "" && stored == Checksum(step.State()...)
}

// Ran reports whether a step ran in this pass.
func (p *Pass) Ran(step Step) bool { return locked(p, func() bool { return p.ran[step.Name] }) }

// Result returns the latest result of a step, without running it.
func (p *Pass) Result(step Step) error {
	if last := p.attempt(step); last != nil {
		return last.err
	}
	if p.Settled(step) {
		return nil
	}
	return cmp.Or(step.unmet(), ErrPending)
}

// Trying returns how long a step has been tried in vain with its present inputs.
func (p *Pass) Trying(step Step) time.Duration {
	if last := p.attempt(step); last != nil {
		return time.Since(last.since)
	}
	return 0
}

// Unsettle records that what a step found is no longer so.
func (p *Pass) Unsettle(step Step) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	delete(p.checksums, step.Name)
}

// Recheck has a settled step run again in the next pass.
func (p *Pass) Recheck(step Step) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	delete(p.memory.checked, step.Name)
}

// Next returns the time until one of the steps should run again.
func (p *Pass) Next(steps ...Step) time.Duration {
	const soon = 10 * time.Millisecond
	// A write that landed late may have undone any step.
	if closes, open := p.Late.Closes(); open && closes.Before(p.memory.nextCheck) {
		p.memory.nextCheck = closes
	}
	next := time.Until(p.memory.nextCheck)
	for _, step := range steps {
		if step.unmet() != nil {
			continue
		}
		if last := p.attempt(step); last != nil {
			next = min(next, time.Until(last.notBefore))
		} else if !p.Settled(step) || !p.checked(step) {
			next = soon
		}
	}
	return max(next, soon)
}

// Checksum returns a short digest of values that can be written as JSON.
func Checksum(values ...any) string {
	data, err := json.Marshal(values)
	if err != nil {
		panic(fmt.Sprintf("a step's state cannot be written as JSON: %v", err))
	}
	sum := sha256.Sum256(data)
	return fmt.Sprintf("%x", sum[:8])
}
