package contract

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/internal/openstack/connection"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// account stands for a service account, and for the API server that signs its tokens.
type account struct {
	provider, issuer, audience, subject string
	key                                 jose.JSONWebKey
	life                                time.Duration
	minted                              *atomic.Int32
}

func newSigningKey() jose.JSONWebKey {
	return jose.JSONWebKey{Key: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), KeyID: "key", Algorithm: string(jose.ES256), Use: "sig"}
}

// newAccount has the realm trust a new issuer, and maps none of its subjects yet.
func newAccount(r *realm) (_ account, mapSubject func(string) member) {
	GinkgoHelper()
	id := run + "-" + strings.ToLower(rand.Text()[:8])
	a := account{
		provider: id, issuer: "https://" + id + ".example", audience: "keystone.example", subject: "system:serviceaccount:team-a:provider",
		key: newSigningKey(), life: 10 * time.Minute, minted: new(atomic.Int32),
	}
	keys := must(json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{a.key.Public()}}))
	return a, r.trustIssuer(simulator.Issuer{ID: id, URL: a.issuer, Audience: a.audience, JWKS: keys})
}

func (a account) token(context.Context) (string, error) {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: a.key}, nil)
	if err != nil {
		return "", err
	}
	a.minted.Add(1)
	return jwt.Signed(signer).Claims(jwt.Claims{
		Issuer: a.issuer, Subject: a.subject, IssuedAt: jwt.NewNumericDate(time.Now()), Expiry: jwt.NewNumericDate(time.Now().Add(a.life)),
	}).Claims(object{"aud": []string{a.audience}}).Serialize()
}

func (a account) path() string {
	return "OS-FEDERATION/identity_providers/" + a.provider + "/protocols/openid/auth"
}

func (a account) exchange(r *realm) (issued, error) {
	return r.requestToken(a.path(), nil, map[string]string{"Authorization": "Bearer " + must(a.token(ctx))})
}

func (a account) connect(r *realm, projectID, trustID string) *connection.Connection {
	GinkgoHelper()
	return must(connection.NewCache(onLoopback).GetFederated(connection.Federation{
		AuthURL: r.authURL, IdentityProvider: a.provider, Protocol: "openid", Subject: a.subject, Audience: a.audience, ProjectID: projectID, TrustID: trustID,
	}, r.caCert, a.token))
}

var _ = Describe("The exchange of a service account's token", Ordered, ContinueOnFailure, func() {
	const byApache, byKeystone = "<html>", `"error"`
	var (
		r            *realm
		good, orphan account
		user, leaver member
	)
	BeforeAll(func() {
		r = newRealm(time.Hour)
		var mapSubject func(string) member
		good, mapSubject = newAccount(r)
		orphan = good
		orphan.subject += "-of-a-leaver"
		user, leaver = mapSubject(good.subject), mapSubject(orphan.subject)
	})

	It("gives an unscoped token, whose expiry a scope keeps", func() {
		unscoped := must(good.exchange(r))
		Expect(unscoped.body).To(And(HaveKeyWithValue("user", HaveKeyWithValue("id", user.id)), Not(HaveKey("project")), Not(HaveKey("catalog"))))
		time.Sleep(time.Second) // Keystone counts in seconds.
		Expect(must(r.rescope(unscoped, inProject(r.projectID))).body).To(
			And(HaveKeyWithValue("expires_at", unscoped.body["expires_at"]), HaveKey("roles"), HaveKey("catalog")))
		Expect(good.connect(r, r.projectID, "").Identity(ctx)).To(And(
			HaveField("Method", "WorkloadIdentity"), HaveField("UserID", user.id), HaveField("UserName", user.name),
			HaveField("ProjectID", r.projectID), HaveField("ExpiresAt", BeZero())))
	})

	DescribeTable("is refused", func(spoil func(*account), status int, by, reason, words string) {
		bad := good
		spoil(&bad)
		Expect(errorOf(bad.exchange(r))).To(beRefused(status, by))
		Expect(errorOf(bad.connect(r, r.projectID, "").Identity(ctx))).To(beBlocked(reason, words))
	},
		Entry("for another audience", func(a *account) { a.audience = "other" }, 401, byApache, "TokenRefused", `audience "other"`),
		Entry("from another issuer", func(a *account) { a.issuer = "https://other.example" }, 401, byApache, "TokenRefused", `issuer "https://other.example"`),
		Entry("under another key", func(a *account) { a.key = newSigningKey() }, 401, byApache, "TokenRefused", "signing keys"),
		Entry("when it has expired", func(a *account) { a.life = -5 * time.Second }, 401, byApache, "TokenRefused", "clock"),
		Entry("for another subject", func(a *account) { a.subject = "other" }, 401, byKeystone, "SubjectNotMapped", `subject "other"`),
		Entry("at an unknown identity provider", func(a *account) { a.provider = "other" }, 404, byKeystone, "AuthenticationFailed", "identityProvider"),
	)

	It("is refused with no token", func() {
		Expect(errorOf(r.requestToken(good.path(), nil, nil))).To(beRefused(http.StatusUnauthorized, byApache))
	})

	It("leads to no project where the user has no role", func() {
		Expect(errorOf(r.rescope(must(good.exchange(r)), inProject(absentID)))).To(beRefused(http.StatusUnauthorized))
		Expect(errorOf(good.connect(r, absentID, "").Identity(ctx))).To(beBlocked("AuthenticationFailed", "has a role in project"))
	})

	It("leads to a trust", func() {
		trustor, expiry := r.newUser(), inWholeSeconds(48*time.Hour)
		id := r.newTrust(trustor, user, true, expiry)
		c := good.connect(r, "", id)
		eventualIdentity(c).Should(And(
			HaveField("UserID", user.id), HaveField("UserName", user.name), HaveField("TrustorID", trustor.id), HaveField("ExpiresAt", expiry)))
		Expect(listNetworks(c)).To(Succeed())
	})

	It("ends with the mapped user", func() {
		c := orphan.connect(r, r.projectID, "")
		must(c.Network(ctx))
		leaver.delete()
		Expect(errorOf(orphan.exchange(r))).To(beRefused(http.StatusUnauthorized, byKeystone))
		Expect(listNetworks(c)).To(beBlocked("SubjectNotMapped", "a user who exists"))
	})
})

var _ = Describe("A federated connection", func() {
	It("works without a pause while its tokens expire", func() {
		r := newRealm(2 * time.Second)
		a, mapSubject := newAccount(r)
		mapSubject(a.subject)
		c := a.connect(r, r.projectID, "")
		Eventually(func() int32 {
			Expect(listNetworks(c)).To(Succeed())
			return a.minted.Load()
		}).WithPolling(200 * time.Millisecond).Should(BeNumerically(">=", 3))
	})
})
