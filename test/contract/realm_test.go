package contract

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/portcullis-capi/portcullis/internal/access/egress"
	"github.com/portcullis-capi/portcullis/internal/openstack/connection"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/pkg/clouds"
	"github.com/portcullis-capi/portcullis/test/internal/lab"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// onLoopback lets a connection reach the simulator and the lab.
var onLoopback = connection.Options{Guard: egress.Guard{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}}

// realm is a Keystone whose users a spec may add and delete: the lab's, or a simulator's.
type realm struct {
	authURL, projectID string
	caCert             []byte
	// newUser adds a user with the usual roles in the project, and newOutsider one with none there.
	newUser, newOutsider func() member
	// trustIssuer returns a function that maps a subject to a new user.
	trustIssuer func(simulator.Issuer) (mapSubject func(string) member)
}

type member struct {
	id, name, password string
	delete             func()
}

// newRealm takes the life of a simulated token. The lab has its own.
func newRealm(tokenLifetime time.Duration) *realm {
	GinkgoHelper()
	if project == nil {
		return labRealm()
	}
	cloud := must(simulator.Start(simulator.Options{TLS: true, TokenLifetime: tokenLifetime}))
	DeferCleanup(cloud.Close)
	project := cloud.NewProject()
	asMember := func(u simulator.User) member { return member{u.ID, u.Name, u.Password, u.Delete} }
	return &realm{
		authURL: cloud.AuthURL(), projectID: project.ID, caCert: cloud.CACert(),
		newUser:     func() member { return asMember(project.AddUser()) },
		newOutsider: func() member { return asMember(cloud.NewProject().User()) },
		trustIssuer: func(issuer simulator.Issuer) func(string) member {
			cloud.TrustIssuer(issuer)
			return func(subject string) member { return asMember(*project.MapSubject(subject)) }
		},
	}
}

func labRealm() *realm {
	GinkgoHelper()
	l, err := lab.Find()
	if errors.Is(err, lab.ErrAbsent) {
		Skip(err.Error())
	}
	Expect(err).NotTo(HaveOccurred())
	add := func(options lab.UserOptions) (*lab.User, member) {
		u := must(l.NewUser(ctx, options))
		remove := func() { Expect(u.Delete(ctx)).To(Succeed()) }
		DeferCleanup(remove)
		return u, member{u.ID, u.Name, u.Password, remove}
	}
	r := &realm{
		authURL: credentials.IdentityEndpoint, projectID: l.ProjectID,
		newUser:     func() member { _, m := add(lab.UserOptions{Roles: lab.UsualRoles}); return m },
		newOutsider: func() member { _, m := add(lab.UserOptions{}); return m },
	}
	r.trustIssuer = func(issuer simulator.Issuer) func(string) member {
		front := must(l.TrustIssuer(ctx, lab.Issuer(issuer)))
		DeferCleanup(front.Close)
		r.authURL, r.caCert = front.AuthURL, front.CACert
		return func(subject string) member {
			u, m := add(lab.UserOptions{Roles: lab.UsualRoles, NoPassword: true})
			Expect(front.MapSubject(ctx, subject, u)).To(Succeed())
			return m
		}
	}
	return r
}

// keystone is a client that sends a token, or none.
func (r *realm) keystone(token string) *gophercloud.ServiceClient {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(r.caCert)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, DisableKeepAlives: true}
	client := &gophercloud.ProviderClient{HTTPClient: http.Client{Transport: transport, Timeout: 2 * time.Minute}, TokenID: token}
	return &gophercloud.ServiceClient{ProviderClient: client, Endpoint: strings.TrimSuffix(r.authURL, "/") + "/"}
}

// issued is a token, and what Keystone said of it.
type issued struct {
	id   string
	body object
}

func (r *realm) requestToken(path string, body any, headers map[string]string) (issued, error) {
	var reply struct{ Token object }
	client := r.keystone("")
	//nolint:bodyclose // gophercloud closes it.
	response, err := client.Post(ctx, client.ServiceURL(path), body, &reply, &gophercloud.RequestOpts{MoreHeaders: headers, OkCodes: []int{http.StatusCreated}})
	if err != nil {
		return issued{}, err
	}
	return issued{response.Header.Get("X-Subject-Token"), reply.Token}, nil
}

func (r *realm) logIn(method string, proof, scope object) (issued, error) {
	auth := object{"identity": object{"methods": []string{method}, method: proof}}
	if scope != nil {
		auth["scope"] = scope
	}
	return r.requestToken("auth/tokens", object{"auth": auth}, nil)
}

func (r *realm) logInAs(user member, scope object) (issued, error) {
	return r.logIn("password", object{"user": object{"id": user.id, "password": user.password}}, scope)
}

func (r *realm) rescope(token issued, scope object) (issued, error) {
	return r.logIn("token", object{"id": token.id}, scope)
}

func inProject(id string) object  { return object{"project": object{"id": id}} }
func underTrust(id string) object { return object{"OS-TRUST:trust": object{"id": id}} }

// create has a user make something in Keystone, which expires unless the time is zero.
func (r *realm) create(user member, path, kind string, fields object, expiresAt time.Time) object {
	GinkgoHelper()
	if !expiresAt.IsZero() {
		fields["expires_at"] = expiresAt.Format("2006-01-02T15:04:05.000000Z")
	}
	keystone := r.keystone(must(r.logInAs(user, inProject(r.projectID))).id)
	return must(send(keystone, http.MethodPost, path, object{kind: fields}))[kind].(object)
}

// newTrust delegates only the role member.
func (r *realm) newTrust(trustor, trustee member, impersonate bool, expiresAt time.Time) string {
	GinkgoHelper()
	return r.create(trustor, "OS-TRUST/trusts", "trust", object{
		"trustor_user_id": trustor.id, "trustee_user_id": trustee.id, "project_id": r.projectID,
		"impersonation": impersonate, "roles": []object{{"name": "member"}},
	}, expiresAt)["id"].(string)
}

// connect is the provider's own way in, from the keys of a clouds.yaml.
func (r *realm) connect(format string, args ...any) *connection.Connection {
	GinkgoHelper()
	file := fmt.Appendf(nil, "clouds: {c: {auth: {auth_url: %q, %s}}}", r.authURL, fmt.Sprintf(format, args...))
	return must(connection.NewCache(onLoopback).Get(must(clouds.Parse(file, "c", "")), r.caCert))
}

// eventualIdentity allows for a busy Keystone, which tells an expiry later than Identity waits for it.
func eventualIdentity(c *connection.Connection) types.AsyncAssertion {
	return Eventually(func() (connection.Identity, error) { return c.Identity(ctx) }).WithTimeout(time.Minute)
}

func listNetworks(c *connection.Connection) error {
	client, err := c.Network(ctx)
	if err != nil {
		return err
	}
	return errorOf(send(client, http.MethodGet, "networks?fields=id", nil))
}

func inWholeSeconds(d time.Duration) time.Time { return time.Now().Add(d).UTC().Truncate(time.Second) }

func beBlocked(reason, words string) types.GomegaMatcher {
	return And(MatchError(ContainSubstring(words)), WithTransform(func(err error) []any {
		class, reason := outcome.Of(err)
		return []any{class, reason}
	}, Equal([]any{outcome.Blocked, reason})))
}
