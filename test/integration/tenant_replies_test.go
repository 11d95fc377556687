package integration

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/flood"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

var _ = Describe("A tenant whose Secret names a server of its own", Label("tenant"), func() {
	var t *tenant
	BeforeEach(func() { t = newFixture().asTenant() })
	serve := func(handler http.Handler) string {
		server := httptest.NewServer(handler)
		DeferCleanup(server.Close)
		return server.URL
	}
	asNeutron := func(url string) {
		t.setCloudsYAML(fmt.Appendf(t.CloudsYAML(), "    network_endpoint_override: %s\n", url))
	}
	asKeystone := func(url string) { t.setCloudsYAML(bytes.Replace(t.CloudsYAML(), []byte(t.AuthURL()), []byte(url), 1)) }

	// Serial, since the race detector makes megabytes of JSON too slow to read, within a request's timeout, beside other specs.
	for _, kind := range flood.Kinds {
		It("gets a condition, and no resource, for "+kind.Name, Serial, func() {
			var writes atomic.Int32
			asNeutron(serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Method != http.MethodGet {
					writes.Add(1)
				}
				kind.ServeHTTP(w, r)
			})))
			Expect(t.createOwn().await(infrav1.NetworkReadyCondition, metav1.ConditionFalse, "ReplyTooLarge").Message).To(ContainSubstring("Neutron at 127.0.0.1"))
			Expect(writes.Load()).To(BeZero())
		})
	}

	It("cannot read its replies", func() {
		url := serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusForbidden)
			_, _ = io.WriteString(w, `{"message": "confidential"}`)
		}))
		asKeystone(url)
		Expect(t.createOwn().await(loggedIn, metav1.ConditionFalse, "AuthenticationFailed").Message).NotTo(ContainSubstring("confidential"))
		asNeutron(url)
		Expect(t.await(infrav1.NetworkReadyCondition, metav1.ConditionFalse, "Forbidden").Message).NotTo(ContainSubstring("confidential"))
		Expect(t.events()).NotTo(ContainElement(ContainSubstring("confidential")))
	})

	It("cannot reach it at a loopback address that the operator has not allowed", func() {
		listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", "[::1]:0") // The suite's manager may dial only 127.0.0.0/8.
		if err != nil {
			Skip("this machine has no IPv6 loopback")
		}
		var connections atomic.Int32
		server := &httptest.Server{Listener: listener, Config: &http.Server{ //nolint:gosec // Nothing should connect.
			Handler: http.NotFoundHandler(), ConnState: func(net.Conn, http.ConnState) { connections.Add(1) },
		}}
		server.Start()
		DeferCleanup(server.Close)

		asKeystone(server.URL)
		Expect(t.createOwn().await(loggedIn, metav1.ConditionFalse, "AddressNotAllowed").Message).To(ContainSubstring("--allow-dial-cidrs"))
		asNeutron(server.URL)
		t.await(infrav1.NetworkReadyCondition, metav1.ConditionFalse, "AddressNotAllowed")
		Expect(connections.Load()).To(BeZero())
	})
})

var _ = Describe("A tenant whose project has 5,000 servers", Label("tenant"), Serial, func() {
	It("is within the limits, also while its listings are replaced", func() {
		crowded, err := simulator.Start(simulator.Options{PageSize: 100_000}) // By default, Neutron sends everything in one page.
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(crowded.Close)
		t := newFixtureIn(crowded.NewProject(), "").asTenant()
		t.createOwn().awaitEnforced()
		t.Crowd(5000)

		// A sibling keeps the project's listings in memory, while a pause makes the first cluster ask for new ones.
		t.sibling("second").build().awaitEnforced()
		t.pause(true)
		t.await(enforced, metav1.ConditionUnknown, "Paused")
		t.pause(false)
		t.awaitEnforced()
		Expect(t.events()).NotTo(ContainElement(ContainSubstring("ReplyTooLarge")))
	})
})
