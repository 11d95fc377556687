package connection

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/internal/access/egress"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

var _ = Describe("An endpoint", func() {
	var cloud *stubCloud
	BeforeEach(func() { cloud = newStubCloud((*httptest.Server).Start) })

	It("is not dialled on loopback by default, by address or by name", func(ctx context.Context) {
		cloud.cache = NewCache(Options{})
		for _, host := range []string{"127.0.0.1", "localhost"} {
			settings := cloud.parse("")
			settings.Auth.URL = strings.Replace(settings.Auth.URL, "127.0.0.1", host, 1)
			Expect(errorOf(must(cloud.cache.Get(settings, nil)).Identity(ctx))).To(beMarked(outcome.Blocked, "AddressNotAllowed", "a loopback address"))
		}
		Expect(cloud.logins.Load()).To(BeZero())
	})

	It("must be permitted, whether the Secret or the catalog names it", func(ctx context.Context) {
		other := newStubCloud((*httptest.Server).Start)
		refused := beMarked(outcome.Blocked, "CloudNotPermitted", "--permitted-clouds")
		Expect(cloud.cache.options.Permitted.Set(cloud.URL)).To(Succeed())
		cloud.token = `, "catalog": [{"type": "compute", "endpoints": [{"interface": "public", "region_id": "One", "url": "` + other.URL + `"}]}]`
		connection := cloud.connect("network_endpoint_override: '" + other.URL + "'")
		must(connection.Identity(ctx))
		Expect(errorOf(connection.Network(ctx))).To(refused)
		Expect(errorOf(connection.Compute(ctx))).To(refused)
		Expect(errorOf(must(cloud.cache.Get(other.parse(""), nil)).Identity(ctx))).To(refused)
		Expect(other.logins.Load() + other.requests.Load()).To(BeZero())
	})

	Context("behind the operator's proxy", func() {
		var base *guardedTransport
		BeforeEach(func() {
			base = guarded(&http.Transport{}, egress.Guard{})
			base.lookUp = func(_ context.Context, _, host string) ([]netip.Addr, error) {
				return map[string][]netip.Addr{"inward.test": {netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("169.254.169.254")}}[host], nil
			}
		})

		It("is judged all the same", func(ctx context.Context) {
			for host := range strings.FieldsSeq("169.254.169.254 ::1 inward.test LocalHost. a.localhost 2130706433 0x7f.1 127.1 ｌocalhost") {
				Expect(base.checkProxied(ctx, host)).To(BeAssignableToTypeOf(&egress.RefusedError{}), host)
			}
			Expect(base.checkProxied(ctx, "192.0.2.1")).To(Succeed())
		})

		It("is reached through a proxy on loopback, which cannot itself be named", func(ctx context.Context) {
			// The stub stands in for the proxy, and forwards nothing.
			base.proxied.Proxy = func(r *http.Request) (*url.URL, error) {
				if r.URL.Port() != "" {
					return nil, nil
				}
				return url.Parse(cloud.URL)
			}
			get := func(target string) error {
				response, err := base.RoundTrip(must(http.NewRequestWithContext(ctx, http.MethodGet, target, nil)))
				if err != nil {
					return err
				}
				return response.Body.Close()
			}
			Expect(get("http://cloud.test")).To(Succeed())
			Expect(get("http://a.localhost")).To(MatchError(ContainSubstring("a loopback address")))
			Expect(get(cloud.URL)).To(MatchError(ContainSubstring("a loopback address")))
			Expect(cloud.requests.Load()).To(BeEquivalentTo(1))
		})
	})

	raw := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, text)
			_ = conn.Close()
		}
	}
	DescribeTable("that is not OpenStack's is never quoted", func(ctx context.Context, handler http.HandlerFunc) {
		client := must(cloud.connect("").Network(ctx))
		cloud.onRequest(handler)
		cloud.onLogin(handler)
		unquoted := MatchError(Not(ContainSubstring("private")))
		Expect(call(ctx, client, http.MethodGet)).To(unquoted)
		Expect(errorOf(listNetworks(ctx, client))).To(unquoted)
		Expect(errorOf(cloud.connect("project_id: other").Identity(ctx))).To(unquoted)
	},
		Entry("a message", answer(http.StatusForbidden, `{"kind": "Status", "message": "private"}`)),
		Entry("a message under a key", answer(http.StatusBadRequest, `{"error": {"code": 400, "message": "private"}}`)),
		Entry("a banner", raw("SSH-2.0-private\r\n")),
		Entry("a malformed header", raw("HTTP/1.1 200 OK\r\nprivate\r\n\r\n")),
		Entry("a redirect", raw("HTTP/1.1 302 Found\r\nLocation: http://private.test/\r\n\r\n")),
		Entry("a malformed redirect", raw("HTTP/1.1 302 Found\r\nLocation: http://a/%private\r\n\r\n")),
	)

	It("is not quoted before a login, even if it sounds like Keystone", func(ctx context.Context) {
		cloud.onLogin(answer(http.StatusUnauthorized, `{"error": {"code": 401, "title": "Unauthorized", "message": "The account is locked for user: private."}}`))
		Expect(errorOf(cloud.connect("").Identity(ctx))).To(MatchError(HavePrefix("Keystone answered 401 Unauthorized: The account is locked; check")))
	})
})
