package drift

import (
	"context"
	"hash/maphash"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/portcullis-capi/portcullis/internal/metrics"
	"github.com/portcullis-capi/portcullis/internal/openstack/connection"
)

func init() {
	for _, kind := range []Expectation{Listeners{}, Groups{}, Routers{}, FloatingIPs{}} {
		metrics.DriftListingFailures.WithLabelValues(kind.resource())
	}
}

// Watch is an expectation, and what to do when the cloud departs from it.
type Watch struct {
	Expectation
	// JustChecked says that the reconcile itself has compared this with the
	// cloud, and has put right what is ours.
	JustChecked bool
	// Report gets the findings that are new. It must not block, or call the Watcher.
	Report func([]Finding)
}

// Watcher compares the cloud with what clusters expect. The zero value is ready to use.
type Watcher struct {
	mutex    sync.Mutex
	wake     func(types.NamespacedName)
	clusters map[types.NamespacedName]*cluster
	// reading has the surveys under way.
	reading map[survey]bool
	// loans counts the surveys begun.
	loans int
}

// survey is the listing of one resource in one project.
type survey struct {
	project  project
	resource string
}

type project struct{ view, id string }

func (a Account) project() project { return project{a.View, a.ProjectID} }

type cluster struct {
	key     types.NamespacedName
	account Account
	held    bool
	// lastLoan is the latest survey that began with this cluster's credential.
	lastLoan int
	// watches and known are by resource. known has the findings that have been
	// reported, and outlasts a watch, so that a change of the list repeats none.
	watches map[string]*watch
	known   map[string][]Finding
}

// watch is replaced whenever a listing made for it may have become outdated.
type watch struct {
	expected Expectation
	account  Account
	report   func([]Finding)
	// waiting is what was found while the cluster was held.
	waiting *[]Finding
}

// Hold keeps findings about a cluster back until Expect or Forget. While it is
// being reconciled, a difference may be the reconcile's own work.
func (w *Watcher) Hold(key types.NamespacedName) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if c := w.clusters[key]; c != nil {
		c.held = true
	}
}

// Expect replaces what is watched for a cluster. Leave out what is being changed.
func (w *Watcher) Expect(key types.NamespacedName, account Account, watches ...Watch) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	c := w.clusters[key]
	if c == nil {
		c = &cluster{key: key, known: map[string][]Finding{}}
		if w.clusters == nil {
			w.clusters = map[types.NamespacedName]*cluster{}
		}
		w.clusters[key] = c
	}
	previous := c.watches
	c.account, c.held, c.watches = account, false, map[string]*watch{}

	for _, next := range watches {
		resource := next.resource()
		current := previous[resource]
		if current == nil || next.JustChecked || current.account != account || !reflect.DeepEqual(current.expected, next.Expectation) {
			current = &watch{expected: next.Expectation, account: account}
			// What has been put right is news if it is done again.
			c.known[resource] = slices.DeleteFunc(c.known[resource], func(f Finding) bool { return !f.Foreign })
		}
		current.report, c.watches[resource] = next.Report, current
		if current.waiting != nil {
			w.conclude(c, current, *current.waiting)
		}
	}
}

// Forget stops watching for a cluster.
func (w *Watcher) Forget(key types.NamespacedName) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	delete(w.clusters, key)
}

// Run looks once in each interval, until the context ends. It calls wake, which
// must not block, when a difference appears or goes, or a cluster's credential is refused.
func (w *Watcher) Run(ctx context.Context, interval time.Duration, wake func(types.NamespacedName)) {
	w.mutex.Lock()
	w.wake, w.reading = wake, map[survey]bool{}
	w.mutex.Unlock()

	// Each project has its own moment in the interval, so that a fleet's listings do not all come at once.
	moments, seed := uint64(min(max(interval/time.Second, 1), 60)), maphash.MakeSeed() //nolint:gosec // From 1 to 60.
	ticker := time.NewTicker(interval / time.Duration(moments))                        //nolint:gosec // Likewise.
	defer ticker.Stop()
	for tick := uint64(0); ; tick++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			// Side by side, so that a cloud or a service that hangs delays no other.
			for s, watches := range w.due(func(p project) bool { return maphash.Comparable(seed, p)%moments == tick%moments }) {
				go w.look(connection.InBackground(ctx), s, watches)
			}
		}
	}
}

