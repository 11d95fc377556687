package main

import (
	"maps"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// The pace of the cloud whenever something is measured.
const (
	latency   = 20 * time.Millisecond
	applyTime = time.Second
)

// cloud is a simulator whose requests are counted as they come, so that no log is ever read.
type cloud struct {
	*simulator.Cloud

	mu       sync.Mutex
	count    traffic
	inFlight map[simulator.Service]int
	most     concurrency
	// logins are counted by their body, which stands for the credential.
	logins map[string]int
	// awaited is by listener ID.
	awaited map[string]awaitedPUT
}

type traffic struct{ requests, writes int }

// concurrency is the most requests that have been in flight at once.
type concurrency struct{ toOneService, toAll int }

type awaitedPUT struct {
	matches func(body string) bool
	arrived chan time.Time
}

func startCloud() (c *cloud, err error) {
	c = &cloud{inFlight: map[simulator.Service]int{}, logins: map[string]int{}, awaited: map[string]awaitedPUT{}}
	c.Cloud, err = simulator.Start(simulator.Options{Latency: latency, ApplyTime: applyTime, NoSockets: true, OnRequest: c.note})
	return c, err
}

// hurry makes the cloud answer and apply at once, until restore is called.
func (c *cloud) hurry() (restore func()) {
	c.SetPace(0, 0)
	return func() { c.SetPace(latency, applyTime) }
}

func (c *cloud) note(r simulator.Request) (ended func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.count.requests++
	c.inFlight[r.Service]++
	all := 0
	for _, count := range c.inFlight {
		all += count
	}
	c.most = concurrency{toOneService: max(c.most.toOneService, c.inFlight[r.Service]), toAll: max(c.most.toAll, all)}
	switch {
	case r.Method == http.MethodGet || r.Method == http.MethodHead:
	case strings.HasSuffix(r.Path, "/auth/tokens"):
		c.logins[r.Body]++
	default:
		c.count.writes++
		id := path.Base(r.Path)
		if put, ok := c.awaited[id]; ok && r.Method == http.MethodPut && put.matches(r.Body) {
			put.arrived <- r.Time
			delete(c.awaited, id)
		}
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.inFlight[r.Service]--
	}
}

// awaitPUT gives the time at which a matching PUT of a listener arrives.
func (c *cloud) awaitPUT(listenerID string, matches func(body string) bool) <-chan time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.awaited[listenerID] = awaitedPUT{matches: matches, arrived: make(chan time.Time, 1)}
	return c.awaited[listenerID].arrived
}

// startCounting returns a function that gives the traffic since this call.
func (c *cloud) startCounting() func() traffic {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.count
	return func() traffic {
		c.mu.Lock()
		defer c.mu.Unlock()
		return traffic{requests: c.count.requests - before.requests, writes: c.count.writes - before.writes}
	}
}

func (c *cloud) loginCounts() map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.logins)
}

func (c *cloud) peak() concurrency {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.most
}

// keepPeak keeps the requests made until restore, a plain client's, out of the most in flight.
func (c *cloud) keepPeak() (restore func()) {
	before := c.peak()
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.most = before
	}
}
