package integration

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

func (f *fixture) expectOneOfEverything() {
	GinkgoHelper()
	for _, kind := range []simulator.Kind{
		simulator.Network, simulator.Subnet, simulator.Router, simulator.FloatingIP,
		simulator.LoadBalancer, simulator.Listener, simulator.Pool, simulator.HealthMonitor,
	} {
		Expect(f.Inventory().Of(kind)).To(HaveLen(1), "%s", kind)
	}
	Expect(f.Inventory().Of(simulator.SecurityGroup)).To(HaveLen(2))
	Expect(f.admits(alice)).To(BeTrue())
}

var _ = Describe("A cluster on a faulty cloud", func() {
	DescribeTable("is built once and deleted whole",
		func(fault simulator.Fault) {
			f := newFixture()
			var injections []*simulator.Injection
			strike := func(method string, paths ...string) {
				for _, path := range paths {
					fault.Method, fault.Path, fault.Times = method, path, 1
					injections = append(injections, f.Inject(fault))
				}
			}
			strike("POST", "/networks$", "/subnets$", "/routers$", "/ports$", "/security-groups$", "/security-group-rules$",
				"/floatingips$", "/loadbalancers$", "/listeners$", "/pools$", "/healthmonitors$")
			strike("PUT", "/add_router_interface$", "/remove_router_interface$")
			strike("DELETE", "/networks/", "/routers/", "/security-groups/", "/floatingips/", "/loadbalancers/")
			strike("GET", "/networks$", "/loadbalancers$", "/os-availability-zone$")

			f.build().expectOneOfEverything()
			f.delete()
			Expect(f.Inventory()).To(BeEmpty())
			Expect(injections).To(HaveEach(WithTransform((*simulator.Injection).Hits, Equal(1))))
		},
		Entry("when the reply to each kind of write is lost", simulator.Fault{Effect: simulator.LoseReply}),
		Entry("when each kind of write meets a 502", simulator.Fault{Status: 502}),
	)

	It("shows its progress, and keeps to one floating IP while a later request fails", func() {
		f := newFixture()
		f.Spec.Tags = []string{"team-a"}
		f.SetQuota(simulator.LoadBalancer, 0)
		tagging := f.Inject(simulator.Fault{Method: "PUT", Path: "/floatingips/.*/tags$"})

		f.create().await(infrav1.LoadBalancerReadyCondition, metav1.ConditionFalse, "QuotaExceeded")
		for _, done := range []string{
			infrav1.OpenStackAuthenticationSucceededCondition, infrav1.NetworkReadyCondition, infrav1.RouterReadyCondition,
			infrav1.SecurityGroupsReadyCondition, infrav1.FailureDomainsReadyCondition,
		} {
			f.await(done, metav1.ConditionTrue, "")
		}
		Expect(f.await(infrav1.APIEndpointReadyCondition, metav1.ConditionFalse, "").Message).To(Equal("waiting for the load balancer"))
		f.await(ready, metav1.ConditionFalse, "QuotaExceeded")
		Eventually(f.events).Should(ContainElement(HavePrefix("Warning QuotaExceeded")))

		f.SetQuota(simulator.LoadBalancer, -1)
		Eventually(tagging.Hits).Should(BeNumerically(">=", 3))
		Expect(f.status().Initialization).To(BeNil())
		tagging.Remove()
		f.await(ready, metav1.ConditionTrue, "")
		f.expectOneOfEverything()
		Expect(f.Requests().Matching("POST", "/floatingips$")).To(HaveLen(1))
	})
})