// due returns the surveys to start, which are those that are not still under way.
func (w *Watcher) due(itsTurn func(project) bool) map[survey]map[*watch]*cluster {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	due := map[survey]map[*watch]*cluster{}
	for _, c := range w.clusters {
		if !itsTurn(c.account.project()) {
			continue
		}
		for resource, watched := range c.watches {
			s := survey{c.account.project(), resource}
			if !w.reading[s] {
				w.reading[s], due[s] = true, map[*watch]*cluster{}
			}
			if due[s] != nil {
				due[s][watched] = c
			}
		}
	}
	return due
}

func (w *Watcher) look(ctx context.Context, s survey, watches map[*watch]*cluster) {
	// Whichever cluster comes first lends its credential. If that fails, a few others are tried.
	const mostTries = 3
	cloud, results, failed := &listing{}, map[*watch][]Finding{}, map[Account]error{}
	for _, watched := range w.inTurn(watches) {
		if failed[watched.account] != nil {
			continue
		}
		if err := watched.expected.read(ctx, watched.account, cloud); err != nil {
			if ctx.Err() == nil {
				metrics.DriftListingFailures.WithLabelValues(s.resource).Inc()
				log.FromContext(ctx).Error(err, "Cannot look for drift", "resource", s.resource, "project", s.project.id)
			}
			if failed[watched.account] = err; len(failed) == mostTries {
				break
			}
			continue
		}
		results[watched] = watched.expected.compare(cloud)
	}

	w.mutex.Lock()
	defer w.mutex.Unlock()
	delete(w.reading, s)
	for account, err := range failed {
		if connection.IsLoginRefused(err) {
			w.wakeUsers(account)
		}
	}
	for watched, found := range results {
		switch c := watches[watched]; {
		case w.clusters[c.key] != c || c.watches[s.resource] != watched:
		case c.held:
			watched.waiting = &found
		default:
			w.conclude(c, watched, found)
		}
	}
}

// inTurn puts first the credential that has gone unused the longest, so that none can die unnoticed.
func (w *Watcher) inTurn(watches map[*watch]*cluster) []*watch {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	lastLoan := map[Account]int{}
	for watched, c := range watches {
		lastLoan[watched.account] = max(lastLoan[watched.account], c.lastLoan)
	}
	ordered := slices.SortedFunc(maps.Keys(watches), func(a, b *watch) int { return lastLoan[a.account] - lastLoan[b.account] })
	w.loans++
	watches[ordered[0]].lastLoan = w.loans
	return ordered
}

// wakeUsers has the clusters with a refused credential say so. They are then forgotten until it works again.
func (w *Watcher) wakeUsers(refused Account) {
	for _, c := range w.clusters {
		if c.account == refused {
			w.wake(c.key)
		}
	}
}

// conclude acts only on a change in the findings, so that one which lasts costs nothing.
func (w *Watcher) conclude(c *cluster, watched *watch, found []Finding) {
	resource := watched.expected.resource()
	fresh, gone := without(found, c.known[resource]), without(c.known[resource], found)
	c.known[resource], watched.waiting = found, nil
	if len(fresh) > 0 {
		watched.report(fresh)
	}
	if len(fresh)+len(gone) > 0 {
		w.wake(c.key)
	}
}

func without(all, some []Finding) []Finding {
	return slices.DeleteFunc(slices.Clone(all), func(f Finding) bool { return slices.Contains(some, f) })
}
