package integration

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

const driftInterval = 200 * time.Millisecond

func (f *fixture) driftWarnings() (notes []string) {
	GinkgoHelper()
	for _, event := range f.events() {
		if note, isDrift := strings.CutPrefix(event, "Warning APIAccessDrifted: "); isDrift {
			notes = append(notes, note)
		}
	}
	return notes
}

func (f *fixture) driftCount(kind string) float64 {
	GinkgoHelper()
	return f.metric("portcullis_drift_total", "kind", kind)
}

// awaitOnlyListings waits for three intervals in which nothing is asked but each of the listings, once in each.
func (f *fixture) awaitOnlyListings(paths ...string) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		f.ResetRequests()
		began := time.Now()
		g.Eventually(func() int { return len(f.Requests()) }).WithPolling(driftInterval / 4).Should(BeNumerically(">=", 3*len(paths)))
		counts := map[string]int{}
		for _, request := range f.Requests() {
			counts[strings.TrimPrefix(request.Path, "/v2.0/")]++
		}
		g.Expect(counts).To(HaveLen(len(paths)))
		for _, path := range paths {
			g.Expect(counts).To(HaveKeyWithValue(path, BeNumerically("<=", time.Since(began)/driftInterval+2)))
		}
	}).WithTimeout(beforeRequestTimeout).Should(Succeed())
}

func (f *fixture) openAPIPortIn(groupID string) (ruleID string) {
	GinkgoHelper()
	return f.cloudCreate(simulator.SecurityGroupRule, attrs{
		"security_group_id": groupID, "direction": "ingress", "protocol": "tcp", "port_range_min": 6443, "port_range_max": 6443,
	})
}

var _ = Describe("A rule that no listing has shown", func() {
	It("is reported by the check that removes it, unlike the rules of an earlier list", func() {
		f := newFixture()
		f.Spec.APIServerLoadBalancer.Provider = "ovn"
		f.Spec.Bastion = &infrav1.Bastion{Spec: new(smallServer())}
		f.build().await(infrav1.BastionReadyCondition, metav1.ConditionTrue, "")
		f.enforce(bob)
		status := f.status()
		Eventually(func() []string { return f.GroupRules(status.BastionSecurityGroup.ID, 22).CIDRs() }).ShouldNot(ContainElement(alice + "/32"))
		f.await(infrav1.BastionReadyCondition, metav1.ConditionTrue, "")

		f.pause(true)
		var added []string
		for _, group := range []*infrav1.SecurityGroupStatus{status.ControlPlaneSecurityGroup, status.WorkerSecurityGroup, status.BastionSecurityGroup} {
			added = append(added, f.openAPIPortIn(group.ID))
		}
		f.pause(false)
		for _, id := range added {
			Eventually(f.Inventory).ShouldNot(ContainElement(HaveField("ID", id)))
			Eventually(f.driftWarnings).Should(ContainElement(ContainSubstring(id + " (tcp 6443 from 0.0.0.0/0) was added")))
		}
		Expect(f.driftWarnings()).NotTo(ContainElement(ContainSubstring(alice)))
	})

	DescribeTable("is reported though its removal fails at first", func(provider string) {
		f := newFixture()
		f.Spec.APIServerLoadBalancer.Provider = provider
		f.build().pause(true)
		id := f.openAPIPortIn(f.status().ControlPlaneSecurityGroup.ID)
		failure := f.Inject(simulator.Fault{Method: http.MethodDelete, Path: id, Times: 1})
		f.pause(false)
		Eventually(f.Inventory).ShouldNot(ContainElement(HaveField("ID", id)))
		Expect(failure.Hits()).To(Equal(1))
		Eventually(f.driftWarnings).Should(ConsistOf(ContainSubstring(id)))
	}, Entry("behind a listener", "amphora"), Entry("where the group enforces", "ovn"))
})

