package connection

import (
	"context"
	"errors"
	"net/url"
	"sync/atomic"
	"time"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

const (
	// loginBackOff is the pause after a failed login, so that clusters which share a wrong password do not each try it.
	loginBackOff  = 5 * time.Second
	renewalMargin = 5 * time.Minute
	// expiryMargin is how long before its expiry a token stops being used. Keystone rounds its times down,
	// and a service forwards the token to others while it works.
	expiryMargin = 30 * time.Second
)

// session is the result of one login.
type session struct {
	token    string
	identity Identity
	roles    []string
	// delegation is the path in Keystone of the trust or application credential behind the token, if any.
	delegation string
	directory
	renewAt, expires time.Time
	octavia          versionCache
}

// refusedLogin wraps the error of a login, whichever request triggered it.
type refusedLogin struct{ error }

func (r refusedLogin) Unwrap() error { return r.error }

// IsLoginRefused reports whether err means that the credentials will not work until someone fixes them.
func IsLoginRefused(err error) bool {
	_, refused := errors.AsType[refusedLogin](err)
	return refused || outcome.Reason(err) == infrav1.AuthenticationFailedReason
}

// loginFailure is the result of the latest login, if that failed.
type loginFailure struct {
	err error
	at  time.Time
}

// currentSession waits for a login only when there is no valid token. A token near
// its expiry is renewed in the background, so a short outage of Keystone goes unnoticed.
func (c *Connection) currentSession(ctx context.Context) (*session, error) {
	if ctx.Err() != nil {
		return nil, interrupted(keystone, ctx.Err())
	}
	valid, login, err := c.sessionOrLogin(ctx)
	if valid != nil || err != nil {
		return valid, err
	}
	select {
	case <-login.done:
		return login.session, login.err
	case <-ctx.Done():
		return nil, interrupted(keystone, ctx.Err())
	}
}

// sessionOrLogin starts or joins a login if one is due. Without a valid session, it
// returns that login, or the error of a recent one that must not be repeated yet.
func (c *Connection) sessionOrLogin(ctx context.Context) (*session, *login, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.now()
	if c.session != nil && !now.Before(c.session.expires) {
		c.session = nil
	}
	justFailed := c.failure.err != nil && now.Sub(c.failure.at) < loginBackOff
	switch {
	case c.session != nil && (justFailed || now.Before(c.session.renewAt)):
		return c.session, nil, nil
	case justFailed && outcome.Is(c.failure.err, outcome.Blocked):
		return nil, nil, c.failure.err
	}
	if c.login == nil {
		c.login = &login{namespaces: map[string]bool{}, done: make(chan struct{})}
		c.login.queued, c.login.stopQueuing = context.WithCancel(context.Background())
	}
	if namespace := namespaceOf(ctx); !c.login.namespaces[namespace] {
		c.login.namespaces[namespace] = true
		go c.renew(context.WithoutCancel(ctx), c.login) // Several callers share the login, so none of them may cancel it.
	}
	return c.session, c.login, nil
}

// login is one login, for all who need it. Each of their namespaces queues for a slot, and the first to get one
// sends it. So where a credential is lent, a namespace that has used up its share delays no other.
type login struct {
	// namespaces have queued. The connection's lock guards them.
	namespaces  map[string]bool
	queued      context.Context
	stopQueuing context.CancelFunc
	sent        atomic.Bool

	// done is closed once session and err are set.
	done    chan struct{}
	session *session
	err     error
}

func (c *Connection) renew(ctx context.Context, l *login) {
	endpoint, err := url.Parse(c.cloud.Auth.URL)
	if err != nil {
		endpoint = &url.URL{} // logIn reports it.
	}
	// A login is never a background request, since a revocation may be waiting for it.
	release, err := c.takeSlot(ForNamespace(l.queued, namespaceOf(ctx)), keystone, endpoint)
	if err == nil {
		defer release()
	}
	if l.sent.Swap(true) {
		return
	}
	l.stopQueuing()
	if l.err = err; err == nil {
		l.session, l.err = c.logIn(ctx)
	}
	if outcome.Is(l.err, outcome.Blocked) {
		l.err = refusedLogin{l.err}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.login, c.failure = nil, loginFailure{err: l.err, at: c.now()}
	if l.err == nil {
		c.session = l.session
	}
	close(l.done)
}

// discard forgets a session whose token was refused, unless it has been replaced already.
func (c *Connection) discard(refused *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session == refused {
		c.session = nil
	}
}
