package integration

import (
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

var _ = Describe("A revocation", func() {
	var f *fixture
	BeforeEach(func() {
		f = newFixture()
		f.Spec.APIServerLoadBalancer.AllowedCIDRs = []string{alice, bob}
	})
	inject := func(fault simulator.Fault) *simulator.Injection {
		injection := f.Inject(fault)
		DeferCleanup(injection.Remove)
		return injection
	}
	expectRevoked := func(address string) {
		GinkgoHelper()
		Eventually(f.admits).WithArguments(address).WithTimeout(beforeRequestTimeout).Should(BeFalse())
	}
	expectNodesNeverRefused := func(router string) {
		GinkgoHelper()
		Expect(f.everRefused(router)).To(BeFalse())
		Expect(f.everRefused("10.6.0.9")).To(BeFalse())
		Expect(f.apiListener().History.EverOpen()).To(BeFalse())
	}

	It("does not wait for a Neutron that hangs, even after a 502 from Octavia", func() {
		stillReady := f.build().keepReady()
		f.hangInFullCheck()

		badGateway := inject(simulator.Fault{Service: simulator.Octavia, Method: http.MethodPut, Status: http.StatusBadGateway, Times: 1})
		f.applyUnverified(bob)
		Expect(f.admits(alice)).To(BeFalse())
		Expect(badGateway.Hits()).To(Equal(1))
		stillReady()
	})

	It("does not wait for a Neutron that hangs when status is lost too", func() {
		router := f.build().status().DiscoveredRouterIPs[0]
		stillReady := f.keepReady()
		hang := inject(simulator.Fault{Service: simulator.Neutron, Effect: simulator.Hang})
		f.patchStatus("null")
		Eventually(hang.Hits).ShouldNot(BeZero())
		f.allow(bob)
		expectRevoked(alice)
		hang.Remove()
		f.awaitEnforced()
		expectNodesNeverRefused(router)
		stillReady()
	})

	It("keeps the last known addresses while discovery fails, from status and then from the listener", func() {
		router := f.build().status().DiscoveredRouterIPs[0]
		outage := inject(simulator.Fault{Service: simulator.Neutron, Status: http.StatusServiceUnavailable})
		f.recheck()
		f.await(infrav1.RouterReadyCondition, metav1.ConditionFalse, "")
		f.applyUnverified(bob)
		Expect(f.admits(alice)).To(BeFalse())
		Expect(f.condition(ready).Status).To(Equal(metav1.ConditionTrue))

		f.pause(true)
		f.patchStatus("null")
		f.allow(stranger)
		f.pause(false)
		expectRevoked(bob)
		Eventually(f.status).Should(HaveField("DiscoveredRouterIPs", ContainElement(router)))

		outage.Remove()
		f.awaitEnforced()
		Expect(f.admits(stranger)).To(BeTrue())
		expectNodesNeverRefused(router)
	})

	It("does not wait for a full quota", func() {
		f.build().allow()
		f.await(infrav1.SecurityGroupsReadyCondition, metav1.ConditionTrue, "")
		stillReady := f.keepReady()
		f.SetQuota(simulator.SecurityGroupRule, 1)
		f.editLoadBalancer(func(lb *infrav1.APIServerLoadBalancer) {
			lb.AllowedCIDRs, lb.AdditionalPorts = []string{alice, bob}, []int32{8132}
		})
		f.await(infrav1.SecurityGroupsReadyCondition, metav1.ConditionFalse, "")
		f.awaitEnforced()
		Expect(f.nodeSourcesFor(6443)).To(ConsistOf("10.6.0.0/24"))

		f.SetQuota(simulator.Listener, 1)
		f.editLoadBalancer(func(lb *infrav1.APIServerLoadBalancer) {
			lb.AllowedCIDRs, lb.AdditionalPorts = []string{bob}, []int32{8132, 8133}
		})
		expectRevoked(alice)
		Eventually(f.condition).WithArguments(enforced).Should(HaveField("Message", ContainSubstring("port 8133")))
		Expect(f.admitsOn(alice, 8132)).To(BeFalse())
		stillReady()
	})

	It("reaches a cluster that has an endpoint but was never provisioned", func() {
		f.Spec.ControlPlaneAvailabilityZones = []string{"nowhere"}
		f.create().await(infrav1.APIEndpointReadyCondition, metav1.ConditionTrue, "")
		f.awaitEnforced()
		router := f.status().DiscoveredRouterIPs[0]
		inject(simulator.Fault{Service: simulator.Neutron, Path: "/routers", Status: http.StatusForbidden})
		f.recheck()
		f.await(infrav1.RouterReadyCondition, metav1.ConditionFalse, "")
		f.allow(bob)
		expectRevoked(alice)
		expectNodesNeverRefused(router)
	})

	It("goes through on a cluster that is not Ready, and does not make it seem so", func() {
		f.build()
		inject(simulator.Fault{Service: simulator.Neutron, Path: "/networks", Status: http.StatusForbidden})
		f.recheck()
		f.await(ready, metav1.ConditionFalse, "")
		versions := f.recordVersions()
		f.applyUnverified(bob)
		Expect(f.admits(alice)).To(BeFalse())
		f.await(ready, metav1.ConditionFalse, "")
		for _, version := range versions() {
			Expect(conditions.IsFalse(version, ready)).To(BeTrue())
		}
	})

	It("says that its load balancer is stuck or broken, leaves Ready alone, and delays no other cluster", func() {
		other := newFixture().create()
		stillReady := f.holdToPromise().build().keepReady()
		other.await(ready, metav1.ConditionTrue, "")
		id := f.LoadBalancers()[0].ID

		release, err := f.HoldLoadBalancer(id)
		Expect(err).NotTo(HaveOccurred())
		f.allow(bob)
		Expect(f.await(enforced, metav1.ConditionFalse, "LoadBalancerBusy").Message).To(ContainSubstring(id))
		other.enforce(bob)
		Expect(other.admits(alice)).To(BeFalse())
		release()
		f.awaitEnforced()

		repair, err := f.BreakLoadBalancer(id)
		Expect(err).NotTo(HaveOccurred())
		f.allow(alice)
		f.await(enforced, metav1.ConditionFalse, "LoadBalancerError")
		f.recheck()
		f.await(infrav1.LoadBalancerReadyCondition, metav1.ConditionFalse, "LoadBalancerError")
		Expect(f.status().APIServerLoadBalancer.AllowedCIDRs).To(ConsistOf(f.appliedCIDRs()))
		repair()
		f.awaitEnforced()
		Expect(f.admits(bob)).To(BeFalse())
		stillReady()
	})

	It("reports a listener that fails to apply it, and tries again until that works", func() {
		stillReady := f.holdToPromise().build().keepReady()
		stop := f.FailListenerApplies()
		f.ResetRequests()
		f.allow(bob, stranger, "192.0.2.0/24")
		Expect(f.await(enforced, metav1.ConditionFalse, "ListenerError").Message).To(ContainSubstring("quota"))
		Expect(f.status().APIServerLoadBalancer.AllowedCIDRs).NotTo(ContainElement(stranger + "/32"))
		Eventually(f.events).Should(ContainElement(HavePrefix("Warning ListenerError")))
		Consistently(func() int { return len(f.Requests().Writes()) }).WithTimeout(time.Second).Should(BeNumerically("<=", 2))

		stop()
		f.awaitEnforced()
		Expect(f.apiListener().Status).To(Equal("ACTIVE"))
		Expect(f.appliedCIDRs()).To(ContainElements(stranger+"/32", "192.0.2.0/24"))
		Expect(f.admits(alice)).To(BeFalse())
		stillReady()
	})
})

var _ = Describe("A full check of access", func() {
	It("follows a router's new address, and puts back a listener that was opened or deleted", func() {
		f := newFixture().build()
		stillReady := f.keepReady()
		old := f.status().DiscoveredRouterIPs[0]
		addresses, err := f.SetRouterAddresses(f.status().Router.ID)
		Expect(err).NotTo(HaveOccurred())
		f.recheck()
		f.awaitEnforced()
		Expect(addresses).To(HaveLen(2))
		slices.SortFunc(addresses, netip.Addr.Compare) // IPv4 first.
		Expect(f.status().DiscoveredRouterIPs).To(ConsistOf(addresses[0].String(), addresses[1].String()))
		Expect(f.appliedCIDRs()).To(And(ContainElement(addresses[0].String()+"/32"), Not(ContainElement(old+"/32"))))
		Expect(f.status().APIAccess.Skipped).To(ConsistOf(infrav1.SkippedAPIAccessEntry{
			APIAccessEntry: accessEntry(addresses[1].String()+"/128", "Router"), Reason: "AddressFamily",
		}))
		Expect(f.events()).NotTo(ContainElement(HavePrefix("Warning")))

		f.updateListener(listeners.UpdateOpts{AllowedCIDRs: &[]string{}})
		Expect(f.admits(stranger)).To(BeTrue())
		f.recheck()
		f.awaitEnforced()
		Expect(f.admits(stranger)).To(BeFalse())
		Eventually(f.events).Should(ContainElement(And(HavePrefix("Warning APIAccessDrifted"), ContainSubstring("open to everyone"))))

		f.pause(true)
		Expect(listeners.Delete(ctx, f.Clients().LoadBalancer, f.apiListener().ID).Err).To(Succeed())
		f.awaitIdleBalancer()
		f.pause(false)
		f.awaitEnforced()
		Expect(f.admits(alice)).To(BeTrue())
		Expect(f.apiListener().History.EverOpen()).To(BeFalse())
		Eventually(func() (*listeners.Listener, error) {
			return listeners.Get(ctx, f.Clients().LoadBalancer, f.apiListener().ID).Extract()
		}).Should(HaveField("DefaultPoolID", Not(BeEmpty())))
		stillReady()
	})

	It("stays Unknown after a pause if the first check is cut short", func() {
		f := newFixture().build()
		f.pause(true)
		f.updateListener(listeners.UpdateOpts{AllowedCIDRs: &[]string{}})
		hang := f.Inject(simulator.Fault{Service: simulator.Octavia, Effect: simulator.Hang})
		defer hang.Remove()
		Expect(f.patchPaused(false)).To(Succeed())
		Eventually(hang.Hits).ShouldNot(BeZero())

		setLabel(&clusterv1.Cluster{ObjectMeta: f.meta()}, "env", `"prod"`)
		Eventually(hang.Hits).Should(BeNumerically(">", 1))
		Consistently(f.condition, "500ms").WithArguments(enforced).Should(HaveField("Status", metav1.ConditionUnknown))
		hang.Remove()
		f.awaitEnforced()
		Expect(f.admits(stranger)).To(BeFalse())
	})

	It("is Unknown while Octavia cannot be read", func() {
		f := newFixture().build()
		stillReady := f.keepReady()
		outage := f.Inject(simulator.Fault{Service: simulator.Octavia, Status: http.StatusServiceUnavailable})
		f.recheck()
		Expect(f.await(enforced, metav1.ConditionUnknown, "").Message).To(ContainSubstring("cannot be checked now"))
		Eventually(f.events).Should(ContainElement(HavePrefix("Warning Unverified")))
		outage.Remove()
		f.awaitEnforced()
		stillReady()
	})

	It("rebuilds any part of status, or all of it, with no write to the cloud", func() {
		f := newFixture().build()
		stillReady := f.keepReady()
		facts := func() infrav1.OpenStackClusterStatus {
			status := f.status()
			status.Conditions = nil
			return status
		}
		whole := facts()
		f.ResetRequests()
		for _, patch := range []string{
			`{"apiAccess":null}`, `{"apiAccess":{"entries":null,"mode":null}}`, `{"discoveredRouterIPs":null,"router":null}`,
			`{"network":null}`, `{"network":{"subnets":[{}]}}`, `{"network":{"id":null}}`, `{"externalNetwork":null}`,
			`{"apiServerLoadBalancer":null}`, `{"apiServerLoadBalancer":{"id":null}}`, `{"apiServerLoadBalancer":{"internalIP":null}}`,
			`{"apiServerLoadBalancer":{"allowedCIDRs":null,"loadBalancerNetwork":null}}`, `{"controlPlaneSecurityGroup":null}`,
			`{"conditions":null,"checksums":null}`, `{"initialization":null,"ready":null,"identity":null,"ownerID":null}`, `null`,
		} {
			f.patchStatus(patch)
			Eventually(facts).Should(BeComparableTo(whole), patch)
			f.awaitEnforced()
			Expect(f.Requests().Writes()).To(BeEmpty(), patch)
		}

		By("discovering first where the listener has no record to go by")
		f.updateListener(listeners.UpdateOpts{Tags: new(whole.APIServerLoadBalancer.Tags)})
		f.patchStatus("null")
		f.awaitEnforced()
		Expect(f.everRefused("10.6.0.9")).To(BeFalse())
		Expect(f.everRefused(whole.DiscoveredRouterIPs[0])).To(BeFalse())
		stillReady()
	})
})