var _ = Describe("Drift", Serial, Ordered, ContinueOnFailure, func() {
	onOVN := []string{"lbaas/loadbalancers", "lbaas/listeners", "floatingips", "ports", "security-groups", "networks", "routers"}
	listings := append(slices.Clone(onOVN), "default-security-group-rules")
	var f, neighbour, ovn *fixture
	var siblings []*fixture
	clearList := func(f *fixture) {
		GinkgoHelper()
		f.cloudUpdate(simulator.Listener, f.apiListener().ID, attrs{"allowed_cidrs": []string{}})
	}
	awaitClosedAgain := func(f *fixture) {
		GinkgoHelper()
		Eventually(f.apiListener).WithTimeout(beforeRequestTimeout).Should(And(
			HaveField("Requested.CIDRs()", ContainElement(alice+"/32")), HaveField("Status", "ACTIVE")))
		f.awaitEnforced()
		Expect(f.admits(stranger)).To(BeFalse())
		Expect(f.admits(alice)).To(BeTrue())
	}

	BeforeAll(func() {
		f, neighbour, ovn = newFixture().create(), newFixture().create(), newFixture()
		ovn.Spec.APIServerLoadBalancer.Provider = "ovn"
		ovn.Spec.Bastion = &infrav1.Bastion{Spec: new(smallServer())}
		ovn.create()
		neighbour.await(ready, metav1.ConditionTrue, "")
		siblings = []*fixture{neighbour.sibling("second").create(), neighbour.sibling("third").create()}
		for _, each := range append(siblings, f, ovn) {
			each.await(ready, metav1.ConditionTrue, "")
		}
		ovn.await(infrav1.BastionReadyCondition, metav1.ConditionTrue, "")
		ovn.awaitEnforced()
		DeferCleanup(func() { Expect(mgmt.Manager.Restart(ctx)).To(Succeed()) })
		mgmt.Manager.Kill()
		clearList(f)
		Expect(mgmt.Manager.Restart(ctx, "--drift-interval="+driftInterval.String())).To(Succeed())
	})

	It("puts back a list that was cleared while the manager was down, and warns once", func() {
		awaitClosedAgain(f)
		f.awaitOnlyListings(listings...)
		Expect(f.driftWarnings()).To(ConsistOf(ContainSubstring("open to everyone")))
		Expect(f.driftCount("listener_changed")).To(Equal(1.0))
	})

	It("costs the same listings for three clusters on one credential", func() {
		neighbour.awaitOnlyListings(listings...)
	})

	It("does not take its own work for drift", func() {
		for _, each := range []*fixture{siblings[0], ovn} {
			each.enforce("198.51.100.0/24")
			each.enforce("198.51.100.0/25", alice)
		}
		ovn.awaitOnlyListings(onOVN...)
		Expect(append(neighbour.driftWarnings(), ovn.driftWarnings()...)).To(BeEmpty())
	})

	It("takes away a range that was added, while another credential's cloud hangs", func() {
		hang := neighbour.Inject(simulator.Fault{Effect: simulator.Hang})
		defer hang.Remove()
		const hanging = 6 // Groups and networks are listed after the ports.
		Eventually(hang.Hits).Should(Equal(hanging))
		f.updateListener(listeners.UpdateOpts{AllowedCIDRs: new(append(f.appliedCIDRs(), stranger+"/32"))})
		Eventually(f.driftWarnings).WithTimeout(beforeRequestTimeout).Should(ContainElement(ContainSubstring(stranger)))
		Eventually(f.appliedCIDRs).ShouldNot(ContainElement(stranger + "/32"))
		awaitClosedAgain(f)
		Expect(hang.Hits()).To(Equal(hanging))
	})

	It("makes a deleted listener again, never open", func() {
		f.awaitOnlyListings(listings...)
		deleted := f.apiListener().ID
		f.cloudDelete(simulator.Listener, deleted)
		Eventually(f.Listeners).Should(ConsistOf(HaveField("ID", Not(Equal(deleted)))))
		awaitClosedAgain(f)
		Expect(f.apiListener().History.EverOpen()).To(BeFalse())
		Expect(f.driftCount("listener_deleted")).To(Equal(1.0))
	})

	It("reports a foreign listener once, goes on guarding its own, and notices the removal", func() {
		id := f.cloudCreate(simulator.Listener, attrs{"loadbalancer_id": f.LoadBalancers()[0].ID, "protocol": "TCP", "protocol_port": 8443})
		f.await(enforced, metav1.ConditionFalse, "ForeignListener")
		f.awaitOnlyListings(listings...)

		clearList(f)
		Eventually(f.driftWarnings).Should(ContainElement(ContainSubstring(f.apiListener().ID + " on port 6443 was changed")))
		Eventually(f.apiListener).Should(HaveField("Requested.CIDRs()", ContainElement(alice+"/32")))
		f.await(enforced, metav1.ConditionFalse, "ForeignListener")
		f.awaitOnlyListings(listings...)
		Expect(f.driftWarnings()).To(ContainElement(ContainSubstring(id + " on port 8443 was added to the load balancer, and is open to everyone")))
		Expect(f.driftCount("listener_added")).To(Equal(1.0))

		f.cloudDelete(simulator.Listener, id)
		f.awaitEnforced()
	})

	It("removes a rule that is added to its group each time, and counts listings that fail", func() {
		failures := metricValue("portcullis_drift_listing_failures_total", "resource", "listeners")
		outage := f.Inject(simulator.Fault{Service: simulator.Octavia, Status: http.StatusServiceUnavailable, Times: 3})
		defer outage.Remove()
		Eventually(metricValue).WithArguments("portcullis_drift_listing_failures_total", "resource", "listeners").Should(BeNumerically(">", failures))
		for range 2 {
			f.awaitOnlyListings(listings...)
			id := f.openAPIPortIn(f.status().ControlPlaneSecurityGroup.ID)
			Eventually(f.driftWarnings).Should(ContainElement(ContainSubstring(id + " (tcp 6443 from 0.0.0.0/0) was added")))
			Eventually(f.nodeSourcesFor).WithArguments(6443).Should(ConsistOf("10.6.0.0/24"))
		}
		f.awaitOnlyListings(listings...)
		Expect(f.driftCount("security_group_changed")).To(Equal(2.0))
	})

	It("notices a floating IP that is attached to a control-plane node behind a listener", func() {
		exposed := newFixture()
		exposed.Spec.ManagedSecurityGroups.ControlPlaneNodesSecurityGroupRules = []infrav1.SecurityGroupRuleSpec{{
			Name: "office", Direction: "ingress", Protocol: "tcp", RemoteIPPrefix: "198.51.100.0/24",
		}}
		node := exposed.create().controlPlane("cp").build()
		exposed.awaitEnforced()
		exposed.awaitOnlyListings(listings...)
		exposed.cloudCreate(simulator.FloatingIP, attrs{
			"floating_network_id": exposed.status().ExternalNetwork.ID, "port_id": node.get().Status.Resources.Ports[0].ID,
		})
		exposed.await(enforced, metav1.ConditionFalse, "NodeExposed")
		Eventually(exposed.driftWarnings).Should(ConsistOf(ContainSubstring("has floating IP")))
	})

	It("follows a router's new address", func() {
		old := f.status().DiscoveredRouterIPs[0]
		addresses, err := f.SetRouterAddresses(f.status().Router.ID)
		Expect(err).NotTo(HaveOccurred())
		Eventually(f.status).Should(HaveField("DiscoveredRouterIPs", ContainElement(addresses[0].String())))
		Eventually(f.appliedCIDRs).Should(And(ContainElement(f.status().DiscoveredRouterIPs[0]+"/32"), Not(ContainElement(old+"/32"))))
		Expect(f.driftWarnings()).To(ContainElement(And(ContainSubstring(old), ContainSubstring(addresses[0].String()))))
	})

	It("reports a rule of another group on a control-plane port where the group enforces, until it goes", func() {
		status := ovn.status()
		Expect(status.APIAccess.EnforcedBy).To(Equal(infrav1.EnforcedBySecurityGroup))
		other := ovn.cloudCreate(simulator.SecurityGroup, attrs{"name": "other"})
		ovn.cloudCreate(simulator.Port, attrs{"network_id": status.Network.ID, "security_groups": []string{status.ControlPlaneSecurityGroup.ID, other}})
		id := ovn.openAPIPortIn(other)
		Expect(ovn.await(enforced, metav1.ConditionFalse, "NodeExposed").Message).To(ContainSubstring(id))
		ovn.awaitOnlyListings(onOVN...)
		Expect(ovn.driftWarnings()).To(ConsistOf(ContainSubstring(id + " of security group other opens port 6443 to 0.0.0.0/0")))
		Expect(ovn.driftCount("node_exposed")).To(Equal(1.0))

		ovn.cloudDelete(simulator.SecurityGroupRule, id)
		ovn.awaitEnforced()
	})

	It("removes a rule that is added to the bastion's group", func() {
		ovn.awaitOnlyListings(onOVN...)
		id := ovn.openAPIPortIn(ovn.status().BastionSecurityGroup.ID)
		Eventually(ovn.driftWarnings).Should(ContainElement(ContainSubstring(id)))
		Eventually(ovn.Inventory).ShouldNot(ContainElement(HaveField("ID", id)))
	})

	It("withdraws a floating IP that the bastion has lost, and admits its next", func() {
		released := ovn.status().Bastion.FloatingIP
		for _, ip := range ovn.Inventory().Of(simulator.FloatingIP) {
			if ovn.Fields(ip.ID)["floating_ip_address"] == released {
				ovn.cloudDelete(simulator.FloatingIP, ip.ID)
			}
		}
		Eventually(ovn.nodeSourcesFor).WithArguments(6443).ShouldNot(ContainElement(released + "/32"))
		Eventually(func(g Gomega) {
			g.Expect(ovn.nodeSourcesFor(6443)).To(ContainElement(ovn.status().Bastion.FloatingIP + "/32"))
		}).Should(Succeed())
		ovn.awaitEnforced()
	})

	It("counts a rule once, though it takes two tries to remove", func() {
		ovn.awaitOnlyListings(onOVN...)
		before := ovn.driftCount("security_group_changed")
		failure := ovn.Inject(simulator.Fault{Method: http.MethodDelete, Path: "/security-group-rules/", Times: 1})
		id := ovn.openAPIPortIn(ovn.status().WorkerSecurityGroup.ID)
		Eventually(ovn.Inventory).ShouldNot(ContainElement(HaveField("ID", id)))
		ovn.awaitOnlyListings(onOVN...)
		Expect(failure.Hits()).To(Equal(1))
		Expect(ovn.driftCount("security_group_changed")).To(Equal(before + 1))
	})

	It("stops listing for a namespace that is no longer admitted, and notices by itself that a user has been deleted", func() {
		user, namespace := neighbour.AddUser(), neighbour.namespace()
		l, all := neighbour.lend(user.CloudsYAML()), append(siblings, neighbour)
		awaitAll := func(status metav1.ConditionStatus, reason string) {
			GinkgoHelper()
			for _, each := range all {
				each.await(loggedIn, status, reason)
			}
		}
		for _, each := range all {
			each.pointAt(l.ref())
		}
		awaitAll(metav1.ConditionTrue, "")
		setLabel(namespace, teamLabel, "null")
		awaitAll(metav1.ConditionFalse, "NamespaceNotAllowed")
		Eventually(func(g Gomega) {
			neighbour.ResetRequests()
			g.Consistently(neighbour.Requests).WithTimeout(3 * driftInterval).Should(BeEmpty())
		}).WithTimeout(beforeRequestTimeout).Should(Succeed())

		neighbour.teamSelector()
		awaitAll(metav1.ConditionTrue, "")
		neighbour.awaitOnlyListings(listings...)
		user.Delete()
		awaitAll(metav1.ConditionFalse, "AuthenticationFailed")
	})

	It("does not look at a paused cluster", func() {
		f.pause(true)
		Eventually(func(g Gomega) {
			f.ResetRequests()
			g.Consistently(f.Requests).WithTimeout(3 * driftInterval).Should(BeEmpty())
		}).WithTimeout(beforeRequestTimeout).Should(Succeed())
	})
})
