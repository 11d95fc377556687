package gateway

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/portcullis-capi/portcullis/internal/gateway/refusal"
	"github.com/portcullis-capi/portcullis/internal/gateway/route"
)

const extra = "Impersonate-Extra-Portcullis.infrastructure.cluster.x-K8s.io%2f"

func TestImpersonatesOneUserWithAGroupForEachGrantHeld(t *testing.T) {
	f := start(t, func(f *fixture) {
		f.addGrant("auditors", account("other"), account("deployer"))
		f.addGrant("others", account("other"))
	})
	a := f.do(call{})
	f.Expect(a).To(beServed())
	f.Expect(f.lastProxied().Header).To(And(
		HaveKeyWithValue("Authorization", []string{"Bearer " + routeToken}),
		HaveKeyWithValue("Impersonate-User", []string{"portcullis:gateway"}),
		HaveKeyWithValue("Impersonate-Group", []string{"portcullis:grant:auditors", "portcullis:grant:deployers"}),
		HaveKeyWithValue(extra+"caller", []string{deployer}),
		HaveKeyWithValue(extra+"source", []string{"127.0.0.1"}),
		HaveKeyWithValue("Audit-Id", a.Header["Audit-Id"]),
	))
}

func TestPassesMethodPathQueryAndBodyAsWritten(t *testing.T) {
	f := start(t)
	f.answers.HandleFunc("PATCH /echo/", func(w http.ResponseWriter, r *http.Request) {
		body := must(io.ReadAll(r.Body))
		w.Header().Set("Warning", `299 - "deprecated"`)
		w.WriteHeader(http.StatusConflict)
		_, _ = w.Write(body)
	})
	const within = "/echo/system:a%2Fb%20c/?labelSelector=a%3Db&x=1&x=2"
	body := strings.Repeat("x", 1<<20)
	a := f.do(call{method: http.MethodPatch, path: prod + within, body: strings.NewReader(body)})
	f.Expect(a.Code).To(Equal(http.StatusConflict))
	f.Expect(a.Body).To(Equal(body))
	f.Expect(a.Header).To(HaveKey("Warning"))
	f.Expect(f.lastProxied().RequestURI).To(Equal(within))
}

func TestWithholdsTheCallersCredentialsAndClaims(t *testing.T) {
	f := start(t)
	header := http.Header{}
	for _, name := range []string{
		"X-Remote-User", "X-Remote-Group", "X-Remote-Extra-Scopes", "X-Auth-Token", "X-Subject-Token", "Cookie",
		"X-Forwarded-For", "X-Forwarded-Uri", "Forwarded", "X-Real-Ip", "Audit-Id", "Proxy-Authorization",
	} {
		header.Set(name, "the-callers")
	}
	header.Set("Sec-WebSocket-Protocol", "base64url.bearer.authorization.k8s.io.the-callers")
	f.Expect(f.do(call{header: header, token: f.keystone.set("the-callers", "u1", projectID, roleID)})).To(beServed())
	f.Expect(fmt.Sprint(f.lastProxied().Header)).NotTo(ContainSubstring("the-callers"))
}

func TestConnectionCannotRemoveOurHeaders(t *testing.T) {
	f := start(t)
	ours := []string{"Authorization", "Impersonate-User", "Impersonate-Group", extra + "caller", "Audit-Id", "X-Forwarded-For"}
	f.Expect(f.do(call{http1: true, header: http.Header{"Connection": {strings.Join(ours, ", ")}}})).To(beServed())
	for _, name := range ours {
		f.Expect(f.lastProxied().Header).To(HaveKey(name))
	}
}

