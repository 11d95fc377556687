package queue

import (
	"maps"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
)

// Lanes is a priority queue that keeps one group of items, a lane, from taking all of a controller's
// workers. Only so many workers serve one lane at a time. That limit rises with an item's
// priority, so there is always room for more urgent work, however slow the work in hand is.
type Lanes[T comparable] struct {
	priorityqueue.PriorityQueue[T]
	laneOf func(T) string
	width  func(priority int) int
	// report is told how many items are held back.
	report func(waiting float64)

	mutex sync.Mutex
	lanes map[string]*lane[T]
	// admitted has the items that have a worker, and parked those that wait for one.
	admitted map[T]string
	parked   map[T]position
}

type position struct {
	lane     string
	priority int
}

type lane[T comparable] struct {
	used int
	// waiting is by priority, oldest first. It can hold items that have since been parked elsewhere.
	waiting map[int][]T
}

// NewLanes wraps a queue. An item is handed out while fewer than width(priority)
// items of its lane are being worked on. The width must not fall as the priority rises.
func NewLanes[T comparable](queue priorityqueue.PriorityQueue[T], laneOf func(T) string, width func(priority int) int, report func(waiting float64)) *Lanes[T] {
	return &Lanes[T]{
		PriorityQueue: queue, laneOf: laneOf, width: width, report: report,
		lanes: map[string]*lane[T]{}, admitted: map[T]string{}, parked: map[T]position{},
	}
}

// Get is GetWithPriority without the priority.
func (q *Lanes[T]) Get() (item T, shutdown bool) {
	item, _, shutdown = q.GetWithPriority()
	return item, shutdown
}

// GetWithPriority waits for an item whose lane has room for it.
func (q *Lanes[T]) GetWithPriority() (item T, priority int, shutdown bool) {
	for {
		item, priority, shutdown = q.PriorityQueue.GetWithPriority()
		if shutdown || q.admit(item, position{q.laneOf(item), priority}) {
			return item, priority, shutdown
		}
		q.PriorityQueue.Done(item)
	}
}

func (q *Lanes[T]) admit(item T, at position) bool {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if _, promised := q.admitted[item]; promised {
		return true
	}
	before, wasParked := q.parked[item]
	if wasParked {
		at.priority = max(at.priority, before.priority)
	}
	l := q.lanes[at.lane]
	if l == nil {
		l = &lane[T]{waiting: map[int][]T{}}
		q.lanes[at.lane] = l
	}
	if l.used < q.width(at.priority) {
		q.enter(item, at.lane)
		return true
	}
	if !wasParked || before != at {
		q.parked[item], l.waiting[at.priority] = at, append(l.waiting[at.priority], item)
		q.report(float64(len(q.parked)))
	}
	return false
}

func (q *Lanes[T]) enter(item T, name string) {
	delete(q.parked, item)
	q.report(float64(len(q.parked)))
	q.admitted[item] = name
	q.lanes[name].used++
}

// Done gives an item's worker to the most urgent one that waits for it.
func (q *Lanes[T]) Done(item T) {
	next, priority, found := q.leave(item)
	q.PriorityQueue.Done(item)
	if found {
		q.AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, next)
	}
}

func (q *Lanes[T]) leave(item T) (next T, priority int, found bool) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	name := q.admitted[item]
	delete(q.admitted, item)
	l := q.lanes[name]
	l.used--

	for _, priority := range slices.Backward(slices.Sorted(maps.Keys(l.waiting))) {
		for l.used < q.width(priority) && len(l.waiting[priority]) > 0 {
			next, l.waiting[priority] = l.waiting[priority][0], l.waiting[priority][1:]
			if at, parked := q.parked[next]; parked && at == (position{name, priority}) {
				q.enter(next, name)
				return next, priority, true
			}
		}
	}
	if l.used == 0 {
		delete(q.lanes, name)
	}
	return next, 0, false
}
