package connection

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/gophercloud/gophercloud/v2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/pkg/clouds"
)

// Federation is a login with no stored secret: another issuer's token is
// exchanged for Keystone's. It is comparable.
type Federation struct {
	// AuthURL is Keystone's HTTPS address, with or without /v3.
	AuthURL, Region            string
	IdentityProvider, Protocol string
	// Subject and Audience are those of the exchanged token. They keep connections apart in the cache, and appear in errors.
	Subject, Audience string
	// Exactly one of ProjectID and TrustID gives the scope.
	ProjectID, TrustID string
}

// TokenSource returns a new token from the other issuer. Its errors are passed on unchanged.
type TokenSource func(context.Context) (string, error)

// NormalAuthURL returns the root of Keystone's v3 API, if the URL is one that a
// token may be sent to. Its errors do not quote the URL, which may hold a password.
func NormalAuthURL(written string) (string, error) {
	parsed, err := url.Parse(written)
	switch {
	case err != nil, parsed.Scheme != "https", parsed.Hostname() == "", strings.Contains(written, " "):
		return "", errors.New("must be an https URL, as in https://cloud.example.com:5000/v3")
	case parsed.User != nil:
		return "", errors.New("must hold no user name or password; remove the part before the @")
	case strings.ContainsAny(written, "?#"):
		return "", errors.New("must have no query or fragment; remove all from the ? or # on")
	}
	path := strings.TrimRight(parsed.EscapedPath(), "/")
	if strings.HasSuffix(path, "/v2.0") {
		return "", errors.New("must not be of version 2 of Keystone's API; end it in /v3")
	}
	for _, suffix := range []string{"/auth/tokens", "/v3.0", "/v3"} {
		path = strings.TrimSuffix(path, suffix)
	}
	return (&url.URL{Scheme: "https", Host: parsed.Host}).String() + path + "/v3/", nil
}

// CloudID returns the same ID as the function CloudID does for any credential that leads to the same endpoints.
func (f Federation) CloudID() string {
	authURL, _ := NormalAuthURL(f.AuthURL) // With an invalid one, no request is sent.
	return CloudID(clouds.Cloud{Auth: clouds.Auth{URL: authURL}, Region: f.Region, Interface: "public"})
}

// GetFederated is Get for a federated login. Each login gets a new token from the source of the latest call.
func (c *Cache) GetFederated(federation Federation, caCert []byte, source TokenSource) (*Connection, error) {
	var err error
	if federation.AuthURL, err = NormalAuthURL(federation.AuthURL); err != nil {
		return nil, outcome.Block(infrav1.InvalidIdentityReason, "%s %w", inProvider.authURL, err)
	}
	switch {
	case strings.Trim(federation.IdentityProvider, ".") == "", strings.Trim(federation.Protocol, ".") == "":
		return nil, outcome.Block(infrav1.InvalidIdentityReason, "the OpenStackIdentityProvider's identityProvider and protocol must be IDs in Keystone")
	case (federation.ProjectID == "") == (federation.TrustID == ""):
		return nil, outcome.Block(infrav1.InvalidIdentityReason, "the OpenStackWorkloadIdentity needs exactly one of projectID and trustID")
	}
	connection, err := c.get(clouds.Cloud{
		// Each login supplies the token.
		Auth:   clouds.Auth{URL: federation.AuthURL, Method: clouds.Token, Project: clouds.Ref{ID: federation.ProjectID}, TrustID: federation.TrustID},
		Region: federation.Region, Interface: "public",
	}, federation, caCert)
	if err != nil {
		return nil, err
	}
	connection.mu.Lock()
	defer connection.mu.Unlock()
	connection.source = source
	return connection, nil
}

func (f Federation) inUse() bool { return f != Federation{} }

// exchangeToken trades a new JWT for an unscoped token. The unscoped token is not kept for renewals,
// because a scoped token made from it expires when it does.
func (c *Connection) exchangeToken(ctx context.Context) (unscoped clouds.Secret, userName string, err error) {
	jwt, err := c.newJWT(ctx)
	if err != nil {
		return "", "", err
	}
	client, err := c.newClient(&transport{service: keystone, refusal: c.federation.refusal(jwt)}, c.cloud.Auth.URL, "")
	if err != nil {
		return "", "", err
	}
	var reply struct {
		Token struct{ User named }
	}
	path := client.ServiceURL("OS-FEDERATION/identity_providers", url.PathEscape(c.federation.IdentityProvider), "protocols", url.PathEscape(c.federation.Protocol), "auth")
	options := &gophercloud.RequestOpts{MoreHeaders: map[string]string{"Authorization": "Bearer " + string(jwt)}, OkCodes: []int{http.StatusOK, http.StatusCreated}}
	response, err := client.Post(ctx, path, nil, &reply, options) //nolint:bodyclose // gophercloud closes it.
	if err != nil {
		return "", "", err
	}
	if unscoped = clouds.Secret(response.Header.Get("X-Subject-Token")); unscoped == "" {
		return "", "", c.noToken()
	}
	return unscoped, reply.Token.User.Name, nil
}

func (c *Connection) newJWT(ctx context.Context) (clouds.Secret, error) {
	c.mu.Lock()
	source := c.source
	c.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	jwt, err := source(ctx)
	if err != nil {
		// A cloudError passes through translate unchanged, so the service whose request triggered the login is not blamed.
		return "", &cloudError{message: err.Error(), cause: err}
	}
	return clouds.Secret(jwt), nil
}

// refusal diagnoses a refused exchange. Apache validates the JWT and answers in HTML; Keystone maps it
// to a user and answers in JSON.
func (f Federation) refusal(jwt clouds.Secret) refusal {
	return func(status int, isJSON bool) diagnosis {
		issuer, key := describeJWT(jwt)
		switch {
		case !isJSON:
			return diagnosis{outcome.Blocked, infrav1.TokenRefusedReason, fmt.Sprintf(
				"its web server refuses the service account's token; have the cloud's operator check that it accepts the audience %q and the issuer %q, "+
					"that it can fetch that issuer's signing keys (this token's is %q), and that its clock is right", f.Audience, issuer, key)}
		case status == http.StatusForbidden:
			return diagnosis{outcome.Blocked, infrav1.TokenRefusedReason, fmt.Sprintf(
				"have the cloud's operator check that the identity provider %q is enabled, and has the issuer %q among its remote_ids", f.IdentityProvider, issuer)}
		case status == http.StatusNotFound:
			return diagnosis{outcome.Blocked, infrav1.AuthenticationFailedReason, "check authURL, identityProvider and protocol in the OpenStackIdentityProvider"}
		}
		return diagnosis{outcome.Blocked, infrav1.SubjectNotMappedReason, fmt.Sprintf(
			"have the cloud's operator map the subject %q to a user who exists and is enabled, under the protocol %q of the identity provider %q", f.Subject, f.Protocol, f.IdentityProvider)}
	}
}

// describeJWT returns a JWT's issuer and key ID, for messages. Neither is secret, and neither is verified.
func describeJWT(jwt clouds.Secret) (issuer, keyID string) {
	var fields struct{ Iss, Kid string }
	for part := range strings.SplitSeq(string(jwt), ".") {
		if text, err := base64.RawURLEncoding.DecodeString(part); err == nil {
			_ = json.Unmarshal(text, &fields)
		}
	}
	return truncate(cmp.Or(fields.Iss, "unknown")), truncate(cmp.Or(fields.Kid, "unnamed"))
}
