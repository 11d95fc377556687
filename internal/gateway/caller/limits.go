package caller

import (
	"net/netip"
	"sync"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"
)

const (
	// burstSeconds is how many seconds' worth of a rate may be used at once.
	burstSeconds = 5
	maxSources   = 16384
)

// limits rate-limit the requests whose token has never been verified.
type limits struct {
	perSource int
	overall   *rate.Limiter

	mu      sync.Mutex
	sources *lru.Cache
}

func newLimits(perSource, overall int) *limits {
	return &limits{perSource: perSource, overall: newLimiter(overall), sources: lru.New(maxSources)}
}

func newLimiter(perSecond int) *rate.Limiter {
	return rate.NewLimiter(rate.Limit(perSecond), burstSeconds*perSecond)
}

// allow asks the source's own limit first, so that one source cannot use up everyone's.
func (l *limits) allow(source netip.Addr) bool {
	if source.Is6() { // One host usually has a whole /64.
		source = netip.PrefixFrom(source, 64).Masked().Addr()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	own, ok := l.sources.Get(source)
	if !ok {
		own = newLimiter(l.perSource)
		l.sources.Add(source, own)
	}
	return own.(*rate.Limiter).Allow() && l.overall.Allow()
}
