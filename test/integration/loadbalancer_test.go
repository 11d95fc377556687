package integration

import (
	"fmt"

	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/flavors"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

var _ = Describe("The load balancer", func() {
	It("is not built until its flavor, provider and zone exist, and then has them", func() {
		f := newFixture()
		lb := f.Spec.APIServerLoadBalancer
		lb.Flavor, lb.Provider, lb.AvailabilityZone = "huge", "acme", "nowhere"
		correct := func(reason, message string, change func(*infrav1.APIServerLoadBalancer)) {
			GinkgoHelper()
			Expect(f.await(infrav1.LoadBalancerReadyCondition, metav1.ConditionFalse, reason).Message).To(MatchRegexp(message))
			Expect(f.LoadBalancers()).To(BeEmpty())
			Expect(f.Inventory().Of(simulator.FloatingIP)).To(BeEmpty())
			f.edit(func(o *infrav1.OpenStackCluster) { change(o.Spec.APIServerLoadBalancer) })
		}
		f.create()
		correct("NoMatch", `"huge".*large, small`, func(lb *infrav1.APIServerLoadBalancer) { lb.Flavor = "large" })
		correct("InvalidRequest", "acme", func(lb *infrav1.APIServerLoadBalancer) { lb.Provider = "amphora" })
		correct("InvalidRequest", "(?i)zone", func(lb *infrav1.APIServerLoadBalancer) { lb.AvailabilityZone = "lb-zone" })
		f.await(ready, metav1.ConditionTrue, "")

		built := f.cloudOnly(simulator.LoadBalancer)
		Expect(built).To(SatisfyAll(HaveKeyWithValue("provider", "amphora"), HaveKeyWithValue("availability_zone", "lb-zone")))
		all, err := lookup.List[flavors.Flavor](ctx, f.Clients().LoadBalancer, "lbaas/flavors", "flavors", nil)
		Expect(err).NotTo(HaveOccurred())
		Expect(all).To(ContainElement(SatisfyAll(HaveField("ID", built["flavor_id"]), HaveField("Name", "large"))))
	})

	It("can have a network and an address of its own, and follows a change of monitor", func() {
		f := newFixture()
		n := f.addUsersNetwork("front", "10.1.0.0/24", "10.2.0.0/24")
		before := f.Inventory()
		lb := f.Spec.APIServerLoadBalancer
		lb.Network, lb.Subnets = &infrav1.NetworkParam{Filter: filterByName("front")}, []infrav1.SubnetParam{{ID: n.subnetIDs[1]}}
		f.Spec.APIServerFixedIP = "10.2.0.77"
		f.build()
		Expect(f.cloudOnly(simulator.LoadBalancer)).To(SatisfyAll(HaveKeyWithValue("vip_subnet_id", n.subnetIDs[1]), HaveKeyWithValue("vip_address", "10.2.0.77")))
		Expect(f.ingressLines(f.status().ControlPlaneSecurityGroup)).To(ContainElement("IPv4 tcp 6443 6443 10.2.0.0/24"))
		Expect(f.admits(alice)).To(BeTrue())

		settings := func() string {
			m := f.cloudOnly(simulator.HealthMonitor)
			return fmt.Sprintf("%v %v %v %v", m["delay"], m["timeout"], m["max_retries"], m["max_retries_down"])
		}
		Expect(settings()).To(Equal("10 5 5 3"))
		f.edit(func(o *infrav1.OpenStackCluster) {
			o.Spec.APIServerLoadBalancer.Monitor = &infrav1.APIServerLoadBalancerMonitor{Delay: 20, Timeout: 7, MaxRetries: 2, MaxRetriesDown: 4}
		})
		Eventually(settings).Should(Equal("20 7 2 4"))

		f.delete()
		Expect(f.Inventory()).To(Equal(before))
	})

	It("can come from the provider ovn when the cluster is Open", func() {
		f := newFixture()
		f.Spec.APIServerLoadBalancer = &infrav1.APIServerLoadBalancer{Enabled: new(true), Provider: "ovn"}
		f.build()
		Expect(f.LoadBalancers()).To(ConsistOf(HaveField("Provider", "ovn")))
		Expect(f.cloudOnly(simulator.Pool)).To(HaveKeyWithValue("lb_algorithm", "SOURCE_IP_PORT"))
		f.expectRecheckWritesNothing()
	})

	DescribeTable("is built again at the same endpoint after someone deletes it",
		func(private bool) {
			f := newFixture()
			if private {
				f.onLoopbackSubnet()
			}
			gone := f.build().LoadBalancers()[0].ID
			f.cloudDelete(simulator.LoadBalancer, gone)
			Eventually(f.LoadBalancers).Should(BeEmpty())

			f.recheck()
			Eventually(f.admits).WithArguments(alice).Should(BeTrue())
			Eventually(func() simulator.Inventory { return f.Inventory().Of(simulator.HealthMonitor) }).Should(HaveLen(1))
			f.await(enforced, metav1.ConditionTrue, "")
			Expect(f.Listeners()[0].History.EverOpen()).To(BeFalse())
			Expect(f.status().APIServerLoadBalancer.ID).To(Equal(f.LoadBalancers()[0].ID))
			Eventually(f.events).Should(ContainElement(HavePrefix("Warning LoadBalancerMissing: Load balancer " + gone)))
		},
		Entry("with a floating IP", false),
		Entry("on a private cluster", true),
	)
})
