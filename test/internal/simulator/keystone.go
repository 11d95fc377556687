package simulator

import (
	"net/http"
	"slices"
	"strings"
	"time"
)

// Keystone's times are in UTC, but only some of them say so.
const (
	bareTime  = "2006-01-02T15:04:05.000000"
	zonedTime = bareTime + "Z"
)

type token struct {
	user            *user
	project         *Project // nil if it has no scope
	roles           []string
	issued, expires time.Time
	// credential and trust are what it came from, if anything.
	credential *applicationCredential
	trust      *trust
	// backstage marks the tokens of Clients.
	backstage bool
}

func (t *token) expired() bool {
	return time.Now().After(t.expires) || t.trust != nil && t.trust.gone()
}
func (t *token) admin() bool { return slices.Contains(t.roles, RoleAdmin) }

func (c *Cloud) keystone() *api {
	routes := map[string]handler{}
	// Some clouds serve Keystone at the root of a host, and some under /identity.
	for _, root := range []string{"", "/identity"} {
		version := func(r *call) doc {
			return doc{"id": "v3.14", "status": "stable", "links": []doc{{"rel": "self", "href": r.at.url + root + "/v3/"}}}
		}
		versions := func(r *call) (any, *refusal) {
			r.status = http.StatusMultipleChoices
			return doc{"versions": doc{"values": []doc{version(r)}}}, nil
		}
		v3 := func(r *call) (any, *refusal) { return doc{"version": version(r)}, nil }
		routes["GET "+root+"/{$}"] = versions
		if root != "" {
			routes["GET "+root] = versions
		}
		routes["GET "+root+"/v3"] = v3
		routes["GET "+root+"/v3/{$}"] = v3
		routes["POST "+root+"/v3/auth/tokens"] = c.login
		routes["GET "+root+"/v3/auth/tokens"] = authenticated(c.subjectToken)
		routes["DELETE "+root+"/v3/auth/tokens"] = authenticated(c.subjectToken)
		routes["POST "+root+"/v3/users/{user}/application_credentials"] = authenticated(c.createCredential)
		routes["GET "+root+"/v3/users/{user}/application_credentials/{id}"] = authenticated(c.namedCredential)
		routes["DELETE "+root+"/v3/users/{user}/application_credentials/{id}"] = authenticated(c.namedCredential)
		routes["POST "+root+"/v3/OS-TRUST/trusts"] = authenticated(c.createTrust)
		routes["GET "+root+"/v3/OS-TRUST/trusts/{id}"] = authenticated(c.namedTrust)
		routes["DELETE "+root+"/v3/OS-TRUST/trusts/{id}"] = authenticated(c.namedTrust)
		routes["POST "+root+"/v3/OS-FEDERATION/identity_providers/{id}/protocols/{protocol}/auth"] = c.exchange
	}
	return &api{service: Keystone, name: "keystone", suffix: "/v3", routes: routes, errorBody: keystoneError}
}

func keystoneError(r *refusal) any {
	return doc{"error": doc{"code": r.status, "title": http.StatusText(r.status), "message": r.message}}
}

func (c *Cloud) login(r *call) (any, *refusal) {
	auth := r.body.sub("auth")
	identity, scope := auth.sub("identity"), auth.sub("scope")
	if len(identity.strs("methods")) == 0 {
		return nil, refuse(http.StatusBadRequest, "", "Invalid input for field identity: 'methods' is a required property")
	}
	t, refused := c.authenticate(identity)
	if refused != nil {
		return nil, refused
	}
	switch project := scope.sub("project"); {
	case t.credential != nil && len(scope) > 0:
		refused = refuse(http.StatusUnauthorized, "",
			"Error authenticating with application credential: Application credentials cannot request a scope.")
	case t.credential != nil, names(project, t.user.project.ID, t.user.project.Name):
		t.project = t.user.project
	case scope.has("OS-TRUST:trust"):
		refused = c.scopeToTrust(t, scope.sub("OS-TRUST:trust").str("id"))
	case project.has("name") && !project.has("domain"):
		refused = refuse(http.StatusBadRequest, "", "Expecting to find domain in project.")
	case len(scope) > 0:
		refused = unauthorized()
	}
	if refused != nil {
		return nil, refused
	}
	return c.issue(r, t), nil
}

// authenticate checks a login's secret, and returns the token that it earns, as yet with no scope.
func (c *Cloud) authenticate(identity doc) (*token, *refusal) {
	u := c.identify(identity)
	t := c.newToken(u)
	switch {
	case identity.has("token"):
		parent := c.tokens[identity.sub("token").str("id")]
		if parent == nil || parent.expired() {
			return nil, refuse(http.StatusNotFound, "", "Failed to validate token")
		}
		if parent.trust != nil {
			return nil, refuse(http.StatusForbidden, "", "You are not authorized to perform the requested action: Using trust-scoped token to create another token.")
		}
		t.expires = parent.expires
	case identity.has("application_credential"):
		claim := identity.sub("application_credential")
		if u == nil || u.deleted {
			return nil, noCredential(claim.str("id"))
		}
		t.credential = c.findCredential(identity)
		if t.credential.Secret != claim.str("secret") || passed(t.credential.expires) {
			return nil, unauthorized()
		}
		t.roles = t.credential.roles
		if end := t.credential.expires; !end.IsZero() && end.Before(t.expires) {
			t.expires = end
		}
	case u == nil, u.deleted, u.Password == "", u.Password != identity.sub("password").sub("user").str("password"):
		return nil, unauthorized()
	case passed(u.passwordExpires):
		return nil, refuse(http.StatusUnauthorized, "", "The password is expired and needs to be changed for user: %s.", u.ID)
	}
	return t, nil
}

