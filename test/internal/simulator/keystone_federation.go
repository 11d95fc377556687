package simulator

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// Issuer is an identity provider whose JWTs the cloud takes, under the protocol "openid".
type Issuer struct {
	// ID is its name in Keystone, and so in the path of the exchange.
	ID string
	// URL and Audience are what the claims iss and aud must hold.
	URL, Audience string
	// JWKS is the JSON set of its public keys. As with Apache, one that cannot be read refuses every token.
	JWKS []byte
}

const apacheUnauthorized = `<!DOCTYPE HTML PUBLIC "-//IETF//DTD HTML 2.0//EN">
<html><head>
<title>401 Unauthorized</title>
</head><body>
<h1>Unauthorized</h1>
<p>This server could not verify that you
are authorized to access the document
requested.</p>
</body></html>
`

// TrustIssuer adds an issuer, or replaces the one with its ID and URL. Several may share an ID.
func (c *Cloud) TrustIssuer(issuer Issuer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.issuers[issuer.ID] = append(where(c.issuers[issuer.ID], func(other Issuer) bool { return other.URL != issuer.URL }), issuer)
}

// MapSubject adds a user with no password, as AddUser does, and has every issuer's
// tokens for the subject log in as that user from now on.
func (p *Project) MapSubject(subject string, roles ...string) *User {
	defer p.lock()()
	u := p.addUser(roles)
	u.Password = ""
	p.cloud.subjects[subject] = u
	return new(u.User)
}

// exchange is Apache with mod_auth_openidc, which judges the token, and then Keystone, which maps its subject.
func (c *Cloud) exchange(r *call) (any, *refusal) {
	if r.PathValue("protocol") != "openid" {
		return nil, refuse(http.StatusUnauthorized, "", "Attempted to authenticate with an unsupported method.")
	}
	issuers, known := c.issuers[r.id()]
	if !known {
		return nil, refuse(http.StatusNotFound, "", "Could not find Identity Provider: %s.", r.id())
	}
	if !slices.ContainsFunc(issuers, func(i Issuer) bool { return i.accepts(bearer(r.Request)) }) {
		return nil, &refusal{status: http.StatusUnauthorized, page: apacheUnauthorized}
	}
	u := c.claimedUser(r.Request)
	if u == nil || u.deleted {
		return nil, unauthorized()
	}
	return c.issue(r, c.newToken(u)), nil
}

func (i Issuer) accepts(token *jwt.JSONWebToken) bool {
	var keys jose.JSONWebKeySet
	var claims jwt.Claims
	if token == nil || json.Unmarshal(i.JWKS, &keys) != nil || token.Claims(keys, &claims) != nil {
		return false
	}
	return claims.Issuer == i.URL && claims.Audience.Contains(i.Audience) && time.Now().Before(claims.Expiry.Time())
}

// claimedUser is whom a request's JWT speaks of, whether or not it is valid.
func (c *Cloud) claimedUser(request *http.Request) *user {
	var claims jwt.Claims
	if token := bearer(request); token == nil || token.UnsafeClaimsWithoutVerification(&claims) != nil {
		return nil
	}
	return c.subjects[claims.Subject]
}

func bearer(request *http.Request) *jwt.JSONWebToken {
	text, found := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer ")
	token, err := jwt.ParseSigned(text, []jose.SignatureAlgorithm{jose.RS256, jose.ES256, jose.ES384, jose.ES512})
	if !found || err != nil {
		return nil
	}
	return token
}
