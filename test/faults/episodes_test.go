package faults

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// driftInterval is the manager's, in a life with episodes.
const driftInterval = 500 * time.Millisecond

// episode is trouble that comes to a cluster at rest, lasts a while, and is ended.
type episode struct {
	name string
	// begin returns what removes the cause.
	begin func(Gomega, *life, *rand.Rand) (end func())
}

// troubledLives deals every episode of a provider to a few lives, in an order that the seed decides.
func troubledLives(provider string, count int) []scenario {
	dice := rand.New(rand.NewPCG(seed, uint64(len(provider))))
	episodes := slices.Concat(cloudChanges(provider), brokenReads(provider, dice), failedWrites(provider, dice))
	dice.Shuffle(len(episodes), func(i, j int) { episodes[i], episodes[j] = episodes[j], episodes[i] })
	lives := make([]scenario, count)
	for i := range lives {
		lives[i] = scenario{name: fmt.Sprintf("troubled-%s-%d", provider, i), provider: provider, faults: []fault{
			noFault, noFault, noFault, noFault, noFault, replyLost, managerKilled, statusErased,
		}}
	}
	for i, e := range episodes {
		lives[i%count].episodes = append(lives[i%count].episodes, e)
	}
	return lives
}

// troubledStages have a range revoked before the first episode.
func (l *life) troubledStages() []stage {
	all := []stage{{creation, (*life).create}, {"revoke a range", change(`{"apiServerLoadBalancer": {"allowedCIDRs": ["127.77.100.0/24", "127.77.3.3/32"]}}`)}}
	for _, e := range l.episodes {
		all = append(all, stage{e.name, e.run})
	}
	return append(all, deletion)
}

func (e episode) run(l *life) error {
	dice := l.diceFor(e.name)
	end := e.begin(NewWithT(l.t), l, dice)
	upset := []fault{noFault, noFault, managerKilled, statusErased}[dice.IntN(4)]
	early := dice.IntN(2) == 0

	// The manager is upset before it can have noticed, or after it has.
	for _, now := range []bool{early, !early} {
		if now && upset.then != nil {
			l.striker.note("%s", upset.name)
			upset.then(l)
		}
		l.awaitHonesty()
		time.Sleep(driftInterval) // For a claim that comes back too soon.
		l.checkWhoConnects()
	}
	l.striker.note("the cause ends")
	end()
	return l.settle()
}

// settle waits until the condition is True and right, and then ends any grace.
func (l *life) settle() error {
	l.outlastGrace()
	err := l.await(func() error {
		if err := cmp.Or(l.objects.unready(), l.unbuilt()); err != nil {
			return err
		}
		for name := range l.toErase.Range {
			return fmt.Errorf("the status of %s has yet to be erased again", name)
		}
		infra := l.stored()
		if found := l.harmsTo(infra); len(found) > 0 || l.lacksMember(apiPort) || !claims(infra) {
			return fmt.Errorf("the API is not served with the list in force: %q", slices.Sorted(maps.Values(found)))
		}
		return nil
	})
	if err == nil {
		l.grace.Store(nil)
	}
	return err
}

// editList swaps a range for one that the list has never had.
func (l *life) editList(g Gomega) {
	l.edits++
	l.striker.note("edit %d", l.edits)
	g.Expect(l.edit(fmt.Sprintf(`{"apiServerLoadBalancer": {"allowedCIDRs": ["127.77.%d.0/24", "127.77.3.3/32"]}}`, 100+l.edits))).To(Succeed())
}

// holdWrites keeps the manager's writes from the cloud until they are released, and counts them.
func (l *life) holdWrites() (held *atomic.Int64, release func()) {
	held = new(atomic.Int64)
	return held, l.striker.obstruct(func(r simulator.Request, removed <-chan struct{}) *simulator.Fault {
		if r.Writes() {
			held.Add(1)
			<-removed
		}
		return nil
	})
}
