package integration

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

func (f *fixture) memberAddresses() []netip.AddrPort {
	var addresses []netip.AddrPort
	for _, member := range f.Members() {
		addresses = append(addresses, member.Address)
	}
	return addresses
}

// buildWithPoolAddress plays the IPAM provider, and returns the address that it gave.
func (n *node) buildWithPoolAddress() string {
	GinkgoHelper()
	n.Spec.FloatingIPPoolRef = &corev1.TypedLocalObjectReference{APIGroup: new("ipam.example.com"), Kind: "Pool", Name: "public"}
	n.create().await(infrav1.FloatingAddressFromPoolReadyCondition, metav1.ConditionFalse, "WaitingForAddress")
	claim := &ipamv1.IPAddressClaim{}
	Expect(k8s.Get(ctx, client.ObjectKey{Namespace: n.f.Namespace, Name: n.Name + "-floating-ip-address"}, claim)).To(Succeed())
	Expect(claim.Spec).To(Equal(ipamv1.IPAddressClaimSpec{ClusterName: n.f.Name, PoolRef: ipamv1.IPPoolReference{APIGroup: "ipam.example.com", Kind: "Pool", Name: "public"}}))

	address := n.f.addUsersFloatingIP()
	Expect(k8s.Create(ctx, &ipamv1.IPAddress{ObjectMeta: n.meta(), Spec: ipamv1.IPAddressSpec{
		ClaimRef: ipamv1.IPAddressClaimReference{Name: claim.Name}, PoolRef: claim.Spec.PoolRef, Address: address, Prefix: new(int32(32)),
	}})).To(Succeed())
	claim.Status.AddressRef.Name = n.Name
	Expect(k8s.Status().Update(ctx, claim)).To(Succeed())
	n.awaitReady()
	return address
}

var _ = Describe("A cluster's machines", func() {
	It("join every pool if they are of the control plane, and leave before their server goes", func() {
		f := newFixture().create()
		first, second, worker := f.controlPlane("cp-1").create(), f.controlPlane("cp-2").create(), f.worker("w").build()
		first.awaitReady()
		second.awaitReady()
		Expect(f.memberAddresses()).To(ConsistOf(first.address(6443), second.address(6443)))
		Expect(first.server().Ports[0].SecurityGroupIDs).To(ConsistOf(f.status().ControlPlaneSecurityGroup.ID))

		f.editLoadBalancer(func(lb *infrav1.APIServerLoadBalancer) { lb.AdditionalPorts = []int32{8132} })
		Eventually(f.memberAddresses).Should(ConsistOf(first.address(6443), second.address(6443), first.address(8132), second.address(8132)))

		By("keeping the server while the load balancer is busy")
		f.awaitIdleBalancer()
		release, err := f.HoldLoadBalancer(f.LoadBalancers()[0].ID)
		Expect(err).NotTo(HaveOccurred())
		f.ResetRequests()
		first.startDeleting()
		Expect(first.await(ready, metav1.ConditionFalse, "Deleting").Message).To(ContainSubstring("PENDING_UPDATE"))
		Expect(first.server().Deleting).To(BeFalse())
		release()
		first.awaitGone()
		Expect(f.memberAddresses()).To(ConsistOf(second.address(6443), second.address(8132)))
		writes := f.Requests().Writes()
		Expect(writes[slices.IndexFunc(writes, func(r simulator.Request) bool { return r.Service == simulator.Nova }):].To(simulator.Octavia)).To(BeEmpty())

		By("deleting everything at once, with the load balancer broken")
		_, err = f.BreakLoadBalancer(f.LoadBalancers()[0].ID)
		Expect(err).NotTo(HaveOccurred())
		Expect(k8s.Delete(ctx, f.get())).To(Succeed())
		Expect(f.await(ready, metav1.ConditionFalse, "Deleting").Message).To(ContainSubstring(worker.Name))
		f.delete()
		Expect(f.Inventory()).To(BeEmpty())
	})

	It("pass the API's floating IP on, where there is no load balancer", func() {
		f := newFixture().withoutLoadBalancer()
		f.Spec.APIServerFloatingIP = f.addUsersFloatingIP()
		api := netip.MustParseAddr(f.Spec.APIServerFloatingIP)
		worker := f.build().worker("w").build()
		first := f.controlPlane("cp-2").build()
		Eventually(first.floatingIPs).Should(ConsistOf(api))
		second := f.controlPlane("cp-1").build()
		Expect(first.floatingIPs()).To(ConsistOf(api))

		By("moving it while the first machine's server is still there")
		stuck := f.Inject(simulator.Fault{Service: simulator.Nova, Method: "DELETE"})
		first.startDeleting()
		Eventually(second.floatingIPs).Should(ConsistOf(api))
		Expect(worker.floatingIPs()).To(BeEmpty())
		stuck.Remove()
		f.delete()
		Expect(f.Inventory()).To(ConsistOf(HaveField("Kind", simulator.FloatingIP)))
	})

	It("bring their floating IPs into the list, keep them there through a move, and take them out", func() {
		f := newFixture().build()
		n := f.worker("w")
		address := n.buildWithPoolAddress()
		Expect(n.floatingIPs()).To(ConsistOf(netip.MustParseAddr(address)))
		Eventually(f.appliedCIDRs).Should(ContainElement(address + "/32"))
		Eventually(f.status).Should(HaveField("APIAccess.Entries", ContainElement(accessEntry(address+"/32", "Node"))))
		f.awaitEnforced()

		By("rebuilding the cluster's status while the machine's cannot be")
		f.pause(true)
		n.await("Paused", metav1.ConditionTrue, "")
		f.patchStatus("null")
		n.eraseStatus()
		f.ResetRequests()
		novaDown := f.Inject(simulator.Fault{Service: simulator.Nova, Path: "/servers"})
		f.pause(false)
		f.awaitEnforced()
		novaDown.Remove()
		n.await(infrav1.FloatingAddressFromPoolReadyCondition, metav1.ConditionTrue, "")
		n.awaitReady()
		Consistently(func() simulator.Requests { return f.Requests().Writes() }, "1s").Should(BeEmpty())

		n.delete()
		Eventually(f.appliedCIDRs).ShouldNot(ContainElement(address + "/32"))
		claims := &ipamv1.IPAddressClaimList{}
		Expect(k8s.List(ctx, claims, client.InNamespace(f.Namespace))).To(Succeed())
		Expect(claims.Items).To(BeEmpty())
		Expect(f.Inventory().Of(simulator.FloatingIP)).To(HaveLen(2), "the pool's address is not ours to delete")
	})

	It("are a way round the list when a control-plane floating IP meets a wide rule", func() {
		f := newFixture()
		f.Spec.ManagedSecurityGroups.AllNodesSecurityGroupRules = []infrav1.SecurityGroupRuleSpec{{Name: "all", Direction: "ingress", Protocol: "tcp"}}
		n := f.build().controlPlane("cp")
		address := n.buildWithPoolAddress()
		Expect(f.await(enforced, metav1.ConditionFalse, "NodeExposed").Message).To(ContainSubstring(address))
		n.delete()
		f.awaitEnforced()

		By("finding it on a port of another network too")
		n = f.controlPlane("two-ports")
		n.Spec.Ports = []infrav1.PortOpts{{}, {Network: &infrav1.NetworkParam{ID: f.addUsersNetwork("side", "10.9.0.0/24").id}}}
		f.cloudCreate(simulator.FloatingIP, attrs{"floating_network_id": cloud.PublicNetworkID(), "port_id": n.build().server().Ports[1].ID})
		f.recheck()
		Expect(f.await(enforced, metav1.ConditionFalse, "NodeExposed").Message).To(ContainSubstring("10.9.0."))
	})
})

