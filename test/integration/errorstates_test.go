package integration

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

var _ = Describe("A new cluster", func() {
	expectUnreachable := func(f *fixture) {
		GinkgoHelper()
		Expect(f.condition(ready).Status).To(Equal(metav1.ConditionFalse))
		Expect(f.LoadBalancers()).To(ConsistOf(HaveField("FloatingIPs", BeEmpty())))
	}

	It("gets no address while a full quota keeps its listener in ERROR, and can be deleted in that state", func() {
		f := newFixture().holdToPromise()
		stop := f.FailListenerApplies()
		f.create().await(enforced, metav1.ConditionFalse, "ListenerError")
		expectUnreachable(f)
		stop()
		f.await(ready, metav1.ConditionTrue, "")
		f.expectOneOfEverything()

		f.FailListenerApplies()
		f.allow(bob, stranger, "192.0.2.0/24")
		f.await(enforced, metav1.ConditionFalse, "ListenerError")
		f.expectDeletedWhole()
	})

	It("builds no second load balancer while its first is in ERROR, and can be deleted in that state", func() {
		f := newFixture().holdToPromise()
		// The reply is lost, so the load balancer is first seen in ERROR.
		lost := f.Inject(simulator.Fault{Service: simulator.Octavia, Method: "POST", Path: "/loadbalancers$", Times: 1, Effect: simulator.LoseReply})
		f.create()
		Eventually(f.LoadBalancers).WithPolling(time.Millisecond).Should(HaveLen(1))
		id := f.LoadBalancers()[0].ID
		repair, err := f.BreakLoadBalancer(id)
		Expect(err).NotTo(HaveOccurred())
		Expect(f.await(ready, metav1.ConditionFalse, "LoadBalancerError").Message).To(ContainSubstring(id))
		Expect(lost.Hits()).To(Equal(1))
		expectUnreachable(f)
		repair()
		f.recheck()
		f.await(ready, metav1.ConditionTrue, "")
		f.expectOneOfEverything()

		Expect(f.BreakLoadBalancer(id)).Error().NotTo(HaveOccurred())
		f.allow(bob)
		f.await(enforced, metav1.ConditionFalse, "LoadBalancerError")
		f.expectDeletedWhole()
	})
})
