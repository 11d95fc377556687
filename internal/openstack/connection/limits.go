package connection

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/pkg/clouds"
)

// The bounds on how long a service is left alone after a 429, whatever it asks for.
const (
	shortestQuiet = time.Second
	longestQuiet  = 15 * time.Minute
)

// CloudID is the same for all credentials that lead to one region of one cloud.
func CloudID(cloud clouds.Cloud) string {
	if keystone, err := url.Parse(cloud.Auth.URL); err == nil {
		return origin(keystone) + " " + cloud.Region
	}
	return cloud.Auth.URL
}

// slots bound the requests in flight to a cloud. Each service has its own, so
// that one which hangs does not shut the others out.
type slots map[slotKind]chan struct{}

type slotKind struct {
	service    service
	background bool
}

// newSlots keeps a quarter of the limit for the background, and the rest from it.
func newSlots(limit int) slots {
	all := slots{}
	for _, svc := range services {
		if share := limit / 4; limit > 0 {
			all[slotKind{svc, false}], all[slotKind{svc, true}] = make(chan struct{}, limit-share), make(chan struct{}, share)
			if share == 0 {
				all[slotKind{svc, true}] = all[slotKind{svc, false}]
			}
		}
	}
	return all
}

type backgroundKey struct{}

// InBackground marks requests that must not hold up others, however many and slow they are.
func InBackground(ctx context.Context) context.Context {
	return context.WithValue(ctx, backgroundKey{}, true)
}

// takeSlot waits until a request may be sent.
func (t *transport) takeSlot(ctx context.Context) (release func(), err error) {
	if err := t.connection.checkQuiet(t.service); err != nil {
		return nil, err
	}
	// A login is shared, so whoever set it off, a revocation may be waiting for it.
	slot := t.connection.slots[slotKind{t.service, ctx.Value(backgroundKey{}) != nil && t.service != keystone}]
	if slot == nil {
		return func() {}, nil
	}
	select {
	case slot <- struct{}{}:
	case <-ctx.Done():
		return nil, interrupted(t.service, ctx.Err())
	case <-time.After(t.connection.timeout):
		return nil, newError(outcome.Failed, infrav1.CloudUnavailableReason, nil,
			"%s at %s has yet to answer the %d requests before this one; if this lasts, ask the cloud's operator", t.service.name, t.home.Host, cap(slot))
	}
	if err := t.connection.checkQuiet(t.service); err != nil {
		<-slot
		return nil, err
	}
	return func() { <-slot }, nil
}

// keepQuiet honours a 429 for all who share the credential. Clouds limit rates by
// project or user, so one tenant's 429 does not hold up another's revocation.
func (c *Connection) keepQuiet(svc service, header http.Header) {
	until := c.now().Add(min(max(retryAfter(header, c.now()), shortestQuiet), longestQuiet))
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.quietUntil == nil {
		c.quietUntil = map[service]time.Time{}
	}
	if until.After(c.quietUntil[svc]) {
		c.quietUntil[svc] = until
	}
}

func (c *Connection) checkQuiet(svc service) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if left := c.quietUntil[svc].Sub(c.now()); left > 0 {
		return rateLimited(svc, left)
	}
	return nil
}

func rateLimited(svc service, left time.Duration) error {
	return outcome.Pace(newError(outcome.Failed, infrav1.RateLimitedReason, gophercloud.ErrUnexpectedResponseCode{Actual: http.StatusTooManyRequests},
		"%s answered 429 Too Many Requests, and is left alone for as long as it asks; if this lasts, have the project's rate limit raised", svc.name), left, longestQuiet)
}

// retryAfter reads seconds or a date, which is on the server's clock.
func retryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	date, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if serverNow, err := http.ParseTime(header.Get("Date")); err == nil {
		now = serverNow
	}
	return date.Sub(now)
}
