package budget

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// fill keeps all that an account may.
func fill(_ context.Context, a *Account) *Account {
	for a.keep(64<<10) == nil { //nolint:revive // The condition does the work.
	}
	return a
}

func TestAFullNamespaceStopsNeitherAnotherNorItsOwnSmallReads(t *testing.T) {
	g, b := NewWithT(t), New(DefaultShare)
	listings := fill(b.ForEvidence(t.Context(), "a"))
	_, revocation := b.ForReconcile(t.Context(), "a")
	g.Expect(revocation.keep(1 << 20)).To(Succeed())
	g.Expect(revocation.keep(2 << 20)).To(MatchError(ContainSubstring("32 MiB that the manager has for this namespace")))
	for range 100 {
		fill(b.ForReconcile(t.Context(), "a"))
	}
	g.Expect(b.total).To(Equal(DefaultShare))
	g.Expect(fill(b.ForEvidence(t.Context(), "b")).kept).To(Equal(listings.kept))
}

func TestTheProcessHasABoundAndAReserve(t *testing.T) {
	g, b := NewWithT(t), New(DefaultShare)
	for i := range 20 {
		fill(b.ForEvidence(t.Context(), fmt.Sprint(i)))
	}
	g.Expect(b.total).To(Equal(140 << 20))
	_, revocation := b.ForReconcile(t.Context(), "other")
	g.Expect(revocation.keep(1 << 20)).To(Succeed())
	g.Expect(revocation.keep(2 << 20)).To(MatchError(ContainSubstring("all namespaces")))
}

func TestAReplyThatOutlastsItsAccountLeavesNoCharge(t *testing.T) {
	g, b := NewWithT(t), New(DefaultShare)
	ctx, account := b.ForReconcile(t.Context(), "a")
	g.Expect(ReadAll(ctx, strings.NewReader(`{"a": 1}`))).Error().NotTo(HaveOccurred())
	g.Expect(b.total).To(BeNumerically(">", 0))
	account.Close()
	g.Expect(ReadAll(ctx, strings.NewReader(`{"a": 1}`))).Error().NotTo(HaveOccurred())
	g.Expect(ReadAll(ctx, strings.NewReader(strings.Repeat("1", 5<<20)))).Error().To(HaveOccurred())
	account.Close()
	g.Expect(b.held).To(BeEmpty())
	g.Expect(b.total).To(BeZero())
}

func TestLimitsOfAResource(t *testing.T) {
	list := func(n int) string { return "[" + strings.Repeat("0,", n-1) + "0]" }
	text := func(n int) string { return `"` + strings.Repeat(",", n) + `"` }
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	object := func(n int) string { return "{" + strings.Repeat(`"\"":0,`, n-2) + `"":0}` }
	for words, c := range map[string]struct {
		make  func(int) string
		limit int
	}{"entries": {list, resourceEntries}, "string": {text, stringBytes}, "deep": {nested, resourceDepth}, "fields": {object, resourceFields}} {
		g := NewWithT(t)
		g.Expect(weigh([]byte(c.make(c.limit)), stringBytes)).Error().NotTo(HaveOccurred(), words)
		g.Expect(weigh([]byte(c.make(c.limit+1)), stringBytes)).Error().To(MatchError(ContainSubstring(words)))
	}
}

func TestTheChargeCoversWhatIsKept(t *testing.T) {
	type item struct {
		Name   string
		Rules  []struct{ A, B, C, D string }
		Fields map[string]any
	}
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	for _, text := range []string{
		`{}`, `{"name": "N` + strings.Repeat("a", 2000) + `"}`, `{"rules": [` + strings.Repeat(`{},`, 300) + `{"a": "b"}]}`,
		`{"fields": {"a": [` + strings.Repeat(`{"a": {"b": [1]}},`, 100) + `{}]}}`,
	} {
		g := NewWithT(t)
		ctx, account := New(DefaultShare).ForEvidence(t.Context(), "a")
		r, before := NewReader(ctx, nil), heap()
		var all []item
		for account.kept < 4<<20 {
			all = append(all, item{})
			g.Expect(r.Decode([]byte(strings.Replace(text, "N", fmt.Sprint(len(all)), 1)), &all[len(all)-1])).To(Succeed())
		}
		g.Expect(heap()-before).To(BeNumerically("<", account.kept*5/4), "%.40s", text)
		g.Expect(len(all[0].Name)).To(BeNumerically("<=", FieldBytes))
	}
}
