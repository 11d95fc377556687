package connection

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/internal/outcome"
)

var _ = Describe("A federated login", func() {
	const exchangePath = "/v3/OS-FEDERATION/identity_providers/mgmt/protocols/openid/auth"
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	unsigned := encode(`{"kid": "key-1"}`) + "." + encode(`{"iss": "https://issuer.example"}`) + "."

	var (
		cloud      *stubCloud
		ca         []byte
		federation Federation
		minted     *atomic.Int32
		source     TokenSource
	)
	// exchange answers the JWT that ends in "jwt-N" with the token "unscoped-jwt-N".
	exchange := func(w http.ResponseWriter, r *http.Request) {
		if signature, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "+unsigned); ok && r.URL.Path == exchangePath && r.ContentLength == 0 {
			w.Header().Set("X-Subject-Token", "unscoped-"+signature)
		}
		answer(http.StatusCreated, `{"token": {"user": {"name": "team-a"}}}`)(w, r)
	}
	connect := func() *Connection { return must(cloud.cache.GetFederated(federation, ca, source)) }

	BeforeEach(func() {
		cloud = newStubCloud((*httptest.Server).StartTLS)
		cloud.onRequest(exchange)
		ca = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cloud.Certificate().Raw})
		federation = Federation{AuthURL: cloud.URL, IdentityProvider: "mgmt", Protocol: "openid", Subject: "system:serviceaccount:a:b", Audience: "keystone", ProjectID: "p"}
		count := new(atomic.Int32)
		minted, source = count, func(context.Context) (string, error) { return fmt.Sprint(unsigned, "jwt-", count.Add(1)), nil }
	})

	It("starts from a new JWT at first, on renewal, and after a 401", func(ctx context.Context) {
		bodies := make(chan []byte, 3)
		cloud.onLogin(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			bodies <- body
			cloud.issueToken(w, r)
		})
		cloud.onRequest(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path == exchangePath:
				exchange(w, r)
			case r.Header.Get("X-Auth-Token") == "token-3" && r.Header.Get("Authorization") == "":
				answer(http.StatusOK, emptyList)(w, r)
			default:
				w.WriteHeader(http.StatusUnauthorized)
			}
		})
		Expect(connect().Identity(ctx)).To(Equal(Identity{ProjectID: "p", UserID: "u", Method: "WorkloadIdentity", Region: "One"}))
		cloud.pass(56 * time.Minute)
		Eventually(func() string { return must(connect().currentSession(ctx)).token }).Should(Equal("token-2"))
		Expect(call(ctx, must(connect().Network(ctx)), http.MethodGet)).To(Succeed())
		for n := 1; n <= 3; n++ {
			Expect(<-bodies).To(MatchJSON(fmt.Sprintf(
				`{"auth": {"identity": {"methods": ["token"], "token": {"id": "unscoped-jwt-%d"}}, "scope": {"project": {"id": "p"}}}}`, n)))
		}
	})

	It("shares a cloud with other credentials, and a token with no other subject", func() {
		first := connect()
		withPassword := must(cloud.cache.Get(cloud.parse(""), ca))
		Expect(federation.CloudID()).To(Equal(CloudID(withPassword.cloud)))
		Expect(first.View()).To(Equal(withPassword.View()))
		federation.AuthURL += "/v3"
		Expect(connect()).To(BeIdenticalTo(first))
		federation.Subject += "c"
		Expect(connect()).NotTo(BeIdenticalTo(first))
	})

	DescribeTable("that is refused says by whom, and names no Secret", func(ctx context.Context, status int, body, reason, words string) {
		cloud.onRequest(answer(status, body))
		err := errorOf(connect().Identity(ctx))
		Expect(err).To(And(beMarked(outcome.Blocked, reason, words), Not(MatchError(MatchRegexp("Secret|clouds.yaml")))))
		Expect(IsLoginRefused(err)).To(BeTrue())
		Expect(cloud.logins.Load()).To(BeZero())
	},
		Entry("Apache", 401, "<html>No</html>", "TokenRefused",
			`the audience "keystone" and the issuer "https://issuer.example", that it can fetch that issuer's signing keys (this token's is "key-1")`),
		Entry("the mapping", 401, "{}", "SubjectNotMapped", `the subject "system:serviceaccount:a:b"`),
		Entry("the identity provider", 403, "{}", "TokenRefused", `"https://issuer.example" among its remote_ids`),
		Entry("no identity provider", 404, "{}", "AuthenticationFailed", "identityProvider and protocol"),
		Entry("a page for browsers", 302, "", "InvalidEndpoint", "the OpenStackIdentityProvider's authURL"),
	)

	It("keeps both tokens out of an error and its causes, though they are echoed", func(ctx context.Context) {
		echo := func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			answer(http.StatusBadRequest, fmt.Sprintf(`{"error": {"message": %q}}`, r.Header.Get("Authorization")+string(body)))(w, r)
		}
		for _, at := range []func(http.HandlerFunc){cloud.onLogin, cloud.onRequest} {
			at(echo)
			cloud.pass(loginBackOff)
			err := errorOf(connect().Identity(ctx))
			Expect(err).To(MatchError(ContainSubstring("Keystone answered 400")))
			for ; err != nil; err = errors.Unwrap(err) {
				Expect(err.Error()).NotTo(ContainSubstring("jwt-"))
			}
		}
	})

	It("follows no redirect, even within its origin", func(ctx context.Context) {
		for n, status := range []int{http.StatusFound, http.StatusTemporaryRedirect} {
			cloud.onRequest(http.RedirectHandler("/elsewhere", status).ServeHTTP)
			cloud.pass(loginBackOff)
			Expect(errorOf(connect().Identity(ctx))).To(beMarked(outcome.Blocked, "InvalidEndpoint", "redirect is not followed"))
			Expect(cloud.requests.Load()).To(BeEquivalentTo(n + 1))
		}
	})

	It("passes on the error of the newest source, also through another service's request", func(ctx context.Context) {
		client := must(connect().Network(ctx))
		denied := outcome.Block("TokenRequestDenied", "bind the Role")
		source = func(context.Context) (string, error) { return "", denied }
		connect()
		cloud.pass(time.Hour)
		err := call(ctx, client, http.MethodGet)
		Expect(err).To(And(MatchError(denied), MatchError("bind the Role"), beMarked(outcome.Blocked, "TokenRequestDenied", "")))
		Expect(IsLoginRefused(err)).To(BeTrue())
	})

	It("sends nothing to a server that is not trusted, or whose TLS is old", func(ctx context.Context) {
		Expect(errorOf(must(cloud.cache.GetFederated(federation, nil, source)).Identity(ctx))).To(
			beMarked(outcome.Blocked, "UntrustedCertificate", "the OpenStackIdentityProvider's caBundle"))
		old := newStubCloud(func(server *httptest.Server) {
			server.TLS = &tls.Config{MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11}
			server.StartTLS()
		})
		federation.AuthURL = old.URL
		Expect(errorOf(connect().Identity(ctx))).To(MatchError(ContainSubstring("protocol version")))
		Expect(cloud.requests.Load() + old.requests.Load()).To(BeZero())
	})

	DescribeTable("that is badly set up asks for no JWT", func(spoil func(), words string) {
		spoil()
		Expect(errorOf(cloud.cache.GetFederated(federation, ca, source))).To(beMarked(outcome.Blocked, "InvalidIdentity", words))
		Expect(minted.Load()).To(BeZero())
	},
		Entry("plain HTTP", func() { federation.AuthURL = "http://127.0.0.1" }, "authURL must be an https URL"),
		Entry("a way out of the path", func() { federation.Protocol = ".." }, "must be IDs"),
		Entry("two scopes", func() { federation.TrustID = "t" }, "exactly one"),
		Entry("no scope", func() { federation.ProjectID = "" }, "exactly one"),
	)
})

var _ = Describe("An authURL", func() {
	It("leads to the root of version 3", func() {
		for _, ending := range []string{"", "/", "/v3", "/v3/", "/v3/auth/tokens"} {
			Expect(NormalAuthURL("HTTPS://v3" + ending)).To(Equal("https://v3/v3/"))
			Expect(NormalAuthURL("https://[::1]:5000/identity" + ending)).To(Equal("https://[::1]:5000/identity/v3/"))
		}
	})

	It("is refused, and not quoted, unless it is plain HTTPS", func() {
		for written, words := range map[string]string{
			"hunter2": "https", "http://hunter2": "https", "https:hunter2": "https", "https://:1/hunter2": "https", "https://k/hunter2 v3": "https",
			"https://u:hunter2@k": "password", "https://k?hunter2": "query", "https://hunter2?": "query", "https://hunter2#": "fragment", "https://hunter2/v2.0/": "version 2",
		} {
			Expect(errorOf(NormalAuthURL(written))).To(MatchError(And(ContainSubstring(words), Not(ContainSubstring(password)))), written)
		}
	})
})
