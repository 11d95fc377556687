package connection

import (
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"
	"weak"
)

const (
	// mostIdle is how many values are kept that nothing else refers to. It bounds what a tenant leaves behind by editing a Secret.
	mostIdle = 256
	// idleLimit is how long those are kept. It exceeds the usual sync period and token lifetime.
	idleLimit = 24 * time.Hour
)

// kept is a cache that has every value which is still in use, and the latest of the others.
// A running cluster's connection is always in use, by the drift tracker, so no tenant can evict it.
type kept[K comparable, V any] struct {
	// all has values of type weak.Pointer[V].
	all sync.Map

	mutex sync.Mutex
	// recent has when each of the latest values was asked for.
	recent map[*V]time.Time
}

// get returns a key's value, and makes it if there is none. No other caller waits for that.
func (k *kept[K, V]) get(key K, now time.Time, create func() (*V, error)) (*V, error) {
	value := k.find(key)
	if value == nil {
		var err error
		if value, err = create(); err != nil {
			return nil, err
		}
	}

	k.mutex.Lock()
	defer k.mutex.Unlock()
	if known := k.find(key); known != nil {
		value = known
	} else {
		pointer := weak.Make(value)
		k.all.Store(key, pointer)
		runtime.AddCleanup(value, func(key K) { k.all.CompareAndDelete(key, pointer) }, key)
	}
	if k.recent == nil {
		k.recent = map[*V]time.Time{}
	}
	k.recent[value] = now
	maps.DeleteFunc(k.recent, func(_ *V, used time.Time) bool { return now.Sub(used) > idleLimit })
	if len(k.recent) > mostIdle {
		delete(k.recent, slices.MinFunc(slices.Collect(maps.Keys(k.recent)), func(a, b *V) int { return k.recent[a].Compare(k.recent[b]) }))
	}
	return value, nil
}

func (k *kept[K, V]) find(key K) *V {
	stored, _ := k.all.Load(key)
	pointer, _ := stored.(weak.Pointer[V])
	return pointer.Value()
}
