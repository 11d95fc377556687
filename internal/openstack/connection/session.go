package connection

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/singleflight"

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
	delegation       string
	catalog          catalog
	renewAt, expires time.Time
	octavia          versionCache
}

// refusedLogin wraps the error of a login, whichever request triggered it.
type refusedLogin struct{ error }

func (r refusedLogin) Unwrap() error { return r.error }

// IsLoginRefused reports whether err means that the credentials will not work until someone fixes them.
func IsLoginRefused(err error) bool {
	_, refused := errors.AsType[refusedLogin](err)
	_, reason := outcome.Of(err)
	return refused || reason == infrav1.AuthenticationFailedReason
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
	case result := <-login:
		return result.Val.(*session), result.Err
	case <-ctx.Done():
		return nil, interrupted(keystone, ctx.Err())
	}
}

// sessionOrLogin starts or joins a login if one is due. Without a valid session, it
// returns that login, or the error of a recent one that must not be repeated yet.
func (c *Connection) sessionOrLogin(ctx context.Context) (*session, <-chan singleflight.Result, error) {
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
	// Several callers share the login, so none of them may cancel it.
	return c.session, c.logins.DoChan("", func() (any, error) { return c.renew(context.WithoutCancel(ctx)) }), nil
}

func (c *Connection) renew(ctx context.Context) (*session, error) {
	session, err := c.logIn(ctx)
	if outcome.Is(err, outcome.Blocked) {
		err = refusedLogin{err}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.logins.Forget("") // Under the lock, so that a caller who discards this session cannot join the login that made it.
	c.failure = loginFailure{err: err, at: c.now()}
	if err == nil {
		c.session = session
	}
	return session, err
}

// discard forgets a session whose token was refused, unless it has been replaced already.
func (c *Connection) discard(refused *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session == refused {
		c.session = nil
	}
}
