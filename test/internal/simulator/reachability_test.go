package simulator_test

import (
	"net/http"
	"net/netip"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

var _ = Describe("Reachability", func() {
	const nodeAddress, subnet = "10.6.0.50", "10.6.0.0/24"
	var (
		listed, unlisted = netip.MustParseAddr(alice), netip.MustParseAddr(bob)

		s               *site
		groupID, nodeID string
	)

	BeforeEach(func() {
		s = newSite()
		groupID = s.group(alice)
		nodeID = s.node(nodeAddress, groupID)
	})

	paths := func(from netip.Addr) []string { return s.PathsTo(nodeID, sitePort, from) }
	forward := func(fields object) (string, netip.Addr) {
		id, address := s.float("")
		path := "floatingips/" + id + "/port_forwardings"
		return path + "/" + idIn(must(request(s.neutron, http.MethodPost, path, object{"port_forwarding": fields})), "port_forwarding"), address.Addr()
	}

	It("gives only neighbours a way to a private address, until its network is routed", func() {
		s.allow(groupID, "10.0.0.0/8")
		Expect(paths(listed)).To(BeEmpty())
		Expect(s.CanConnect(listed, at(nodeAddress))).To(BeFalse())
		Expect(paths(netip.MustParseAddr("10.7.0.9"))).To(BeEmpty())
		Expect(paths(netip.MustParseAddr("10.6.0.9"))).To(ConsistOf("private address 10.6.0.50:16443"))
		Expect(s.RouteNetwork(s.networkID)).To(Succeed())
		Expect(s.PathsToAddress(at(nodeAddress), listed)).To(ConsistOf("routed network 10.6.0.50:16443"))
		Expect(s.CanConnect(listed, at(nodeAddress))).To(BeTrue())
	})

	Describe("through a floating IP on the node", func() {
		var floating netip.AddrPort

		BeforeEach(func() { _, floating = s.float(nodeID) })

		It("follows the rules' ranges and ports", func() {
			Expect(paths(listed)).To(ConsistOf("floating IP " + floating.String()))
			Expect(s.CanConnect(listed, floating)).To(BeTrue())
			Expect(s.CanConnect(unlisted, floating)).To(BeFalse())
			Expect(s.PathsTo(nodeID, 22, listed)).To(BeEmpty())
		})

		DescribeTable("is open to everyone with", func(change object) {
			s.update("port", nodeID, change)
			Expect(s.CanConnect(unlisted, floating)).To(BeTrue())
		},
			Entry("no port security", object{"port_security_enabled": false, "security_groups": []string{}}),
			Entry("a direct port", object{"binding:vnic_type": "direct"}),
			Entry("a direct-physical port", object{"binding:vnic_type": "direct-physical"}),
			Entry("a macvtap port", object{"binding:vnic_type": "macvtap"}),
			Entry("a baremetal port", object{"binding:vnic_type": "baremetal"}),
		)

		It("counts a remote group's fixed IPs, and on ML2/OVS its address pairs", func() {
			workers := s.group()
			worker := s.node("10.6.0.60", workers)
			s.create("security_group_rule", object{"security_group_id": groupID, "direction": "ingress", "remote_group_id": workers})
			Expect(s.PortCanConnect(worker, at(nodeAddress))).To(BeTrue())
			Expect(paths(unlisted)).To(BeEmpty())
			s.update("port", worker, object{"allowed_address_pairs": []object{{"ip_address": "0.0.0.0/0"}}})
			Expect(paths(unlisted)).To(HaveLen(1))
			s.IgnoreAddressPairsInGroups()
			Expect(paths(unlisted)).To(BeEmpty())
		})

		It("counts a group that another project shares", func() {
			owner := s.cloud.NewProject()
			shared := (&site{neutron: owner.Clients().Network}).group(bob)
			Expect(owner.ShareGroup(shared, s.Project)).To(Succeed())
			s.update("port", nodeID, object{"security_groups": []string{groupID, shared}})
			Expect(s.CanConnect(unlisted, floating)).To(BeTrue())
		})

		It("locks the node out of its own floating IP, until that is admitted", func() {
			s.allow(groupID, subnet)
			Expect(s.SourceOf(nodeID, floating)).To(Equal(floating.Addr()))
			Expect(s.PortCanConnect(nodeID, floating)).To(BeFalse())
			s.allow(groupID, floating.Addr().String())
			Expect(s.PortCanConnect(nodeID, floating)).To(BeTrue())
		})

		It("drops the replies to a port whose groups are stateless", func() {
			s.allow(groupID, subnet)
			stateless := s.node("10.6.0.61", s.create("security_group", object{"stateful": false}))
			Expect(s.PortCanConnect(s.node("10.6.0.60", s.group()), at(nodeAddress))).To(BeTrue())
			Expect(s.PortCanConnect(stateless, at(nodeAddress))).To(BeFalse())
		})
	})

	It("follows a floating IP to the node that has its fixed address as a pair", func() {
		_, floating := s.float(s.node("10.6.0.99", s.group("0.0.0.0/0")))
		s.update("port", nodeID, object{"allowed_address_pairs": []object{{"ip_address": "10.6.0.99"}}})
		Expect(paths(listed)).To(ConsistOf("floating IP " + floating.String()))
		Expect(s.CanConnect(unlisted, floating)).To(BeFalse())
	})

	DescribeTable("follows a port forwarding", func(fields object) {
		fields["internal_port_id"] = nodeID
		path, address := forward(fields)
		outside := netip.AddrPortFrom(address, 8443)
		Expect(paths(listed)).To(ConsistOf("port forwarding " + outside.String()))
		Expect(s.CanConnect(listed, outside)).To(BeTrue())
		Expect(s.CanConnect(unlisted, outside)).To(BeFalse())
		Expect(s.CanConnect(listed, netip.AddrPortFrom(address, sitePort))).To(BeFalse())
		must(request(s.neutron, http.MethodDelete, path, nil))
		Expect(paths(listed)).To(BeEmpty())
	},
		Entry("of one port", object{"external_port": 8443, "internal_port": sitePort}),
		Entry("of a range", object{"external_port_range": "8440:8449", "internal_port_range": "16440:16449"}),
	)

	It("finds a global IPv6 address, and not a unique local one", func() {
		client := netip.MustParseAddr("2001:db8:ffff::1")
		for _, cidr := range []string{"2001:db8:6::/64", "fd00:6::/64"} {
			s.create("subnet", object{"network_id": s.networkID, "cidr": cidr, "ip_version": 6})
		}
		s.update("port", nodeID, object{"fixed_ips": []object{{"ip_address": "2001:db8:6::50"}, {"ip_address": "fd00:6::50"}}})
		s.allow(groupID, "0.0.0.0/0")
		Expect(paths(client)).To(BeEmpty())
		s.allow(groupID, "::/0")
		Expect(paths(client)).To(ConsistOf("global address [2001:db8:6::50]:16443"))
	})

	DescribeTable("finds a port on a provider network", func(external bool, path string) {
		networkID, _, err := s.AddProviderNetwork(simulator.ProviderNetwork{External: external, CIDRs: []string{"10.9.0.0/24"}})
		Expect(err).NotTo(HaveOccurred())
		nodeID = s.create("port", object{"network_id": networkID, "security_groups": []string{groupID}})
		Expect(paths(listed)).To(ConsistOf(HavePrefix(path)))
		Expect(paths(unlisted)).To(BeEmpty())
	},
		Entry("that is shared", false, "shared network 10.9.0."),
		Entry("that is external", true, "external network 10.9.0."),
	)

	Describe("through an amphora", func() {
		BeforeEach(func() {
			s.balance("amphora", bob, subnet)
			s.join()
		})

		It("needs the listener to admit the client, and the member to admit the amphora", func() {
			Expect(s.admitted(s.endpoint)).To(ConsistOf(bob))
			Expect(paths(unlisted)).To(BeEmpty())
			s.allow(groupID, subnet)
			Expect(paths(unlisted)).To(ConsistOf("floating IP " + s.endpoint.String() + ", through load balancer " + s.lbID))
			Expect(paths(listed)).To(BeEmpty())
		})

		It("sees a node at the floating IP as its router, or as its own floating IP", func() {
			router := must(s.SetRouterAddresses(s.routerID))[1]
			Expect(s.PortCanConnect(nodeID, s.vip)).To(BeTrue())
			Expect(s.SourceOf(nodeID, s.endpoint)).To(Equal(router))
			Expect(s.PortCanConnect(nodeID, s.endpoint)).To(BeFalse())
			s.setList(router.String())
			Expect(s.PortCanConnect(nodeID, s.endpoint)).To(BeTrue())
			_, own := s.float(nodeID)
			Expect(s.SourceOf(nodeID, s.endpoint)).To(Equal(own.Addr()))
			Expect(s.PortCanConnect(nodeID, s.endpoint)).To(BeFalse())
		})

		It("follows a port forwarding to the VIP", func() {
			s.update("floatingip", s.Inventory().Of(simulator.FloatingIP)[0].ID, object{"port_id": nil})
			Expect(s.admitted(s.endpoint)).To(BeEmpty())
			path, address := forward(object{"internal_port_id": s.vipPortID, "external_port": 18443, "internal_port": sitePort})
			Expect(s.admitted(netip.AddrPortFrom(address, 18443))).To(ConsistOf(bob))
			must(request(s.neutron, http.MethodDelete, path, nil))
			Expect(s.admitted(netip.AddrPortFrom(address, 18443))).To(BeEmpty())
		})
	})

	Describe("through provider ovn", func() {
		BeforeEach(func() { s.balance("ovn") })

		It("is decided by the members' groups", func() {
			Expect(s.admitted(s.endpoint)).To(BeEmpty())
			s.join()
			Expect(s.admitted(s.endpoint)).To(ConsistOf(alice))
			Expect(paths(listed)).To(ConsistOf(ContainSubstring(s.lbID)))
			Expect(paths(unlisted)).To(BeEmpty())
		})

		It("shows a member its own traffic as from the address that it dialled", func() {
			s.join()
			s.allow(groupID, subnet)
			worker := s.node("10.6.0.60", s.group())
			Expect(s.SourceOf(worker, s.endpoint)).To(Equal(netip.MustParseAddr("10.6.0.60")))
			Expect(s.PortCanConnect(worker, s.endpoint)).To(BeTrue())
			Expect(s.PortCanConnect(nodeID, s.vip)).To(BeTrue())
			Expect(s.SourceOf(nodeID, s.endpoint)).To(Equal(s.endpoint.Addr()))
			Expect(s.PortCanConnect(nodeID, s.endpoint)).To(BeFalse())
			s.allow(groupID, s.endpoint.Addr().String())
			Expect(s.PortCanConnect(nodeID, s.endpoint)).To(BeTrue())
		})
	})
})
