package access

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/loadbalancer"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// next reads the listeners, and returns the step to take some time from now.
func (w *world) next(later time.Duration) (ListenerWrite, string) {
	w.observe()
	write, err := NextListenerWrite(w.plan(), w.listeners, w.ledger, now.Add(later))
	if _, reason := outcome.Of(err); err != nil {
		return write, reason
	}
	return write, ""
}

// send makes the next write, which leaves its listener in some state.
func (w *world) send(g Gomega, status string) ListenerWrite {
	write, _ := w.next(retryPause)
	g.Expect(write.Verb).To(Equal(Update))
	w.ledger = w.ledger.Sending(write).Taken(write, loadbalancer.Receipt{ID: write.Listener.ID}, now)
	listener := w.listenerOn(w.listeners, write.Port)
	listener.List, listener.Status = write.List, status
	return write
}

// confirm ends the last write, and reports whether that left nothing to do.
func (w *world) confirm(g Gomega, poolWritten bool, took time.Duration) bool {
	write, _ := w.next(0)
	g.Expect(write.Verb).To(Equal(Confirm))
	w.ledger = w.ledger.Ended(write.Port, poolWritten, now.Add(took))
	write, reason := w.next(retryPause)
	return write.Verb == Nothing && reason == ""
}

func TestASwapLeavesNoGap(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	w.allow("198.51.100.0/25")
	g.Expect(w.send(g, "ACTIVE").List.Prefixes()).To(ContainElements(prefix(office), prefix("198.51.100.0/25")))
	g.Expect(w.send(g, "PENDING_UPDATE").List).To(Equal(w.plan().APIList()))
	_, reason := w.next(0)
	g.Expect(reason).To(Equal(infrav1.ApplyingReason))
	g.Expect(w.ledger.AtRisk()).To(BeTrue())

	w.listeners[0].Status = "ACTIVE"
	g.Expect(w.confirm(g, false, time.Second)).To(BeTrue())
	g.Expect(w.ledger.AtRisk()).To(BeFalse())
	w.ledger = w.ledger.Applied(w.plan())
	g.Expect(w.judge().Status).To(Equal(metav1.ConditionTrue))
}

func TestAFailureIsReportedAndThenSentAgainEvenIfHidden(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	w.allow("192.0.2.7")
	w.send(g, "ERROR")
	_, reason := w.next(0)
	g.Expect(reason).To(Equal(infrav1.ListenerErrorReason))

	w.listeners[0].Status = "ACTIVE"
	w.observe()
	g.Expect(w.ledger.AtRisk()).To(BeTrue())
	g.Expect(w.send(g, "ACTIVE").List).To(Equal(w.plan().APIList()))
	g.Expect(w.confirm(g, false, time.Second)).To(BeTrue())
}

func TestActiveProvesNothingAfter(t *testing.T) {
	for name, test := range map[string]struct {
		poolWritten bool
		took        time.Duration
	}{"a write to the pool": {poolWritten: true}, "a write so slow that a failover may have followed": {took: 2 * slowWrite}} {
		t.Run(name, func(t *testing.T) {
			g, w := NewWithT(t), newWorld()
			w.allow("192.0.2.7")
			w.send(g, "ACTIVE")
			g.Expect(w.confirm(g, test.poolWritten, test.took)).To(BeFalse())
			if _, reason := w.next(time.Second - 1); test.poolWritten {
				g.Expect(reason).To(Equal(infrav1.ApplyingReason), "Octavia's times could not tell the two writes apart")
			}
			w.send(g, "ACTIVE")
			g.Expect(w.confirm(g, false, test.took)).To(BeTrueBecause("a cloud that is always slow must not get the list for ever"))
		})
	}
}

func TestAFailingListenerHoldsUpNoOther(t *testing.T) {
	g, w := NewWithT(t), newWorld(func(w *world) { w.Spec.APIServerLoadBalancer.AdditionalPorts = []int32{8132} })
	w.allow("192.0.2.7")
	g.Expect(w.send(g, "ERROR").Port).To(Equal(apiPort))
	g.Expect(w.send(g, "ACTIVE").Port).To(Equal(8132))
}

func TestNoListenerIsMadeThatMightNotFilter(t *testing.T) {
	g, w := NewWithT(t), newWorld(func(w *world) { w.Provider = "a10" })
	w.Spec.APIServerLoadBalancer.AdditionalPorts = []int32{8132}
	write, reason := w.next(0)
	g.Expect([]any{write.Verb, reason}).To(Equal([]any{Nothing, infrav1.EnforcementUnsupportedReason}))
	w.allow("192.0.2.7")
	w.send(g, "ACTIVE") // The one that exists still gets a revocation.
}

func TestAChangeInTheCloudIsFoundOnce(t *testing.T) {
	for kind, change := range map[DriftKind]func(*world){
		ListenerChanged: func(w *world) { w.listeners[0].List = allowlist.Everyone() },
		ListenerFailed:  func(w *world) { w.listeners[0].Status = "ERROR" },
		ListenerDeleted: func(w *world) { w.listeners = nil },
	} {
		g, w := NewWithT(t), newWorld()
		g.Expect(w.observe()).To(BeEmpty())
		change(w)
		g.Expect(w.observe()).To(ConsistOf(HaveField("Kind", kind)))
		g.Expect(w.observe()).To(BeEmpty())

		w.listeners = newWorld().listeners
		write, _ := w.next(retryPause)
		g.Expect(write.Verb).To(Equal(Update), "whoever put it back may have failed to")
	}
}

func TestNoConfirmationOf(t *testing.T) {
	for name, change := range map[string]func(*loadbalancer.Listener){
		"an ERROR that the ledger has not seen": func(l *loadbalancer.Listener) { l.Status = "ERROR" },
		"a listener whose pool has gone":        func(l *loadbalancer.Listener) { l.PoolID = "" },
	} {
		g, w := NewWithT(t), newWorld()
		w.listeners[0].PoolID = "pool"
		w.allow("192.0.2.7")
		w.send(g, "ACTIVE")
		change(&w.listeners[0])
		g.Expect(NextListenerWrite(w.plan(), w.listeners, w.ledger, now)).To(HaveField("Verb", Update), name)
	}
}

func TestARevocationGoesBeforeAConfirmation(t *testing.T) {
	g, w := NewWithT(t), newWorld(func(w *world) { w.Spec.APIServerLoadBalancer.AdditionalPorts = []int32{8132} })
	w.allow("192.0.2.7")
	w.send(g, "ACTIVE")
	g.Expect(w.send(g, "ACTIVE").Port).To(Equal(8132))
}

func TestOnlyAListenerWithAListPostponesMembers(t *testing.T) {
	for name, shape := range map[string]func(*world){"Restricted": func(*world) {}, "Open": func(w *world) { w.allow() }, "ovn": onOVN} {
		w := newWorld(shape)
		w.listeners[0].Status = "ERROR"
		w.observe()
		NewWithT(t).Expect([]bool{w.ledger.AtRisk(), AtRisk(w.render())}).To(HaveEach(name == "Restricted"), name)
	}
}
