// Package slots limits how much is under way at once, and shares that limit between holders, such as namespaces.
package slots

import (
	"context"
	"slices"
	"sync"
)

// Pools has a pool of slots for each key, for as long as that is in use. The zero value is ready.
//
// A holder's first slot is any that is free. It gets a further one only while it has fewer than
// twice as many as are left, not counting an eighth of the pool. So of 48 slots one holder can take
// 28, a second 10 and a third 3, and it takes ten holders that never let go to fill the pool.
type Pools[K comparable] struct {
	mutex sync.Mutex
	pools map[K]*pool
}

type pool struct {
	size, used int
	held       map[string]int
	// waiting is by holder, oldest first. turns has those holders, the one that was served last at the end.
	waiting map[string][]chan struct{}
	turns   []string
}

// Acquire waits for a slot, or until the context ends. Always give the same size with the same key.
func (all *Pools[K]) Acquire(ctx context.Context, key K, size int, holder string) (release func(), err error) {
	granted := make(chan struct{})
	all.update(key, size, func(p *pool) {
		if len(p.waiting[holder]) == 0 {
			p.turns = append(p.turns, holder)
		}
		p.waiting[holder] = append(p.waiting[holder], granted)
	})
	release = func() {
		all.update(key, size, func(p *pool) {
			if at := slices.Index(p.waiting[holder], granted); at >= 0 {
				p.dequeue(holder, at)
			} else {
				p.hold(holder, -1)
			}
		})
	}
	select {
	case <-granted:
		return release, nil
	case <-ctx.Done():
		release()
		return nil, ctx.Err()
	}
}

// update changes a pool, and then hands out the slots that it can.
func (all *Pools[K]) update(key K, size int, change func(*pool)) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if all.pools == nil {
		all.pools = map[K]*pool{}
	}
	p := all.pools[key]
	if p == nil {
		p = &pool{size: size, held: map[string]int{}, waiting: map[string][]chan struct{}{}}
		all.pools[key] = p
	}
	change(p)
	p.serve()
	if p.used == 0 {
		delete(all.pools, key)
	}
}

// serve gives each free slot to the holder that has the fewest. Holders that have equally few take turns.
func (p *pool) serve() {
	for len(p.turns) > 0 && p.used < p.size {
		holder := slices.MinFunc(p.turns, func(a, b string) int { return p.held[a] - p.held[b] })
		if held := p.held[holder]; held > 0 && held >= 2*(p.size-p.size/8-p.used) {
			return
		}
		close(p.waiting[holder][0])
		p.hold(holder, 1)
		if p.dequeue(holder, 0); len(p.waiting[holder]) > 0 {
			p.dropTurn(holder)
			p.turns = append(p.turns, holder)
		}
	}
}

func (p *pool) hold(holder string, more int) {
	p.used += more
	if p.held[holder] += more; p.held[holder] == 0 {
		delete(p.held, holder)
	}
}

func (p *pool) dequeue(holder string, at int) {
	if p.waiting[holder] = slices.Delete(p.waiting[holder], at, at+1); len(p.waiting[holder]) == 0 {
		delete(p.waiting, holder)
		p.dropTurn(holder)
	}
}

func (p *pool) dropTurn(holder string) {
	p.turns = slices.DeleteFunc(p.turns, func(other string) bool { return other == holder })
}
