package contract

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/apiversions"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/monitors"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/pools"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/routers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("Octavia", Ordered, ContinueOnFailure, func() {
	var (
		subnet             *subnets.Subnet
		lb, other          balancer
		listener, stranger *listeners.Listener
		pool               *pools.Pool
	)

	BeforeAll(func() {
		subnet = newSubnet(newNetwork("").ID, "10.6.0.0/24")
		addInterface(newRouter().ID, routers.AddInterfaceOpts{SubnetID: subnet.ID})
		lb = newBalancer(loadbalancers.CreateOpts{VipSubnetID: subnet.ID, VipAddress: "10.6.0.9", Tags: []string{run + "-Tag"}})
		other = newBalancer(loadbalancers.CreateOpts{VipNetworkID: subnet.NetworkID})
		lb.settle()
		other.settle()
		listener = lb.newListener("192.0.2.7", "192.0.2.7/32")
		stranger = other.newListener()
		pool = must(pools.Create(ctx, octavia, pools.CreateOpts{
			Name: run, ListenerID: listener.ID, Protocol: pools.ProtocolTCP, LBMethod: pools.LBMethodRoundRobin,
		}).Extract())
		lb.settle()
	})

	update := func(fields object) error {
		_, err := send(octavia, http.MethodPut, "lbaas/listeners/"+listener.ID, object{"listener": fields})
		return err
	}

	It("lists each API version, among them 2.12, which brought allowed_cidrs", func() {
		Expect(all(apiversions.List(octavia), apiversions.ExtractAPIVersions)).To(
			ContainElements(withID("v2.9"), withID("v2.12"), HaveField("Status", "CURRENT")))
	})

	DescribeTable("refuses a load balancer with", func(options loadbalancers.CreateOpts, status int, text string) {
		options.VipSubnetID = subnet.ID
		Expect(loadbalancers.Create(ctx, octavia, options).Err).To(beRefused(status, "faultstring", text))
	},
		Entry("an unknown provider", loadbalancers.CreateOpts{Provider: "absent"}, http.StatusBadRequest, "is not enabled"),
		Entry("an unknown flavor", loadbalancers.CreateOpts{FlavorID: absentID}, http.StatusBadRequest, "Invalid flavor_id"),
		Entry("an unknown zone", loadbalancers.CreateOpts{AvailabilityZone: "absent"}, http.StatusBadRequest, "Invalid availability zone"),
		Entry("an address that is taken", loadbalancers.CreateOpts{VipAddress: "10.6.0.9"}, http.StatusInternalServerError, "already allocated"),
	)

	It("answers 500 to a load balancer on a network with no port security", func() {
		network := newNetwork("")
		Expect(send(neutron, http.MethodPut, "networks/"+network.ID, object{"network": object{"port_security_enabled": false}})).Error().To(Succeed())
		options := loadbalancers.CreateOpts{VipSubnetID: newSubnet(network.ID, "10.7.0.0/24").ID}
		Expect(loadbalancers.Create(ctx, octavia, options).Err).To(beRefused(http.StatusInternalServerError, "Port security must be enabled"))
	})

	It("gives the tenant the VIP's port, but neither the amphora's port nor the security group", func() {
		vip := must(ports.Get(ctx, neutron, lb.VipPortID).Extract())
		Expect(vip).To(And(
			HaveField("ProjectID", subnet.ProjectID), HaveField("DeviceOwner", "Octavia"), HaveField("DeviceID", "lb-"+lb.ID),
			HaveField("FixedIPs", ConsistOf(HaveField("IPAddress", "10.6.0.9"))), HaveField("SecurityGroups", HaveLen(1))))
		Expect(groups.Get(ctx, neutron, vip.SecurityGroups[0]).Err).To(beRefused(http.StatusNotFound))
		Expect(listPorts(ports.ListOpts{NetworkID: subnet.NetworkID})).To(ContainElement(And(
			HaveField("Name", HavePrefix("octavia-lb-vrrp-")), HaveField("ProjectID", Not(Equal(subnet.ProjectID))),
			HaveField("SecurityGroups", vip.SecurityGroups))))
	})

	It("leaves the amphora's port alone when the groups of the VIP's port change", func() {
		own := must(ports.Get(ctx, neutron, other.VipPortID).Extract()).SecurityGroups
		Expect(ports.Update(ctx, neutron, other.VipPortID, ports.UpdateOpts{SecurityGroups: &[]string{}}).Extract()).To(
			HaveField("SecurityGroups", BeEmpty()))
		Expect(listPorts(ports.ListOpts{NetworkID: subnet.NetworkID})).To(ContainElement(HaveField("SecurityGroups", own)))
	})

	It("makes a load balancer enabled, and takes a list while it is disabled", func() {
		Expect(other.AdminStateUp).To(BeTrue())
		for _, up := range []bool{false, true} {
			Expect(loadbalancers.Update(ctx, octavia, other.ID, loadbalancers.UpdateOpts{AdminStateUp: &up}).Err).To(Succeed())
			other.settle()
			Expect(all(loadbalancers.List(octavia, loadbalancers.ListOpts{ID: other.ID}), loadbalancers.ExtractLoadBalancers)).To(
				ConsistOf(HaveField("AdminStateUp", up)))
			Expect(setList(stranger.ID, "192.0.2.7/32")).To(Succeed())
			other.settle()
			Expect(getListener(stranger.ID)).To(And(HaveField("AdminStateUp", true), HaveField("AllowedCIDRs", ConsistOf("192.0.2.7/32"))))
		}
	})

	Describe("a listener's list", func() {
		It("loses its duplicates on POST", func() {
			Expect(listener.AllowedCIDRs).To(ConsistOf("192.0.2.7/32"))
		})

		It("is shown at once, in normal form, and changes with the tags in one PUT", func() {
			Expect(update(object{"allowed_cidrs": []string{"198.51.100.7/24", "192.0.2.8"}, "tags": []string{"b", "a"}})).To(Succeed())
			Expect(getListener(listener.ID).AllowedCIDRs).To(ConsistOf("192.0.2.8/32", "198.51.100.0/24"))
			lb.settle()
			Expect(getListener(listener.ID)).To(And(HaveField("Tags", ConsistOf("a", "b")), HaveField("ProvisioningStatus", "ACTIVE")))
		})

		It("stays as it is when it is left out", func() {
			Expect(update(object{"tags": []string{"c"}})).To(Succeed())
			lb.settle()
			Expect(getListener(listener.ID)).To(And(HaveField("Tags", ConsistOf("c")), HaveField("AllowedCIDRs", HaveLen(2))))
		})

		DescribeTable("is refused whole", func(status int, cidrs ...string) {
			before := getListener(listener.ID).AllowedCIDRs
			Expect(setList(listener.ID, append(cidrs, "203.0.113.0/24")...)).To(beRefused(status))
			lb.settle()
			Expect(getListener(listener.ID).AllowedCIDRs).To(ConsistOf(before))
		},
			Entry("for a space", http.StatusBadRequest, " 192.0.2.0/24"),
			Entry("for a leading zero", http.StatusBadRequest, "192.0.02.0/24"),
			Entry("for missing octets", http.StatusBadRequest, "10/8"),
			Entry("for a family that the VIP lacks", http.StatusBadRequest, "2001:db8::/64"),
			Entry("for a duplicate", http.StatusInternalServerError, "192.0.2.0/24", "192.0.2.0/24"),
			Entry("for entries that collide once masked", http.StatusInternalServerError, "192.0.2.1/24", "192.0.2.2/24"),
		)

		It("locks the load balancer while it is applied", func() {
			long := make([]string, 10)
			for i := range long {
				long[i] = fmt.Sprintf("192.0.2.%d/32", i)
			}
			Expect(setList(listener.ID, long...)).To(Succeed())
			Expect(setList(listener.ID, "192.0.2.7")).To(beRefused(http.StatusConflict, "immutable"))
			Expect(loadbalancers.Delete(ctx, octavia, lb.ID, loadbalancers.DeleteOpts{Cascade: true}).Err).To(beRefused(http.StatusConflict))
			lb.settle()
		})

		DescribeTable("is opened, and shown as null,", func(empty []string) {
			Expect(setList(listener.ID, "192.0.2.7")).To(Succeed())
			lb.settle()
			Expect(update(object{"allowed_cidrs": empty})).To(Succeed())
			lb.settle()
			Expect(send(octavia, http.MethodGet, "lbaas/listeners/"+listener.ID, nil)).To(
				HaveKeyWithValue("listener", HaveKeyWithValue("allowed_cidrs", BeNil())))
		},
			Entry("by []", []string{}),
			Entry("by null", []string(nil)),
		)
	})

	Describe("lists", func() {
		DescribeTable("are narrowed to one load balancer", func(key string) {
			Expect(send(octavia, http.MethodGet, "lbaas/listeners?"+key+"="+other.ID, nil)).To(
				HaveKeyWithValue("listeners", ConsistOf(HaveKeyWithValue("id", stranger.ID))))
			Expect(send(octavia, http.MethodGet, "lbaas/pools?"+key+"="+lb.ID, nil)).To(
				HaveKeyWithValue("pools", ConsistOf(HaveKeyWithValue("id", pool.ID))))
			Expect(send(octavia, http.MethodGet, "lbaas/pools?"+key+"="+other.ID, nil)).To(HaveKeyWithValue("pools", BeEmpty()))
		},
			Entry("by loadbalancer_id, which gophercloud sends", "loadbalancer_id"),
			Entry("by load_balancer_id", "load_balancer_id"),
		)

		It("ignore case in names and tags", func() {
			options := loadbalancers.ListOpts{Name: strings.ToUpper(run), Tags: []string{run + "-tAG"}}
			Expect(all(loadbalancers.List(octavia, options), loadbalancers.ExtractLoadBalancers)).To(ConsistOf(withID(lb.ID)))
		})

		It("are narrowed to a VIP's subnet or network", func() {
			for _, options := range []loadbalancers.ListOpts{{VipSubnetID: subnet.ID}, {VipNetworkID: subnet.NetworkID}} {
				Expect(all(loadbalancers.List(octavia, options), loadbalancers.ExtractLoadBalancers)).To(ConsistOf(withID(lb.ID), withID(other.ID)))
			}
		})

		It("lose their filters after the first page", func() {
			// Either can come first, when the two were made in the same second.
			var listings [][]listeners.Listener
			for _, id := range []string{lb.ID, other.ID} {
				listings = append(listings, all(listeners.List(octavia, listeners.ListOpts{LoadbalancerID: id, Limit: 1}), listeners.ExtractListeners))
			}
			Expect(listings).To(ContainElement(ContainElements(withID(listener.ID), withID(stranger.ID))))
		})

		It("refuse an unknown filter", func() {
			_, err := send(octavia, http.MethodGet, "lbaas/listeners?colour=red", nil)
			Expect(err).To(beRefused(http.StatusBadRequest))
		})
	})

	It("allows one listener on a port, one pool on a listener and one monitor on a pool", func() {
		Expect(lb.createListener().Err).To(beRefused(http.StatusConflict, "already using"))
		second := pools.CreateOpts{ListenerID: listener.ID, Protocol: pools.ProtocolTCP, LBMethod: pools.LBMethodRoundRobin}
		Expect(pools.Create(ctx, octavia, second).Err).To(beRefused(http.StatusConflict, "already has a default pool"))

		options := monitors.CreateOpts{PoolID: pool.ID, Type: monitors.TypeTCP, Delay: 10, Timeout: 5, MaxRetries: 5}
		monitor := must(monitors.Create(ctx, octavia, options).Extract())
		lb.settle()
		Expect(monitors.Create(ctx, octavia, options).Err).To(beRefused(http.StatusConflict, "already has a health monitor"))
		Expect(pools.Get(ctx, octavia, pool.ID).Extract()).To(HaveField("MonitorID", monitor.ID))
		Expect(all(monitors.List(octavia, monitors.ListOpts{PoolID: pool.ID}), monitors.ExtractMonitors)).To(ConsistOf(HaveField("MaxRetriesDown", 3)))
	})

	It("refuses a duplicate member, and replaces the members in a batch unless it is additive", func() {
		members := func() []pools.Member {
			lb.settle()
			return all(pools.ListMembers(octavia, pool.ID, nil), pools.ExtractMembers)
		}
		first := pools.CreateMemberOpts{Address: "10.6.0.101", ProtocolPort: 6443}
		Expect(pools.CreateMember(ctx, octavia, pool.ID, first).Err).To(Succeed())
		lb.settle()
		Expect(pools.CreateMember(ctx, octavia, pool.ID, first).Err).To(beRefused(http.StatusConflict, "already using"))

		batch := []pools.BatchUpdateMemberOpts{{Address: "10.6.0.102", ProtocolPort: 6443}}
		_, err := octavia.Put(ctx, octavia.ServiceURL("lbaas", "pools", pool.ID, "members?additive_only=true"), object{"members": batch}, nil, nil)
		Expect(err).NotTo(HaveOccurred())
		Expect(members()).To(HaveLen(2))
		Expect(pools.BatchUpdateMembers(ctx, octavia, pool.ID, batch).Err).To(Succeed())
		Expect(members()).To(ConsistOf(HaveField("Address", "10.6.0.102")))
	})

	It("keeps the pool of a deleted listener, and lets a new listener take it", func() {
		Expect(listeners.Delete(ctx, octavia, listener.ID).Err).To(Succeed())
		lb.settle()
		Expect(listeners.Get(ctx, octavia, listener.ID).Err).To(beRefused(http.StatusNotFound))
		Expect(pools.Get(ctx, octavia, pool.ID).Extract()).To(HaveField("Listeners", BeEmpty()))

		heir := must(listeners.Create(ctx, octavia, listeners.CreateOpts{
			LoadbalancerID: lb.ID, Protocol: listeners.ProtocolTCP, ProtocolPort: 6443, DefaultPoolID: pool.ID, Tags: []string{run},
		}).Extract())
		lb.settle()
		Expect(heir.Tags).To(ConsistOf(run))
		Expect(pools.Get(ctx, octavia, pool.ID).Extract()).To(HaveField("Listeners", ConsistOf(withID(heir.ID))))
	})

	It("deletes children only in a cascade, which leaves the floating IP detached", func() {
		floating := newFloatingIP(lb.VipPortID)
		Expect(loadbalancers.Delete(ctx, octavia, lb.ID, nil).Err).To(beRefused(http.StatusBadRequest, "children"))
		lb.delete()
		Expect(pools.Get(ctx, octavia, pool.ID).Err).To(beRefused(http.StatusNotFound))
		Expect(ports.Get(ctx, neutron, lb.VipPortID).Err).To(beRefused(http.StatusNotFound))
		Expect(floatingips.Get(ctx, neutron, floating.ID).Extract()).To(HaveField("PortID", ""))
	})
})
