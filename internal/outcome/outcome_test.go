package outcome_test

import (
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/portcullis-capi/portcullis/internal/outcome"
)

var (
	errPlain   = errors.New("bad gateway")
	errWaiting = outcome.Wait("Pending", "the balancer is %s", "PENDING_UPDATE")
	errBlocked = outcome.Block("Quota", "raise the quota: %w", errPlain)
)

func TestOf(t *testing.T) {
	for name, c := range map[string]struct {
		err             error
		class           outcome.Class
		reason, message string
	}{
		"a plain error":           {errPlain, outcome.Failed, "TransientError", "bad gateway"},
		"waiting":                 {errWaiting, outcome.Waiting, "Pending", "the balancer is PENDING_UPDATE"},
		"blocked":                 {errBlocked, outcome.Blocked, "Quota", "raise the quota: bad gateway"},
		"a wrapped mark":          {fmt.Errorf("router: %w", errBlocked), outcome.Blocked, "Quota", "router: raise the quota: bad gateway"},
		"the outermost mark wins": {outcome.Mark(outcome.Failed, "Retry", errBlocked), outcome.Failed, "Retry", "raise the quota: bad gateway"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			class, reason := outcome.Of(c.err)
			g.Expect(class).To(Equal(c.class))
			g.Expect(reason).To(Equal(c.reason))
			g.Expect(c.err).To(MatchError(c.message))
			for _, other := range []outcome.Class{outcome.Failed, outcome.Waiting, outcome.Blocked} {
				g.Expect(outcome.Is(c.err, other)).To(Equal(other == c.class))
			}
		})
	}
}

func TestSuccessIsNotAFailure(t *testing.T) {
	NewWithT(t).Expect(outcome.Is(nil, outcome.Failed)).To(BeFalse())
}

func TestAMarkKeepsItsCause(t *testing.T) {
	NewWithT(t).Expect(errors.Is(errBlocked, errPlain)).To(BeTrue())
}

func TestWorst(t *testing.T) {
	for name, c := range map[string]struct {
		errs []error
		want error
	}{
		"waiting before success": {[]error{nil, errWaiting}, errWaiting},
		"failed before waiting":  {[]error{errWaiting, errPlain}, errPlain},
		"blocked before failed":  {[]error{errPlain, errWaiting, errBlocked}, errBlocked},
		"the earliest of equals": {[]error{errBlocked, outcome.Block("Other", "later")}, errBlocked},
	} {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(outcome.Worst(c.errs...)).To(BeIdenticalTo(c.want)) })
	}
	NewWithT(t).Expect(outcome.Worst()).To(Succeed())
	NewWithT(t).Expect(outcome.Worst(nil, nil)).To(Succeed())
}

func TestDelayGrowsFromItsStartToItsLimit(t *testing.T) {
	for _, c := range []struct {
		err          error
		start, limit time.Duration
	}{
		{errWaiting, 400 * time.Millisecond, 10 * time.Second},
		{errPlain, 500 * time.Millisecond, time.Minute},
		{errBlocked, 3 * time.Second, 2 * time.Minute},
	} {
		g := NewWithT(t)
		g.Expect(outcome.Delay(c.err, 0)).To(Equal(c.start))
		g.Expect(outcome.Delay(c.err, math.MaxInt)).To(Equal(c.limit))
		rapid.Check(t, func(t *rapid.T) {
			retries := rapid.IntRange(0, 100).Draw(t, "retries")
			now, next := outcome.Delay(c.err, retries), outcome.Delay(c.err, retries+1)
			if next > c.limit || next <= now && next != c.limit {
				t.Fatalf("the delay goes from %s to %s, under a limit of %s", now, next, c.limit)
			}
		})
	}
}
