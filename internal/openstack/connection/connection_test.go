package connection

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/internal/outcome"
)

var _ = Describe("A connection", func() {
	var cloud *stubCloud
	BeforeEach(func() { cloud = newStubCloud((*httptest.Server).Start) })

	It("logs in once for many callers, and asks nothing else", func(ctx context.Context) {
		connection := cloud.connect("")
		Expect(cloud.logins.Load()).To(BeZero())
		var results []<-chan error
		for range 50 {
			results = append(results, inBackground(func() error { return errorOf(connection.Network(ctx)) }))
		}
		for _, result := range results {
			Expect(<-result).To(Succeed())
		}
		Expect(connection.Identity(ctx)).To(Equal(Identity{ProjectID: "p", UserID: "u", Method: "Password", Region: "One"}))
		Expect(cloud.logins.Load()).To(BeEquivalentTo(1))
		Expect(cloud.requests.Load()).To(BeZero())
		Expect(fmt.Sprintf("%+v", connection)).NotTo(ContainSubstring(password))
	})

	DescribeTable("sends Keystone", func(ctx context.Context, keys, want string) {
		bodies := make(chan []byte, 1)
		cloud.onLogin(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			bodies <- body
			cloud.issueToken(w, r)
		})
		must(cloud.connect(keys).Identity(ctx))
		Expect(<-bodies).To(MatchJSON(`{"auth": {` + want + `}}`))
	},
		Entry("each domain in its place", "user_domain_name: U, project_name: p, project_domain_id: d",
			`"identity": {"methods": ["password"], "password": {"user": {"name": "me", "password": "hunter2", "domain": {"name": "U"}}}},
			"scope": {"project": {"name": "p", "domain": {"id": "d"}}}`),
		Entry("no scope with an application credential", "application_credential_id: a, application_credential_secret: s, project_id: p",
			`"identity": {"methods": ["application_credential"], "application_credential": {"id": "a", "secret": "s"}}`),
		Entry("a token and a trust", "auth_type: token, token: t, trust_id: r",
			`"identity": {"methods": ["token"], "token": {"id": "t"}}, "scope": {"OS-TRUST:trust": {"id": "r"}}`),
	)

	It("renews a token before it expires, and uses the old one meanwhile", func(ctx context.Context) {
		connection := cloud.connect("")
		token := func() string { return must(connection.currentSession(ctx)).token }
		Expect(token()).To(Equal("token-1"))
		cloud.pass(54 * time.Minute)
		Expect(token()).To(Equal("token-1"))
		Expect(cloud.logins.Load()).To(BeEquivalentTo(1))

		slow, release := held(cloud.issueToken)
		cloud.onLogin(slow)
		cloud.pass(2 * time.Minute)
		Expect(token()).To(Equal("token-1"))
		release()
		Eventually(token).Should(Equal("token-2"))
		cloud.pass(time.Hour)
		Expect(token()).To(Equal("token-3"))
	})

	It("renews a token of a few seconds in time, and leaves its last moments unused", func(ctx context.Context) {
		cloud.token = `, "expires_at": "1999-01-01T00:00:24Z"`
		connection := cloud.connect("")
		token := func() string { return must(connection.currentSession(ctx)).token }
		Expect(token()).To(Equal("token-1"))
		cloud.pass(17 * time.Second)
		Expect(token()).To(Equal("token-1"))
		Expect(cloud.logins.Load()).To(BeEquivalentTo(1))
		cloud.pass(2 * time.Second)
		Eventually(token).Should(Equal("token-2"))
		cloud.pass(23 * time.Second)
		Expect(token()).To(Equal("token-3"))
	})

	It("remembers a refused login for a few seconds", func(ctx context.Context) {
		cloud.onLogin(answer(http.StatusUnauthorized, `{"error": {"message": "Not hunter2."}}`))
		connection := cloud.connect("")
		for range 100 {
			Expect(errorOf(connection.Identity(ctx))).To(beMarked(outcome.Blocked, "AuthenticationFailed", "Keystone answered 401 Unauthorized; check"))
		}
		Expect(cloud.logins.Load()).To(BeEquivalentTo(1))
		cloud.onLogin(cloud.issueToken)
		cloud.pass(loginBackOff)
		must(connection.Identity(ctx))
	})

	It("tries again at once after a passing fault in Keystone", func(ctx context.Context) {
		cloud.onLogin(answer(http.StatusBadGateway, ""))
		Expect(errorOf(cloud.connect("").Identity(ctx))).To(beMarked(outcome.Failed, "CloudUnavailable", "502"))
		cloud.onLogin(cloud.issueToken)
		must(cloud.connect("").Identity(ctx))
	})

	It("lets a caller leave a hung login, which goes on for the others", func(ctx context.Context) {
		slow, release := held(cloud.issueToken)
		cloud.onLogin(slow)
		connection := cloud.connect("")
		impatient, cancel := context.WithCancel(ctx)
		result := inBackground(func() error { return errorOf(connection.Identity(impatient)) })
		Eventually(cloud.logins.Load).Should(BeEquivalentTo(1))
		cancel()
		Eventually(result).Should(Receive(MatchError(context.Canceled)))
		release()
		must(connection.Identity(ctx))
		Expect(cloud.logins.Load()).To(BeEquivalentTo(1))
	})

	It("refuses a login that leads to no project", func(ctx context.Context) {
		cloud.onLogin(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Subject-Token", "t")
			answer(http.StatusCreated, `{"token": {"expires_at": "2999-01-01T00:00:00Z"}}`)(w, r)
		})
		Expect(errorOf(cloud.connect("").Identity(ctx))).To(beMarked(outcome.Blocked, "AuthenticationFailed", "add auth.project_id"))
	})

	It("names the regions when none is given among several, or a wrong one", func(ctx context.Context) {
		cloud.endpoints = append(cloud.endpoints, "network public Two /two")
		Expect(errorOf(cloud.connect("").Identity(ctx))).To(beMarked(outcome.Blocked, "InvalidRegion", "one of One, Two"))
		Expect(errorOf(cloud.connect("region_name: Three").Network(ctx))).To(
			And(beMarked(outcome.Blocked, "InvalidRegion", `no region "Three"`), Not(MatchError(ErrNoService))))
		Expect(errorOf(cloud.connect("region_name: Two").LoadBalancer(ctx))).To(
			And(beMarked(outcome.Blocked, "ServiceNotFound", `public endpoint for Octavia (load-balancer) in region "Two"`), MatchError(ErrNoService)))
	})

	DescribeTable("finds a service", func(ctx context.Context, open opener, endpoint, keys, want string) {
		cloud.endpoints = []string{"network admin One /wrong", endpoint}
		Expect(must(open(cloud.connect(keys), ctx)).ServiceURL("x")).To(Equal(cloud.URL + want))
	},
		Entry("at the root", (*Connection).Network, "network public One ", "", "/v2.0/x"),
		Entry("with a version", (*Connection).Network, "network public One /n/v2.0/", "", "/n/v2.0/x"),
		Entry("with Octavia's short version", (*Connection).LoadBalancer, "load-balancer public One /v2", "", "/v2.0/x"),
		Entry("with a project", (*Connection).Compute, "compute public One /v2.1/p", "", "/v2.1/p/x"),
		Entry("without Nova's version", (*Connection).Compute, "compute public One /c", "", "/c/v2.1/x"),
		Entry("with no region", (*Connection).Compute, "compute public  /c", "", "/c/v2.1/x"),
		Entry("by interface", (*Connection).Network, "network internal One /in", "interface: internal", "/in/v2.0/x"),
		Entry("by its own interface", (*Connection).Network, "network internal One /in", "network_interface: internal", "/in/v2.0/x"),
	)

	It("prefers an endpoint override", func(ctx context.Context) {
		client := must(cloud.connect("compute_endpoint_override: '" + cloud.URL + "/o/v2.1/%(project_id)s'").Compute(ctx))
		Expect(client.ServiceURL("x")).To(Equal(cloud.URL + "/o/v2.1/p/x"))
	})

	It("compares Octavia's versions as numbers, and asks once", func(ctx context.Context) {
		connection := cloud.connect("")
		cloud.onRequest(answer(http.StatusOK, emptyList))
		Expect(errorOf(connection.LoadBalancerVersionAtLeast(ctx, 2, 0))).To(MatchError(ContainSubstring("no API version")))
		cloud.onRequest(answer(http.StatusOK, `{"versions": [{"id": "v2.0"}, {"id": "v2.12"}, {"id": "v2.9"}]}`))
		Expect(connection.LoadBalancerVersionAtLeast(ctx, 2, 12)).To(BeTrue())
		Expect(connection.LoadBalancerVersionAtLeast(ctx, 2, 13)).To(BeFalse())
		Expect(connection.LoadBalancerVersionAtLeast(ctx, 3, 0)).To(BeFalse())
		Expect(cloud.requests.Load()).To(BeEquivalentTo(2))
	})
})

