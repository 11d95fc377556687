package connection

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

func listNetworks(ctx context.Context, client *gophercloud.ServiceClient) ([]networks.Network, error) {
	return lookup.List[networks.Network](ctx, client, "networks", "networks", nil)
}

var _ = Describe("A request", func() {
	var (
		cloud  *stubCloud
		client *gophercloud.ServiceClient
	)
	BeforeEach(func(ctx context.Context) {
		cloud = newStubCloud((*httptest.Server).Start)
		client = must(cloud.connect("").Network(ctx))
	})

	It("is sent again, whole, with a new token after a 401", func(ctx context.Context) {
		seen := make(chan string, 3)
		cloud.onRequest(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			seen <- r.Header.Get("X-Auth-Token") + " " + string(body) + " " + r.UserAgent()
			if r.Header.Get("X-Auth-Token") == "token-1" {
				w.WriteHeader(http.StatusUnauthorized)
			}
			_, _ = io.WriteString(w, emptyList)
		})
		Expect(call(ctx, client, http.MethodPost)).To(Succeed())
		Expect(seen).To(HaveLen(2))
		Expect(<-seen).To(HavePrefix(`token-1 {"name":"x"} portcullis/test`))
		Expect(<-seen).To(HavePrefix(`token-2 {"name":"x"}`))
	})

	It("stops at the second 401", func(ctx context.Context) {
		cloud.onRequest(answer(http.StatusUnauthorized, ""))
		Expect(call(ctx, client, http.MethodGet)).To(beMarked(outcome.Blocked, "AuthenticationFailed", "Neutron answered 401"))
		Expect(cloud.requests.Load()).To(BeEquivalentTo(2))
	})

	It("does not pass off Keystone's 404 as the resource's", func(ctx context.Context) {
		cloud.onRequest(answer(http.StatusUnauthorized, ""))
		cloud.onLogin(answer(http.StatusNotFound, `{"error": {"title": "Not Found", "message": "Could not find Application Credential: a."}}`))
		err := call(ctx, client, http.MethodDelete)
		Expect(err).To(beMarked(outcome.Blocked, "AuthenticationFailed", "Could not find Application Credential"))
		Expect(gophercloud.ResponseCodeIs(err, http.StatusNotFound)).To(BeFalse())
	})

	DescribeTable("that is a POST is not repeated", func(ctx context.Context, handler http.HandlerFunc, words string) {
		Expect(call(ctx, client, http.MethodGet)).To(Succeed(), "net/http retries only on a socket that was used before")
		cloud.onRequest(handler)
		Expect(call(ctx, client, http.MethodPost)).To(MatchError(ContainSubstring(words)))
		Expect(cloud.requests.Load()).To(BeEquivalentTo(2))
	},
		Entry("after a 503", answer(http.StatusServiceUnavailable, ""), "503"),
		Entry("after a lost reply", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), "the connection was lost"),
		Entry("after a redirect", http.HandlerFunc(http.RedirectHandler("/n/other", http.StatusTemporaryRedirect).ServeHTTP), "redirect is not followed"),
	)

	Context("whose caller gives up", func() {
		var release func()
		cancelOnceSent := func(ctx context.Context, method string) <-chan error {
			var slow http.HandlerFunc
			slow, release = held(answer(http.StatusOK, emptyList))
			cloud.onRequest(slow)
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			result := inBackground(func() error { return call(ctx, client, method) })
			Eventually(cloud.requests.Load).Should(BeEquivalentTo(1))
			return result
		}

		It("ends at once if it is a read", func(ctx context.Context) {
			Eventually(cancelOnceSent(ctx, http.MethodGet)).Should(Receive(MatchError(context.Canceled)))
		})

		It("is seen through if it is a write", func(ctx context.Context) {
			result := cancelOnceSent(ctx, http.MethodPost)
			Consistently(result).ShouldNot(Receive())
			release()
			Expect(<-result).To(Succeed())
		})

		It("is not started", func(ctx context.Context) {
			ctx, cancel := context.WithCancel(ctx)
			cancel()
			Expect(call(ctx, client, http.MethodPost)).To(MatchError(context.Canceled))
			Expect(cloud.requests.Load()).To(BeZero())
		})
	})

	It("times out, even if it is a write", func(ctx context.Context) {
		slow, _ := held(answer(http.StatusOK, emptyList))
		cloud.onRequest(slow)
		cloud.connect("").timeout = 20 * time.Millisecond
		Expect(call(ctx, client, http.MethodPost)).To(beMarked(outcome.Failed, "CloudUnavailable", "timed out"))
	})

	It("goes to no other origin", func(ctx context.Context) {
		elsewhere := newStubCloud((*httptest.Server).Start)
		refused := beMarked(outcome.Blocked, "InvalidEndpoint", "network_endpoint_override")

		cloud.onRequest(http.RedirectHandler(elsewhere.URL, http.StatusFound).ServeHTTP)
		Expect(call(ctx, client, http.MethodGet)).To(refused)

		cloud.onRequest(answer(http.StatusOK, `{"networks": [{"id": "a"}], "networks_links": [{"rel": "next", "href": "`+elsewhere.URL+`"}]}`))
		Expect(errorOf(listNetworks(ctx, client))).To(refused)

		cloud.onLogin(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP)
		Expect(errorOf(cloud.connect("project_id: other").Identity(ctx))).To(beMarked(outcome.Blocked, "InvalidEndpoint", "auth_url"))
		Expect(elsewhere.requests.Load()).To(BeZero())
	})

	It("follows next links within its origin", func(ctx context.Context) {
		cloud.onRequest(func(w http.ResponseWriter, r *http.Request) {
			page := `{"networks": [{"id": "b"}]}`
			if r.URL.RawQuery == "" {
				page = `{"networks": [{"id": "a"}], "networks_links": [{"rel": "next", "href": "` + cloud.URL + r.URL.Path + `?marker=a"}]}`
			}
			answer(http.StatusOK, page)(w, r)
		})
		Expect(listNetworks(ctx, client)).To(HaveLen(2))
	})

	It("reports a web page in place of a list or a result", func(ctx context.Context) {
		cloud.onRequest(answer(http.StatusOK, "<html>Sign in</html>"))
		notJSON := beMarked(outcome.Failed, "CloudUnavailable", "did not answer with the JSON of its API")
		Expect(errorOf(listNetworks(ctx, client))).To(notJSON)
		Expect(call(ctx, client, http.MethodPost)).To(notJSON)
	})

	It("does not take a reply without the list for an empty list", func(ctx context.Context) {
		cloud.onRequest(answer(http.StatusOK, "{}"))
		Expect(errorOf(listNetworks(ctx, client))).To(beMarked(outcome.Failed, "CloudUnavailable", "did not answer with the JSON of its API"))
	})

	It("reports a closed port", func(ctx context.Context) {
		cloud.Close()
		Eventually(func() error { return call(ctx, client, http.MethodGet) }).Should(
			beMarked(outcome.Failed, "CloudUnavailable", "Neutron at "+cloud.Listener.Addr().String()+" is unavailable: connection refused;"))
	})
})
