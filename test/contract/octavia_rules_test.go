package contract

import (
	"net/http"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/monitors"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/pools"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A list that Octavia failed to apply", Ordered, func() {
	var (
		admin                                  *gophercloud.ServiceClient
		lb                                     balancer
		groupID, listenerID, siblingID, poolID string
		// inForce and requested change places whenever a list is applied.
		inForce, requested = "192.0.2.7/32", "198.51.100.7/32"
	)

	admitted := func() []string {
		var cidrs []string
		for _, rule := range must(groups.Get(ctx, admin, groupID).Extract()).Rules {
			if rule.Direction == "ingress" && rule.PortRangeMax == 6443 {
				cidrs = append(cidrs, rule.RemoteIPPrefix)
			}
		}
		return cidrs
	}
	rename := func(name string) error { return groups.Update(ctx, admin, groupID, groups.UpdateOpts{Name: name}).Err }
	put := func(path, kind string, fields object) error {
		return errorOf(send(octavia, http.MethodPut, "lbaas/"+path, object{kind: fields}))
	}

	BeforeAll(func() {
		admin = needAdminNeutron()
		lb = newBalancer(loadbalancers.CreateOpts{VipSubnetID: newSubnet(newNetwork("").ID, "10.6.0.0/24").ID})
		lb.settle()
		groupID = must(ports.Get(ctx, neutron, lb.VipPortID).Extract()).SecurityGroups[0]
		listenerID = lb.newListener(inForce).ID
		siblingID = must(listeners.Create(ctx, octavia, listeners.CreateOpts{LoadbalancerID: lb.ID, Protocol: listeners.ProtocolTCP, ProtocolPort: 8132}).Extract()).ID
		lb.settle()
		poolID = must(pools.Create(ctx, octavia, pools.CreateOpts{
			ListenerID: listenerID, Protocol: pools.ProtocolTCP, LBMethod: pools.LBMethodRoundRobin,
		}).Extract()).ID
		lb.settle()
	})

	// Octavia finds its group by name.
	BeforeEach(func() {
		Expect(rename(run)).To(Succeed())
		defer func() { Expect(rename("lb-" + lb.ID)).To(Succeed()) }()
		Expect(setList(listenerID, requested)).To(Succeed())
		lb.settle()
		Expect(getListener(listenerID).ProvisioningStatus).To(Equal("ERROR"))
		Expect(admitted()).To(ConsistOf(inForce))
	})

	expect := func(status, cidr string) {
		GinkgoHelper()
		lb.settle()
		Expect(getListener(listenerID)).To(And(HaveField("ProvisioningStatus", status), HaveField("AllowedCIDRs", ConsistOf(requested))))
		Expect(admitted()).To(ConsistOf(cidr))
	}

	DescribeTable("is not applied by", func(status string, write func() error) {
		Expect(write()).To(Succeed())
		expect(status, inForce)
	},
		Entry("a pool's update, which clears the ERROR", "ACTIVE", func() error { return put("pools/"+poolID, "pool", object{"name": run}) }),
		Entry("a new member, which clears the ERROR", "ACTIVE", func() error {
			return pools.CreateMember(ctx, octavia, poolID, pools.CreateMemberOpts{Address: "10.6.0.101", ProtocolPort: 6443}).Err
		}),
		Entry("a new monitor, which clears the ERROR", "ACTIVE", func() error {
			return monitors.Create(ctx, octavia, monitors.CreateOpts{PoolID: poolID, Type: monitors.TypeTCP, Delay: 10, Timeout: 5, MaxRetries: 5}).Err
		}),
		Entry("the load balancer's update, which leaves the ERROR", "ERROR", func() error {
			return put("loadbalancers/"+lb.ID, "loadbalancer", object{"description": run})
		}),
	)

	DescribeTable("is applied by", func(status string, write func() error) {
		Expect(write()).To(Succeed())
		expect(status, requested)
		inForce, requested = requested, inForce
	},
		Entry("the same list again", "ACTIVE", func() error { return setList(listenerID, requested) }),
		Entry("a change of tags", "ACTIVE", func() error { return put("listeners/"+listenerID, "listener", object{"tags": []string{run}}) }),
		Entry("the same default pool", "ACTIVE", func() error { return put("listeners/"+listenerID, "listener", object{"default_pool_id": poolID}) }),
		Entry("another listener's update, which leaves the ERROR", "ERROR", func() error {
			return put("listeners/"+siblingID, "listener", object{"name": run})
		}),
	)
})
