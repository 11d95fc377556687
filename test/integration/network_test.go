package integration

import (
	"fmt"
	"net/netip"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

var _ = Describe("A managed network", func() {
	It("has the MTU, pools and tags asked for, and follows a change of name servers", func() {
		f := newFixture()
		f.Spec.NetworkMTU = new(int32(1300))
		f.Spec.Tags = []string{"team-a", "prod"}
		f.Spec.ManagedSubnets[0].DNSNameservers = []string{"127.0.0.54", "127.0.0.53"}
		f.Spec.ManagedSubnets[0].AllocationPools = []infrav1.AllocationPool{{Start: "10.6.0.100", End: "10.6.0.120"}}
		f.build()

		Expect(f.cloudOnly(simulator.Network)).To(SatisfyAll(
			HaveKeyWithValue("name", "k8s-clusterapi-cluster-"+f.Namespace+"-demo"),
			HaveKeyWithValue("mtu", BeEquivalentTo("1300")), HaveKeyWithValue("port_security_enabled", true)))
		Expect(f.cloudOnly(simulator.Subnet)).To(SatisfyAll(
			HaveKeyWithValue("cidr", "10.6.0.0/24"),
			HaveKeyWithValue("dns_nameservers", HaveExactElements("127.0.0.54", "127.0.0.53")),
			HaveKeyWithValue("allocation_pools", ConsistOf(attrs{"start": "10.6.0.100", "end": "10.6.0.120"}))))
		for _, kind := range []simulator.Kind{
			simulator.Network, simulator.Subnet, simulator.Router, simulator.FloatingIP, simulator.SecurityGroup,
			simulator.LoadBalancer, simulator.Listener, simulator.Pool, simulator.HealthMonitor,
		} {
			Expect(f.Inventory().Of(kind)).To(HaveEach(HaveField("Tags", ContainElements("team-a", "prod"))), "%s", kind)
		}

		for _, servers := range [][]string{{"127.0.0.55"}, nil} {
			f.edit(func(o *infrav1.OpenStackCluster) { o.Spec.ManagedSubnets[0].DNSNameservers = servers })
			Eventually(f.cloudOnly).WithArguments(simulator.Subnet).Should(HaveKeyWithValue("dns_nameservers", ConsistOf(servers)))
		}
		f.expectRecheckWritesNothing()
	})

	It("can go without port security, and says so if the load balancer cannot", func() {
		f := newFixture()
		f.Spec.DisablePortSecurity = new(true)
		Expect(f.create().await(ready, metav1.ConditionFalse, "InvalidRequest").Message).To(ContainSubstring("disablePortSecurity"))
		Expect(f.cloudOnly(simulator.Network)).To(HaveKeyWithValue("port_security_enabled", false))
		f.await(infrav1.RouterReadyCondition, metav1.ConditionTrue, "")
		f.delete()
		Expect(f.Inventory()).To(BeEmpty())
	})

	It("joins an existing router, and leaves that as it was", func() {
		f := newFixture()
		routerID := f.addUsersRouter("shared")
		before := f.Inventory()
		f.Spec.Router = &infrav1.RouterParam{Filter: filterByName("shared")}
		f.build()
		Expect(f.cloudOnly(simulator.Router)).To(HaveKeyWithValue("id", routerID))
		Expect(f.status().DiscoveredRouterIPs).To(ConsistOf(f.gatewayAddresses(routerID)))
		Expect(f.admits(alice)).To(BeTrue())

		f.delete()
		Expect(f.Inventory()).To(Equal(before))
	})

	It("gives its router the external address asked for", func() {
		f := newFixture().withoutLoadBalancer()
		externalID, err := f.AddExternalNetwork("own")
		Expect(err).NotTo(HaveOccurred())
		// A router that is made and deleted shows a subnet and a free address.
		probe := f.cloudCreate(simulator.Router, attrs{"external_gateway_info": attrs{"network_id": externalID}})
		ips := f.cloudRead(simulator.Router, probe)["external_gateway_info"].(attrs)["external_fixed_ips"].([]any)
		ip := ips[len(ips)-1].(attrs)
		f.cloudDelete(simulator.Router, probe)
		address := netip.MustParseAddr(ip["ip_address"].(string)).Next().Next().Next().String()

		f.Spec.ExternalNetwork = &infrav1.NetworkParam{ID: externalID}
		f.Spec.ExternalRouterIPs = []infrav1.ExternalRouterIPParam{{FixedIP: address, Subnet: infrav1.SubnetParam{ID: ip["subnet_id"].(string)}}}
		f.create().await(infrav1.RouterReadyCondition, metav1.ConditionFalse, "Forbidden")

		f.setSecret(map[string][]byte{"clouds.yaml": f.AddUser(simulator.RoleAdmin).CloudsYAML()})
		f.await(ready, metav1.ConditionTrue, "")
		Expect(f.gatewayAddresses(f.status().Router.ID)).To(ConsistOf(address))
	})
})

var _ = Describe("An existing network", func() {
	DescribeTable("is used with its router, and left as it was though its filters match nothing by then",
		func(name func(*infrav1.OpenStackClusterSpec, usersNetwork), subnets []int, primary int) {
			f := newFixture()
			n := f.addUsersNetwork("theirs", "10.1.0.0/24", "10.2.0.0/24")
			f.addUsersNetwork("other", "10.3.0.0/24")
			f.Spec.ManagedSubnets = nil
			name(&f.Spec, n)
			before := f.Inventory()
			f.build()

			status := f.status()
			Expect(status.Network.ID).To(Equal(n.id))
			Expect(status.Network.Subnets).To(HaveLen(len(subnets)))
			for _, i := range subnets {
				Expect(status.Network.Subnets).To(ContainElement(HaveField("ID", n.subnetIDs[i])))
			}
			Expect(status.Router.ID).To(Equal(n.routerID))
			Expect(status.DiscoveredRouterIPs).To(ConsistOf(f.gatewayAddresses(n.routerID)))
			Expect(f.cloudOnly(simulator.LoadBalancer)).To(HaveKeyWithValue("vip_subnet_id", n.subnetIDs[primary]))
			Expect(f.admits(alice)).To(BeTrue())
			Expect(f.Inventory()).To(ContainElements(before))

			f.cloudUpdate(simulator.Network, n.id, attrs{"name": "renamed"})
			f.cloudUpdate(simulator.Router, n.routerID, attrs{"name": "renamed"})
			f.expectRecheckWritesNothing()
			Expect(f.condition(ready).Status).To(Equal(metav1.ConditionTrue))
			f.patchStatus("null")
			f.delete()
			f.cloudUpdate(simulator.Network, n.id, attrs{"name": "theirs"})
			f.cloudUpdate(simulator.Router, n.routerID, attrs{"name": "theirs"})
			Expect(f.Inventory()).To(Equal(before))
		},
		Entry("by ID, with a router and a primary subnet", func(s *infrav1.OpenStackClusterSpec, n usersNetwork) {
			s.Network, s.Router = &infrav1.NetworkParam{ID: n.id}, &infrav1.RouterParam{ID: n.routerID}
			s.Subnets = []infrav1.SubnetParam{{ID: n.subnetIDs[0]}, {ID: n.subnetIDs[1]}}
			s.PrimarySubnet = &infrav1.SubnetParam{ID: n.subnetIDs[1]}
		}, []int{0, 1}, 1),
		Entry("by filter, with a router and a primary subnet", func(s *infrav1.OpenStackClusterSpec, _ usersNetwork) {
			s.Network, s.Router = &infrav1.NetworkParam{Filter: filterByName("theirs")}, &infrav1.RouterParam{Filter: filterByName("theirs")}
			s.PrimarySubnet = &infrav1.SubnetParam{Filter: &infrav1.SubnetFilter{CIDR: "10.1.0.0/24"}}
		}, []int{0, 1}, 0),
		Entry("by a subnet's filter alone", func(s *infrav1.OpenStackClusterSpec, _ usersNetwork) {
			s.Subnets = []infrav1.SubnetParam{{Filter: &infrav1.SubnetFilter{NeutronFilter: *filterByName("theirs-1"), IPVersion: 4}}}
		}, []int{1}, 1),
	)

	It("keeps its primary subnet when others are added", func() {
		f := newFixture().withoutLoadBalancer()
		n := f.addUsersNetwork("theirs", "10.1.0.0/24")
		nextSecond := time.Now().Add(time.Second) // Neutron's times have no fractions.
		f.Spec.ManagedSubnets, f.Spec.ManagedSecurityGroups, f.Spec.Network = nil, nil, &infrav1.NetworkParam{ID: n.id}
		f.build()

		time.Sleep(time.Until(nextSecond))
		const added = 20
		for i := range added {
			f.cloudCreate(simulator.Subnet, attrs{"network_id": n.id, "cidr": fmt.Sprintf("10.2.%d.0/24", i), "ip_version": 4})
		}
		f.recheck()
		Eventually(f.status).Should(HaveField("Network.Subnets", HaveLen(1+added)))
		Expect(f.status().PrimarySubnetID).To(Equal(n.subnetIDs[0]))
	})

	It("is reported when its filter matches none or several", func() {
		f := newFixture()
		f.Spec.ManagedSubnets, f.Spec.Network = nil, &infrav1.NetworkParam{Filter: filterByName("theirs")}
		Expect(f.create().await(infrav1.NetworkReadyCondition, metav1.ConditionFalse, "NoMatch").Message).To(ContainSubstring("spec.network"))

		first, second := f.cloudCreate(simulator.Network, attrs{"name": "theirs"}), f.cloudCreate(simulator.Network, attrs{"name": "theirs"})
		f.recheck()
		Expect(f.await(ready, metav1.ConditionFalse, "SeveralMatches").Message).To(SatisfyAll(ContainSubstring(first), ContainSubstring(second)))
		f.delete()
		Expect(f.Requests().Writes()).To(BeEmpty())
	})
})

var _ = Describe("The external network", func() {
	It("must be named where there are several, and is then kept whatever its filter matches", func() {
		f := newFixture().withoutLoadBalancer()
		id, err := f.AddExternalNetwork("second")
		Expect(err).NotTo(HaveOccurred())
		blocked := f.create().await(ready, metav1.ConditionFalse, "SeveralMatches")
		Expect(blocked.Message).To(SatisfyAll(ContainSubstring("spec.externalNetwork"), ContainSubstring(id), ContainSubstring(cloud.PublicNetworkID())))
		Expect(f.Inventory().Of(simulator.Router)).To(BeEmpty())

		f.edit(func(o *infrav1.OpenStackCluster) {
			o.Spec.ExternalNetwork = &infrav1.NetworkParam{Filter: filterByName("second")}
		})
		f.await(ready, metav1.ConditionTrue, "")
		Expect(f.cloudOnly(simulator.Router)).To(HaveKeyWithValue("external_gateway_info", HaveKeyWithValue("network_id", id)))
		Expect(f.cloudOnly(simulator.FloatingIP)).To(HaveKeyWithValue("floating_network_id", id))

		_, err = f.AddExternalNetwork("second")
		Expect(err).NotTo(HaveOccurred())
		f.patchStatus("null")
		Eventually(f.status).Should(HaveField("ExternalNetwork", HaveValue(HaveField("ID", id))))
	})

	It("can be disabled, which leaves a managed network with no router", func() {
		f := newFixture().withoutLoadBalancer()
		f.Spec.DisableExternalNetwork, f.Spec.DisableAPIServerFloatingIP, f.Spec.APIServerFixedIP = new(true), new(true), "127.0.0.50"
		Expect(f.build().status().ExternalNetwork).To(BeNil())
		Expect(f.Inventory().Of(simulator.Subnet)).To(HaveLen(1))
		Expect(f.Inventory().Of(simulator.Router)).To(BeEmpty())
		Expect(f.Inventory().Of(simulator.FloatingIP)).To(BeEmpty())
		f.delete()
		Expect(f.Inventory()).To(BeEmpty())
	})
})
