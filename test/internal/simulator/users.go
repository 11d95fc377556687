package simulator

import (
	"crypto/rand"
	"fmt"
	"slices"
	"time"
)

// The roles that the services look at.
const (
	RoleMember             = "member"
	RoleLoadBalancerMember = "load-balancer_member"
	RoleAdmin              = "admin"
)

// User is a copy of a user's credentials. Users and projects are all in the
// domain with ID "default" and name "Default".
type User struct {
	ID, Name, Password string
	project            *Project
}

// ApplicationCredential is a login that belongs to a user and takes no scope.
type ApplicationCredential struct {
	ID, Name, Secret string
	project          *Project
}

type user struct {
	User
	roles   []string
	deleted bool
	// passwordExpires is zero if it never does.
	passwordExpires time.Time
}

type applicationCredential struct {
	ApplicationCredential
	user    *user
	roles   []string
	expires time.Time
}

// User is the project's first user, with the current password.
func (p *Project) User() User {
	defer p.lock()()
	return p.user.User
}

// CloudsYAML is a clouds.yaml for the project's first user.
func (p *Project) CloudsYAML() []byte { return p.User().CloudsYAML() }

// SetPassword changes the first user's password and, as Keystone does, revokes
// that user's tokens.
func (p *Project) SetPassword(password string) {
	defer p.lock()()
	p.user.Password = password
	p.cloud.revoke(func(t *token) bool { return t.user == p.user })
}

// SetPasswordExpiry says when the user's password stops working. The zero time is never.
func (u User) SetPasswordExpiry(expiresAt time.Time) {
	defer u.project.lock()()
	u.stored().passwordExpires = expiresAt
}

// AddUser adds a user with the given roles, or with member and
// load-balancer_member if none is given.
func (p *Project) AddUser(roles ...string) User {
	defer p.lock()()
	return p.addUser(roles).User
}

func (p *Project) addUser(roles []string) *user {
	if len(roles) == 0 {
		roles = []string{RoleMember, RoleLoadBalancerMember}
	}
	id := keystoneID()
	u := &user{User: User{ID: id, Name: "user-" + id[:12], Password: rand.Text(), project: p}, roles: slices.Clone(roles)}
	p.cloud.users = append(p.cloud.users, u)
	return u
}

// RevokeTokens makes every token of the project's users give 401 from now on,
// as if it had expired. They can log in again.
func (p *Project) RevokeTokens() {
	defer p.lock()()
	p.cloud.revoke(func(t *token) bool { return t.user.project == p || t.project == p })
}

func (c *Cloud) revoke(matches func(*token) bool) {
	for _, t := range c.tokens {
		if !t.backstage && matches(t) {
			t.expires = time.Time{}
		}
	}
}

// Delete deletes the user, whose tokens, application credentials and trusts, given or taken, die too.
func (u User) Delete() {
	defer u.project.lock()()
	u.stored().deleted = true
	u.project.cloud.revoke(func(t *token) bool { return t.user.ID == u.ID })
}

func (u User) stored() *user {
	return u.project.cloud.findUser(doc{"id": u.ID})
}

// NewApplicationCredential makes an application credential for the first user.
func (p *Project) NewApplicationCredential() ApplicationCredential {
	return p.User().NewApplicationCredential()
}

// NewApplicationCredential makes an application credential with the user's roles.
func (u User) NewApplicationCredential() ApplicationCredential {
	defer u.project.lock()()
	return u.stored().addCredential("credential-" + keystoneID()[:12]).ApplicationCredential
}

// AddApplicationCredential returns the clouds.yaml of a new application credential. The zero time is no expiry.
func (u User) AddApplicationCredential(expiresAt time.Time) (cloudsYAML []byte) {
	credential := u.NewApplicationCredential()
	defer u.project.lock()()
	u.project.cloud.secrets[credential.ID].expires = expiresAt
	return credential.CloudsYAML()
}

func (u *user) addCredential(name string) *applicationCredential {
	credential := &applicationCredential{
		ApplicationCredential: ApplicationCredential{ID: keystoneID(), Name: name, Secret: rand.Text(), project: u.project}, user: u, roles: u.roles,
	}
	u.project.cloud.secrets[credential.ID] = credential
	return credential
}

// CloudsYAML is a clouds.yaml whose one cloud, "openstack", logs in as the user.
func (u User) CloudsYAML() []byte {
	return u.project.cloud.cloudsYAML("password",
		"username", u.Name, "password", u.Password, "user_domain_name", "Default",
		"project_name", u.project.Name, "project_domain_name", "Default")
}

// CloudsYAML is a clouds.yaml whose one cloud, "openstack", logs in with the credential.
func (a ApplicationCredential) CloudsYAML() []byte {
	return a.project.cloud.cloudsYAML("v3applicationcredential",
		"application_credential_id", a.ID, "application_credential_secret", a.Secret)
}

func (c *Cloud) cloudsYAML(authType string, keysAndValues ...string) []byte {
	file := fmt.Appendf(nil, `clouds:
  openstack:
    region_name: %s
    identity_api_version: 3
    auth_type: %s
    auth:
      auth_url: %s
`, c.options.Regions[0], authType, c.AuthURL())
	for pair := range slices.Chunk(keysAndValues, 2) {
		file = fmt.Appendf(file, "      %s: %q\n", pair[0], pair[1])
	}
	return file
}
