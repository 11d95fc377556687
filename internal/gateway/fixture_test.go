package gateway

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	gomegatypes "github.com/onsi/gomega/types"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/egress"
	"github.com/portcullis-capi/portcullis/internal/access/grant"
	"github.com/portcullis-capi/portcullis/internal/gateway/caller"
	"github.com/portcullis-capi/portcullis/internal/gateway/directory"
	"github.com/portcullis-capi/portcullis/internal/gateway/refusal"
	"github.com/portcullis-capi/portcullis/internal/gateway/route"
)

var loopbackDialer = route.Direct{Guard: egress.Guard{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}}

const (
	deployer          = "system:serviceaccount:shop:deployer"
	projectID, roleID = "p1", "r1"
	routeToken        = "the-route-token"
	prod              = "/clusters/shop/prod"
	audience          = "portcullis-gateway/shop/prod"
)

func TestMain(m *testing.M) {
	log.SetLogger(klog.Logger{})
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fixture is a gateway with servers of its own. The Cluster shop/prod is enabled
// for 127.0.0.1, with a grant for the account deployer and for a Keystone role.
type fixture struct {
	*WithT
	t *testing.T

	// A test may change these before the start.
	options      Options
	callers      caller.Options
	maxStaleness time.Duration
	// Changes to these count once they are published.
	cluster *infrav1.OpenStackCluster
	grant   *infrav1alpha1.ClusterAccessGrant
	route   *route.Route

	management *fakeManagement
	keystone   *fakeKeystone
	workload   *httptest.Server
	// answers has the workload cluster's paths. Any other gets "ok".
	answers *http.ServeMux
	// held counts the streams that the workload cluster has open.
	held atomic.Int32

	gateway          *Gateway
	address, certDir string
	roots            *x509.CertPool
	token            string
	shutDown         func()
	stopped          chan error

	mu       sync.Mutex
	received []*http.Request
	audit    bytes.Buffer
}

func start(t *testing.T, changes ...func(*fixture)) *fixture {
	t.Parallel()
	f := &fixture{
		WithT: NewWithT(t), t: t, maxStaleness: time.Minute, answers: http.NewServeMux(), stopped: make(chan error, 1),
		management: &fakeManagement{statuses: map[string]authenticationv1.TokenReviewStatus{}},
		keystone:   &fakeKeystone{tokens: map[string]doc{}},
	}
	f.SetDefaultEventuallyTimeout(30 * time.Second)
	f.SetDefaultConsistentlyDuration(3 * reviewInterval)
	f.startWorkload()
	f.describe()
	management, keystone := httptest.NewServer(f.management), httptest.NewServer(f.keystone)
	t.Cleanup(management.Close)
	t.Cleanup(keystone.Close)
	k8s := must(NewManagementClient(&rest.Config{Host: management.URL}))
	f.options = Options{Dialer: loopbackDialer, Audit: f, ClusterRequests: 100, Requests: 100}
	f.callers = caller.Options{Management: k8s, Keystone: must(caller.NewKeystone(keystone.URL, nil)), CacheLifetime: time.Hour, SourceRate: 1000, OverallRate: 1000}
	f.token = f.management.mint(deployer, audience, time.Hour)
	for _, change := range changes {
		change(f)
	}
	f.publish()
	f.options.Directory, f.options.Authenticator = directory.New(k8s, route.DefaultNamespace, f.maxStaleness), caller.NewAuthenticator(f.callers)
	f.gateway = New(f.options)

	own := f.workload.TLS.Certificates[0]
	f.certDir, f.roots = t.TempDir(), x509.NewCertPool()
	f.installCertificate(f.route.CA, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(own.PrivateKey))}))
	f.roots.AddCert(f.workload.Certificate())
	ctx, cancel := context.WithCancel(context.Background())
	listener := must((&net.ListenConfig{}).Listen(ctx, "tcp", "127.0.0.1:0"))
	f.address, f.shutDown = listener.Addr().String(), cancel
	go func() {
		defer close(f.stopped)
		f.stopped <- f.gateway.Serve(ctx, listener, f.certDir)
	}()
	t.Cleanup(func() {
		cancel()
		f.Expect(<-f.stopped).To(Succeed())
	})
	f.Eventually(func() error { return f.gateway.Ready(nil) }).Should(Succeed())
	return f
}

func (f *fixture) installCertificate(certificate, key []byte) {
	f.Expect(os.WriteFile(filepath.Join(f.certDir, "tls.crt"), certificate, 0o600)).To(Succeed())
	f.Expect(os.WriteFile(filepath.Join(f.certDir, "tls.key"), key, 0o600)).To(Succeed())
}

