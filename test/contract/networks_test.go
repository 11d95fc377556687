package contract

import (
	"net/http"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/attributestags"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func newNetwork(description string) *networks.Network {
	GinkgoHelper()
	network := must(networks.Create(ctx, neutron, networks.CreateOpts{Name: run, Description: description}).Extract())
	deleteLater("networks/" + network.ID)
	return network
}

// newSubnet makes a subnet that goes when its network does.
func newSubnet(networkID, cidr string) *subnets.Subnet {
	GinkgoHelper()
	version := gophercloud.IPv4
	if strings.Contains(cidr, ":") {
		version = gophercloud.IPv6
	}
	return must(subnets.Create(ctx, neutron, subnets.CreateOpts{Name: run, NetworkID: networkID, CIDR: cidr, IPVersion: version}).Extract())
}

func newPort(options ports.CreateOpts) *ports.Port {
	GinkgoHelper()
	options.Name = run
	port := must(ports.Create(ctx, neutron, options).Extract())
	deleteLater("ports/" + port.ID)
	return port
}

func listPorts(options ports.ListOpts) []ports.Port {
	GinkgoHelper()
	return all(ports.List(neutron, options), ports.ExtractPorts)
}

var _ = Describe("Neutron's networks", Ordered, ContinueOnFailure, func() {
	var first, second *networks.Network
	var subnet *subnets.Subnet

	BeforeAll(func() {
		first, second = newNetwork(run+" first"), newNetwork(run+" second")
		subnet = newSubnet(first.ID, "10.6.0.0/24")
	})

	list := func(options networks.ListOpts) []networks.Network {
		options.Name = run
		return all(networks.List(neutron, options), networks.ExtractNetworks)
	}

	It("may share a name, and are told apart by description, ID or project", func() {
		Expect(list(networks.ListOpts{ProjectID: first.ProjectID})).To(ConsistOf(withID(first.ID), withID(second.ID)))
		Expect(list(networks.ListOpts{Description: run + " second"})).To(ConsistOf(withID(second.ID)))
		Expect(list(networks.ListOpts{ID: first.ID})).To(ConsistOf(withID(first.ID)))
		Expect(list(networks.ListOpts{Description: run})).To(BeEmpty())
		Expect(list(networks.ListOpts{ProjectID: absentID})).To(BeEmpty())
	})

	It("are filtered without regard to case", func() {
		Expect(list(networks.ListOpts{Description: strings.ToUpper(first.Description)})).To(ConsistOf(withID(first.ID)))
	})

	It("keep their filters from page to page", func() {
		Expect(list(networks.ListOpts{Limit: 1})).To(ConsistOf(withID(first.ID), withID(second.ID)))
	})

	It("take tags in a second request, and are filtered by them", func() {
		for id, tags := range map[string][]string{first.ID: {"b", "a"}, second.ID: {"b"}} {
			Expect(attributestags.ReplaceAll(ctx, neutron, "networks", id, attributestags.ReplaceAllOpts{Tags: tags}).Extract()).To(ConsistOf(tags))
		}
		Expect(list(networks.ListOpts{Tags: "a,b"})).To(ConsistOf(withID(first.ID)))
		Expect(list(networks.ListOpts{TagsAny: "a,b"})).To(HaveLen(2))
		Expect(list(networks.ListOpts{NotTags: "a,b"})).To(ConsistOf(withID(second.ID)))
		Expect(list(networks.ListOpts{NotTagsAny: "a,b"})).To(BeEmpty())
	})

	DescribeTable("refuse tags", func(tags ...string) {
		Expect(attributestags.ReplaceAll(ctx, neutron, "networks", first.ID, attributestags.ReplaceAllOpts{Tags: tags}).Err).To(
			beRefused(http.StatusBadRequest))
	},
		Entry("that repeat", "a", "a"),
		Entry("of over 255 characters", strings.Repeat("x", 256)),
	)

	DescribeTable("refuse", func(fields object, status int) {
		reply, err := send(neutron, http.MethodPost, "networks", object{"network": fields})
		if made, ok := reply["network"].(object); ok {
			deleteLater("networks/" + made["id"].(string))
		}
		Expect(err).To(beRefused(status, "NeutronError"))
	},
		Entry("tags at creation", object{"tags": []string{"a"}}, http.StatusBadRequest),
		Entry("a description of over 255 characters", object{"description": strings.Repeat("x", 256)}, http.StatusBadRequest),
		Entry("to be shared by a tenant", object{"shared": true}, http.StatusForbidden),
	)

	It("refuse an unknown filter, and name what is not found", func() {
		_, err := send(neutron, http.MethodGet, "networks?colour=red", nil)
		Expect(err).To(beRefused(http.StatusBadRequest))
		Expect(networks.Get(ctx, neutron, absentID).Err).To(beRefused(http.StatusNotFound, "NetworkNotFound"))
	})

	It("hide the external network's subnets", func() {
		Expect(must(networks.Get(ctx, neutron, publicID).Extract()).Subnets).NotTo(BeEmpty())
		Expect(all(subnets.List(neutron, subnets.ListOpts{NetworkID: publicID}), subnets.ExtractSubnets)).To(BeEmpty())
	})

	It("give a subnet its first address as gateway, and the rest as pool", func() {
		Expect(subnet.GatewayIP).To(Equal("10.6.0.1"))
		Expect(subnet.AllocationPools).To(ConsistOf(subnets.AllocationPool{Start: "10.6.0.2", End: "10.6.0.254"}))
	})

	It("give an IPv6 subnet the address of its prefix as gateway", func() {
		v6 := newSubnet(second.ID, "2001:db8:6::/64")
		Expect(v6.GatewayIP).To(Equal("2001:db8:6::"))
		Expect(v6.AllocationPools).To(ConsistOf(subnets.AllocationPool{Start: "2001:db8:6::1", End: "2001:db8:6:0:ffff:ffff:ffff:ffff"}))
	})

	It("mask a subnet's host bits", func() {
		Expect(newSubnet(second.ID, "10.8.0.9/24").CIDR).To(Equal("10.8.0.0/24"))
	})

	DescribeTable("refuse a subnet", func(options subnets.CreateOpts, status int) {
		options.NetworkID, options.IPVersion = first.ID, gophercloud.IPv4
		Expect(subnets.Create(ctx, neutron, options).Err).To(beRefused(status))
	},
		Entry("that overlaps another", subnets.CreateOpts{CIDR: "10.6.0.0/16"}, http.StatusBadRequest),
		Entry("on loopback with DHCP", subnets.CreateOpts{CIDR: "127.6.0.0/24"}, http.StatusBadRequest),
		Entry("with a bad name server", subnets.CreateOpts{CIDR: "10.7.0.0/24", DNSNameservers: []string{"dns"}}, http.StatusBadRequest),
		Entry("whose pool is outside it",
			subnets.CreateOpts{CIDR: "10.7.0.0/24", AllocationPools: []subnets.AllocationPool{{Start: "10.7.0.5", End: "10.7.1.5"}}}, http.StatusBadRequest),
		Entry("whose pool holds its gateway",
			subnets.CreateOpts{CIDR: "10.7.0.0/24", AllocationPools: []subnets.AllocationPool{{Start: "10.7.0.1", End: "10.7.0.5"}}}, http.StatusConflict),
	)

	It("give an address to one port only, and stay while a port is there", func() {
		options := ports.CreateOpts{NetworkID: first.ID, FixedIPs: []ports.IP{{SubnetID: subnet.ID, IPAddress: "10.6.0.77"}}}
		port := newPort(options)
		Expect(port.SecurityGroups).To(HaveLen(1), "a port gets the default group")
		Expect(listPorts(ports.ListOpts{FixedIPs: []ports.FixedIPOpts{{SubnetID: subnet.ID, IPAddress: "10.6.0.77"}}})).To(ConsistOf(withID(port.ID)))
		Expect(ports.Create(ctx, neutron, options).Err).To(beRefused(http.StatusConflict, "IpAddressAlreadyAllocated"))
		Expect(subnets.Delete(ctx, neutron, subnet.ID).Err).To(beRefused(http.StatusConflict, "SubnetInUse"))
		Expect(networks.Delete(ctx, neutron, first.ID).Err).To(beRefused(http.StatusConflict, "NetworkInUse"))
	})

	It("take their subnets with them", func() {
		Expect(networks.Delete(ctx, neutron, first.ID).Err).To(Succeed())
		Expect(subnets.Get(ctx, neutron, subnet.ID).Err).To(beRefused(http.StatusNotFound, "SubnetNotFound"))
	})
})