func TestRefusesWhatCouldBeMisread(t *testing.T) {
	f := start(t)
	for _, name := range []string{"Impersonate-User", "impersonate-group", "Impersonate-Uid", extra + "caller"} {
		f.expectRefusal(f.do(call{http1: true, header: http.Header{name: {"system:masters"}}}), 403, refusal.Impersonation)
	}
	f.Eventually(f.auditLines).Should(And(HaveLen(4), HaveEach(HaveField("Caller", deployer))))
	for _, path := range []string{"/../other/api", "/api/%2e%2E/x", "/api/..%2fx", "/api/./x", "/api/.."} {
		f.expectRefusal(f.do(call{path: prod + path}), 400, refusal.BadRequest)
	}
	for _, path := range []string{"/", "/api", "/clusters/shop", "/clusters/shop%2Fprod/api/v1", "/clusters//prod"} {
		f.expectRefusal(f.do(call{path: path}), 404, refusal.UnknownPath)
	}
	f.expectRefusal(f.do(call{header: upgradeTo("h2c")}), 400, refusal.BadRequest)
	f.expectRefusal(f.do(call{header: http.Header{"Large": {strings.Repeat("x", maxHeaderBytes)}}}), 431, refusal.HeadersTooLarge)
	f.Expect(f.do(call{http1: true, header: http.Header{"Large": {strings.Repeat("x", 3*maxHeaderBytes)}}})).To(
		And(HaveField("Code", 431), HaveField("Header", Not(HaveKey("Audit-Id")))), "the server should stop reading")
	f.Expect(f.proxied()).To(BeEmpty())
}

func TestUpgradesOverHTTP1WhileTheRestSharesHTTP2(t *testing.T) {
	f := start(t)
	f.Expect(f.do(call{})).To(beServed())
	f.Expect(f.lastProxied().Proto).To(Equal("HTTP/2.0"))
	for _, protocol := range []string{"SPDY/3.1", "websocket"} {
		s := f.open(call{path: prod + "/stream", header: upgradeTo(protocol), unread: true})
		fmt.Fprint(s.body.(io.Writer), "ping")
		f.expectToRead(s.body, "ping")
		f.Expect(f.lastProxied().Header).To(HaveKey("Impersonate-User"))
	}
}

func TestClosesAConnectionThatSwitchesToAnotherProtocol(t *testing.T) {
	f := start(t)
	f.answers.HandleFunc("/other", func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path, r.Header = "/stream", upgradeTo("h2c")
		f.answers.ServeHTTP(w, r)
	})
	f.expectRefusal(f.do(call{path: prod + "/other", header: upgradeTo("websocket")}), 502, refusal.Unreachable)
	f.Eventually(f.held.Load).Should(BeZero())
}

func TestDoesNotWaitForAStrangersBody(t *testing.T) {
	f := start(t)
	conn := must((&tls.Dialer{Config: &tls.Config{RootCAs: f.roots}}).DialContext(t.Context(), "tcp", f.address))
	defer conn.Close()
	f.Expect(conn.SetDeadline(time.Now().Add(30 * time.Second))).To(Succeed())
	fmt.Fprint(conn, "POST "+prod+" HTTP/1.1\r\nHost: gateway\r\nContent-Length: 100\r\n\r\n")
	f.Expect(io.ReadAll(conn)).To(HavePrefix("HTTP/1.1 401"))
}

func TestTakesAWebSocketsTokenFromItsSubprotocol(t *testing.T) {
	f := start(t)
	bearer := "base64url.bearer.authorization.k8s.io." + base64.RawURLEncoding.EncodeToString([]byte(f.token))
	header := upgradeTo("websocket")
	header["Sec-Websocket-Protocol"] = []string{"v5.channel.k8s.io, " + bearer, "v4.channel.k8s.io"}
	f.open(call{anonymous: true, header: header})
	f.Expect(f.lastProxied().Header["Sec-Websocket-Protocol"]).To(Equal([]string{"v5.channel.k8s.io, v4.channel.k8s.io"}))

	header.Add("Sec-Websocket-Protocol", bearer)
	f.expectRefusal(f.do(call{anonymous: true, header: header}), 401, refusal.Unauthenticated)
}