func (c *Cloud) newToken(u *user) *token {
	now := time.Now()
	t := &token{user: u, issued: now, expires: now.Add(c.options.TokenLifetime)}
	if u != nil {
		t.roles = u.roles
	}
	return t
}

func (c *Cloud) issue(r *call, t *token) doc {
	id := keystoneID()
	c.tokens[id] = t
	r.replyHeader.Set("X-Subject-Token", id)
	return c.showToken(t)
}

// identify finds whom a login speaks of, whether or not its secret is right.
func (c *Cloud) identify(identity doc) *user {
	if claim := identity.sub("password").sub("user"); claim != nil {
		return c.findUser(claim)
	}
	if t := c.tokens[identity.sub("token").str("id")]; t != nil {
		return t.user
	}
	if credential := c.findCredential(identity); credential != nil {
		return credential.user
	}
	return nil
}

func (c *Cloud) findUser(reference doc) *user {
	for _, u := range c.users {
		if names(reference, u.ID, u.Name) {
			return u
		}
	}
	return nil
}

// names says whether a reference, by ID or by name and domain, is to the given user or project.
func names(reference doc, id, name string) bool {
	if reference.has("id") {
		return reference.str("id") == id
	}
	domain := reference.sub("domain")
	return reference.str("name") == name && (domain.str("id") == "default" || strings.EqualFold(domain.str("name"), "Default"))
}

func (c *Cloud) showToken(t *token) doc {
	domain := doc{"id": "default", "name": "Default"}
	shown := doc{
		"issued_at":  showTime(t.issued, zonedTime),
		"expires_at": showTime(t.expires, zonedTime),
		"user":       doc{"id": t.user.ID, "name": t.user.Name, "domain": domain, "password_expires_at": showTime(t.user.passwordExpires, bareTime)},
	}
	if t.credential != nil {
		shown["application_credential"] = doc{"id": t.credential.ID, "name": t.credential.Name}
		if t.expires.Equal(t.credential.expires) {
			shown["expires_at"] = showTime(t.expires, bareTime)
		}
	}
	if t.trust != nil {
		shown["OS-TRUST:trust"] = doc{
			"id": t.trust.id, "impersonation": t.trust.Impersonate,
			"trustor_user": doc{"id": t.trust.trustor.ID}, "trustee_user": doc{"id": t.trust.trustee.ID},
		}
	}
	if t.project != nil {
		shown["project"] = doc{"id": t.project.ID, "name": t.project.Name, "domain": domain}
		shown["roles"] = each(t.roles, func(role string) doc { return doc{"id": role, "name": role} })
		shown["catalog"] = c.catalog(t.project)
	}
	return doc{"token": shown}
}

func (c *Cloud) catalog(project *Project) []doc {
	var catalog []doc
	for i, at := range c.endpoints {
		if i == 0 || at.api != c.endpoints[i-1].api {
			catalog = append(catalog, doc{"id": at.name, "name": at.name, "type": at.service})
		}
		entry := catalog[len(catalog)-1]
		entry["endpoints"] = append(entry.docs("endpoints"), doc{
			"id": at.name + "-" + at.region + "-" + at.visibility, "interface": at.visibility,
			"region": at.region, "region_id": at.region, "url": at.url + strings.ReplaceAll(at.suffix, "{project}", project.ID),
		})
	}
	return catalog
}

// subjectToken shows or revokes the token that the call names.
func (c *Cloud) subjectToken(r *call) (any, *refusal) {
	id := r.Header.Get("X-Subject-Token")
	t := c.tokens[id]
	if t == nil || t.expired() {
		return nil, refuse(http.StatusNotFound, "", "Failed to validate token")
	}
	if r.Method == http.MethodDelete {
		t.expires = time.Time{}
		return nil, nil
	}
	r.replyHeader.Set("X-Subject-Token", id)
	return c.showToken(t), nil
}

// passed says whether an expiry has come. The zero time never does.
func passed(expiry time.Time) bool { return !expiry.IsZero() && time.Now().After(expiry) }

func showTime(at time.Time, layout string) any {
	if at.IsZero() {
		return nil
	}
	return at.UTC().Format(layout)
}

func readTime(text string) time.Time {
	at, _ := time.Parse(time.RFC3339, strings.TrimSuffix(text, "Z")+"Z")
	return at
}
