package steps

import (
	"cmp"
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/portcullis-capi/portcullis/internal/openstack/latewrites"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// Schedule remembers, for each object, when its steps are due. Losing it in a
// restart costs nothing but an early retry.
type Schedule struct {
	period time.Duration
	late   *latewrites.Book

	mutex   sync.Mutex
	objects map[types.NamespacedName]*memory
	// edits holds the latest edit of each object, which can come after a
	// reconcile has read the object and before its pass begins.
	edits map[types.NamespacedName]edit
	// stale holds the objects that were cancelled since a reconcile last began to read them.
	stale map[types.NamespacedName]bool
}

type edit struct {
	uid        types.UID
	generation int64
}

// memory belongs to the object's one running reconcile, but for the fields that
// the Schedule's mutex guards.
type memory struct {
	uid       types.UID
	nextCheck time.Time
	// checked holds the steps that have succeeded since the last full check began.
	checked  map[string]bool
	attempts map[string]*attempt

	// Guarded by the mutex.
	generation int64
	interrupt  func()
	written    string
	recheck    bool
}

// NewSchedule returns a schedule that checks everything once in each period,
// and once more when the window for a late write has closed.
func NewSchedule(period, lateWriteWindow time.Duration) *Schedule {
	return &Schedule{
		period: period, late: latewrites.NewBook(lateWriteWindow),
		objects: map[types.NamespacedName]*memory{}, edits: map[types.NamespacedName]edit{}, stale: map[types.NamespacedName]bool{},
	}
}

// Object is what a pass needs to know of the object that it is for.
type Object struct {
	client.Object
	// Checksums is the map in the object's status. The pass changes it.
	Checksums map[string]string
	// Healthy says that status reports nothing amiss. Only then is it trusted after a restart.
	Healthy bool
	// Trigger is anything besides the object whose change is worth a retry at once.
	Trigger string
	// Period, if set and shorter than the schedule's, is how often this object is checked.
	Period time.Duration
	// Intent, if set, returns what the object's writes work toward, besides its spec.
	Intent func() any
}

// Reading notes that a reconcile is about to read an object and all that it works from.
func (s *Schedule) Reading(key types.NamespacedName) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.stale, key)
}

// Begin starts a pass. Its context ends when the spec changes, so that a read
// from a slow cloud does not hold up the new spec. Call the function when done.
func (s *Schedule) Begin(ctx context.Context, object Object) (context.Context, *Pass, context.CancelFunc) {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	key, period := client.ObjectKeyFromObject(object), min(s.period, cmp.Or(object.Period, s.period))
	m := s.objects[key]
	if m == nil || m.uid != object.GetUID() {
		m = &memory{uid: object.GetUID(), checked: map[string]bool{}, attempts: map[string]*attempt{}}
		if object.Healthy {
			// Spread the first checks out, so that a restart is no stampede.
			m.nextCheck = time.Now().Add(rand.N(period)) //nolint:gosec // Only jitter.
			for name := range object.Checksums {
				m.checked[name] = true
			}
		}
		s.objects[key] = m
	}
	if m.recheck {
		m.recheck, m.nextCheck = false, time.Time{}
		for _, last := range m.attempts {
			last.notBefore = time.Time{}
		}
	}
	if time.Until(m.nextCheck) > period { // The period has been shortened.
		m.nextCheck = time.Now().Add(period)
	}
	if !time.Now().Before(m.nextCheck) {
		m.nextCheck = time.Now().Add(period)
		clear(m.checked)
	}

	ctx, cancel := context.WithCancelCause(ctx)
	m.interrupt = func() { cancel(outcome.ErrOvertaken) }
	m.generation = object.GetGeneration()
	if latest := s.edits[key]; s.stale[key] || latest.uid == m.uid && latest.generation > m.generation {
		m.interrupt()
	}
	intent := func() string {
		if object.Intent == nil {
			return Checksum(object.GetGeneration())
		}
		return Checksum(object.GetGeneration(), object.Intent())
	}
	return ctx, &Pass{
			Late:   s.late.Open(key, intent),
			memory: m, checksums: object.Checksums, ran: map[string]bool{},
			trigger: Checksum(object.Trigger, object.GetGeneration(), object.GetAnnotations()),
		}, func() {
			cancel(nil)
			s.with(object, func(m *memory) { m.interrupt = func() {} }) // The context is most of what an idle object would cost.
		}
}

// Interrupt ends the context of a pass that is working on an older spec.
func (s *Schedule) Interrupt(object client.Object) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	key := client.ObjectKeyFromObject(object)
	s.edits[key] = edit{uid: object.GetUID(), generation: object.GetGeneration()}
	if m := s.objects[key]; m != nil && m.generation < object.GetGeneration() {
		m.interrupt()
	}
}

// Cancel ends the context of an object's pass, even one that has yet to begin, because
// something else that it works from has changed.
func (s *Schedule) Cancel(key types.NamespacedName) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.stale[key] = true
	if m := s.objects[key]; m != nil {
		m.interrupt()
	}
}

// Writing notes the status that is about to be written.
func (s *Schedule) Writing(object client.Object, status any) {
	s.with(object, func(m *memory) { m.written = Checksum(status) })
}

// Wrote reports whether a status is the one that was last written from here.
func (s *Schedule) Wrote(object client.Object, status any) (wrote bool) {
	s.with(object, func(m *memory) { wrote = m.written == Checksum(status) })
	return wrote
}

// Distrust makes the object's next pass a full check.
func (s *Schedule) Distrust(object client.Object) {
	s.with(object, func(m *memory) { m.nextCheck = time.Time{} })
}

// Recheck makes the object's next pass a full check, in which even the steps
// that are backing off run. Unlike Distrust, it may be called from outside a pass.
func (s *Schedule) Recheck(key types.NamespacedName) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if m := s.objects[key]; m != nil {
		m.recheck = true
	}
}

// Forget drops what is remembered of an object that is gone.
func (s *Schedule) Forget(key types.NamespacedName) {
	s.late.Forget(key)
	s.Reset(key)
}

// Reset drops what is remembered of an object's steps.
func (s *Schedule) Reset(key types.NamespacedName) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.objects, key)
	delete(s.edits, key)
}

func (s *Schedule) with(object client.Object, use func(*memory)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if m := s.objects[client.ObjectKeyFromObject(object)]; m != nil {
		use(m)
	}
}
