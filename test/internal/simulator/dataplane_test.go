package simulator_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"syscall"

	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/pools"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/routers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

var _ = Describe("A listener", func() {
	const port = 16443
	var (
		friend, stranger = netip.MustParseAddr("127.0.0.2"), netip.MustParseAddr("127.0.0.3")

		options                                simulator.Options
		cloud                                  *simulator.Cloud
		project                                *simulator.Project
		clients                                simulator.Clients
		routerID, lbID, floatingID, listenerID string
		endpoint                               netip.AddrPort
	)

	status := func() string { return project.LoadBalancers()[0].Status }
	state := func() simulator.ListenerState { return project.Listeners()[0] }
	listen := func(port int) string {
		made := must(listeners.Create(ctx, clients.LoadBalancer, listeners.CreateOpts{
			LoadbalancerID: lbID, Protocol: listeners.ProtocolTCP, ProtocolPort: port, AllowedCIDRs: []string{friend.String()},
		}).Extract())
		Eventually(status).Should(Equal("ACTIVE"))
		return made.ID
	}
	put := func(cidrs ...string) error {
		return listeners.Update(ctx, clients.LoadBalancer, listenerID, listeners.UpdateOpts{AllowedCIDRs: &cidrs}).Err
	}
	apply := func(cidrs ...string) {
		Expect(put(cidrs...)).To(Succeed())
		Eventually(status).Should(Equal("ACTIVE"))
	}
	read := func(from netip.Addr, request string) (string, error) {
		conn, err := new(net.Dialer).DialTCP(ctx, "tcp", netip.AddrPortFrom(from, 0), endpoint)
		if err != nil {
			return "", err
		}
		DeferCleanup(conn.Close)
		if request != "" {
			must(io.WriteString(conn, request))
		}
		reply, err := io.ReadAll(conn)
		return string(reply), err
	}

	BeforeEach(func() { options = simulator.Options{} })

	JustBeforeEach(func() {
		cloud = start(options)
		project = cloud.NewProject()
		clients = project.Clients()
		network := must(networks.Create(ctx, clients.Network, networks.CreateOpts{}).Extract())
		subnet := must(subnets.Create(ctx, clients.Network, subnets.CreateOpts{NetworkID: network.ID, CIDR: "10.6.0.0/24", IPVersion: 4}).Extract())
		routerID = must(routers.Create(ctx, clients.Network, routers.CreateOpts{GatewayInfo: &routers.GatewayInfo{NetworkID: cloud.PublicNetworkID()}}).Extract()).ID
		must(routers.AddInterface(ctx, clients.Network, routerID, routers.AddInterfaceOpts{SubnetID: subnet.ID}).Extract())
		lb := must(loadbalancers.Create(ctx, clients.LoadBalancer, loadbalancers.CreateOpts{VipSubnetID: subnet.ID}).Extract())
		floating := must(floatingips.Create(ctx, clients.Network, floatingips.CreateOpts{FloatingNetworkID: cloud.PublicNetworkID(), PortID: lb.VipPortID}).Extract())
		lbID, floatingID, endpoint = lb.ID, floating.ID, netip.AddrPortFrom(netip.MustParseAddr(floating.FloatingIP), port)
		Eventually(status).Should(Equal("ACTIVE"))
		listenerID = listen(port)
	})

	It("greets a listed address, and resets any other with no byte sent", func() {
		Expect(read(friend, "")).To(Equal(simulator.Greeting))
		reply, err := read(stranger, "")
		Expect(err).To(MatchError(syscall.ECONNRESET))
		Expect(reply).To(BeEmpty())
		Expect(state().Endpoints).To(ConsistOf(endpoint))
	})

	It("has a list in force only once that has been applied", func() {
		release := must(project.HoldLoadBalancer(lbID))
		_, inForce := project.InForce(listenerID)
		Expect(inForce).To(BeFalse())

		release()
		apply(stranger.String())
		rules, inForce := project.InForce(listenerID)
		Expect(inForce).To(BeTrue())
		Expect(rules.CIDRs()).To(ConsistOf("127.0.0.3/32"))
	})

	Context("in a cloud with no sockets", func() {
		BeforeEach(func() { options.NoSockets = true })

		It("has its rules, and nowhere to connect to", func() {
			Expect(state().Applied.Admits(friend)).To(BeTrue())
			Expect(state().Endpoints).To(BeEmpty())
		})
	})

	Context("whose backend needs members", func() {
		BeforeEach(func() { options.BackendsNeedMembers = true })

		It("hangs up on those that it admits, unless its pool has a member", func() {
			backend := httptest.NewServer(http.NotFoundHandler())
			DeferCleanup(backend.Close)
			Expect(project.SetBackend(port, netip.MustParseAddrPort(backend.Listener.Addr().String()))).To(Succeed())
			get := func() (string, error) { return read(friend, "GET / HTTP/1.0\r\n\r\n") }
			pool := must(pools.Create(ctx, clients.LoadBalancer, pools.CreateOpts{
				ListenerID: listenerID, Protocol: pools.ProtocolTCP, LBMethod: pools.LBMethodRoundRobin,
			}).Extract())
			Eventually(status).Should(Equal("ACTIVE"))
			Expect(get()).To(BeEmpty())

			member := must(pools.CreateMember(ctx, clients.LoadBalancer, pool.ID, pools.CreateMemberOpts{Address: "10.6.0.9", ProtocolPort: 6443}).Extract())
			Eventually(status).Should(Equal("ACTIVE"))
			Expect(get()).To(HavePrefix("HTTP/1.0 404"))
			Expect(project.Members()).To(And(Equal(state().Members), ConsistOf(HaveField("Address", netip.MustParseAddrPort("10.6.0.9:6443")))))

			Expect(pools.DeleteMember(ctx, clients.LoadBalancer, pool.ID, member.ID).Err).To(Succeed())
			Eventually(status).Should(Equal("ACTIVE"))
			Expect(get()).To(BeEmpty())
		})
	})

	It("follows its list, and is open when that is empty", func() {
		apply(stranger.String())
		Expect(simulator.Probe(ctx, friend, endpoint)).To(BeFalse())
		Expect(simulator.Probe(ctx, stranger, endpoint)).To(BeTrue())
		Expect(state().History.EverOpen()).To(BeFalse())
		apply()
		Expect(simulator.Probe(ctx, friend, endpoint)).To(BeTrue())
		Expect(state().History.EverOpen()).To(BeTrue())
	})

	It("has a gap when a prefix is swapped, and none when one is kept", func() {
		apply(friend.String(), "127.0.0.0/30")
		apply("127.0.0.0/30")
		Expect(state().History.AlwaysAdmitted(friend)).To(BeTrue())
		apply("127.0.0.0/29")
		Expect(state().History.AlwaysAdmitted(friend)).To(BeFalse())
	})

	It("pipes an admitted peer to its backend", func() {
		backend := httptest.NewServer(http.NotFoundHandler())
		DeferCleanup(backend.Close)
		Expect(project.SetBackend(port, netip.MustParseAddrPort(backend.Listener.Addr().String()))).To(Succeed())
		Expect(read(friend, "GET / HTTP/1.0\r\n\r\n")).To(ContainSubstring("404 page not found"))
		Expect(simulator.Probe(ctx, friend, endpoint)).To(BeTrue())
		Expect(simulator.Probe(ctx, stranger, endpoint)).To(BeFalse())
	})

	It("admits everyone on a peer port", func() {
		listen(1025)
		Expect(simulator.Probe(ctx, stranger, netip.AddrPortFrom(endpoint.Addr(), 1025))).To(BeTrue())
	})

	It("goes from a floating IP that is detached", func() {
		Expect(floatingips.Update(ctx, clients.Network, floatingID, floatingips.UpdateOpts{PortID: new("")}).Err).To(Succeed())
		Expect(simulator.Probe(ctx, friend, endpoint)).To(BeFalse())
	})

	It("goes with its load balancer, and leaves its history", func() {
		Expect(loadbalancers.Delete(ctx, clients.LoadBalancer, lbID, loadbalancers.DeleteOpts{Cascade: true}).Err).To(Succeed())
		Eventually(project.LoadBalancers).Should(BeEmpty())
		Expect(simulator.Probe(ctx, friend, endpoint)).To(BeFalse())
		Expect(project.DeletedListeners()[0].History.EverAdmitted(friend)).To(BeTrue())
	})

	It("is left in ERROR with half its rules when applying fails, and the same PUT repairs it", func() {
		stop := project.FailListenerApplies()
		apply("127.0.0.3", "127.0.0.4")
		Expect(state().Status).To(Equal("ERROR"))
		Expect(state().Requested.Prefixes).To(HaveLen(2))
		Expect(state().Applied.CIDRs()).To(ConsistOf("127.0.0.3/32"))
		stop()
		apply("127.0.0.3", "127.0.0.4")
		Expect(state()).To(And(HaveField("Status", "ACTIVE"), HaveField("Applied", state().Requested)))
	})

	It("takes no change while its load balancer is held or broken", func() {
		for want, disturb := range map[string]func(string) (func(), error){
			"PENDING_UPDATE": project.HoldLoadBalancer, "ERROR": project.BreakLoadBalancer,
		} {
			undo := must(disturb(lbID))
			Expect(status()).To(Equal(want))
			Expect(put(stranger.String())).To(haveStatus(http.StatusConflict))
			undo()
			apply(stranger.String())
		}
	})

	It("sits behind a router whose addresses can change", func() {
		wanted := []netip.Addr{netip.MustParseAddr("2001:db8::99"), endpoint.Addr().Next()}
		Expect(project.SetRouterAddresses(routerID, wanted[1], wanted[0])).To(Equal(wanted))
		Expect(must(routers.Get(ctx, clients.Network, routerID).Extract()).GatewayInfo.ExternalFixedIPs).To(
			HaveExactElements(HaveField("IPAddress", wanted[0].String()), HaveField("IPAddress", wanted[1].String())))
	})
})

var _ = Describe("The data plane", func() {
	It("refuses addresses that are not loopback", func() {
		// The context has ended, so nothing is dialled even if the guard fails.
		ended, cancel := context.WithCancel(ctx)
		cancel()
		outside := netip.MustParseAddrPort("192.0.2.1:6443")
		_, err := simulator.Probe(ended, netip.MustParseAddr("127.0.0.2"), outside)
		Expect(err).To(MatchError(ContainSubstring("must be loopback")))
		Expect(start(simulator.Options{}).NewProject().SetBackend(6443, outside)).To(MatchError(ContainSubstring("not a loopback")))
	})
})
