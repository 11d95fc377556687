// Package steps runs each step of a reconcile only when it needs to run.
//
// A step that succeeds leaves a checksum of its inputs in the object's status. While
// that matches, the step is up to date: it is skipped, and costs no cloud request.
// A step that does not succeed is retried with a back-off of its own.
//
// There are two ways to run a step again:
//   - Its result no longer holds: its inputs change, or Runner.Invalidate says so. Status records that.
//   - Its result still holds, but should be compared with the cloud: Runner.Recheck. Every step
//     is rechecked once in each sync period, and when Scheduler.RetryNow asks for that.
package steps

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// Step makes one part of the cloud match an object. Make it with New.
type Step struct {
	Name string
	// Run observes, acts and returns. It never sleeps.
	Run func(context.Context) error

	checksum      func() string
	prerequisites func() error
}

// New returns a step. In is a struct, or a pointer to one that is nil when the step does not apply.
// It holds whatever the step depends on that can change, and whatever the step records in status,
// so that the step runs again if status is lost. Its fields count by their order, not by their names.
func New[In any](name string, inputs func() In, run func(context.Context, In) error) Step {
	return Step{
		Name:          name,
		Run:           func(ctx context.Context) error { return run(ctx, inputs()) },
		checksum:      func() string { return Checksum(fieldsOf(inputs())...) },
		prerequisites: func() error { return nil },
	}
}

// Requires returns a step that does not run while prerequisites returns an error.
// That function must not call the cloud. The wait needs no timer, since another step or an event ends it.
func (s Step) Requires(prerequisites func() error) Step {
	s.prerequisites = prerequisites
	return s
}

// WaitFor returns the error of a step whose prerequisite is missing.
func WaitFor(what string) error {
	return outcome.Wait(infrav1.WaitingForDependencyReason, "waiting for %s", what)
}

// ErrPending is the result of a step that has not yet run with its present inputs.
var ErrPending = outcome.Wait(infrav1.PendingReason, "not yet reconciled")

func fieldsOf(inputs any) (fields []any) {
	if value := reflect.Indirect(reflect.ValueOf(inputs)); value.IsValid() {
		for _, field := range value.Fields() {
			fields = append(fields, field.Interface())
		}
	}
	return fields
}

// Checksum returns a short digest of values that can be written as JSON.
func Checksum(values ...any) string {
	data, err := json.Marshal(values)
	if err != nil {
		panic(fmt.Sprintf("a step's inputs cannot be written as JSON: %v", err))
	}
	sum := sha256.Sum256(data)
	return fmt.Sprintf("%x", sum[:8])
}