type opener = func(*Connection, context.Context) (*gophercloud.ServiceClient, error)

var _ = Describe("The cache", func() {
	var (
		cloud *stubCloud
		ca    []byte
	)
	BeforeEach(func() {
		cloud = newStubCloud((*httptest.Server).StartTLS)
		ca = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cloud.Certificate().Raw})
	})

	It("shares a connection until the content changes", func() {
		first := cloud.connect("")
		Expect(cloud.connect("unknown: key")).To(BeIdenticalTo(first))
		rotated := cloud.parse("")
		rotated.Auth.Secret = "new"
		Expect(cloud.cache.Get(rotated, nil)).NotTo(BeIdenticalTo(first))
		Expect(cloud.cache.Get(cloud.parse(""), ca)).NotTo(BeIdenticalTo(first))
	})

	It("holds thousands that are in use, and only the latest of the others", func() {
		held := func() (count int) {
			runtime.GC()
			for range cloud.cache.connections.all.Range {
				count++
			}
			return count
		}
		busy := cloud.connect("")
		var fleet []*Connection
		for i := range 3000 {
			other := busy.cloud
			other.Region = fmt.Sprint(i)
			cloud.pass(time.Millisecond)
			fleet = append(fleet, must(cloud.cache.Get(other, ca)))
		}
		Expect(held()).To(Equal(3001))
		Expect(cloud.cache.Get(fleet[0].cloud, ca)).To(BeIdenticalTo(fleet[0]))

		clear(fleet)
		Expect(cloud.connect("")).To(BeIdenticalTo(busy))
		Eventually(held).Should(Equal(mostIdle))

		cloud.pass(idleLimit + time.Second)
		Expect(cloud.connect("")).To(BeIdenticalTo(busy))
		Eventually(held).Should(Equal(1))
	})

	It("trusts the Secret's CA or the manager's, or skips the check when told to", func(ctx context.Context) {
		must(must(cloud.cache.Get(cloud.parse(""), ca)).Identity(ctx))
		must(must(NewCache(Options{Guard: loopback, CACerts: ca}).Get(cloud.parse(""), []byte("\n"))).Identity(ctx))
		must(cloud.connect("verify: false").Identity(ctx))
		Expect(errorOf(cloud.connect("").Identity(ctx))).To(beMarked(outcome.Blocked, "UntrustedCertificate", "the Secret's cacert key"))
	})

	It("refuses a cacert that is not PEM, and does not fall back on the manager's", func() {
		Expect(errorOf(NewCache(Options{CACerts: ca}).Get(cloud.parse(""), []byte("/etc/ca.pem")))).To(
			beMarked(outcome.Blocked, "InvalidCACertificate", "the Secret's cacert key holds no PEM"))
	})
})
