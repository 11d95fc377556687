package connection

import (
	"context"
	"time"

	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
)

// expiryWait is how long Identity waits for the credential's expiry before it returns without it.
const expiryWait = 2 * time.Second

// Identity is the user, project and region of a credential.
type Identity struct {
	ProjectID, ProjectName string
	// UserID and UserName are of the user who logged in, also under a trust that impersonates another.
	UserID, UserName   string
	TrustID, TrustorID string
	// Method is Password, ApplicationCredential, Token or WorkloadIdentity.
	Method string
	// ExpiresAt is when the credential itself expires. It is zero if it never does, or if the cloud does not say.
	ExpiresAt time.Time
	// ExpiryPending is true while the request for ExpiresAt has no answer yet.
	ExpiryPending bool
	// Region is the one in use, also when the catalog chose it.
	Region string
}

// Identity logs in if necessary. It is the only method that asks when an application credential or a trust expires.
func (c *Connection) Identity(ctx context.Context) (Identity, error) {
	session, err := c.currentSession(ctx)
	if err != nil {
		return Identity{}, err
	}
	identity := session.identity
	if identity.Region, err = session.region, session.regionErr; err != nil {
		return Identity{}, err
	}
	if session.delegation == "" {
		return identity, nil
	}
	expiry := c.lookUpExpiry(ctx, session)
	select {
	case <-expiry.settled:
	case <-ctx.Done():
		return Identity{}, interrupted(keystone, ctx.Err())
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	identity.ExpiryPending = !expiry.finished
	if end := expiry.expiresAt; !end.IsZero() && (identity.ExpiresAt.IsZero() || end.Before(identity.ExpiresAt)) {
		identity.ExpiresAt = end
	}
	return identity, nil
}

// expiryLookup is one request for the expiry of an application credential or a trust. The token's own
// expiry is no substitute: a trust's token can outlast the trust.
type expiryLookup struct {
	session *session
	// settled is closed when the answer has come, or is no longer worth waiting for.
	settled <-chan struct{}

	// The connection's lock guards these.
	finished, answered bool
	expiresAt          time.Time
}

// lookUpExpiry sends one request for each login until one succeeds. The answer is then kept, because
// an expiry cannot be edited.
func (c *Connection) lookUpExpiry(ctx context.Context, session *session) *expiryLookup {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := c.expiry; last != nil && (last.session == session || last.answered && last.session.delegation == session.delegation) {
		return last
	}
	ctx = context.WithoutCancel(ctx)
	waiting, settle := context.WithTimeout(ctx, min(expiryWait, c.timeout))
	expiry := &expiryLookup{session: session, settled: waiting.Done()}
	c.expiry = expiry
	go func() {
		defer settle()
		expiresAt, err := c.readExpiry(ctx, session)
		c.mu.Lock()
		defer c.mu.Unlock()
		expiry.expiresAt, expiry.finished, expiry.answered = expiresAt, true, err == nil
	}()
	return expiry
}

// readExpiry sets the token header itself, so that a 401, as from a credential's access rules, does
// not discard the session.
func (c *Connection) readExpiry(ctx context.Context, session *session) (time.Time, error) {
	client, err := c.newClient(&transport{service: keystoneReads}, c.cloud.Auth.URL, "")
	if err != nil {
		return time.Time{}, err
	}
	client.MoreHeaders = map[string]string{"X-Auth-Token": session.token}
	key := "application_credential"
	if session.identity.TrustID != "" {
		key = "trust"
	}
	record, err := lookup.Get[struct {
		ExpiresAt keystoneTime `json:"expires_at"`
	}](ctx, client, session.delegation, key)
	if err != nil {
		return time.Time{}, err
	}
	return record.ExpiresAt.Time, nil
}
