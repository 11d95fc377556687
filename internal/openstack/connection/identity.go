package connection

import (
	"context"
	"time"

	"github.com/gophercloud/gophercloud/v2"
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
	lookup := c.lookUpExpiry(ctx, session)
	select {
	case <-lookup.settled:
	case <-ctx.Done():
		return Identity{}, interrupted(keystone, ctx.Err())
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	identity.ExpiryPending = !lookup.finished
	if end := lookup.expiresAt; !end.IsZero() && (identity.ExpiresAt.IsZero() || end.Before(identity.ExpiresAt)) {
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
	lookup := &expiryLookup{session: session, settled: patience.Done()}
	c.expiry = lookup
	go func() {
		defer settle()
		expiresAt, err := c.readExpiry(ctx, session)
		c.mu.Lock()
		defer c.mu.Unlock()
		lookup.expiresAt, lookup.finished, lookup.answered = expiresAt, true, err == nil
	}()
	return lookup
}

// readExpiry sends the token itself, so that a refusal, as by a credential's access rules, does not cost the session.
func (c *Connection) readExpiry(ctx context.Context, session *session) (time.Time, error) {
	client, err := c.newClient(&transport{service: keystoneRecords}, c.cloud.Auth.URL, "")
	if err != nil {
		return time.Time{}, err
	}
	type record struct {
		ExpiresAt keystoneTime `json:"expires_at"`
	}
	var reply struct {
		Trust      record `json:"trust"`
		Credential record `json:"application_credential"`
	}
	options := &gophercloud.RequestOpts{MoreHeaders: map[string]string{"X-Auth-Token": session.token}}
	if _, err := client.Get(ctx, client.ServiceURL(session.delegation), &reply, options); err != nil { //nolint:bodyclose // gophercloud closes it.
		return time.Time{}, err
	}
	if session.identity.TrustID != "" {
		return reply.Trust.ExpiresAt.Time, nil
	}
	return reply.Credential.ExpiresAt.Time, nil
}