func (f *fixture) describe() {
	f.cluster = &infrav1.OpenStackCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "prod-x7", UID: "cluster-1"}}
	f.cluster.Spec.Gateway = &infrav1.Gateway{Enabled: true, AllowedCIDRs: []string{"127.0.0.1"}}
	// The tenant can point this anywhere, so nothing may come of it.
	f.cluster.Spec.ControlPlaneEndpoint = &infrav1.APIEndpoint{Host: "127.0.0.9", Port: 1}
	f.route = &route.Route{
		Namespace: "shop", Cluster: "prod", Infrastructure: f.cluster.Name, InfrastructureUID: f.cluster.UID,
		Target: netip.MustParseAddrPort(f.workload.Listener.Addr().String()), ServerName: "example.com",
		CA:    pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: f.workload.Certificate().Raw}),
		Token: routeToken, ExpiresAt: time.Now().Add(time.Hour),
	}
	f.grant = f.addGrant("deployers", account("deployer"),
		infrav1alpha1.GrantSubject{KeystoneRole: &infrav1alpha1.KeystoneRoleSubject{ProjectID: projectID, RoleID: roleID}})
}

func account(name string) infrav1alpha1.GrantSubject {
	return infrav1alpha1.GrantSubject{ServiceAccount: &infrav1alpha1.ServiceAccountSubject{Name: name}}
}

// addGrant stores a grant for prod, and lists it in the route.
func (f *fixture) addGrant(name string, subjects ...infrav1alpha1.GrantSubject) *infrav1alpha1.ClusterAccessGrant {
	g := &infrav1alpha1.ClusterAccessGrant{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name + "-1")},
		Spec: infrav1alpha1.ClusterAccessGrantSpec{
			ClusterName: "prod", Subjects: subjects, Access: []infrav1alpha1.GrantAccess{{ClusterRole: "edit", Namespaces: []string{"a", "b"}}},
		},
	}
	f.route.Grants = append(f.route.Grants, route.Grant{Name: name, UID: g.UID, Bindings: grant.Bindings(&g.Spec)})
	f.management.put(g)
	return g
}

// publish stores the three objects, but for any that is nil.
func (f *fixture) publish() {
	if f.grant != nil {
		f.management.put(f.grant)
	}
	if f.cluster != nil {
		f.management.put(f.cluster)
	}
	if f.route != nil {
		f.management.put(must(f.route.Secret(route.DefaultNamespace)))
	}
}

// startWorkload serves /stream, which is a watch or an echo of an upgraded connection, and ends only with its caller.
func (f *fixture) startWorkload() {
	f.answers.HandleFunc("/stream", func(w http.ResponseWriter, r *http.Request) {
		f.held.Add(1)
		defer f.held.Add(-1)
		if r.Header.Get("Upgrade") == "" {
			fmt.Fprintln(w, "hello")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
			return
		}
		conn, _, err := w.(http.Hijacker).Hijack()
		if err == nil {
			defer conn.Close()
			fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\nhello\n", r.Header.Get("Upgrade"))
			_, _ = io.Copy(conn, conn)
		}
	})
	f.workload = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		f.received = append(f.received, r.Clone(context.Background()))
		f.mu.Unlock()
		if _, pattern := f.answers.Handler(r); pattern == "" {
			fmt.Fprint(w, "ok")
			return
		}
		f.answers.ServeHTTP(w, r)
	}))
	f.workload.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	f.workload.EnableHTTP2 = true
	f.workload.StartTLS()
	f.t.Cleanup(f.workload.Close)
}

func (f *fixture) proxied() []*http.Request {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.received)
}

func (f *fixture) lastProxied() *http.Request {
	f.t.Helper()
	all := f.proxied()
	f.Expect(all).NotTo(BeEmpty())
	return all[len(all)-1]
}

func (f *fixture) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.audit.Write(line)
}

func (f *fixture) auditText() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.audit.String()
}

func (f *fixture) auditLines() (lines []auditLine) {
	for text := range strings.Lines(f.auditText()) {
		var line auditLine
		f.Expect(json.Unmarshal([]byte(text), &line)).To(Succeed())
		lines = append(lines, line)
	}
	return lines
}

// call is a request. The zero value is the deployer's GET of prod's /api, over HTTP/2 from 127.0.0.1.
type call struct {
	path, token, from, method string
	header                    http.Header
	body                      io.Reader
	http1, anonymous          bool
	// unread leaves a stream's reading to the test.
	unread bool
}