func TestKeepsRedirectsWithinTheClusterAndFollowsNone(t *testing.T) {
	f := start(t)
	f.answers.HandleFunc("/a/redirect", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", r.Header.Get("To"))
		w.Header().Set("Set-Cookie", "a=b")
		w.WriteHeader(http.StatusFound)
	})
	redirect := func(to string) answer { return f.do(call{path: prod + "/a/redirect", header: http.Header{"To": {to}}}) }
	for to, want := range map[string]string{"/b?c=d": "/b?c=d", "b": "/a/b", f.workload.URL + "/b": "/b", "../../../../other/api": "/other/api"} {
		f.Expect(redirect(to).Header).To(And(HaveKeyWithValue("Location", []string{prod + want}), Not(HaveKey("Set-Cookie"))))
	}
	for _, to := range []string{"https://127.0.0.9/", "//127.0.0.9/", "http://" + f.route.Target.String(), "/%2e%2e/other/api", `/..\..`} {
		f.expectRefusal(redirect(to), 502, refusal.ForeignRedirect)
	}
	f.Expect(f.proxied()).To(HaveEach(HaveField("URL.Path", "/a/redirect")))
}

func TestClientGoFindsOpenAPIBehindThePrefix(t *testing.T) {
	f := start(t)
	f.answers.HandleFunc("/openapi/v3", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"paths":{"api/v1":{"serverRelativeURL":"/openapi/v3/api/v1?hash=old"}}}`)
	})
	f.answers.HandleFunc("/openapi/v3/api/v1", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("hash") == "old" {
			http.Redirect(w, r, "/openapi/v3/api/v1?hash=new", http.StatusMovedPermanently)
			return
		}
		fmt.Fprint(w, "schema")
	})
	k8s := must(discovery.NewDiscoveryClientForConfig(&rest.Config{
		Host: "https://" + f.address + prod, BearerToken: f.token, TLSClientConfig: rest.TLSClientConfig{CAData: f.route.CA},
	}))
	f.Expect(must(k8s.OpenAPIV3().Paths())["api/v1"].Schema("application/json")).To(BeEquivalentTo("schema"))
}

func TestARefusedRouteTokenIsNotTheCallersFault(t *testing.T) {
	f := start(t)
	f.answers.HandleFunc("/api", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	f.expectRefusal(f.do(call{}), 502, refusal.RouteTokenRefused)
	f.expectRefusal(f.do(call{header: upgradeTo("websocket")}), 502, refusal.RouteTokenRefused)
}

func TestAnApplicationsOwn401IsPassedOn(t *testing.T) {
	f := start(t)
	f.answers.HandleFunc("/api/", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	for path, code := range map[string]int{
		"/namespaces/shop/services/web:80/proxy/admin": 401, "/namespaces/shop/pods/web/proxy": 401, "/nodes/a/proxy/": 401,
		"/namespaces/shop/pods/proxy": 502, "/namespaces/shop/pods/web/log": 502,
	} {
		f.Expect(f.do(call{path: prod + "/api/v1" + path})).To(HaveField("Code", code), path)
	}
}

type countingDialer struct{ dials atomic.Int32 }

func (d *countingDialer) Dial(ctx context.Context, to *route.Route) (net.Conn, error) {
	d.dials.Add(1)
	return loopbackDialer.Dial(ctx, to)
}

func TestReachesOnlyTheRoutesTargetThroughTheDialer(t *testing.T) {
	dialer := &countingDialer{}
	f := start(t, func(f *fixture) { f.options.Dialer = dialer })
	f.Expect(f.do(call{header: http.Header{"Host": {"127.0.0.9"}, "X-Forwarded-Host": {"127.0.0.9"}}})).To(beServed())
	f.Expect(f.lastProxied().Host).To(Equal(f.route.Target.String()))

	f.route.Token = "renewed"
	f.publish()
	f.Eventually(func() string {
		f.do(call{})
		return f.lastProxied().Header.Get("Authorization")
	}).Should(Equal("Bearer renewed"))
	f.Expect(dialer.dials.Load()).To(BeEquivalentTo(1), "a new token needs no new connection")
	f.open(call{header: upgradeTo("websocket")})
	f.Expect(dialer.dials.Load()).To(BeEquivalentTo(2))
}

func TestTrustsOnlyTheRoutesAuthorityAndName(t *testing.T) {
	for name, change := range map[string]func(*route.Route){
		"another name":      func(r *route.Route) { r.ServerName = "other.test" },
		"another authority": func(r *route.Route) { r.CA, _, _ = cert.GenerateSelfSignedCertKey("example.com", nil, nil) },
		"no authority":      func(r *route.Route) { r.CA = nil },
		"another target":    func(r *route.Route) { r.Target = netip.AddrPortFrom(netip.MustParseAddr("127.0.0.9"), r.Target.Port()) },
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			f.Expect(f.do(call{})).To(beServed()) // Its connection must not be used again.
			change(f.route)
			f.publish()
			f.Eventually(f.do).WithArguments(call{}).ShouldNot(beServed())
			a := f.do(call{})
			f.expectRefusal(a, 502, refusal.Unreachable)
			f.Expect(a.Body).NotTo(Or(ContainSubstring("127.0.0"), ContainSubstring("x509")))
		})
	}
}

func TestAnAnswerThatBreaksOffDoesNotLookWhole(t *testing.T) {
	f := start(t)
	f.answers.HandleFunc("/stream/broken", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "hello")
		w.(http.Flusher).Flush()
		_, _ = r.Body.Read(make([]byte, 1))
		panic(http.ErrAbortHandler)
	})
	body, proceed := io.Pipe()
	s := f.open(call{method: http.MethodPost, path: prod + "/stream/broken", body: body})
	proceed.Close()
	f.Eventually(s.ended).Should(Receive(HaveOccurred()))
	f.Eventually(f.auditLines).Should(ConsistOf(HaveField("Outcome", outcomeClosed)))
}

func TestAuditsEveryRequestWithNoSecret(t *testing.T) {
	f := start(t)
	f.do(call{path: prod + "/api/v1/pods?command=hunter2", header: http.Header{"User-Agent": {"kubectl"}}})
	f.Eventually(f.auditLines).Should(HaveLen(1))
	line := f.auditLines()[0]
	f.Expect(line.Time).To(BeTemporally("~", time.Now(), time.Minute))
	f.Expect(line).To(Equal(auditLine{
		Time: line.Time, Seconds: line.Seconds, Stage: "done", ID: f.lastProxied().Header.Get("Audit-Id"), Source: netip.MustParseAddr("127.0.0.1"),
		Caller: deployer, Cluster: "shop/prod", Grants: []string{"deployers"}, Method: "GET", Path: "/api/v1/pods", UserAgent: "kubectl",
		Code: 200, Bytes: 2, Outcome: outcomeProxied,
	}))

	s := f.open(call{path: prod + "/stream?command=hunter2", header: upgradeTo("websocket"), token: f.keystone.set("hunter2", "u1", projectID, roleID)})
	f.Expect(f.auditLines()).To(ContainElement(And(HaveField("ID", s.id), HaveField("Stage", "open"), HaveField("Caller", "keystone:u1"))))
	s.body.Close()
	f.do(call{token: "keystone:hunter2-unknown"})
	f.do(call{token: "hunter2"})
	f.do(call{path: "/" + strings.Repeat("x", 9000) + "?token=hunter2"})
	f.Eventually(f.auditLines).Should(HaveLen(6))
	f.Expect(f.auditText()).NotTo(Or(ContainSubstring("hunter2"), ContainSubstring(f.token), ContainSubstring(routeToken), ContainSubstring(strings.Repeat("x", 2000))))
}
