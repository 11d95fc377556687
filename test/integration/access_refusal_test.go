package integration

import (
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

var _ = Describe("A list that cannot be enforced", func() {
	DescribeTable("gets no listener and no address until it is removed",
		func(octaviaVersion string, lb infrav1.APIServerLoadBalancer, cause string) {
			own, err := simulator.Start(simulator.Options{OctaviaVersion: octaviaVersion})
			Expect(err).NotTo(HaveOccurred())
			DeferCleanup(own.Close)
			f := newFixtureIn(own.NewProject(), "")
			lb.AllowedCIDRs = []string{alice}
			f.Spec.APIServerLoadBalancer = &lb
			if strings.Contains(cause, "not managed") {
				f.Spec.ManagedSecurityGroups = nil
			}

			Expect(f.create().await(enforced, metav1.ConditionFalse, "EnforcementUnsupported").Message).To(ContainSubstring(cause))
			f.await(infrav1.RouterReadyCondition, metav1.ConditionTrue, "")
			f.await(ready, metav1.ConditionFalse, "EnforcementUnsupported")
			Expect(f.status().Ready).To(BeFalse())
			Expect(f.status().APIAccess.EnforcedBy).To(BeEmpty())
			Expect(f.Listeners()).To(BeEmpty())
			Expect(f.DeletedListeners()).To(BeEmpty())
			Expect(f.Inventory().Of(simulator.FloatingIP)).To(BeEmpty())

			f.allow()
			f.await(ready, metav1.ConditionTrue, "")
			f.await(enforced, metav1.ConditionFalse, infrav1.OpenReason)

			By("being refused on a running cluster too")
			stillReady := f.keepReady()
			f.allow(alice)
			f.await(enforced, metav1.ConditionFalse, "EnforcementUnsupported")
			stillReady()
		},
		Entry("with provider ovn and unmanaged groups", "", infrav1.APIServerLoadBalancer{Enabled: new(true), Provider: "ovn"}, "ovn cannot filter by source address, and the security groups are not managed"),
		Entry("with no load balancer and unmanaged groups", "", infrav1.APIServerLoadBalancer{Enabled: new(false)}, "no load balancer, and the security groups are not managed"),
		Entry("with another provider that cannot filter", "", infrav1.APIServerLoadBalancer{Enabled: new(true), Provider: "no-cidrs"}, "provider no-cidrs"),
		Entry("with Octavia before 2.12", "2.11", infrav1.APIServerLoadBalancer{Enabled: new(true)}, "2.12"),
	)
})

var _ = Describe("A way round the list", func() {
	It("is reported if it is a foreign listener, which is left alone and holds up no change", func() {
		f := newFixture().build()
		stillReady := f.keepReady()
		foreign, err := listeners.Create(ctx, f.Clients().LoadBalancer, listeners.CreateOpts{
			LoadbalancerID: f.LoadBalancers()[0].ID, Protocol: listeners.ProtocolTCP, ProtocolPort: 9443,
		}).Extract()
		Expect(err).NotTo(HaveOccurred())
		f.awaitIdleBalancer()

		f.allow(bob)
		Expect(f.await(enforced, metav1.ConditionFalse, "ForeignListener").Message).To(ContainSubstring(foreign.ID))
		Expect(f.admits(alice)).To(BeFalse())
		Expect(f.Requests().Writes().Matching("", foreign.ID)).To(BeEmpty())

		Expect(listeners.Delete(ctx, f.Clients().LoadBalancer, foreign.ID).Err).To(Succeed())
		f.awaitEnforced()
		stillReady()
	})

	It("is reported if it is a control-plane node's floating IP, behind a rule wider than the list", func() {
		f := newFixture().build()
		stillReady := f.keepReady()
		neutron, status := f.Clients().Network, f.status()
		node, err := ports.Create(ctx, neutron, ports.CreateOpts{
			NetworkID: status.Network.ID, SecurityGroups: &[]string{status.ControlPlaneSecurityGroup.ID},
		}).Extract()
		Expect(err).NotTo(HaveOccurred())
		ip, err := floatingips.Create(ctx, neutron, floatingips.CreateOpts{FloatingNetworkID: cloud.PublicNetworkID(), PortID: node.ID}).Extract()
		Expect(err).NotTo(HaveOccurred())
		f.recheck()
		f.awaitEnforced()
		Expect(f.status().APIAccess.ExposedNodeIPs).To(ConsistOf(ip.FloatingIP))

		f.edit(func(o *infrav1.OpenStackCluster) {
			o.Spec.ManagedSecurityGroups.ControlPlaneNodesSecurityGroupRules = []infrav1.SecurityGroupRuleSpec{{
				Name: "office", Direction: "ingress", Protocol: "tcp", RemoteIPPrefix: "198.51.100.0/24",
			}}
		})
		Expect(f.await(enforced, metav1.ConditionFalse, "NodeExposed").Message).To(And(ContainSubstring(ip.FloatingIP), ContainSubstring("198.51.100.0/24")))

		By("comparing the rule with each new list")
		f.enforce(alice, "198.51.100.0/23")
		f.allow(alice)
		f.await(enforced, metav1.ConditionFalse, "NodeExposed")

		Expect(floatingips.Delete(ctx, neutron, ip.ID).Err).To(Succeed())
		f.awaitEnforced()
		Expect(f.status().APIAccess.ExposedNodeIPs).To(BeEmpty())
		stillReady()
	})
})
