package connection

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/portcullis-capi/portcullis/internal/access/egress"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/pkg/clouds"
)

func TestConnection(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(10 * time.Second)
	RunSpecs(t, "Connection")
}

const password = "hunter2"

var loopback = egress.Guard{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}

// stubCloud is a Keystone that gives out numbered tokens, in front of an API
// whose replies each spec writes. Its cache runs on a clock that specs move.
type stubCloud struct {
	*httptest.Server
	cache            *Cache
	logins, requests atomic.Int32
	elapsed          atomic.Int64

	mu         sync.Mutex
	login, api http.HandlerFunc
	// endpoints are "type interface region path".
	endpoints []string
	// token has fields that replace those of the usual token, each after a comma.
	token string
}

func newStubCloud(start func(*httptest.Server)) *stubCloud {
	c := &stubCloud{cache: NewCache(Options{Guard: loopback, UserAgent: "portcullis/test"}), api: answer(http.StatusOK, emptyList)}
	c.login = c.issueToken
	c.endpoints = []string{"identity public Global /v3", "network public One /n", "load-balancer public One /lb", "compute public One /c/v2.1"}
	c.cache.now = func() time.Time { return time.Unix(1e9, c.elapsed.Load()) }
	c.Server = httptest.NewUnstartedServer(c)
	c.Config.ErrorLog = log.New(io.Discard, "", 0)
	start(c.Server)
	DeferCleanup(c.Close)
	return c
}

func (c *stubCloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	handler, count := c.api, &c.requests
	if r.URL.Path == "/v3/auth/tokens" {
		handler, count = c.login, &c.logins
	}
	c.mu.Unlock()
	count.Add(1)
	handler(w, r)
}

func (c *stubCloud) issueToken(w http.ResponseWriter, r *http.Request) {
	var entries []string
	for _, endpoint := range c.endpoints {
		f := strings.Split(endpoint, " ")
		entries = append(entries, fmt.Sprintf(`{"type": %q, "endpoints": [{"interface": %q, "region_id": %q, "url": %q}]}`, f[0], f[1], f[2], c.URL+f[3]))
	}
	w.Header().Set("X-Subject-Token", fmt.Sprint("token-", c.logins.Load()))
	// The dates are long past on our clock, as they are when Keystone's is wrong.
	answer(http.StatusCreated, `{"token": {"issued_at": "1999-01-01T00:00:00.000000Z", "expires_at": "1999-01-01T01:00:00.000000Z",
		"project": {"id": "p"}, "user": {"id": "u"}, "catalog": [`+strings.Join(entries, ",")+`]`+c.token+`}}`)(w, r)
}

func (c *stubCloud) onLogin(handler http.HandlerFunc) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.login = handler
}

func (c *stubCloud) onRequest(handler http.HandlerFunc) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.api = handler
}

func (c *stubCloud) pass(d time.Duration) { c.elapsed.Add(int64(d)) }

// parse returns the cloud with further keys of clouds.yaml.
func (c *stubCloud) parse(keys string) clouds.Cloud {
	GinkgoHelper()
	return must(clouds.Parse(fmt.Appendf(nil, "clouds: {c: {auth_url: %q, username: me, password: %s, %s}}", c.URL, password, keys), "c", ""))
}

func (c *stubCloud) connect(keys string) *Connection {
	GinkgoHelper()
	return must(c.cache.Get(c.parse(keys), nil))
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// held makes a handler wait until it is released, at the latest when the spec ends.
func held(handler http.HandlerFunc) (waiting http.HandlerFunc, release func()) {
	gate := make(chan struct{})
	release = sync.OnceFunc(func() { close(gate) })
	DeferCleanup(release)
	return func(w http.ResponseWriter, r *http.Request) { <-gate; handler(w, r) }, release
}

func call(ctx context.Context, client *gophercloud.ServiceClient, method string) error {
	options := &gophercloud.RequestOpts{OkCodes: []int{http.StatusOK}, JSONResponse: new(any)}
	if method == http.MethodPost {
		options.JSONBody = map[string]string{"name": "x"}
	}
	_, err := client.Request(ctx, method, client.ServiceURL("things"), options) //nolint:bodyclose // gophercloud closes it.
	return err
}

func inBackground(f func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- f() }()
	return result
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func beMarked(class outcome.Class, reason, words string) types.GomegaMatcher {
	return And(MatchError(ContainSubstring(words)), WithTransform(func(err error) []any {
		class, reason := outcome.Of(err)
		return []any{class, reason}
	}, Equal([]any{class, reason})))
}

// emptyList is the least that passes for the answer to a read.
const emptyList = `{"items": []}`
