package e2e

import (
	"net/http"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("Drift", Serial, Ordered, func() {
	const subnet, office = "10.9.0.0/24", "192.0.2.7/32"
	// Well short of the sync period, whose full check would repair all this too.
	const patience = 3 * time.Minute
	var u user
	var balancer string
	current := func() map[int]listeners.Listener { return cloud.listeners(balancer) }
	warnings := func() string {
		return u.kubectl("get", "events", "--field-selector=type=Warning,reason=APIAccessDrifted", "--output=jsonpath={.items[*].message}")
	}
	awaitIdle := func() {
		GinkgoHelper()
		Eventually(func() resource {
			return unwrap[resource](call(cloud.octavia, http.MethodGet, "lbaas/loadbalancers/"+balancer, nil))
		}).Should(HaveKeyWithValue("provisioning_status", "ACTIVE"))
	}
	awaitRepair := func(found string) {
		GinkgoHelper()
		Eventually(warnings).WithTimeout(patience).Should(ContainSubstring(found))
		Eventually(func(g Gomega) {
			g.Expect(current()).To(ConsistOf(And(admitOnly(automatic(u, subnet), office), HaveField("DefaultPoolID", Not(BeEmpty())))))
		}).WithTimeout(patience).Should(Succeed())
		u.wait(enforced)
		u.wait("LoadBalancerReady")
		awaitIdle()
	}

	BeforeAll(func() {
		// Evidence lasts for three intervals, within which a busy cloud must have answered every listing.
		Expect(mgmt.Manager.Restart(ctx, "--drift-interval=5s")).To(Succeed())
		DeferCleanup(func() error { return mgmt.Manager.Restart(ctx) })
		u = newUser()
		u.createCluster(`
  managedSubnets: [{cidr: %s}]
  managedSecurityGroups: {}
  apiServerLoadBalancer: {enabled: true, allowedCIDRs: [%s]}
`, subnet, office)
		u.wait("Ready")
		balancer = u.cluster().Status.APIServerLoadBalancer.ID
		awaitIdle()
	})

	It("is not seen in a cluster that nobody has touched", func() {
		Consistently(warnings).WithTimeout(10 * time.Second).WithPolling(time.Second).Should(BeEmpty())
	})

	// First, since the full check that any other drift sets off could remove the rule before a listing reports it.
	It("is repaired when a rule is added to a managed group", func() {
		group := u.cluster().Status.ControlPlaneSecurityGroup.ID
		id := unwrap[resource](call(cloud.neutron, http.MethodPost, "security-group-rules", resource{"security_group_rule": resource{
			"security_group_id": group, "direction": "ingress", "protocol": "tcp", "port_range_min": 6443, "port_range_max": 6443,
		}}))["id"].(string)
		awaitRepair(id)
		Eventually(list).WithArguments(cloud.neutron, "security-group-rules?security_group_id="+group).WithTimeout(patience).
			ShouldNot(ContainElement(HaveKeyWithValue("id", id)))
	})

	It("is repaired when a list is cleared", func() {
		call(cloud.octavia, http.MethodPut, "lbaas/listeners/"+current()[6443].ID, resource{"listener": resource{"allowed_cidrs": []string{}}})
		awaitRepair("open to everyone")
	})

	It("is repaired when a listener is deleted", func() {
		call(cloud.octavia, http.MethodDelete, "lbaas/listeners/"+current()[6443].ID, nil)
		awaitRepair("the listener on port 6443 was deleted")
	})

	It("is reported for as long as somebody else's listener is there", func() {
		id := unwrap[resource](call(cloud.octavia, http.MethodPost, "lbaas/listeners", resource{
			"listener": resource{"loadbalancer_id": balancer, "protocol": "TCP", "protocol_port": 8443},
		}))["id"].(string)
		Eventually(u.reasonOf(enforced)).WithTimeout(patience).Should(Equal("ForeignListener"))
		awaitIdle()
		call(cloud.octavia, http.MethodDelete, "lbaas/listeners/"+id, nil)
		awaitRepair(id)
	})

	It("is followed when the router gets a new address", func() {
		status := u.cluster().Status
		// A member cannot choose the address, but gets another with a new gateway. Neutron removes none that a floating IP needs.
		floating := "floatingips/" + list(cloud.neutron, "floatingips?port_id="+status.APIServerLoadBalancer.PortID)[0]["id"].(string)
		Eventually(func() []string {
			mgmt.Manager.Kill() // It would put the old gateway back.
			call(cloud.neutron, http.MethodPut, floating, resource{"floatingip": resource{"port_id": nil}})
			for _, gateway := range []resource{{}, {"network_id": cloud.externalNetworkID}} {
				call(cloud.neutron, http.MethodPut, "routers/"+status.Router.ID, resource{"router": resource{"external_gateway_info": gateway}})
			}
			call(cloud.neutron, http.MethodPut, floating, resource{"floatingip": resource{"port_id": status.APIServerLoadBalancer.PortID}})
			return gatewayAddresses(status.Router.ID)
		}).WithTimeout(patience).ShouldNot(ContainElement(status.DiscoveredRouterIPs[0]))
		Expect(mgmt.Manager.Restart(ctx, "--drift-interval=5s")).To(Succeed())

		Eventually(u.cluster).WithTimeout(patience).Should(HaveField("Status.DiscoveredRouterIPs", ConsistOf(gatewayAddresses(status.Router.ID))))
		awaitRepair("external addresses changed")
	})
})

func gatewayAddresses(routerID string) (addresses []string) {
	GinkgoHelper()
	router := unwrap[resource](call(cloud.neutron, http.MethodGet, "routers/"+routerID, nil))
	for _, ip := range router["external_gateway_info"].(resource)["external_fixed_ips"].([]any) {
		addresses = append(addresses, ip.(resource)["ip_address"].(string))
	}
	return addresses
}
