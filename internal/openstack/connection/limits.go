package connection

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/slots"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/pkg/clouds"
)

// The bounds of the back-off after a 429, whatever Retry-After says.
const (
	minBackOff = time.Second
	maxBackOff = 15 * time.Minute
)

// CloudID is the same for all credentials that lead to the same endpoints.
func CloudID(cloud clouds.Cloud) string {
	return fmt.Sprintf("%q %q %q %q", cloud.Auth.URL, cloud.Region, cloud.Interface,
		[]clouds.Service{cloud.Network, cloud.LoadBalancer, cloud.Compute, cloud.Image, cloud.Volume})
}

// limits bound the requests in flight. Each service has its own slots, so
// that a service which hangs does not block requests to the others.
type limits struct {
	// byOrigin shares the slots of each origin between namespaces. byNamespace bounds what
	// one namespace has in flight, however many origins it names, and shares that between them.
	byOrigin, byNamespace slots.Pools[slotKind]
}

type slotKind struct {
	name       string
	service    service
	background bool
}

type backgroundKey struct{}

// InBackground returns a context whose requests have their own slots, so that they never delay other requests.
func InBackground(ctx context.Context) context.Context {
	return context.WithValue(ctx, backgroundKey{}, true)
}

// takeSlot waits until a request may be sent.
func (t *transport) takeSlot(ctx context.Context) (release func(), err error) {
	if t.service == keystone { // A login has its slot already.
		return func() {}, t.connection.checkBackOff(t.service)
	}
	return t.connection.takeSlot(ctx, t.service, t.endpoint)
}

// takeSlot gives a quarter of the limit to background requests, and the rest to the
// others. With a limit below 4, both kinds share all of it. Zero is no limit.
func (c *Connection) takeSlot(ctx context.Context, svc service, endpoint *url.URL) (release func(), err error) {
	limit := c.cache.options.MaxRequests
	if err := c.checkBackOff(svc); err != nil || limit <= 0 {
		return func() {}, err
	}
	size, background := limit-limit/4, ctx.Value(backgroundKey{}) != nil && limit >= 4
	if background {
		size = limit / 4
	}
	waiting, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	release, err = c.cache.limits.acquire(waiting, slotKind{origin(endpoint), svc, background}, size)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, interrupted(svc, ctx.Err())
	case err != nil:
		return nil, newError(outcome.Failed, infrav1.CloudUnavailableReason, nil,
			"%s at %s has yet to answer the requests before this one; if this lasts, ask the cloud's operator", svc.name, endpoint.Host)
	}
	if err := c.checkBackOff(svc); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// acquire waits for the origin first, so that requests which queue for one that hangs cost their namespace nothing elsewhere.
func (l *limits) acquire(ctx context.Context, atOrigin slotKind, size int) (release func(), err error) {
	namespace := namespaceOf(ctx)
	releaseOrigin, err := l.byOrigin.Acquire(ctx, atOrigin, size, namespace)
	if err != nil {
		return nil, err
	}
	releaseNamespace, err := l.byNamespace.Acquire(ctx, slotKind{namespace, atOrigin.service, atOrigin.background}, 2*size, atOrigin.name)
	if err != nil {
		releaseOrigin()
		return nil, err
	}
	return func() {
		releaseNamespace()
		releaseOrigin()
	}, nil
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
