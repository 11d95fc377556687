package connection

import (
	"context"
	"errors"
	"time"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

const (
	// refusalMemory keeps the clusters that share a wrong password from each trying it.
	refusalMemory = 5 * time.Second
	renewalMargin = 5 * time.Minute
	// expiryMargin is the end of a token's life, in which it is not used. Keystone rounds
	// its times down, and a service passes the token on to others while it works.
	expiryMargin = 30 * time.Second
)

// session is what one login gave.
type session struct {
	token    string
	identity Identity
	roles    []string
	// delegation is the path in Keystone of the trust or application credential behind the token, if any.
	delegation       string
	catalog          catalog
	renewAt, expires time.Time
	octavia          versionCache
}

// refusedLogin marks an error as the login's, whichever request set that off.
type refusedLogin struct{ error }

func (r refusedLogin) Unwrap() error { return r.error }

// IsLoginRefused reports whether err means that the credentials do not work until somebody mends them.
func IsLoginRefused(err error) bool {
	_, refused := errors.AsType[refusedLogin](err)
	_, reason := outcome.Of(err)
	return refused || reason == infrav1.AuthenticationFailedReason
}

// login is one attempt. Its other fields are set before done is closed.
type login struct {
	done     chan struct{}
	session  *session
	err      error
	finished time.Time
}

// currentSession waits for a login only when there is no valid token. An
// ageing one is renewed in the background, so it outlasts a fault in Keystone.
func (c *Connection) currentSession(ctx context.Context) (*session, error) {
	if ctx.Err() != nil {
		return nil, interrupted(keystone, ctx.Err())
	}
	session, attempt := c.sessionOrLogin(ctx)
	if session != nil {
		return session, nil
	}
	select {
	case <-attempt.done:
		return attempt.session, attempt.err
	case <-ctx.Done():
		return nil, interrupted(keystone, ctx.Err())
	}
}

func (c *Connection) sessionOrLogin(ctx context.Context) (*session, *login) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.now()
	if c.session != nil && !now.Before(c.session.expires) {
		c.session = nil
	}
	if (c.session == nil || !now.Before(c.session.renewAt)) && c.mayLogIn(now) {
		c.login = &login{done: make(chan struct{})}
		// The login belongs to all who wait for it, so no one of them can cancel it.
		go c.run(context.WithoutCancel(ctx), c.login)
	}
	return c.session, c.login
}

func (c *Connection) mayLogIn(now time.Time) bool {
	switch last := c.login; {
	case last == nil:
		return true
	case last.finished.IsZero():
		return false
	case last.err != nil && (c.session != nil || outcome.Is(last.err, outcome.Blocked)):
		return now.Sub(last.finished) >= refusalMemory
	}
	return true
}

func (c *Connection) run(ctx context.Context, attempt *login) {
	session, err := c.logIn(ctx)
	if outcome.Is(err, outcome.Blocked) {
		err = refusedLogin{err}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	attempt.session, attempt.err, attempt.finished = session, err, c.now()
	if err == nil {
		c.session = session
	}
	close(attempt.done)
}

// discard forgets a session whose token was refused, unless it has been replaced already.
func (c *Connection) discard(refused *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session == refused {
		c.session = nil
	}
}
