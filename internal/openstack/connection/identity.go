package connection

import (
	"context"
	"time"

	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
)

// expiryPatience is how long Identity may be held up by a fact that it can do without.
const expiryPatience = 2 * time.Second

// Identity says where a credential leads.
type Identity struct {
	ProjectID, ProjectName string
	// UserID and UserName are of the user who logged in, also under a trust that impersonates another.
	UserID, UserName   string
	TrustID, TrustorID string
	// Method is Password, ApplicationCredential, Token or WorkloadIdentity.
	Method string
	// ExpiresAt is when the credential itself ends. It is zero if it does not, or if the cloud does not tell.
	ExpiresAt time.Time
	// ExpiryPending says that the cloud has been asked for that, and has yet to answer.
	ExpiryPending bool
	// Region is the one in use, also when the catalog chose it.
	Region string
}

// Identity logs in if need be. It alone asks when an application credential or a trust expires.
func (c *Connection) Identity(ctx context.Context) (Identity, error) {
	session, err := c.currentSession(ctx)
	if err != nil {
		return Identity{}, err
	}
	identity := session.identity
	if identity.Region, err = session.catalog.chooseRegion(c.cloud.Region); err != nil {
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

// expiryLookup is one reading of an application credential or a trust. A token's
// own expiry says nothing of theirs: a trust's token can outlast the trust.
type expiryLookup struct {
	session *session
	// settled is closed when the answer has come, or is no longer worth waiting for.
	settled <-chan struct{}

	// The connection's lock guards these.
	finished, answered bool
	expiresAt          time.Time
}

// lookUpExpiry asks once for each login until it has an answer, and then no more, since neither kind can be edited.
func (c *Connection) lookUpExpiry(ctx context.Context, session *session) *expiryLookup {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := c.expiry; last != nil && (last.session == session || last.answered && last.session.delegation == session.delegation) {
		return last
	}
	ctx = context.WithoutCancel(ctx)
	patience, settle := context.WithTimeout(ctx, min(expiryPatience, c.timeout))
	expiry := &expiryLookup{session: session, settled: patience.Done()}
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

// readExpiry sends the token itself, so that a refusal, as by a credential's access rules, does not cost the session.
func (c *Connection) readExpiry(ctx context.Context, session *session) (time.Time, error) {
	client, err := c.newClient(&transport{service: keystoneRecords}, c.cloud.Auth.URL, "")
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