var _ = Describe("The bastion", func() {
	const bastionReady = infrav1.BastionReadyCondition
	rulesOf := func(f *fixture, group *infrav1.SecurityGroupStatus, field string) (values []string) {
		for _, rule := range f.cloudRead(simulator.SecurityGroup, group.ID)["security_group_rules"].([]any) {
			if value, _ := rule.(attrs)[field].(string); fmt.Sprint(rule.(attrs)["port_range_min"]) == "22" {
				values = append(values, value)
			}
		}
		return values
	}
	editBastion := func(f *fixture, change func(*infrav1.Bastion)) {
		GinkgoHelper()
		f.edit(func(o *infrav1.OpenStackCluster) { change(o.Spec.Bastion) })
	}

	It("comes, admits whom the API admits, is replaced, and goes", func() {
		f := newFixture().build()
		before, listed := f.Inventory(), f.appliedCIDRs()
		ssh := func() []string { return rulesOf(f, f.status().BastionSecurityGroup, "remote_ip_prefix") }
		f.edit(func(o *infrav1.OpenStackCluster) {
			o.Spec.Bastion = &infrav1.Bastion{Spec: new(smallServer()), AvailabilityZone: "az2"}
		})
		f.await(bastionReady, metav1.ConditionTrue, "")
		first, status := f.serverNamed("demo-bastion"), f.status()
		Expect(first.Zone).To(Equal("az2"))
		Expect(first.Ports[0].SecurityGroupIDs).To(ConsistOf(status.BastionSecurityGroup.ID))
		Expect(first.Ports[0].FloatingIPs).To(ConsistOf(netip.MustParseAddr(status.Bastion.FloatingIP)))
		Eventually(f.appliedCIDRs).Should(ConsistOf(append(listed, status.Bastion.FloatingIP+"/32", status.Bastion.IP+"/32")))
		Eventually(ssh).Should(ConsistOf(f.appliedCIDRs()))
		Expect(rulesOf(f, status.WorkerSecurityGroup, "remote_group_id")).To(ConsistOf(status.BastionSecurityGroup.ID))

		By("rebuilding a lost status with no write")
		f.await(bastionReady, metav1.ConditionTrue, "")
		f.awaitEnforced()
		f.ResetRequests()
		f.patchStatus("null")
		f.await(bastionReady, metav1.ConditionTrue, "")
		Consistently(func() simulator.Requests { return f.Requests().Writes() }, "1s").Should(BeEmpty())

		By("keeping the old server while the new spec is wrong, and revoking meanwhile")
		for _, typo := range []infrav1.Bastion{
			{Spec: new(machineSpec(`{sshKeyName: opz}`))}, {Spec: new(machineSpec(`{rootVolume: {sizeGiB: 1, type: fsat}}`))}, {Spec: new(smallServer()), AvailabilityZone: "az9"},
		} {
			typo.Spec.Flavor, typo.Spec.Image = "m1.small", imageNamed("tiny")
			editBastion(f, func(b *infrav1.Bastion) { *b = typo })
			Expect(f.await(bastionReady, metav1.ConditionFalse, "NoMatch").Message).To(MatchRegexp("old bastion is kept.*(opz|fsat|az9)"))
		}
		editBastion(f, func(b *infrav1.Bastion) { b.Spec.Flavor, b.AvailabilityZone = "m1.absent", "az2" })
		f.await(bastionReady, metav1.ConditionFalse, "NoMatch")
		f.enforce(bob)
		Eventually(ssh).Should(And(ContainElement(bob+"/32"), Not(ContainElement(alice+"/32"))))
		Expect(f.serverNamed("demo-bastion").ID).To(Equal(first.ID))
		Expect(f.condition(ready).Status).To(Equal(metav1.ConditionTrue))

		By("replacing the server and keeping its address")
		editBastion(f, func(b *infrav1.Bastion) {
			b.Spec.Flavor, b.Spec.RootVolume = "m1.large", &infrav1.RootVolume{SizeGiB: 1}
		})
		f.await(bastionReady, metav1.ConditionTrue, "")
		second := f.serverNamed("demo-bastion")
		Expect(second.FlavorName).To(Equal("m1.large"))
		Expect(second.Ports[0].FloatingIPs).To(Equal(first.Ports[0].FloatingIPs))

		By("taking the user's address")
		users := f.addUsersFloatingIP()
		editBastion(f, func(b *infrav1.Bastion) { b.FloatingIP = users })
		Eventually(f.appliedCIDRs).Should(And(ContainElement(users+"/32"), Not(ContainElement(status.Bastion.FloatingIP+"/32"))))
		Expect(f.serverNamed("demo-bastion").ID).To(Equal(second.ID))

		By("opening with the API")
		f.allow()
		Eventually(ssh).Should(ConsistOf("0.0.0.0/0", "::/0"))

		By("leaving only the user's address")
		f.allow(alice)
		editBastion(f, func(b *infrav1.Bastion) { b.Enabled = new(false) })
		f.await(bastionReady, metav1.ConditionTrue, "")
		Expect(f.status().Bastion).To(BeNil())
		Expect(f.appliedCIDRs()).To(ConsistOf(listed))
		left := slices.DeleteFunc(f.Inventory(), func(r simulator.Resource) bool {
			return slices.ContainsFunc(before, func(b simulator.Resource) bool { return b.ID == r.ID })
		})
		Expect(left).To(ConsistOf(And(HaveField("Kind", simulator.FloatingIP), HaveField("Description", BeEmpty()))))
	})

	It("holds up neither provisioning nor deletion while it is broken", func() {
		f := newFixture()
		f.FailServers("No valid host was found.")
		f.Spec.Bastion = &infrav1.Bastion{Spec: new(smallServer())}
		Expect(f.build().await(bastionReady, metav1.ConditionFalse, "InstanceError").Message).To(ContainSubstring("No valid host"))
		f.delete()
		Expect(f.Inventory()).To(BeEmpty())
	})

	It("gets no address while another of its groups opens SSH wider than the list", func() {
		f := newFixture()
		wide := f.cloudCreate(simulator.SecurityGroup, attrs{"name": "wide"})
		rule := f.cloudCreate(simulator.SecurityGroupRule, attrs{"security_group_id": wide, "direction": "ingress", "ethertype": "IPv4", "protocol": "tcp"})
		f.Spec.Bastion = &infrav1.Bastion{Spec: new(smallServer())}
		f.Spec.Bastion.Spec.Ports = []infrav1.PortOpts{{SecurityGroups: []infrav1.SecurityGroupParam{{ID: wide}}}}
		message := f.create().await(bastionReady, metav1.ConditionFalse, "BastionExposed").Message
		Expect(strings.Fields(message)).To(ContainElements(rule, "wide"))
		Expect(f.serverNamed("demo-bastion").Ports[0].FloatingIPs).To(BeEmpty())

		f.cloudDelete(simulator.SecurityGroupRule, rule)
		f.await(bastionReady, metav1.ConditionTrue, "")
		Expect(f.serverNamed("demo-bastion").Ports[0].SecurityGroupIDs).To(ConsistOf(wide, f.status().BastionSecurityGroup.ID))
	})
})
