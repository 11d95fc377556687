package faults

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// failedWrites are edits whose writes do not take effect. They get no grace.
func failedWrites(provider string, dice *rand.Rand) (episodes []episode) {
	if provider == ovn {
		return []episode{
			{"new rules are refused", refuseRules(http.MethodPost)},
			{"old rules cannot be deleted", refuseRules(http.MethodDelete)},
		}
	}
	causes := []struct {
		name  string
		begin func(*simulator.Project) (stop func())
	}{
		{"Octavia's group lost", (*simulator.Project).FailListenerUpdates},
		{"Octavia out of quota", (*simulator.Project).FailListenerApplies},
		{"the amphora cut off", (*simulator.Project).CutOffAmphorae},
	}
	for i, order := range dice.Perm(len(causes)) {
		cause, hiding := causes[order], everyHiding[i]
		episodes = append(episodes, episode{cause.name + ", hidden by " + hiding.name, func(g Gomega, l *life, _ *rand.Rand) func() {
			stop := cause.begin(l.Project)
			remove := hiding.editAndHide(g, l)
			g.Expect(l.harmsTo(l.stored())).NotTo(BeEmpty(), "the edit did not fail")
			return func() {
				stop()
				remove()
				// A pool write that could not reach the amphora is for its sender to make again.
				if l.Fields(l.owned().Of(simulator.Pool)[0].ID)["provisioning_status"] == "ERROR" {
					g.Expect(l.writePool()).To(Succeed())
				}
			}
		}})
	}
	return episodes
}

func refuseRules(method string) func(Gomega, *life, *rand.Rand) func() {
	return func(g Gomega, l *life, _ *rand.Rand) func() {
		var refused atomic.Bool
		remove := l.striker.obstruct(func(r simulator.Request, _ <-chan struct{}) *simulator.Fault {
			if r.Method != method || !strings.Contains(r.Path, "/security-group-rules") {
				return nil
			}
			refused.Store(true)
			return &simulator.Fault{Status: http.StatusInternalServerError}
		})
		l.editList(g)
		g.Eventually(refused.Load, l.patience, pollInterval).Should(BeTrue())
		return remove
	}
}

// everyHiding turns a listener that failed ACTIVE again, with no rule applied. A failover takes
// longer than the manager waits between two looks, so only a pool write can come before the first.
var everyHiding = []struct {
	name        string
	editAndHide func(Gomega, *life) (remove func())
}{
	{"a pool write at once", hideAtOnce},
	{"a later pool write", hideOnceSeen((*life).writePool)},
	{"a failover", hideOnceSeen(func(l *life) error { return l.FailOverAmphora(l.owned().Of(simulator.LoadBalancer)[0].ID) })},
}

func updatesListener(r simulator.Request) bool {
	return r.Method == http.MethodPut && strings.Contains(r.Path, "/listeners/")
}

// hideAtOnce writes to the pool after the first update, before the manager has its reply.
func hideAtOnce(g Gomega, l *life) (remove func()) {
	var taken atomic.Bool
	hidden := make(chan error, 1)
	remove = l.striker.obstruct(func(r simulator.Request, _ <-chan struct{}) *simulator.Fault {
		if !updatesListener(r) || taken.Load() {
			return nil
		}
		return &simulator.Fault{Effect: simulator.Proceed, Landed: func(status int) {
			if status < http.StatusBadRequest && !taken.Swap(true) {
				hidden <- l.writePool()
			}
		}}
	})
	l.editList(g)
	g.Eventually(hidden, l.patience).Should(Receive(Succeed()))
	return remove
}

// hideOnceSeen refuses every update after the first, so that no new ERROR takes the hidden one's place.
func hideOnceSeen(hide func(*life) error) func(Gomega, *life) func() {
	return func(g Gomega, l *life) func() {
		var taken, repeated atomic.Bool
		remove := l.striker.obstruct(func(r simulator.Request, _ <-chan struct{}) *simulator.Fault {
			switch {
			case !updatesListener(r):
				return nil
			case taken.Load():
				repeated.Store(true)
				return &simulator.Fault{Status: http.StatusServiceUnavailable}
			}
			return &simulator.Fault{Effect: simulator.Proceed, Landed: func(status int) { taken.Store(status < http.StatusBadRequest) }}
		})
		l.editList(g)
		g.Eventually(func() bool {
			return repeated.Load() || conditions.GetReason(l.stored(), infrav1.APIAccessEnforcedCondition) == infrav1.ListenerErrorReason
		}, l.patience, pollInterval).Should(BeTrue(), "the manager does not see the failure")
		l.awaitOctavia(g)
		g.Expect(hide(l)).To(Succeed())
		g.Expect(l.ownListeners(l.Listeners())).To(HaveEach(HaveField("Status", Not(Equal("ERROR")))))
		return remove
	}
}

// writePool returns when Octavia has dealt with the write. It may run outside the test's goroutine.
func (l *life) writePool() (err error) {
	l.striker.note("somebody writes to the pool")
	g := NewGomega(func(message string, _ ...int) { err = errors.New(message) })
	l.behindItsBack(g, http.MethodPut, simulator.Pool, "lbaas/pools/"+l.owned().Of(simulator.Pool)[0].ID, attrs{"admin_state_up": true})
	l.awaitOctavia(g)
	return err
}
