package simulator

import (
	"net/http"
	"time"
)

// TrustOptions shape a trust. The zero value never expires, and acts under the trustee's own name.
type TrustOptions struct {
	Impersonate bool
	ExpiresAt   time.Time
}

type trust struct {
	TrustOptions
	id               string
	trustor, trustee *user
	roles            []string
	deleted          bool
}

// Trust lends the user's roles in their project to a trustee, who may be of another project.
func (u User) Trust(trustee *User, options TrustOptions) (trustID string) {
	defer u.project.lock()()
	return u.stored().addTrust(trustee.stored(), options).id
}

// TrustCloudsYAML is a clouds.yaml whose one cloud, "openstack", logs in with the user's password under a trust.
func (u User) TrustCloudsYAML(trustID string) []byte {
	return u.project.cloud.cloudsYAML("password", "username", u.Name, "password", u.Password, "user_domain_name", "Default", "trust_id", trustID)
}

func (u *user) addTrust(trustee *user, options TrustOptions) *trust {
	t := &trust{TrustOptions: options, id: keystoneID(), trustor: u, trustee: trustee, roles: u.roles}
	u.project.cloud.trusts[t.id] = t
	return t
}

func (t *trust) gone() bool {
	return t == nil || t.deleted || t.trustor.deleted || t.trustee.deleted || passed(t.ExpiresAt)
}

// scopeToTrust leaves the token's expiry alone, though the token stops working when the
// trust does. A Keystone with a cache may go on taking the token of a trust that has expired.
func (c *Cloud) scopeToTrust(t *token, id string) *refusal {
	given := c.trusts[id]
	switch {
	case given.gone():
		return unauthorized()
	case given.trustee != t.user:
		return refuse(http.StatusForbidden, "", "You are not authorized to perform the requested action.")
	case given.Impersonate:
		t.user = given.trustor
	}
	t.trust, t.project, t.roles = given, given.trustor.project, given.roles
	return nil
}

func (c *Cloud) createTrust(r *call) (any, *refusal) {
	wanted := r.body.sub("trust")
	trustee := c.findUser(doc{"id": wanted.str("trustee_user_id")})
	switch {
	case wanted.str("trustor_user_id") != r.token.user.ID:
		return nil, refuse(http.StatusForbidden, "", "You are not authorized to perform the requested action: identity:create_trust.")
	case trustee == nil:
		return nil, refuse(http.StatusNotFound, "", "Could not find user: %s.", wanted.str("trustee_user_id"))
	}
	made := r.token.user.addTrust(trustee, TrustOptions{Impersonate: wanted.flag("impersonation"), ExpiresAt: readTime(wanted.str("expires_at"))})
	made.roles = narrowRoles(made.roles, wanted)
	return made.show(), nil
}

// namedTrust shows or deletes the trust that the call names.
func (c *Cloud) namedTrust(r *call) (any, *refusal) {
	switch t := c.trusts[r.id()]; {
	case t.gone():
		return nil, refuse(http.StatusNotFound, "", "Could not find trust: %s.", r.id())
	case r.Method == http.MethodDelete && r.token.user == t.trustor:
		t.deleted = true
		return nil, nil
	case r.Method == http.MethodGet && (r.token.user == t.trustor || r.token.user == t.trustee):
		return t.show(), nil
	}
	return nil, refuse(http.StatusForbidden, "", "You are not authorized to perform the requested action.")
}

func (t *trust) show() doc {
	return doc{"trust": doc{
		"id": t.id, "trustor_user_id": t.trustor.ID, "trustee_user_id": t.trustee.ID, "project_id": t.trustor.project.ID,
		"impersonation": t.Impersonate, "expires_at": showTime(t.ExpiresAt, zonedTime),
	}}
}
