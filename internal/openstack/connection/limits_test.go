package connection

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/portcullis-capi/portcullis/internal/openstack/latewrites"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

var _ = Describe("The limits", func() {
	var cloud *stubCloud
	BeforeEach(func() { cloud = newStubCloud((*httptest.Server).Start) })

	It("bound the requests of all credentials to one service, and leave the others free", func(ctx context.Context) {
		cloud.cache.options.MaxRequests = 2
		handler, release := held(answer(http.StatusOK, emptyList))
		cloud.onRequest(handler)
		var results []<-chan error
		for i := range 5 {
			neutron := must(cloud.connect(fmt.Sprint("project_id: p", i)).Network(ctx))
			results = append(results, inBackground(func() error { return call(ctx, neutron, []string{http.MethodGet, http.MethodPost}[i%2]) }))
		}
		Eventually(cloud.requests.Load).Should(BeEquivalentTo(2))
		Consistently(cloud.requests.Load).Should(BeEquivalentTo(2))

		cloud.onRequest(answer(http.StatusOK, emptyList))
		Expect(call(ctx, must(cloud.connect("project_id: p0").LoadBalancer(ctx)), http.MethodGet)).To(Succeed())
		release()
		for _, result := range results {
			Eventually(result).Should(Receive(Succeed()))
		}
	})

	It("keep room for other requests while those in the background hang", func(ctx context.Context) {
		cloud.cache.options.MaxRequests = 4
		handler, _ := held(answer(http.StatusOK, emptyList))
		cloud.onRequest(handler)
		octavia := must(cloud.connect("project_id: p").LoadBalancer(ctx))
		for range 8 {
			inBackground(func() error { return call(InBackground(ctx), octavia, http.MethodGet) })
		}
		Eventually(cloud.requests.Load).Should(BeEquivalentTo(1))
		Consistently(cloud.requests.Load).Should(BeEquivalentTo(1))
		cloud.onRequest(answer(http.StatusOK, emptyList))
		Expect(call(ctx, octavia, http.MethodPost)).To(Succeed())
	})

	DescribeTable("leave a service alone after a 429", func(ctx context.Context, retryAfter string, quiet time.Duration) {
		cloud.onRequest(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Date", "Fri, 01 Jan 1999 00:00:00 GMT")
			w.Header().Set("Retry-After", retryAfter)
			answer(http.StatusTooManyRequests, "{}")(w, r)
		})
		neutron := must(cloud.connect("project_id: p").Network(ctx))
		err := call(ctx, neutron, http.MethodPost)
		Expect(err).To(beMarked(outcome.Failed, "RateLimited", "Neutron answered 429"))
		Expect(outcome.Delay(err, 0)).To(Equal(quiet))

		cloud.onRequest(answer(http.StatusOK, emptyList))
		cloud.pass(quiet - time.Millisecond)
		Expect(call(ctx, neutron, http.MethodGet)).To(MatchError(err.Error()))
		Expect(cloud.requests.Load()).To(BeEquivalentTo(1))
		Expect(call(ctx, must(cloud.connect("project_id: p").LoadBalancer(ctx)), http.MethodGet)).To(Succeed())
		Expect(call(ctx, must(cloud.connect("project_id: other").Network(ctx)), http.MethodGet)).To(Succeed())
		cloud.pass(time.Millisecond)
		Expect(call(ctx, neutron, http.MethodGet)).To(Succeed())
	},
		Entry("for some seconds", "90", 90*time.Second),
		Entry("until a date on its own clock", "Fri, 01 Jan 1999 00:02:00 GMT", 2*time.Minute),
		Entry("briefly if it does not say", "", time.Second),
		Entry("not for ever", "4000000000", 15*time.Minute),
	)
})

var _ = Describe("A create", func() {
	var cloud *stubCloud
	var book *latewrites.Tracker
	pass := func(ctx context.Context) context.Context {
		return book.Open(types.NamespacedName{}, func() string { return "" }).For(ctx, "step")
	}
	BeforeEach(func() { cloud, book = newStubCloud((*httptest.Server).Start), latewrites.NewTracker(time.Hour) })

	DescribeTable("is sent again only after an answer from the service", func(ctx context.Context, handler http.HandlerFunc, sent int) {
		cloud.onRequest(handler)
		neutron := must(cloud.connect("project_id: p").Network(ctx))
		for range 2 {
			Expect(call(pass(ctx), neutron, http.MethodPost)).NotTo(Succeed())
		}
		Expect(cloud.requests.Load()).To(BeEquivalentTo(sent))
	},
		Entry("500", answer(http.StatusInternalServerError, "{}"), 2),
		Entry("504", answer(http.StatusGatewayTimeout, ""), 1),
		Entry("a lost connection", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), 1),
	)

	It("is left running for newer work, and may be sent again once it is answered", func(ctx context.Context) {
		handler, release := held(answer(http.StatusInternalServerError, "{}"))
		cloud.onRequest(handler)
		neutron := must(cloud.connect("project_id: p").Network(ctx))
		overtaken, overtake := context.WithCancelCause(pass(ctx))
		result := inBackground(func() error { return call(overtaken, neutron, http.MethodPost) })
		Eventually(cloud.requests.Load).Should(BeEquivalentTo(1))
		overtake(outcome.ErrInterrupted)
		Eventually(result).Should(Receive(MatchError(context.Canceled)))

		Expect(call(pass(ctx), neutron, http.MethodPost)).To(beMarked(outcome.Waiting, "Unanswered", "to avoid a duplicate"))
		cloud.onRequest(answer(http.StatusOK, emptyList))
		release()
		Eventually(func() error { return call(pass(ctx), neutron, http.MethodPost) }).Should(Succeed())
	})
})
