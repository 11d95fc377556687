package lab

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/gophercloud/gophercloud/v2"
)

const (
	// TokenLifetime is that of the tokens that a Front issues. The lab's other tokens last an hour.
	TokenLifetime = 25 * time.Second
	// Protocol is the ID of every identity provider's protocol.
	Protocol = "openid"
)

// Issuer signs tokens. Keystone knows a URL under only one ID at a time.
type Issuer struct {
	// ID names the identity provider in Keystone.
	ID            string
	URL, Audience string
	JWKS          []byte
}

// Front is Keystone behind an Apache that verifies one issuer's tokens.
type Front struct {
	// ID is the identity provider's.
	ID      string
	AuthURL string
	CACert  []byte

	lab   *Lab
	rules []object
}

// TrustIssuer follows docs/guides/identity-provider.md, and maps no subject yet.
func (l *Lab) TrustIssuer(ctx context.Context, issuer Issuer) (*Front, error) {
	caCert, err := os.ReadFile(filepath.Join(l.dir, "ca.pem"))
	if err != nil {
		return nil, err
	}
	// A mapping needs a rule, so it starts with one that matches nobody.
	f := &Front{CACert: caCert, lab: l, ID: issuer.ID, rules: []object{rule("nobody", []string{})}}
	if f.AuthURL, err = l.run(ctx, issuer.JWKS, "start-front", issuer.ID, issuer.Audience, issuer.URL); err != nil {
		return nil, err
	}
	if err := f.register(ctx, issuer.URL); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *Front) register(ctx context.Context, issuerURL string) error {
	provider := object{"enabled": true, "domain_id": "default", "remote_ids": []string{issuerURL}}
	if err := f.send(ctx, http.MethodPut, "identity_providers/"+f.ID, object{"identity_provider": provider}); err != nil {
		return err
	}
	if err := f.send(ctx, http.MethodPut, "mappings/"+f.ID, object{"mapping": object{"rules": f.rules}}); err != nil {
		return err
	}
	protocol := object{"mapping_id": f.ID, "remote_id_attribute": "OIDC-iss"}
	return f.send(ctx, http.MethodPut, "identity_providers/"+f.ID+"/protocols/"+Protocol, object{"protocol": protocol})
}

// MapSubject lets the bearer of a subject's token log in as a user.
func (f *Front) MapSubject(ctx context.Context, subject string, user *User) error {
	f.rules = append(f.rules, rule(user.Name, []string{subject}))
	return f.send(ctx, http.MethodPatch, "mappings/"+f.ID, object{"mapping": object{"rules": f.rules}})
}

func rule(userName string, subjects []string) object {
	return object{
		"remote": []object{{"type": "OIDC-sub", "any_one_of": subjects}},
		"local":  []object{{"user": object{"type": "local", "name": userName, "domain": object{"id": "default"}}}},
	}
}

var loggedExchange = regexp.MustCompile(`POST /v3/OS-FEDERATION/\S+/auth (\d{3}) `)

// Exchanges returns the status of each exchange so far, from Apache's log.
func (f *Front) Exchanges() ([]int, error) {
	log, err := os.ReadFile(filepath.Join(f.lab.dir, "log", "front-"+f.ID+".log"))
	if err != nil {
		return nil, err
	}
	var statuses []int
	for _, match := range loggedExchange.FindAllSubmatch(log, -1) {
		status, err := strconv.Atoi(string(match[1]))
		if err != nil {
			return nil, err
		}
		statuses = append(statuses, status)
	}
	return statuses, nil
}

// Close stops Apache, and has Keystone forget the issuer. It may be called again.
func (f *Front) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_, err := f.lab.run(ctx, nil, "stop-front", f.ID)
	return errors.Join(err,
		unlessGone(f.send(ctx, http.MethodDelete, "identity_providers/"+f.ID, nil)),
		unlessGone(f.send(ctx, http.MethodDelete, "mappings/"+f.ID, nil)))
}

func (f *Front) send(ctx context.Context, method, path string, body any) error {
	//nolint:bodyclose // Gophercloud closes it.
	_, err := f.lab.Admin.Request(ctx, method, f.lab.Admin.ServiceURL("OS-FEDERATION", path), &gophercloud.RequestOpts{JSONBody: body})
	return err
}

func unlessGone(err error) error {
	if gophercloud.ResponseCodeIs(err, http.StatusNotFound) {
		return nil
	}
	return err
}