func (f *fixture) try(c call) (*http.Response, error) {
	request := must(http.NewRequestWithContext(f.t.Context(), c.method, "https://"+f.address+cmp.Or(c.path, prod+"/api"), c.body))
	maps.Copy(request.Header, c.header)
	request.Host = c.header.Get("Host")
	if !c.anonymous {
		request.Header.Add("Authorization", "Bearer "+cmp.Or(c.token, f.token))
	}
	transport := &http.Transport{
		DialContext:       (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(cmp.Or(c.from, "127.0.0.1"))}}).DialContext,
		TLSClientConfig:   &tls.Config{RootCAs: f.roots},
		ForceAttemptHTTP2: !c.http1 && c.header.Get("Upgrade") == "",
	}
	f.t.Cleanup(transport.CloseIdleConnections)
	return transport.RoundTrip(request)
}

type answer struct {
	Code   int
	Header http.Header
	Body   string
}

func (f *fixture) do(c call) answer {
	f.t.Helper()
	response, err := f.try(c)
	f.Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	return answer{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func beServed() gomegatypes.GomegaMatcher {
	return And(HaveField("Code", 200), HaveField("Body", "ok"))
}

// expectRefusal checks that an answer is a Status, and that the audit log has its reason.
func (f *fixture) expectRefusal(a answer, code int, reason refusal.Reason) {
	f.t.Helper()
	var status metav1.Status
	f.Expect(a.Code).To(Equal(code), a.Body)
	f.Expect(json.Unmarshal([]byte(a.Body), &status)).To(Succeed())
	f.Expect(status).To(And(HaveField("Kind", "Status"), HaveField("Code", int32(code)), HaveField("Reason", Not(BeEmpty()))))
	_, retry := a.Header["Retry-After"]
	f.Expect(retry).To(Equal(code == 429 || code == 503))
	f.Eventually(f.auditLines).Should(ContainElement(And(HaveField("ID", a.Header.Get("Audit-Id")), HaveField("Code", code), HaveField("Reason", string(reason)))))
}

// stream is an open answer of /stream.
type stream struct {
	id   string
	body io.ReadCloser
	// ended gets nil at a clean end.
	ended chan error
}

func (f *fixture) open(c call) stream {
	f.t.Helper()
	c.path = cmp.Or(c.path, prod+"/stream?watch=true")
	response, err := f.try(c)
	f.Expect(err).NotTo(HaveOccurred())
	f.t.Cleanup(func() { response.Body.Close() })
	f.expectToRead(response.Body, "hello\n")
	s := stream{response.Header.Get("Audit-Id"), response.Body, make(chan error, 1)}
	if !c.unread {
		go func() {
			_, err := io.Copy(io.Discard, s.body)
			s.ended <- err
		}()
	}
	return s
}

func (f *fixture) expectToRead(from io.Reader, text string) {
	f.t.Helper()
	read := make([]byte, len(text))
	_, err := io.ReadFull(from, read)
	f.Expect(string(read), err).To(Equal(text))
}

func upgradeTo(protocol string) http.Header {
	return http.Header{"Connection": {"Upgrade"}, "Upgrade": {protocol}}
}

// openAll opens one stream of each sort.
func (f *fixture) openAll(token string) []stream {
	f.t.Helper()
	return []stream{
		f.open(call{token: token}),
		f.open(call{token: token, path: prod + "/stream?follow=true", http1: true}),
		f.open(call{token: token, path: prod + "/stream"}), // Nothing says that this is one.
		f.open(call{token: token, path: prod + "/stream", header: upgradeTo("websocket")}),
		f.open(call{token: token, path: prod + "/stream", header: upgradeTo("SPDY/3.1"), method: http.MethodPost}),
	}
}

// expectCut checks that streams end on both sides, and why.
func (f *fixture) expectCut(reason refusal.Reason, streams ...stream) {
	f.t.Helper()
	for _, s := range streams {
		f.Eventually(s.ended).Should(Receive())
		f.expectCutLine(reason, s.id)
	}
	f.Eventually(f.held.Load).Should(BeZero())
}

func (f *fixture) expectCutLine(reason refusal.Reason, id string) {
	f.t.Helper()
	f.Eventually(f.auditLines).Should(ContainElement(And(HaveField("ID", id), HaveField("Outcome", outcomeCut), HaveField("Reason", string(reason)))))
}
