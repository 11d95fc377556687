package caller

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/portcullis-capi/portcullis/internal/gateway/route"
)

// Keystone validates tokens at the operator's Keystone. A token can validate itself there, so the
// gateway needs no credential.
type Keystone struct {
	url       string
	transport http.RoundTripper // Not an http.Client, which would forward the token on a redirect.
}

// NewKeystone takes Keystone's URL, with or without /v3, and its CA certificates: nil means the system's.
func NewKeystone(address string, roots *x509.CertPool) (*Keystone, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("write it as in https://keystone.example.com/v3")
	}
	host, _ := netip.ParseAddr(u.Hostname())
	if u.Scheme != "https" && (u.Scheme != "http" || !host.IsLoopback()) {
		return nil, errors.New("tokens are full cloud credentials, so use https; http is only for a loopback address")
	}
	return &Keystone{
		url: strings.TrimSuffix(strings.TrimRight(u.String(), "/"), "/v3") + "/v3/auth/tokens?nocatalog",
		transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
			TLSHandshakeTimeout: verifyTimeout,
			MaxIdleConnsPerHost: 8,
			IdleConnTimeout:     time.Minute,
		},
	}, nil
}

func (k *Keystone) validate(ctx context.Context, token string) (*Caller, error) {
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, rejection("the token is not of Keystone's form")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, k.url, nil)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"X-Auth-Token": {token}, "X-Subject-Token": {token}, "Accept": {"application/json"}, "User-Agent": {"portcullis-gateway"}}
	reply, err := k.transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("asking Keystone: %w", err)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, 1<<20))
	if err != nil {
		return nil, fmt.Errorf("reading Keystone's answer: %w", err)
	}
	// Only the code of an error is kept, since its text may quote the token.
	switch reply.StatusCode {
	case http.StatusOK:
		return readValidation(body)
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		return nil, rejection(fmt.Sprintf("Keystone refuses the token with %d", reply.StatusCode))
	}
	return nil, fmt.Errorf("asking Keystone: it answered %d", reply.StatusCode)
}

func readValidation(body []byte) (*Caller, error) {
	type reference struct{ ID string }
	var answer struct {
		Token struct {
			User, Project reference
			Roles         []reference
			ExpiresAt     string `json:"expires_at"`
		}
	}
	err := json.Unmarshal(body, &answer)
	token := answer.Token
	// Keystone leaves out the zone when an application credential sets the expiry.
	expiresAt, timeErr := time.Parse(time.RFC3339, strings.TrimSuffix(token.ExpiresAt, "Z")+"Z")
	if err != nil || timeErr != nil || token.User.ID == "" {
		return nil, errors.New("reading Keystone's answer: it does not describe a token; check --keystone-url")
	}
	c := &Caller{Name: route.KeystonePrefix + token.User.ID, ProjectID: token.Project.ID, ExpiresAt: expiresAt}
	for _, role := range token.Roles {
		c.RoleIDs = append(c.RoleIDs, role.ID)
	}
	return c, nil
}
