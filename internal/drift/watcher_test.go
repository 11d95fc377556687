package drift

import (
	"context"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/portcullis-capi/portcullis/internal/openstack/connection"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

func TestDrift(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Drift")
}

// fixed is an expectation whose findings the spec chooses.
type fixed struct {
	version  int
	findings *[]Finding
}

func (fixed) resource() string                              { return "fixed" }
func (fixed) read(context.Context, Account, *listing) error { return nil }
func (f fixed) compare(*listing) []Finding                  { return slices.Clone(*f.findings) }

// unreadable is an expectation whose listing fails.
type unreadable struct {
	fixed
	err error
}

func (u unreadable) read(context.Context, Account, *listing) error { return u.err }

var _ = Describe("The watcher", func() {
	key := types.NamespacedName{Name: "demo"}
	ours, foreign := Finding{Kind: GroupChanged, Text: "a rule"}, Finding{Kind: ListenerAdded, Text: "a listener", Foreign: true}
	var w *Watcher
	var inCloud, reported []Finding
	var wakes int

	expect := func(version int, justChecked bool) {
		w.Expect(key, Account{}, Watch{
			Expectation: fixed{version, &inCloud}, JustChecked: justChecked, Report: func(f []Finding) { reported = append(reported, f...) },
		})
	}
	// tick makes one round of listings, during which other things can happen.
	tick := func(meanwhile ...func()) {
		for s, watches := range w.due(func(project) bool { return true }) {
			for _, happen := range meanwhile {
				happen()
			}
			w.look(context.Background(), s, watches)
		}
	}

	BeforeEach(func() {
		inCloud, reported, wakes = []Finding{ours}, nil, 0
		w = &Watcher{wake: func(types.NamespacedName) { wakes++ }, reading: map[survey]bool{}}
		expect(1, true)
	})

	It("reports what is ours once, and again if it comes back after a repair", func() {
		tick()
		expect(1, false)
		tick()
		Expect(reported).To(HaveExactElements(ours))
		expect(1, true)
		tick()
		Expect(reported).To(HaveExactElements(ours, ours))
	})

	It("reports what is foreign once, even across a change, and wakes the cluster when it goes", func() {
		inCloud = []Finding{foreign}
		tick()
		w.Expect(key, Account{})
		expect(2, true)
		tick()
		Expect(wakes).To(Equal(1))
		inCloud = nil
		tick()
		Expect(wakes).To(Equal(2))
		Expect(reported).To(HaveExactElements(foreign))
	})

	It("keeps a finding until the reconcile under way has ended", func() {
		w.Hold(key)
		tick()
		Expect(wakes).To(BeZero())
		expect(1, false)
		Expect(reported).To(HaveExactElements(ours))
	})

	It("drops a finding that was the work of the reconcile under way", func() {
		w.Hold(key)
		tick()
		expect(2, false)
		Expect(wakes).To(BeZero())
	})

	It("makes one survey of a project, whatever credentials its clusters have", func() {
		for name, account := range map[string]Account{
			"same": {Connection: &connection.Connection{}}, "other project": {ProjectID: "p"}, "other view": {View: "elsewhere"},
		} {
			w.Expect(types.NamespacedName{Name: name}, account, Watch{Expectation: fixed{1, &inCloud}})
		}
		Expect(w.due(func(project) bool { return true })).To(ConsistOf(HaveLen(2), HaveLen(1), HaveLen(1)))
	})

	It("borrows each credential of a project in turn, however few clusters have it", func() {
		rare := Account{Connection: &connection.Connection{}}
		w.Expect(types.NamespacedName{Name: "rare"}, rare, Watch{Expectation: fixed{1, &inCloud}})
		for _, name := range []string{"a", "b", "c"} {
			w.Expect(types.NamespacedName{Name: name}, Account{}, Watch{Expectation: fixed{1, &inCloud}})
		}
		watches := w.due(func(project) bool { return true })[survey{resource: "fixed"}]
		for range 10 {
			first, second := w.inTurn(watches)[0].account, w.inTurn(watches)[0].account
			Expect([]Account{first, second}).To(ConsistOf(rare, Account{}))
		}
	})

	DescribeTable("after a failed listing", func(reason string, woken ...string) {
		inCloud = nil
		var names []string
		w.wake = func(key types.NamespacedName) { names = append(names, key.Name) }
		dead := Account{Connection: &connection.Connection{}}
		w.Expect(types.NamespacedName{Name: "lender"}, dead, Watch{Expectation: unreadable{err: outcome.Block(reason, "no")}})
		w.Expect(types.NamespacedName{Name: "sharer"}, dead)
		tick()
		Expect(names).To(ConsistOf(woken))
	},
		Entry("wakes those whose user is gone, and no others", "AuthenticationFailed", "lender", "sharer"),
		Entry("wakes nobody for a fault that is not the login's", "Forbidden"),
	)

	DescribeTable("drops a listing that was overtaken", func(meanwhile func()) {
		tick(meanwhile)
		Expect(wakes).To(BeZero())
	},
		Entry("by an edit", func() { expect(2, false) }),
		Entry("by an edit that was undone", func() { expect(2, false); expect(1, false) }),
		Entry("by a repair", func() { expect(1, true) }),
		Entry("by a pause", func() { w.Forget(key) }),
	)
})
