// Package heap paces the garbage collector for a heap that is mostly a cache.
// By default Go lets a heap double between collections, which costs a large
// fleet much memory. A fixed lower ratio would cost a small one needless CPU.
package heap

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// room is how much garbage may gather, within the bounds on GOGC.
	room            = 18 << 20
	lowest, highest = 20, 100
)

// Pace adjusts GOGC until the context ends, unless the operator has set that or GOMEMLIMIT.
func Pace(ctx context.Context) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for ticks, current := time.Tick(time.Second), highest; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			metrics.Read(live)
			if next := percentFor(live[0].Value.Uint64()); next != current {
				current = next
				debug.SetGCPercent(next)
			}
		}
	}
}

func percentFor(live uint64) int {
	return int(min(max(100*room/max(live, 1), lowest), highest)) //nolint:gosec // At most highest.
}
