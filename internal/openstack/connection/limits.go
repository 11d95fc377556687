package connection

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"golang.org/x/sync/semaphore"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/pkg/clouds"
)

// The bounds of the back-off after a 429, whatever Retry-After says.
const (
	minBackOff = time.Second
	maxBackOff = 15 * time.Minute
)

// CloudID is the same for all credentials that lead to one region of one cloud.
func CloudID(cloud clouds.Cloud) string {
	if keystone, err := url.Parse(cloud.Auth.URL); err == nil {
		return origin(keystone) + " " + cloud.Region
	}
	return cloud.Auth.URL
}

// slots limit the requests in flight to a cloud. Each service has its own limit, so
// that a service which hangs does not block requests to the others.
type slots map[slotKind]slotPool

type slotKind struct {
	service    service
	background bool
}

type slotPool struct {
	*semaphore.Weighted
	size int
}

// newSlots gives a quarter of the limit to background requests, and the rest to the
// others. With a limit below 4, both kinds share all of it. Zero is no limit.
func newSlots(limit int) slots {
	if limit <= 0 {
		return nil
	}
	pool := func(size int) slotPool { return slotPool{semaphore.NewWeighted(int64(size)), size} }
	all := slots{}
	for _, svc := range services {
		foreground := pool(limit - limit/4)
		all[slotKind{svc, false}], all[slotKind{svc, true}] = foreground, foreground
		if limit >= 4 {
			all[slotKind{svc, true}] = pool(limit / 4)
		}
	}
	return all
}

type backgroundKey struct{}

// InBackground returns a context whose requests have their own slots, so that they never delay other requests.
func InBackground(ctx context.Context) context.Context {
	return context.WithValue(ctx, backgroundKey{}, true)
}

// takeSlot waits until a request may be sent.
func (t *transport) takeSlot(ctx context.Context) (release func(), err error) {
	if err := t.connection.checkBackOff(t.service); err != nil {
		return nil, err
	}
	// A login is never a background request: it is shared, so a revocation may be waiting for it.
	pool, limited := t.connection.slots[slotKind{t.service, ctx.Value(backgroundKey{}) != nil && t.service != keystone}]
	if !limited {
		return func() {}, nil
	}
	waiting, cancel := context.WithTimeout(ctx, t.connection.timeout)
	defer cancel()
	if pool.Acquire(waiting, 1) != nil {
		if ctx.Err() != nil {
			return nil, interrupted(t.service, ctx.Err())
		}
		return nil, newError(outcome.Failed, infrav1.CloudUnavailableReason, nil,
			"%s at %s has yet to answer the %d requests before this one; if this lasts, ask the cloud's operator", t.service.name, t.endpoint.Host, pool.size)
	}
	if err := t.connection.checkBackOff(t.service); err != nil {
		pool.Release(1)
		return nil, err
	}
	return func() { pool.Release(1) }, nil
}

// backOff pauses this credential's requests to a service after a 429. Clouds limit rates by project or
// user, so other credentials go on: one tenant's 429 must not delay another's revocation.
func (c *Connection) backOff(svc service, header http.Header) {
	until := c.now().Add(min(max(retryAfter(header, c.now()), minBackOff), maxBackOff))
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.backOffUntil == nil {
		c.backOffUntil = map[service]time.Time{}
	}
	if until.After(c.backOffUntil[svc]) {
		c.backOffUntil[svc] = until
	}
}

func (c *Connection) checkBackOff(svc service) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if left := c.backOffUntil[svc].Sub(c.now()); left > 0 {
		return rateLimited(svc, left)
	}
	return nil
}

func rateLimited(svc service, left time.Duration) error {
	return outcome.Pace(newError(outcome.Failed, infrav1.RateLimitedReason, gophercloud.ErrUnexpectedResponseCode{Actual: http.StatusTooManyRequests},
		"%s answered 429 Too Many Requests, so requests to it pause for as long as it asks; if this lasts, have the project's rate limit raised", svc.name), left, maxBackOff)
}

// retryAfter parses Retry-After, which is a number of seconds or a date on the server's clock.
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
