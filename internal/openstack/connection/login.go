package connection

import (
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/authoptions"
	"github.com/portcullis-capi/portcullis/internal/openstack/budget"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/pkg/clouds"
)

// tokenReply is Keystone's description of a new token.
type tokenReply struct {
	IssuedAt  keystoneTime `json:"issued_at"`
	ExpiresAt keystoneTime `json:"expires_at"`
	Project   named        `json:"project"`
	User      struct {
		named
		PasswordExpiresAt keystoneTime `json:"password_expires_at"`
	} `json:"user"`
	Roles      []named `json:"roles"`
	Credential named   `json:"application_credential"`
	Trust      struct {
		ID      string `json:"id"`
		Trustor named  `json:"trustor_user"`
		Trustee named  `json:"trustee_user"`
	} `json:"OS-TRUST:trust"`
	Catalog catalog `json:"catalog"`
}

type named struct{ ID, Name string }

// keystoneTime is a time in UTC, with or without a zone. Keystone omits the zone from a token's expiry
// when that comes from an application credential. A value that is not a time reads as zero.
type keystoneTime struct{ time.Time }

func (t *keystoneTime) UnmarshalJSON(data []byte) error {
	var text string
	_ = json.Unmarshal(data, &text)
	for _, zone := range []string{"", "Z"} {
		if parsed, err := time.Parse(time.RFC3339, text+zone); err == nil {
			t.Time = parsed.UTC()
		}
	}
	return nil
}

func (c *Connection) logIn(ctx context.Context) (*session, error) {
	ctx, account := budget.Fork(ctx)
	defer account.Close()
	auth := c.cloud.Auth
	userName := auth.User.Name
	if c.federation.inUse() {
		var err error
		if auth.Secret, userName, err = c.exchangeToken(ctx); err != nil {
			return nil, err
		}
	}
	t := &transport{service: keystone, refusal: c.loginRefusal}
	client, err := c.newClient(t, auth.URL, "")
	if err != nil {
		return nil, err
	}
	started := c.now()
	result := tokens.Create(ctx, client, authoptions.Of(auth))
	if result.Err != nil {
		return nil, result.Err
	}
	var reply tokenReply
	token := result.Header.Get("X-Subject-Token")
	if err := result.ExtractInto(&reply); err != nil || token == "" || reply.ExpiresAt.IsZero() {
		return nil, c.noToken()
	}
	if reply.Project.ID == "" {
		fix := "add auth.project_id to clouds.yaml"
		if auth.TrustID != "" {
			fix = "use a trust that has a project"
		}
		return nil, newError(outcome.Blocked, infrav1.AuthenticationFailedReason, nil, "the login is scoped to no project; %s", fix)
	}
	// The lifetime is computed from two of Keystone's times, because its clock may differ from ours.
	life := reply.ExpiresAt.Sub(reply.IssuedAt.Time)
	if reply.IssuedAt.IsZero() {
		life = reply.ExpiresAt.Sub(started)
	}
	s := &session{
		token:      token,
		identity:   c.identityOf(reply, userName),
		roles:      reply.roleNames(),
		delegation: reply.delegation(),
		directory:  reply.Catalog.directory(c.cloud),
		renewAt:    started.Add(life - min(renewalMargin, life/4)),
		expires:    started.Add(life - min(expiryMargin, life/8)),
	}
	if err := s.checkSize(); err != nil {
		return nil, t.translate(err)
	}
	return s, nil
}

// checkSize bounds what is kept of a login, which stays in the cache for a day and reaches status.
func (s *session) checkSize() error {
	id := s.identity
	texts := []string{id.ProjectID, id.ProjectName, id.UserID, id.UserName, id.TrustID, id.TrustorID, s.region, s.delegation}
	if slices.ContainsFunc(slices.AppendSeq(texts, maps.Values(s.urls)), func(text string) bool { return len(text) > budget.FieldBytes }) {
		return budget.Exceeded("a name, ID or URL of more than %d KiB", budget.FieldBytes>>10)
	}
	if len(strings.Join(s.roles, ",")) > budget.RoleBytes {
		return budget.Exceeded("more than %d KiB of role names", budget.RoleBytes>>10)
	}
	return nil
}

func (c *Connection) noToken() error {
	return newError(outcome.Failed, infrav1.CloudUnavailableReason, nil, "the reply to the login holds no token; check that %s is Keystone's", c.settingNames.authURL)
}

// identityOf needs the login's user name, because the token of an impersonating trust describes only the trustor.
func (c *Connection) identityOf(reply tokenReply, userName string) Identity {
	if trustee := reply.Trust.Trustee.ID; trustee != "" && trustee != reply.User.ID {
		reply.User.named, reply.User.PasswordExpiresAt = named{ID: trustee, Name: userName}, keystoneTime{}
	}
	identity := Identity{
		ProjectID: reply.Project.ID, ProjectName: reply.Project.Name,
		UserID: reply.User.ID, UserName: reply.User.Name,
		TrustID: reply.Trust.ID, TrustorID: reply.Trust.Trustor.ID,
	}
	switch method := c.cloud.Auth.Method; {
	case c.federation.inUse():
		identity.Method = "WorkloadIdentity"
	case method == clouds.ApplicationCredential:
		identity.Method = "ApplicationCredential"
	case method == clouds.Token:
		// A token that is made from another expires with it.
		identity.Method, identity.ExpiresAt = "Token", reply.ExpiresAt.Time
	default:
		identity.Method, identity.ExpiresAt = "Password", reply.User.PasswordExpiresAt.Time
	}
	return identity
}

// roleNames are sorted, so that a message is the same after every login.
func (r tokenReply) roleNames() []string {
	var names []string
	for _, role := range r.Roles {
		names = append(names, role.Name)
	}
	slices.Sort(names)
	return slices.Clone(slices.Compact(names))
}

func (r tokenReply) delegation() string {
	switch {
	case r.Trust.ID != "":
		return "OS-TRUST/trusts/" + url.PathEscape(r.Trust.ID)
	case r.Credential.ID != "":
		return strings.Join([]string{"users", url.PathEscape(r.User.ID), "application_credentials", url.PathEscape(r.Credential.ID)}, "/")
	}
	return ""
}
