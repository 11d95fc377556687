package contract

import (
	"net/http"

	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/pools"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// These are the lab's stand-in providers, and the defects of its release.
var _ = Describe("The lab's Octavia", Ordered, ContinueOnFailure, func() {
	var subnet *subnets.Subnet

	BeforeAll(func() {
		needStandIns()
		subnet = newSubnet(newNetwork("").ID, "10.6.0.0/24")
	})

	graph := func(provider string) loadbalancers.CreateOpts {
		return loadbalancers.CreateOpts{VipSubnetID: subnet.ID, Provider: provider, Listeners: []listeners.CreateOpts{{
			Protocol: listeners.ProtocolTCP, ProtocolPort: 6443, AllowedCIDRs: []string{"192.0.2.7/32"},
			DefaultPool: &pools.CreateOpts{Name: run, Protocol: pools.ProtocolTCP, LBMethod: pools.LBMethodRoundRobin},
		}}}
	}

	It("answers 501 for ovn to any list, and to every algorithm but SOURCE_IP_PORT", func() {
		lb := newBalancer(loadbalancers.CreateOpts{VipSubnetID: subnet.ID, Provider: "ovn"})
		lb.settle()
		Expect(lb.createListener("192.0.2.7").Err).To(beRefused(http.StatusNotImplemented, "allowed_cidrs"))
		listener := lb.newListener()
		Expect(setList(listener.ID, "192.0.2.7")).To(beRefused(http.StatusNotImplemented, "allowed_cidrs"))
		Expect(getListener(listener.ID).AllowedCIDRs).To(BeEmpty())

		options := pools.CreateOpts{ListenerID: listener.ID, Protocol: pools.ProtocolTCP, LBMethod: pools.LBMethodRoundRobin}
		Expect(pools.Create(ctx, octavia, options).Err).To(beRefused(http.StatusNotImplemented, "ROUND_ROBIN"))
		options.LBMethod = pools.LBMethodSourceIpPort
		Expect(pools.Create(ctx, octavia, options).Err).To(Succeed())
	})

	It("cannot apply a list with two families: the listener shows it and ERROR, under an ACTIVE load balancer", func() {
		v6 := newSubnet(subnet.NetworkID, "2001:db8:6::/64")
		lb := newBalancer(loadbalancers.CreateOpts{VipSubnetID: subnet.ID, AdditionalVips: []loadbalancers.AdditionalVip{{SubnetID: v6.ID}}})
		lb.settle()
		listener := lb.newListener()
		Expect(setList(listener.ID, "192.0.2.7")).To(Succeed())
		lb.settle()
		Expect(getListener(listener.ID)).To(And(HaveField("ProvisioningStatus", "ERROR"), HaveField("AllowedCIDRs", ConsistOf("192.0.2.7/32"))))

		Expect(setList(listener.ID)).To(Succeed())
		lb.settle()
		Expect(getListener(listener.ID).ProvisioningStatus).To(Equal("ACTIVE"))
	})

	It("leaves the listeners and pools of a single-call create PENDING_CREATE", func() {
		lb := newBalancer(graph("amphora"))
		lb.settle()
		Expect(getListener(lb.Listeners[0].ID).ProvisioningStatus).To(Equal("PENDING_CREATE"))
		Expect(pools.Get(ctx, octavia, lb.Pools[0].ID).Extract()).To(HaveField("ProvisioningStatus", "PENDING_CREATE"))
	})

	It("leaks the VIP's port when it refuses a single-call create", func() {
		Expect(loadbalancers.Create(ctx, octavia, graph("no-cidrs")).Err).To(beRefused(http.StatusNotImplemented))
		leaked := listPorts(ports.ListOpts{NetworkID: subnet.NetworkID})
		for _, port := range leaked {
			deleteLater("ports/" + port.ID)
		}
		Expect(leaked).To(ConsistOf(HaveField("DeviceOwner", "Octavia")))
	})
})
