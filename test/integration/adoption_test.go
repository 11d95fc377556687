package integration

import (
	"net/netip"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/migrate/adoption"
	"github.com/portcullis-capi/portcullis/test/internal/capo"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

var _ = Describe("Adoption", func() {
	anyone := netip.MustParseAddr(stranger)

	It("takes over a running cluster with no gap, survives a move, and deletes it all", func() {
		f := newFixture()
		f.Spec.Tags = []string{"team"}
		l := f.leftByCAPO(capo.CloudSpec{Bastion: true, OldBastionPorts: true, Machines: []capo.CloudMachine{
			{Name: "cp", ControlPlane: true, RootVolumeGiB: 20, Volumes: map[string]int{"etcd": 5}}, {Name: "w", Trunk: true},
		}})
		before, stillConnected := f.idsBut(simulator.SecurityGroupRule), l.holdConnection(alice)
		cp, worker := f.controlPlane("cp"), f.worker("w")
		cp.Spec.RootVolume, worker.Spec.Trunk = &infrav1.RootVolume{SizeGiB: 20}, true
		cp.Spec.AdditionalBlockDevices = []infrav1.AdditionalBlockDevice{{Name: "etcd", SizeGiB: 5, Storage: infrav1.BlockDeviceStorage{Type: infrav1.VolumeBlockDevice}}}

		By("finding everything by endpoint, providerID and name, while rules cannot be added")
		noRules := f.Inject(simulator.Fault{Method: "POST", Path: "security-group-rules$"})
		stillReady := l.store("true").keepReady()
		cp.storeLegacy(l.Machines["cp"].ProviderID())
		worker.storeLegacy(l.Machines["w"].ProviderID())
		f.await(enforced, metav1.ConditionFalse, "NodePortsOpen")
		Expect(f.GroupRules(l.SecurityGroups["controlplane"], 6443).Admits(netip.MustParseAddr(l.VIP))).To(BeTrueBecause("the load balancer must reach the nodes"))
		noRules.Remove()
		settle := func() {
			GinkgoHelper()
			f.await(adopted, metav1.ConditionTrue, "")
			f.awaitEnforced()
			for _, condition := range []string{ready, infrav1.BastionReadyCondition, infrav1.LoadBalancerReadyCondition, infrav1.SecurityGroupsReadyCondition} {
				f.await(condition, metav1.ConditionTrue, "")
			}
			cp.await(infrav1.APIServerIngressReadyCondition, metav1.ConditionTrue, "")
			for _, n := range []*node{cp, worker} {
				n.await(adopted, metav1.ConditionTrue, "")
				n.await(instanceReady, metav1.ConditionTrue, "")
				Expect(n.get().Finalizers).To(ConsistOf(infrav1.MachineFinalizer))
			}
			Expect(f.idsBut(simulator.SecurityGroupRule)).To(ConsistOf(before))
		}
		settle()
		Expect(f.marked()).To(ContainElements(l.IDs()))
		Expect(f.nodeSourcesFor(6443)).To(ConsistOf("10.6.0.0/24"))
		Expect(f.GroupRules(l.SecurityGroups["bastion"], 22).Admits(anyone)).To(BeFalse())
		Expect(f.Fields(l.Bastion.PortIDs[0])).To(HaveKeyWithValue("name", f.Namespace+"-demo-bastion-0"))

		By("losing status, as in a move")
		f.pause(true)
		f.patchStatus("null")
		cp.eraseStatus()
		f.ResetRequests()
		f.pause(false)
		settle()
		Expect(f.Requests().Writes()).To(BeEmpty())

		for _, cidr := range l.AllowedCIDRs {
			Expect(f.everRefused(netip.MustParsePrefix(cidr).Addr().String())).To(BeFalse(), cidr)
		}
		Expect(f.apiListener().History.EverAdmitted(anyone)).To(BeFalse())
		Expect(f.get().Spec.ControlPlaneEndpoint).To(Equal(f.Spec.ControlPlaneEndpoint))
		stillConnected()
		stillReady()

		By("refusing a copy of the manifest")
		twin := legacy{f.sibling("copy"), l.Made}
		f.ResetRequests()
		twin.store(l.Recorded().String()).expectRefusal("OwnedByAnother", l.NetworkID)
		twin.worker("thief").storeLegacy(l.Machines["w"].ProviderID()).await(adopted, metav1.ConditionFalse, "OwnedByAnother")
		twin.worker("thief").startDeleting()
		twin.worker("thief").await(ready, metav1.ConditionFalse, "OwnedByAnother")
		Expect(f.Requests().Writes()).To(BeEmpty())

		f.enforce(bob)
		Expect(f.admits(alice)).To(BeFalse())
		cp.delete()
		Expect(f.Members()).To(BeEmpty())
		worker.delete()
		f.delete()
		Expect(f.Inventory()).To(BeEmpty())
	})

	It("marks nothing while anything is in doubt", func() {
		f := newFixture()
		l := f.leftByCAPO(capo.CloudSpec{})
		namesake := f.cloudCreate(simulator.SecurityGroup, attrs{"name": f.Fields(l.SecurityGroups["worker"])["name"]})
		users := f.addUsersNetwork("users", "10.7.0.0/24")
		l.store("").await(ready, metav1.ConditionFalse, "NotAdopted")
		f.pause(true)
		f.patchStatus(`{"conditions":null}`)
		setAdoption(f.get(), "true")
		f.pause(false)
		l.expectRefusal("Ambiguous", namesake, l.SecurityGroups["worker"], "securityGroups.worker")

		refuses := func(change func(*adoption.Recorded), reason, id string) {
			GinkgoHelper()
			recorded := l.Recorded()
			change(&recorded)
			setAdoption(f.get(), recorded.String())
			Eventually(f.condition).WithArguments(adopted).Should(HaveField("Message", ContainSubstring(id)))
			l.expectRefusal(reason)
		}
		refuses(func(r *adoption.Recorded) { r.Subnet = users.subnetIDs[0] }, "WrongParent", users.subnetIDs[0])
		refuses(func(r *adoption.Recorded) { r.Router = users.routerID }, "WrongParent", users.routerID)
		f.allow()
		refuses(func(*adoption.Recorded) {}, "WouldOpenAPI", alice)

		f.enforce(alice)
		Expect(f.marked()).To(ContainElements(l.IDs()))
		f.delete()
		Expect(f.idsBut(simulator.SecurityGroupRule, simulator.Port)).To(ConsistOf(namesake, users.id, users.subnetIDs[0], users.routerID))
		Expect(f.marked()).To(BeEmpty())
	})

	It("stops at a server that cannot be marked, and at an address that it would replace, until each is mended", func() {
		f := newFixture()
		l := f.leftByCAPO(capo.CloudSpec{Bastion: true})
		for _, r := range f.Inventory() {
			if f.Fields(r.ID)["floating_ip_address"] == l.Bastion.FloatingIP {
				f.cloudUpdate(simulator.FloatingIP, r.ID, attrs{"description": "the office's"})
			}
		}
		Expect(f.SetServerStatus(l.Bastion.ID, "ERROR", "host is down")).To(Succeed())
		l.store(l.Recorded().String()).expectRefusal("ServerNotMarkable", l.Bastion.ID, "ERROR")

		Expect(f.SetServerStatus(l.Bastion.ID, "ACTIVE", "")).To(Succeed())
		setAdoption(f.get(), "true")
		l.expectRefusal("FloatingIPUnnamed", l.Bastion.FloatingIP, "spec.bastion.floatingIP")

		f.edit(func(o *infrav1.OpenStackCluster) { o.Spec.Bastion.FloatingIP = l.Bastion.FloatingIP })
		f.await(infrav1.BastionReadyCondition, metav1.ConditionTrue, "")
		Expect(f.status().Bastion).To(And(HaveField("ID", l.Bastion.ID), HaveField("FloatingIP", l.Bastion.FloatingIP)))
	})

	It("closes the nodes on ovn, and leaves the user's network and address alone", func() {
		f := newFixture()
		users, address := f.addUsersNetwork("users", "10.7.0.0/24"), f.addUsersFloatingIP()
		theirs := f.idsBut()
		f.Spec.ManagedSubnets, f.Spec.Network, f.Spec.APIServerLoadBalancer.Provider = nil, &infrav1.NetworkParam{ID: users.id}, "ovn"
		l := f.leftByCAPO(capo.CloudSpec{NetworkID: users.id, SubnetID: users.subnetIDs[0], FloatingIP: address})
		l.store(l.Recorded().String()).awaitEnforced()
		Expect(f.nodeSourcesFor(6443)).To(ConsistOf(alice+"/32", managementCIDR, "10.7.0.0/24", slices.Min(f.gatewayAddresses(users.routerID))+"/32", address+"/32"))
		Expect(f.marked()).To(ConsistOf(l.IDs()))
		f.delete()
		Expect(f.idsBut()).To(ConsistOf(theirs))
	})

	It("builds no twin of a missing server, and deletes what CAPO made even before it is adopted", func() {
		f := newFixture()
		router := f.addUsersRouter("users")
		theirs := f.idsBut()
		f.Spec.Router = &infrav1.RouterParam{ID: router}
		l := f.leftByCAPO(capo.CloudSpec{RouterID: router, Bastion: true, Machines: []capo.CloudMachine{{Name: "gone"}, {Name: "w"}}})
		for _, id := range []string{l.Bastion.ID, l.Machines["gone"].ID} {
			Expect(servers.Delete(ctx, f.Clients().Compute, id).Err).To(Succeed())
		}
		Eventually(f.Servers).Should(HaveLen(1))
		l.store(l.Recorded().String()).expectRefusal("ResourceMissing", l.Bastion.ID)
		gone := f.worker("gone").storeLegacy(l.Machines["gone"].ProviderID())
		Expect(gone.await(adopted, metav1.ConditionFalse, "ResourceMissing").Message).To(ContainSubstring(l.Machines["gone"].ID))
		Expect(f.Requests().Writes()).To(BeEmpty())

		By("taking over a claim that CAPO's finalizer holds")
		worker := f.worker("w")
		worker.Spec.FloatingIPPoolRef = &corev1.TypedLocalObjectReference{APIGroup: new("ipam.example.com"), Kind: "Pool", Name: "public"}
		claim := &ipamv1.IPAddressClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: "w-floating-ip-address", Finalizers: []string{infrav1.MachineFinalizer + "/ip-claim"}},
			Spec:       ipamv1.IPAddressClaimSpec{PoolRef: ipamv1.IPPoolReference{APIGroup: "ipam.example.com", Kind: "Pool", Name: "public"}},
		}
		Expect(k8s.Create(ctx, claim)).To(Succeed())
		worker.storeLegacy(l.Machines["w"].ProviderID()).await(infrav1.FloatingAddressFromPoolReadyCondition, metav1.ConditionFalse, "WaitingForAddress")
		worker.delete()
		Expect(k8s.Get(ctx, client.ObjectKeyFromObject(claim), claim)).To(MatchError(apierrors.IsNotFound, "not found"))

		By("holding a machine whose port cannot yet be told from a namesake's")
		gone.startDeleting()
		gone.await(adopted, metav1.ConditionFalse, "WaitingForDependency")
		setAdoption(gone.get(), adoption.Recorded{Ports: l.Machines["gone"].PortIDs}.String())
		gone.awaitGone()
		f.patchStatus(`{"bastion":{"floatingIP":"` + l.Bastion.FloatingIP + `"}}`)
		f.delete()
		Expect(f.idsBut()).To(ConsistOf(theirs))
		Eventually(f.events).Should(ContainElement(And(ContainSubstring("not deleted"), ContainSubstring(l.Bastion.ID))))
	})

	It("keeps the API's address on its machine where there is no load balancer", func() {
		f := newFixture()
		f.Spec.APIServerLoadBalancer.Enabled = new(false)
		l := f.leftByCAPO(capo.CloudSpec{Machines: []capo.CloudMachine{{Name: "holder", ControlPlane: true}, {Name: "other", ControlPlane: true}}})
		held := f.Inject(simulator.Fault{Path: "/servers/" + l.Machines["holder"].ID})
		l.store("true")
		holder := f.controlPlane("holder").storeLegacy(l.Machines["holder"].ProviderID())
		f.controlPlane("other").storeLegacy(l.Machines["other"].ProviderID()).await(instanceReady, metav1.ConditionTrue, "")
		f.await(infrav1.APIEndpointReadyCondition, metav1.ConditionTrue, "")
		Consistently(holder.floatingIPs, "500ms").Should(HaveLen(1))
		held.Remove()
		holder.await(instanceReady, metav1.ConditionTrue, "")
		f.awaitEnforced()
		Expect(holder.floatingIPs()).To(ConsistOf(netip.MustParseAddr(l.FloatingIP)))
	})

	It("finishes a machine that CAPO had begun, and passes over a namesake on another network", func() {
		f := newFixture()
		l := f.leftByCAPO(capo.CloudSpec{Machines: []capo.CloudMachine{{Name: "w"}}})
		neighbour := f.sibling("neighbour").leftByCAPO(capo.CloudSpec{Machines: []capo.CloudMachine{{Name: "w"}}})
		l.store("true")
		worker := f.worker("w").storeLegacy("")
		worker.await(instanceReady, metav1.ConditionTrue, "")
		Expect(worker.get().Spec.ProviderID).To(Equal(l.Machines["w"].ProviderID()))

		By("refusing the IDs of a cluster that nobody has adopted yet")
		stray := legacy{f.sibling("stray"), nil}.store(neighbour.Recorded().String())
		stray.await(adopted, metav1.ConditionFalse, "WrongParent")
		Expect(f.marked()).NotTo(ContainElement(BeElementOf(neighbour.IDs())))
	})

	It("does not open SSH on a bastion that has only the user's groups", func() {
		f := newFixture()
		f.Spec.ManagedSecurityGroups, f.Spec.APIServerLoadBalancer.AllowedCIDRs = nil, nil
		l := f.leftByCAPO(capo.CloudSpec{Bastion: true})
		office := f.cloudCreate(simulator.SecurityGroup, attrs{"name": "office"})
		f.cloudUpdate(simulator.Port, l.Bastion.PortIDs[0], attrs{"security_groups": []string{office}})
		f.cloudDelete(simulator.SecurityGroup, l.SecurityGroups["bastion"])
		f.Spec.Bastion.Spec.SecurityGroups = []infrav1.SecurityGroupParam{{ID: office}}
		l.store("true").await(infrav1.BastionReadyCondition, metav1.ConditionTrue, "")
		Expect(f.Servers()).To(ConsistOf(And(HaveField("ID", l.Bastion.ID), HaveField("Ports", ConsistOf(HaveField("SecurityGroupIDs", ConsistOf(office)))))))
	})

	It("goes on after the manager is killed half way", Serial, func() {
		f := newFixture()
		l := f.leftByCAPO(capo.CloudSpec{Bastion: true})
		before := f.idsBut(simulator.SecurityGroupRule)
		stuck := f.Inject(simulator.Fault{Method: "PUT", Path: "/pools/", Effect: simulator.Hang})
		l.store(l.Recorded().String())
		Eventually(stuck.Hits).Should(BeNumerically(">", 0))
		mgmt.Manager.Kill()
		stuck.Remove()
		half := f.marked()
		Expect(mgmt.Manager.Restart(ctx)).To(Succeed())
		Expect(slices.Contains(half, l.ListenerIDs[6443]) && !slices.Contains(half, l.MonitorIDs[6443])).To(BeTrue())

		f.awaitEnforced()
		f.await(infrav1.BastionReadyCondition, metav1.ConditionTrue, "")
		Expect(f.marked()).To(ContainElements(l.IDs()))
		Expect(f.idsBut(simulator.SecurityGroupRule)).To(ConsistOf(before))
		Expect(f.everRefused(l.Bastion.FloatingIP)).To(BeFalse())
	})
})
