package conflict

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	changed = apierrors.NewConflict(schema.GroupResource{}, "it", errors.New("it has changed"))
	taken   = apierrors.NewAlreadyExists(schema.GroupResource{}, "it")
)

func TestTheLastWriteDecides(t *testing.T) {
	cancelled, late := fmt.Errorf("put: %w", context.Canceled), fmt.Errorf("put: %w", context.DeadlineExceeded)
	for name, answers := range map[string][]error{
		"stored":                 {nil},
		"stored after races":     {changed, taken, changed, changed, changed, changed, nil},
		"refused":                {changed, errors.New("forbidden")},
		"cancelled":              {cancelled},
		"timed out":              {late},
		"timed out after a race": {changed, late},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				writes := 0
				err := Retry(t.Context(), func() error { writes++; return answers[writes-1] })
				if want := answers[len(answers)-1]; !errors.Is(err, want) || writes != len(answers) {
					t.Errorf("got %v after %d writes, not %v after %d", err, writes, want, len(answers))
				}
			})
		})
	}
}

func TestLosingEveryRaceIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		NewWithT(t).Expect(Retry(t.Context(), func() error { return changed })).To(MatchError(changed))
	})
}

func TestNothingIsWrittenOnceTheContextEnds(t *testing.T) {
	g, writes := NewWithT(t), 0
	ctx, cancel := context.WithCancel(t.Context())
	write := func() error { writes++; cancel(); return changed }
	g.Expect(Retry(ctx, write)).To(MatchError(context.Canceled), "between two writes")
	g.Expect(Retry(ctx, write)).To(MatchError(context.Canceled), "before the first")
	g.Expect(writes).To(Equal(1))
}
