package integration

import (
	"net/http"
	"net/netip"
	"slices"
	"sync"

	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/portforwarding"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// listEverySecond leaves a busy machine time to read the cloud before what it has read is too old.
const listEverySecond = "--drift-interval=1s"

// awaitGauges waits for the two series that the alert on an unenforced list needs. -1 is no series.
func (f *fixture) awaitGauges(restricted, inForce float64) {
	GinkgoHelper()
	Eventually(func() []float64 {
		return []float64{f.metric("portcullis_api_access_restricted"), f.metric("portcullis_api_access_enforced")}
	}).Should(HaveExactElements(restricted, inForce))
}

// giveGroupByAdmin adds a group to the machine's first port, until the spec ends or remove is called.
func (n *node) giveGroupByAdmin(groupID string) (remove func()) {
	GinkgoHelper()
	port := n.server().Ports[0]
	set := func(groups []string) {
		GinkgoHelper()
		Expect(ports.Update(ctx, n.f.AdminClients().Network, port.ID, ports.UpdateOpts{SecurityGroups: &groups}).Err).To(Succeed())
	}
	set(append(slices.Clone(port.SecurityGroupIDs), groupID))
	DeferCleanup(set, port.SecurityGroupIDs)
	return func() { set(port.SecurityGroupIDs) }
}

func (f *fixture) apiFloatingIPID() string {
	GinkgoHelper()
	host := f.get().Spec.ControlPlaneEndpoint.Host
	all := slices.DeleteFunc(f.Inventory().Of(simulator.FloatingIP), func(r simulator.Resource) bool {
		return f.cloudRead(simulator.FloatingIP, r.ID)["floating_ip_address"] != host
	})
	Expect(all).To(HaveLen(1))
	return all[0].ID
}

// openPort is somebody else's port on the cluster's network, which admits everyone.
func (f *fixture) openPort() (id string) {
	GinkgoHelper()
	id, _ = f.cloudBorrow(simulator.Port, attrs{"network_id": f.status().Network.ID, "port_security_enabled": false})
	return id
}

// Nothing here edits a cluster to have a change in the cloud noticed: the listings must show it.
var _ = Describe("Verdict: with drift listings,", Serial, Ordered, ContinueOnFailure, func() {
	// behind has an amphora, and direct has its floating IP on a node. The floating IP of usersAddress is not the manager's.
	var behind, direct, usersAddress *fixture
	var controlPlane, worker, directNode *node
	// The worker's floating IPs, and the length of the listener's history once it had followed their exchange.
	var released, attached string
	var historyBefore int

	BeforeAll(func() {
		DeferCleanup(func() { Expect(mgmt.Manager.Restart(ctx)).To(Succeed()) })
		Expect(mgmt.Manager.Restart(ctx, listEverySecond)).To(Succeed())
		behind, direct, usersAddress = newPluginFixture().fixture, newFixture().withListButNoLoadBalancer(), newFixture()
		behind.EnableVIPSecurityGroups()
		behind.Spec.ManagedSecurityGroups.AllowAllInClusterTraffic = true
		usersAddress.Spec.APIServerFloatingIP = usersAddress.addUsersFloatingIP()
		usersAddress.create()
		controlPlane, worker, directNode = behind.create().controlPlane("cp").create(), behind.worker("w").create(), direct.create().controlPlane("cp").create()
		for _, n := range []*node{controlPlane, worker, directNode} {
			n.awaitReady()
		}
		usersAddress.await(ready, metav1.ConditionTrue, "")
	})

	Context("where access alone is concerned,", func() {
		var f *fixture
		BeforeEach(func() {
			f = behind
			f.awaitEnforced()
			DeferCleanup(f.keepReady())
		})

		DescribeTable("a list that is cleared while Octavia cannot be read is not claimed", func(fault simulator.Fault, cause string) {
			fault.Service = simulator.Octavia
			f.awaitIdleBalancer()
			outage := f.breakCloud(fault)
			f.cloudUpdate(simulator.Listener, f.apiListener().ID, attrs{"allowed_cidrs": []string{}})
			Eventually(f.connects).WithArguments(stranger).Should(BeTrue())
			Eventually(f.condition).WithArguments(enforced).WithTimeout(beforeRequestTimeout).Should(HaveField("Status", metav1.ConditionUnknown))
			f.awaitVerdict(metav1.ConditionUnknown, infrav1.UnverifiedReason, cause)
			f.awaitGauges(1, 0)
			pluginFixture{f}.plugin(4, "explain", f.Name, stranger)

			outage.Remove()
			f.awaitEnforced()
			Expect(f.connects(stranger)).To(BeFalse())
		},
			Entry("for a 403", simulator.Fault{Status: http.StatusForbidden}, "403"),
			Entry("for a 429", simulator.Fault{Status: http.StatusTooManyRequests}, "429"),
			Entry("for a 503", simulator.Fault{Status: http.StatusServiceUnavailable}, "503"),
			Entry("for a hang", simulator.Fault{Effect: simulator.Hang}, "listener"),
		)

		It("nothing is claimed for an externally managed cluster, which keeps its metrics", func() {
			handBack := func() {
				f.edit(func(o *infrav1.OpenStackCluster) { delete(o.Annotations, clusterv1.ManagedByAnnotation) })
			}
			DeferCleanup(handBack)
			f.edit(func(o *infrav1.OpenStackCluster) {
				metav1.SetMetaDataAnnotation(&o.ObjectMeta, clusterv1.ManagedByAnnotation, "terraform")
			})
			f.awaitVerdict(metav1.ConditionUnknown, infrav1.NotManagedReason, clusterv1.ManagedByAnnotation)
			f.awaitGauges(1, 0)
			f.ResetRequests()
			f.cloudUpdate(simulator.Listener, f.apiListener().ID, attrs{"allowed_cidrs": []string{}})
			Consistently(func() simulator.Requests { return f.Requests().Writes() }).Should(BeEmpty())
			Expect(f.connects(stranger)).To(BeTrue())

			handBack()
			f.awaitEnforced()
			Expect(f.connects(stranger)).To(BeFalse())
			f.awaitGauges(1, 1)
		})

		It("a load balancer with vip_sg_ids is exposed", func() {
			group, balancer := f.cloudCreate(simulator.SecurityGroup, attrs{"name": "vip"}), f.LoadBalancers()[0].ID
			f.cloudCreate(simulator.SecurityGroupRule, apiRuleFor(group, "0.0.0.0/0"))
			DeferCleanup(f.SetVIPSecurityGroups, balancer)
			Expect(f.SetVIPSecurityGroups(balancer, group)).To(Succeed())
			Expect(f.connects(outsiderV4)).To(BeTrue())
			f.awaitVerdict(metav1.ConditionFalse, infrav1.LoadBalancerExposedReason, "vip_sg_ids", group)

			Expect(f.SetVIPSecurityGroups(balancer)).To(Succeed())
			f.awaitEnforced()
			Expect(f.connects(outsiderV4)).To(BeFalse())
			Expect(f.connects(alice)).To(BeTrue())
		})

		DescribeTable("a wide rule exposes a control-plane node once it has a port forwarding", func(forwarding portforwarding.CreateOpts) {
			group := f.cloudCreate(simulator.SecurityGroup, attrs{"name": "forwarded"})
			rule := f.cloudCreate(simulator.SecurityGroupRule, apiRuleFor(group, "0.0.0.0/0"))
			controlPlane.giveGroupByAdmin(group)
			f.awaitEnforcedAfresh()
			Expect(controlPlane.pathsFrom(outsiderV4)).To(BeEmpty())

			floating, _ := f.cloudBorrow(simulator.FloatingIP, attrs{"floating_network_id": cloud.PublicNetworkID()})
			forwarding.Protocol, forwarding.InternalPortID, forwarding.InternalIPAddress = "tcp", controlPlane.firstPortID(), controlPlane.address(0).Addr().String()
			made, err := portforwarding.Create(ctx, f.Clients().Network, floating, forwarding).Extract()
			Expect(err).NotTo(HaveOccurred())
			remove := sync.OnceFunc(func() { f.cloudDelete(simulator.FloatingIP, floating+"/port_forwardings/"+made.ID) })
			DeferCleanup(remove)
			Expect(controlPlane.pathsFrom(outsiderV4)).NotTo(BeEmpty())
			f.awaitExposed(rule, f.cloudRead(simulator.FloatingIP, floating)["floating_ip_address"].(string))

			remove()
			f.awaitEnforced()
		},
			Entry("of one port", portforwarding.CreateOpts{ExternalPort: 8443, InternalPort: 6443}),
			Entry("of a range of ports", portforwarding.CreateOpts{ExternalPortRange: "8440:8449", InternalPortRange: "6440:6449"}),
		)

		It("a worker's address pair of 0.0.0.0/0 exposes a control-plane node that can be reached, and a pod range does not", func() {
			pair := func(cidrs ...string) {
				GinkgoHelper()
				pairs := []attrs{}
				for _, cidr := range cidrs {
					pairs = append(pairs, attrs{"ip_address": cidr})
				}
				f.cloudUpdate(simulator.Port, worker.firstPortID(), attrs{"allowed_address_pairs": pairs})
			}
			DeferCleanup(func() { pair() })
			pair("0.0.0.0/0")
			f.awaitEnforcedAfresh()
			Expect(controlPlane.pathsFrom(outsiderV4)).To(BeEmpty())

			pair("192.168.0.0/16")
			address, _ := controlPlane.attachFloatingIP()
			f.recheck()
			Eventually(f.status).Should(HaveField("APIAccess.ExposedNodeIPs", ConsistOf(address)))
			f.awaitEnforced()
			Expect(controlPlane.pathsFrom(outsiderV4)).To(BeEmpty())

			pair("192.168.0.0/16", "0.0.0.0/0")
			Expect(controlPlane.pathsFrom(outsiderV4)).NotTo(BeEmpty())
			f.awaitExposed("0.0.0.0/0", worker.firstPortID())

			pair("192.168.0.0/16")
			f.awaitEnforced()
		})

		Context("a control-plane node with a floating IP", func() {
			var owner *fixture
			var theirs string
			BeforeEach(func() {
				owner = &fixture{Project: cloud.NewProject()}
				theirs = owner.cloudCreate(simulator.SecurityGroup, attrs{"name": "theirs"})
				address, _ := controlPlane.attachFloatingIP()
				Eventually(f.status).Should(HaveField("APIAccess.ExposedNodeIPs", ConsistOf(address)))
				f.awaitEnforced()
			})

			It("is exposed by a wide rule that another project adds to a group that it shares", func() {
				Expect(owner.ShareGroup(theirs, f.Project)).To(Succeed())
				controlPlane.giveGroupByAdmin(theirs)
				f.awaitEnforcedAfresh()
				rule := owner.cloudCreate(simulator.SecurityGroupRule, apiRuleFor(theirs, "203.0.113.0/24"))
				Expect(controlPlane.pathsFrom(outsiderV4)).NotTo(BeEmpty())
				f.awaitExposed(rule, "203.0.113.0/24")

				owner.cloudDelete(simulator.SecurityGroupRule, rule)
				f.awaitEnforced()
			})

			It("is unverified while it has a group that cannot be read", func() {
				owner.cloudCreate(simulator.SecurityGroupRule, apiRuleFor(theirs, "203.0.113.0/24"))
				remove := controlPlane.giveGroupByAdmin(theirs)
				Expect(controlPlane.pathsFrom(outsiderV4)).NotTo(BeEmpty())
				f.awaitVerdict(metav1.ConditionUnknown, infrav1.UnverifiedReason, theirs)

				remove()
				f.awaitEnforced()
			})

			DescribeTable("is unverified while Neutron fails to list", func(path string) {
				outage := f.breakCloud(simulator.Fault{Method: http.MethodGet, Path: path, Status: http.StatusInternalServerError})
				f.awaitVerdict(metav1.ConditionUnknown, infrav1.UnverifiedReason, "500")
				outage.Remove()
				f.awaitEnforced()
			}, Entry("ports", "/ports"), Entry("groups", "/security-groups"), Entry("floating IPs", "/floatingips"))
		})

		It("a floating IP that is attached to a worker by hand is admitted, until it is released", func() {
			address, release := worker.attachFloatingIP()
			Expect(f.SourceOf(worker.firstPortID(), f.apiAddress())).To(Equal(netip.MustParseAddr(address)))
			Eventually(f.PortCanConnect).WithArguments(worker.firstPortID(), f.apiAddress()).Should(BeTrueBecause("the worker should reach its API"))
			Eventually(f.status).Should(HaveField("APIAccess.Entries", ContainElement(accessEntry(address+"/32", "Node"))))
			f.awaitEnforced()

			release()
			Eventually(f.connects).WithArguments(address).Should(BeFalseBecause("the address may be a stranger's by now"))
			f.awaitEnforced()
			Expect(f.status().APIAccess.Entries).NotTo(ContainElement(HaveField("CIDR", address+"/32")))
			Expect(f.PortCanConnect(worker.firstPortID(), f.apiAddress())).To(BeTrue())
		})

		It("a router's further gateway is admitted", func() {
			network, err := f.AddExternalNetwork("second")
			Expect(err).NotTo(HaveOccurred())
			first := f.status().DiscoveredRouterIPs
			addresses, err := f.AddRouterGateway(f.status().Router.ID, network)
			Expect(err).NotTo(HaveOccurred())
			added := addresses[slices.IndexFunc(addresses, netip.Addr.Is4)].String()
			Eventually(f.status).Should(HaveField("DiscoveredRouterIPs", ContainElements(append(first, added))))
			Eventually(f.connects).WithArguments(added).Should(BeTrue())
			f.awaitEnforced()
		})
	})

	It("a disabled load balancer is reported, and left off", func() {
		f, id := behind, behind.LoadBalancers()[0].ID
		enable := func(on bool) { f.cloudUpdate(simulator.LoadBalancer, id, attrs{"admin_state_up": on}) }
		DeferCleanup(enable, true)
		f.awaitEnforced()
		enable(false)
		f.awaitVerdict(metav1.ConditionFalse, infrav1.LoadBalancerDisabledReason, id)
		Expect(f.connects(alice)).To(BeFalse())

		enable(true)
		f.awaitEnforced()
		Expect(f.connects(alice)).To(BeTrue())
	})

	DescribeTable("the API's floating IP is missed, and put back,", func(cluster **fixture, moved bool) {
		f := *cluster
		f.awaitEnforced()
		Eventually(f.connects).WithArguments(alice).Should(BeTrue())
		id := f.apiFloatingIPID()
		home, elsewhere := f.cloudRead(simulator.FloatingIP, id)["port_id"], any(nil)
		if moved {
			elsewhere = f.openPort()
		}
		DeferCleanup(f.cloudUpdate, simulator.FloatingIP, id, attrs{"port_id": home})
		// Otherwise it would be back before the condition could be read.
		refusal := f.breakCloud(simulator.Fault{Method: http.MethodPut, Path: id, Status: http.StatusInternalServerError})
		f.cloudUpdate(simulator.FloatingIP, id, attrs{"port_id": elsewhere})
		Expect(f.connects(outsiderV4)).To(Equal(moved))
		f.awaitVerdict(metav1.ConditionFalse, infrav1.EndpointMovedReason, f.apiAddress().Addr().String())

		refusal.Remove()
		f.awaitEnforced()
		Expect(f.cloudRead(simulator.FloatingIP, id)).To(HaveKeyWithValue("port_id", home))
		Expect(f.connects(alice)).To(BeTrue())
		Expect(f.connects(outsiderV4)).To(BeFalse())
		f.await(ready, metav1.ConditionTrue, "")
	},
		Entry("when it is moved from the load balancer", &behind, true),
		Entry("when it is detached from the load balancer", &behind, false),
		Entry("when it is moved from the control-plane node", &direct, true),
		Entry("when it is detached from the control-plane node", &direct, false),
	)

	It("a user's own floating IP is missed, and not taken from the port that it was moved to", func() {
		f := usersAddress
		f.awaitEnforced()
		id, port := f.apiFloatingIPID(), f.openPort()
		f.cloudUpdate(simulator.FloatingIP, id, attrs{"port_id": port})
		f.awaitVerdict(metav1.ConditionFalse, infrav1.EndpointMovedReason, f.Spec.APIServerFloatingIP, port)
		Consistently(f.connects).WithArguments(outsiderV4).Should(BeTrue())

		f.cloudUpdate(simulator.FloatingIP, id, attrs{"port_id": nil})
		f.awaitEnforced()
		Expect(f.connects(alice)).To(BeTrue())
		Expect(f.connects(outsiderV4)).To(BeFalse())
	})

	It("a cluster lives on an Octavia whose pages have no limit", func() {
		f := newFixture()
		f.UnlimitOctaviaPages()
		f.build().controlPlane("cp").build()
		f.enforce(bob)
		f.cloudUpdate(simulator.Listener, f.apiListener().ID, attrs{"allowed_cidrs": []string{}})
		Eventually(f.driftWarnings).Should(ContainElement(ContainSubstring("open to everyone")))
		Eventually(f.connects).WithArguments(alice).Should(BeFalse())
		f.awaitEnforced()
		f.expectDeletedWhole()
	})

	Context("deleting only the OpenStackCluster", func() {
		deleteAndRevoke := func(f *fixture) *node {
			GinkgoHelper()
			n := f.create().controlPlane("cp").build()
			f.awaitEnforced()
			Expect(k8s.Delete(ctx, f.get())).To(Succeed())
			Expect(f.await(ready, metav1.ConditionFalse, clusterv1.DeletingReason).Message).To(ContainSubstring(n.Name))
			Expect(n.pathsFrom(alice)).NotTo(BeEmpty())
			f.allow(bob)
			Eventually(n.pathsFrom).WithArguments(alice).Should(BeEmpty())
			Eventually(n.pathsFrom).WithArguments(bob).ShouldNot(BeEmpty())
			Expect(f.metric("portcullis_api_access_restricted")).To(Equal(1.0))
			return n
		}

		It("leaves the list applied, and the metrics there, until the listener is gone", func() {
			f := newFixture()
			n := deleteAndRevoke(f)

			By("repairing drift")
			f.cloudUpdate(simulator.Listener, f.apiListener().ID, attrs{"allowed_cidrs": []string{}})
			Eventually(func() bool { return f.apiListener().History.EverOpen() }).Should(BeTrue())
			Eventually(f.appliedCIDRs).Should(ContainElement(bob + "/32"))

			By("revoking while the load balancer cannot be deleted")
			stuck := f.breakCloud(simulator.Fault{Method: http.MethodDelete, Path: "/loadbalancers/", Status: http.StatusInternalServerError})
			n.delete()
			Eventually(stuck.Hits).ShouldNot(BeZero())
			f.allow(alice)
			Eventually(f.appliedCIDRs).ShouldNot(ContainElement(bob + "/32"))
			Expect(f.metric("portcullis_api_access_restricted")).To(Equal(1.0))

			stuck.Remove()
			f.awaitGone()
			Expect(f.Inventory()).To(BeEmpty())
			f.awaitGauges(-1, -1)
		})

		It("leaves the list applied where the group enforces", func() {
			f := newFixture().onOVN()
			deleteAndRevoke(f).delete()
			f.awaitGone()
			Expect(f.Inventory()).To(BeEmpty())
			f.awaitGauges(-1, -1)
		})
	})

	// The restart that follows must keep this result.
	It("a worker's floating IP that is exchanged for another is followed", func() {
		// A full check while the first address is attached leaves it in the machine's status too.
		var release func()
		released, release = worker.attachFloatingIP()
		behind.recheck()
		Eventually(worker.get).Should(HaveField("Status.Addresses", ContainElement(HaveField("Address", released))))
		Eventually(behind.connects).WithArguments(released).Should(BeTrue())
		spare := behind.cloudCreate(simulator.FloatingIP, attrs{"floating_network_id": cloud.PublicNetworkID()})
		attached = behind.cloudRead(simulator.FloatingIP, spare)["floating_ip_address"].(string)
		release()
		behind.cloudUpdate(simulator.FloatingIP, spare, attrs{"port_id": worker.firstPortID()})
		Eventually(behind.appliedCIDRs).Should(And(ContainElement(attached+"/32"), Not(ContainElement(released+"/32"))))
		historyBefore = len(behind.apiListener().History)
	})

	Context("a restart of the manager", func() {
		var seen, unseen *failedRevocation

		BeforeAll(func() {
			first, second := newFixture().create(), newFixture().create()
			first.await(ready, metav1.ConditionTrue, "")
			second.await(ready, metav1.ConditionTrue, "")
			seen = first.startFailedRevocation()
			seen.awaitVerdict(metav1.ConditionFalse, infrav1.ListenerErrorReason)
			landed, answer := second.holdListReply()
			unseen = second.startFailedRevocation()
			Eventually(landed).Should(BeClosed())
			mgmt.Manager.Kill()
			answer()
			seen.hideError()
			unseen.hideError()
			Expect(mgmt.Manager.Restart(ctx, listEverySecond)).To(Succeed())
		})

		DescribeTable("sends a list again whose ERROR was hidden meanwhile,", func(revocation **failedRevocation) {
			(*revocation).awaitSentAgain()
			(*revocation).expectLandsOnceRepaired()
		},
			Entry("after it had reported the ERROR", &seen),
			Entry("before it had an answer to its write", &unseen),
		)

		It("neither brings back a worker's released floating IP, nor drops the attached one", func() {
			Expect(historyBefore).NotTo(BeZero(), "the exchange was not followed before the restart")
			behind.enforce(alice, bob)
			behind.awaitEnforcedAfresh()
			since := behind.apiListener().History[historyBefore-1:]
			Expect(since.EverAdmitted(netip.MustParseAddr(released))).To(BeFalse())
			Expect(since.AlwaysAdmitted(netip.MustParseAddr(attached))).To(BeTrue())
		})
	})

	Context("a manager with --watch-filter and --filtering-providers", func() {
		BeforeAll(func() {
			Expect(mgmt.Manager.Restart(ctx, "--watch-filter=blue", "--filtering-providers="+simulator.VendorProvider)).To(Succeed())
		})
		buildLabelled := func(f *fixture) *fixture {
			GinkgoHelper()
			setLabel(f.create().get(), clusterv1.WatchLabel, `"blue"`)
			f.await(ready, metav1.ConditionTrue, "")
			return f
		}

		It("claims nothing for a cluster that has lost the label, and keeps its metrics", func() {
			f := buildLabelled(newFixture())
			stillReady := f.keepReady()
			f.awaitGauges(1, 1)
			setLabel(f.get(), clusterv1.WatchLabel, "null")
			f.awaitVerdict(metav1.ConditionUnknown, infrav1.NotManagedReason, clusterv1.WatchLabel)
			f.awaitGauges(1, 0)

			f.allow(bob)
			setLabel(f.get(), clusterv1.WatchLabel, `"blue"`)
			f.awaitEnforced()
			Expect(f.connects(alice)).To(BeFalse())
			f.awaitGauges(1, 1)
			stillReady()
		})

		It("trusts the provider that the operator names", func() {
			f := newFixture()
			f.Spec.APIServerLoadBalancer.Provider = simulator.VendorProvider
			buildLabelled(f).awaitEnforced()
			Expect(f.apiListener().Requested.CIDRs()).To(ContainElement(alice + "/32"))
		})
	})
})
