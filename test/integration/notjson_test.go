package integration

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

var _ = Describe("A reply that is not JSON", func() {
	const page = "<html><body><h1>Down for maintenance</h1></body></html>"

	DescribeTable("is taken neither for an empty list, nor for a resource that is gone, nor for a write that is done",
		func(fault simulator.Fault) {
			f := newFixture().holdToPromise()
			// during garbles the first request of each method to each of Neutron and Octavia.
			during := func(phase func(), methods ...string) {
				GinkgoHelper()
				var injections []*simulator.Injection
				for _, fault.Service = range []simulator.Service{simulator.Neutron, simulator.Octavia} {
					for _, fault.Method = range methods {
						fault.Times = 1
						injections = append(injections, f.Inject(fault))
					}
				}
				phase()
				Eventually(injections).Should(HaveEach(HaveField("Hits()", 1)))
			}

			login := f.Inject(simulator.Fault{Service: simulator.Keystone, Times: 1, Effect: fault.Effect, Status: fault.Status, Body: fault.Body})
			during(func() { f.build() }, http.MethodGet, http.MethodPost)
			Expect(login.Hits()).To(Equal(1))

			put := fault
			put.Service, put.Method = simulator.Octavia, http.MethodPut
			change := f.Inject(put)
			f.enforce(alice, bob)
			Expect(change.Hits()).To(Equal(1))
			Expect(f.admits(bob)).To(BeTrue())

			during(func() {
				f.patchStatus("null")
				f.awaitEnforced()
			}, http.MethodGet)
			f.expectOneOfEverything()
			Expect(f.everRefused(alice)).To(BeFalse())
			Expect(f.events()).NotTo(ContainElement(ContainSubstring("<")))

			during(f.expectDeletedWhole, http.MethodGet, http.MethodDelete)
		},
		Entry("a proxy's page with 200", simulator.Fault{Effect: simulator.NotJSON, Status: http.StatusOK, Body: page}),
		Entry("a proxy's page with 404", simulator.Fault{Effect: simulator.NotJSON, Status: http.StatusNotFound, Body: page}),
		Entry("half a reply to a request that landed", simulator.Fault{Effect: simulator.LoseReply, Status: http.StatusAccepted, Body: `{"id": "`}),
	)
})
