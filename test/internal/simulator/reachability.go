package simulator

import (
	"fmt"
	"net/netip"
	"slices"
)

// CanConnect says whether a client can open a TCP connection to a floating IP, a VIP or a fixed
// address of the project. It goes by the rules that are applied, never by those that a listener
// shows, and dials nothing. It takes it that something listens behind every port but a VIP's.
//
// A client has a route to a fixed address that is global or loopback, that is on a shared or
// external network or one of RouteNetwork, or that is on the client's own network or router.
func (p *Project) CanConnect(from netip.Addr, to netip.AddrPort) bool {
	defer p.lock()()
	c := p.cloud
	return slices.ContainsFunc(p.targets(to), func(t target) bool {
		routed := slices.ContainsFunc(c.entrancesFor(t, from), func(e entrance) bool { return e.at == to })
		return routed && c.answers(t, from)
	})
}

// PathsTo describes each way by which a client reaches a TCP port behind a Neutron
// port, directly or through one of the project's load balancers.
func (p *Project) PathsTo(portID string, tcpPort int, from netip.Addr) []string {
	defer p.lock()()
	port := p.cloud.byID[portID]
	if port == nil || port.kind != Port {
		return nil
	}
	return p.pathsTo(port, tcpPort, from)
}

// PathsToAddress is PathsTo for the port that has a fixed address, such as a pool member's.
func (p *Project) PathsToAddress(fixed netip.AddrPort, from netip.Addr) []string {
	defer p.lock()()
	var paths []string
	for _, port := range p.tables[Port] {
		if hasAddress(port, fixed.Addr()) {
			paths = append(paths, p.pathsTo(port, int(fixed.Port()), from)...)
		}
	}
	return paths
}

func (p *Project) pathsTo(port *resource, tcpPort int, from netip.Addr) []string {
	c := p.cloud
	var paths []string
	for _, owner := range port.parent.kids(Port) {
		for _, addr := range addressesOf(owner.docs("fixed_ips")) {
			if t := (target{owner, netip.AddrPortFrom(addr, uint16(tcpPort))}); slices.Contains(receivers(t), port) && c.admitsAt(port, t, from) {
				paths = append(paths, each(c.entrancesFor(t, from), entrance.String)...)
			}
		}
	}
	for _, listener := range p.tables[Listener] {
		reached := slices.ContainsFunc(c.backends(listener), func(member target) bool {
			return member.port == port && int(member.at.Port()) == tcpPort && c.memberAdmits(listener, member, from)
		})
		if reached && c.vipAdmits(listener, from) {
			for _, way := range c.entrancesFor(vipOf(listener), from) {
				paths = append(paths, fmt.Sprintf("%s, through load balancer %s", way, listener.parent.id))
			}
		}
	}
	return paths
}

// SourceOf gives the address that a connection from behind a port seems to come from, or zero
// if it has no way there. To a neighbour that is its fixed address, and otherwise its floating IP
// or its router's address. Provider ovn sees a neighbour's fixed address at its floating IP too,
// and a member of its pool meets itself coming from the address that it dialled.
func (p *Project) SourceOf(portID string, to netip.AddrPort) netip.Addr {
	defer p.lock()()
	port, err := p.own(Port, portID)
	if err != nil {
		return netip.Addr{}
	}
	for _, t := range p.targets(to) {
		if listener := ovnListener(t); listener != nil && slices.ContainsFunc(p.cloud.backends(listener), func(m target) bool { return m.port == port }) {
			return to.Addr()
		}
	}
	return p.sourceOf(port, to)
}

// sourceOf is SourceOf, as any other port sees it.
func (p *Project) sourceOf(port *resource, to netip.AddrPort) netip.Addr {
	c, fixed := p.cloud, fixedSource(port, to.Addr())
	for _, t := range p.targets(to) {
		if c.isNeighbour(t.port, fixed) && (t.at == to || ovnListener(t) != nil) {
			return fixed
		}
	}
	return c.translatedSource(port, to.Addr())
}

