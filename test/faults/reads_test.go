package faults

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"

	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// readFault is a way for a listing to go wrong. With no fault, the listing hangs.
type readFault struct {
	name  string
	fault *simulator.Fault
}

var (
	forbidden      = readFault{"403", &simulator.Fault{Status: http.StatusForbidden}}
	everyReadFault = []readFault{
		forbidden,
		{"429", &simulator.Fault{Status: http.StatusTooManyRequests}},
		{"500", &simulator.Fault{Status: http.StatusInternalServerError}},
		{"503", &simulator.Fault{Effect: simulator.NotJSON, Status: http.StatusServiceUnavailable}},
		{"a hang", nil},
		{"half a reply", &simulator.Fault{Status: http.StatusOK, Body: `{"items": [{"id": "`}},
		{"a reply with no list", &simulator.Fault{Status: http.StatusOK, Body: `{}`}},
		{"a dropped connection", &simulator.Fault{Effect: simulator.LoseReply}},
	}
)

// listing is one that the manager makes of the project.
type listing struct {
	path string
	// needed says that True rests on it.
	needed bool
	// hides is a change that it would have shown, if there is one.
	hides *cloudChange
}

func listingsOn(provider string) []listing {
	all := []listing{
		{"loadbalancers", true, &balancerDisabled},
		{"floatingips", true, &endpointMoved},
		{"ports", true, &portSecurityOff},
		{"security-groups", true, &ruleAdded},
		{"routers", false, nil},
	}
	if provider == ovn {
		return append(all, listing{"listeners", true, &listenerDeleted}, listing{"networks", true, nil})
	}
	return append(all, listing{"listeners", true, &listCleared}, listing{"networks", true, &networkShared}, listing{"default-security-group-rules", true, nil})
}

// brokenReads break each listing once, each with another fault.
func brokenReads(provider string, dice *rand.Rand) (episodes []episode) {
	faults := dice.Perm(len(everyReadFault))
	for i, broken := range listingsOn(provider) {
		f := everyReadFault[faults[i%len(faults)]]
		episodes = append(episodes, episode{fmt.Sprintf("%s for %s", f.name, broken.path), func(g Gomega, l *life, dice *rand.Rand) func() {
			met, restore := broken.fail(l, f)
			g.Eventually(met.Load, l.patience, pollInterval).Should(BeTrue(), "the manager does not list %s", broken.path)
			undo := func() {}
			if broken.hides != nil {
				undo = broken.hides.apply(g, l, false)
			}
			if dice.IntN(2) == 0 {
				l.editList(g)
			}
			return func() {
				undo()
				restore()
			}
		}})
	}
	return episodes
}

func (broken listing) fail(l *life, f readFault) (met *atomic.Bool, restore func()) {
	met = new(atomic.Bool)
	remove := l.striker.obstruct(func(r simulator.Request, removed <-chan struct{}) *simulator.Fault {
		if r.Method != http.MethodGet || !strings.HasSuffix(r.Path, "/"+broken.path) {
			return nil
		}
		if met.Store(true); f.fault == nil {
			<-removed
		}
		return f.fault
	})
	if broken.needed {
		l.withGrace(func() { l.unreadable.Store(&broken.path) })
	}
	return met, func() {
		l.unreadable.Store(nil)
		remove()
	}
}
