package integration

import (
	"net/netip"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// expectExposedByRule builds the machine with a group that opens the API's port to a range, and then deletes that rule.
func (n *node) expectExposedByRule(cidr, client string) {
	GinkgoHelper()
	f := n.f
	stillReady := f.keepReady()
	group := f.cloudCreate(simulator.SecurityGroup, attrs{"name": n.Name})
	rule, deleteRule := f.cloudBorrow(simulator.SecurityGroupRule, apiRuleFor(group, cidr))
	n.Spec.SecurityGroups = []infrav1.SecurityGroupParam{{ID: group}}
	n.build()
	Expect(n.pathsFrom(client)).NotTo(BeEmpty())
	f.awaitExposed(rule, cidr)

	deleteRule()
	f.awaitEnforcedAfresh()
	Expect(n.pathsFrom(client)).To(BeEmpty())
	stillReady()
}

var _ = Describe("Verdict: a control-plane node with a wide rule and no floating IP", Ordered, ContinueOnFailure, func() {
	var f *fixture
	alsoOn := func(name, networkID string) *node {
		n := f.controlPlane(name)
		n.Spec.Ports = []infrav1.PortOpts{{}, {Network: &infrav1.NetworkParam{ID: networkID}}}
		return n
	}

	BeforeAll(func() { f = newFixture().build() })

	It("is exposed by a global IPv6 address", func() {
		alsoOn("ipv6", f.addUsersNetwork("ipv6", "2001:db8:6::/64").id).expectExposedByRule("::/0", outsiderV6)
	})

	DescribeTable("is exposed by a private address", func(network simulator.ProviderNetwork) {
		id, _, err := f.AddProviderNetwork(network)
		Expect(err).NotTo(HaveOccurred())
		alsoOn(network.Name, id).expectExposedByRule("0.0.0.0/0", outsiderV4)
	},
		Entry("on a shared provider network", simulator.ProviderNetwork{Name: "shared", CIDRs: []string{"10.20.0.0/24"}}),
		Entry("on an external provider network", simulator.ProviderNetwork{Name: "external", External: true, CIDRs: []string{"10.21.0.0/24"}}),
	)
})

var _ = Describe("Verdict: a control-plane node", func() {
	It("is exposed by a wide rule in a private cluster, whose clients are routed to its network", func() {
		f := newFixture()
		f.onLoopbackSubnet()
		f.build().controlPlane("cp").expectExposedByRule("0.0.0.0/0", outsiderV4)
	})

	It("is exposed by an SR-IOV port, to which groups do not apply", func() {
		f := newFixture().onOVN().build()
		stillReady := f.keepReady()
		n := f.controlPlane("direct")
		n.Spec.Ports = machineSpec(`ports: [{vnicType: direct}]`).Ports
		n.create()
		n.await(instanceReady, metav1.ConditionTrue, "")
		f.awaitExposed(n.firstPortID(), "direct")
		Eventually(n.pathsFrom).WithArguments(outsiderV4).ShouldNot(BeEmpty())

		n.delete()
		f.awaitEnforced()
		stillReady()
	})
})

var _ = Describe("Verdict: the group that holds the list", func() {
	It("is made stateful in a project whose default is stateless", func() {
		f := newFixture().onOVN()
		f.DefaultToStatelessGroups()
		f.create().controlPlane("cp").build()
		status := f.status()
		for _, group := range []*infrav1.SecurityGroupStatus{status.ControlPlaneSecurityGroup, status.WorkerSecurityGroup} {
			Expect(f.cloudRead(simulator.SecurityGroup, group.ID)).To(HaveKeyWithValue("stateful", true))
		}
		f.awaitEnforced()
		Expect(f.connects(alice)).To(BeTrue())
		Expect(f.connects(outsiderV4)).To(BeFalse())
	})

	It("is not trusted while it is stateless", func() {
		f := newFixture().onOVN().build()
		stillReady, status := f.keepReady(), f.status()
		group := status.ControlPlaneSecurityGroup.ID
		f.pause(true)
		f.cloudUpdate(simulator.SecurityGroup, group, attrs{"stateful": false})
		// Neutron lets nobody change it back while a port has it.
		port := f.cloudCreate(simulator.Port, attrs{"network_id": status.Network.ID, "security_groups": []string{group}})
		f.pause(false)
		f.awaitVerdict(metav1.ConditionFalse, infrav1.GroupStatelessReason, group)

		f.cloudDelete(simulator.Port, port)
		f.cloudUpdate(simulator.SecurityGroup, group, attrs{"stateful": true})
		f.awaitEnforcedAfresh()
		stillReady()
	})
})

var _ = Describe("Verdict: a load balancer", func() {
	DescribeTable("is trusted to filter on amphora's other names", func(provider string) {
		f := newFixture()
		f.Spec.APIServerLoadBalancer.Provider = provider
		f.build().awaitEnforced()
		Expect(f.connects(alice)).To(BeTrue())
		Expect(f.connects(outsiderV4)).To(BeFalse())
	}, Entry(nil, "amphorav2"), Entry(nil, "octavia"))

	DescribeTable("of a vendor's provider is not trusted, and gets no public address", func(choose func(*fixture)) {
		f := newFixture()
		choose(f)
		f.create().awaitVerdict(metav1.ConditionFalse, infrav1.EnforcementUnsupportedReason, simulator.VendorProvider, "--filtering-providers")
		Expect(f.status().Ready).To(BeFalse())
		Expect(f.Inventory().Of(simulator.FloatingIP)).To(BeEmpty())
	},
		Entry("when the spec names it", func(f *fixture) { f.Spec.APIServerLoadBalancer.Provider = simulator.VendorProvider }),
		Entry("when it is the cloud's default", func(f *fixture) { f.SetDefaultProvider(simulator.VendorProvider) }),
	)

	It("is exposed by a default rule template with no protocol, until the list has that range", func() {
		const leftByOctavia, deletedByOctavia = "203.0.113.0/24", "198.51.100.0/24"
		f := newFixture()
		f.AddRuleTemplate(simulator.RuleTemplate{Remote: netip.MustParsePrefix(leftByOctavia)})
		f.AddRuleTemplate(simulator.RuleTemplate{Protocol: "tcp", Remote: netip.MustParsePrefix(deletedByOctavia)})
		f.create().awaitVerdict(metav1.ConditionFalse, infrav1.LoadBalancerExposedReason, leftByOctavia)

		f.enforce(alice, leftByOctavia)
		f.await(ready, metav1.ConditionTrue, "")
		stillReady := f.keepReady()
		Expect(f.connects("198.51.100.9")).To(BeFalse())

		f.allow(alice)
		f.awaitVerdict(metav1.ConditionFalse, infrav1.LoadBalancerExposedReason, leftByOctavia)
		Eventually(f.appliedCIDRs).ShouldNot(ContainElement(leftByOctavia))
		Expect(f.connects(outsiderV4)).To(BeTrue())
		stillReady()
	})
})