// PortCanConnect says whether a server can count on connecting from a port to one of the project's
// addresses. Provider ovn may pick any member, so all of them must admit it, itself included.
func (p *Project) PortCanConnect(portID string, to netip.AddrPort) bool {
	defer p.lock()()
	c := p.cloud
	port, err := p.own(Port, portID)
	if err != nil {
		return false
	}
	source := p.sourceOf(port, to)
	if !source.IsValid() || !c.portLetsOut(port, to) {
		return false
	}
	return slices.ContainsFunc(p.targets(to), func(t target) bool {
		if !slices.ContainsFunc(c.entrancesFor(t, source), func(e entrance) bool { return e.at == to }) {
			return false
		}
		listener := ovnListener(t)
		if listener == nil {
			return c.answers(t, source)
		}
		members := c.backends(listener)
		return listening(listener) && len(members) > 0 && !slices.ContainsFunc(members, func(member target) bool {
			if member.port == port {
				return !c.memberAdmits(listener, member, to.Addr())
			}
			return !c.memberAdmits(listener, member, source)
		})
	})
}

// answers says whether a client whose packets have come to a target gets its connection.
func (c *Cloud) answers(t target, client netip.Addr) bool {
	return slices.ContainsFunc(receivers(t), func(port *resource) bool { return c.admitsAt(port, t, client) })
}

// admitsAt asks one of a target's receivers: a VIP's listener, or any other port's groups.
func (c *Cloud) admitsAt(receiver *resource, t target, client netip.Addr) bool {
	if listener, isVIP := listenerAt(t); isVIP {
		return listener != nil && c.accepts(listener, client)
	}
	return c.portAdmits(receiver, client, int(t.at.Port()))
}

// listenerAt gives the TCP listener on a target, if it has one, and says whether the target is a VIP.
func listenerAt(t target) (listener *resource, isVIP bool) {
	for _, lb := range t.port.project.tables[LoadBalancer] {
		if lb.str("vip_port_id") != t.port.id {
			continue
		}
		for _, listener := range lb.kids(Listener) {
			if vipOf(listener) == t && transportOf(listener) == "tcp" {
				return listener, true
			}
		}
		return nil, true
	}
	return nil, false
}

func ovnListener(t target) *resource {
	if listener, _ := listenerAt(t); listener != nil && keepsSource(listener) {
		return listener
	}
	return nil
}

// keepsSource says whether a listener hands on its clients' packets as they are. The others are proxies.
func keepsSource(listener *resource) bool { return listener.parent.str("provider") == "ovn" }

// accepts says whether a client gets a connection from a listener. A proxy answers for itself, even with no members.
func (c *Cloud) accepts(listener *resource, client netip.Addr) bool {
	return c.vipAdmits(listener, client) && (!keepsSource(listener) ||
		slices.ContainsFunc(c.backends(listener), func(member target) bool { return c.memberAdmits(listener, member, client) }))
}

// backends lists the members that a listener sends to. One whose address no port has gets a nil port.
func (c *Cloud) backends(listener *resource) []target {
	pool := c.byID[listener.str("default_pool_id")]
	if pool == nil || !pool.flag("admin_state_up") {
		return nil
	}
	return each(where(pool.kids(Member), serves), func(member *resource) target {
		found, network := target{at: memberState(member).Address}, listener.parent.balancer.amphoraPort.parent
		if subnet := c.byID[member.str("subnet_id")]; subnet != nil {
			network = subnet.parent
		}
		// Its own network comes first, since private ranges can repeat.
		for _, port := range slices.Concat(network.kids(Port), listener.project.tables[Port]) {
			if found.port == nil && hasAddress(port, found.at.Addr()) {
				found.port = port
			}
		}
		return found
	})
}

// memberAdmits says whether a member takes what a listener sends it for a client.
func (c *Cloud) memberAdmits(listener *resource, member target, client netip.Addr) bool {
	if member.port == nil {
		return false
	}
	if !keepsSource(listener) {
		client = c.proxySource(listener.parent, member)
	}
	return c.portAdmits(member.port, client, int(member.at.Port()))
}

// proxySource is the amphora's address. On another network than the VIP's, the last
// address of the member's subnet stands for the port that the amphora would get there.
func (c *Cloud) proxySource(lb *resource, member target) netip.Addr {
	amphora := lb.balancer.amphoraPort
	if own := fixedSource(amphora, member.at.Addr()); own.IsValid() && amphora.parent == member.port.parent {
		return own
	}
	subnets := where(c.subnetsOf(member.port), func(subnet *resource) bool { return subnet.ipam.prefix.Contains(member.at.Addr()) })
	return hosts(subnets[0].ipam.prefix).last
}
