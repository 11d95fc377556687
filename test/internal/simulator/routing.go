package simulator

import (
	"fmt"
	"net/netip"
	"slices"
)

// carrierRange is private, though netip does not say so.
var carrierRange = netip.MustParsePrefix("100.64.0.0/10")

// target is a TCP port on one of a Neutron port's fixed addresses.
type target struct {
	port *resource
	at   netip.AddrPort
}

// entrance is an address that leads to a target.
type entrance struct {
	at netip.AddrPort
	// kind says what the address is.
	kind string
}

func (e entrance) String() string { return fmt.Sprintf("%s %s", e.kind, e.at) }

// RouteNetwork gives every client a route to a private network, as a VPN would.
func (p *Project) RouteNetwork(networkID string) error {
	defer p.lock()()
	if _, err := p.own(Network, networkID); err != nil {
		return err
	}
	p.neutron.routedNetworks = append(p.neutron.routedNetworks, networkID)
	return nil
}

// vipOf is the target that a listener serves. Its port is nil if the tenant has deleted that.
func vipOf(listener *resource) target {
	lb := listener.parent
	return target{lb.project.cloud.byID[lb.str("vip_port_id")], netip.AddrPortFrom(lb.addr("vip_address"), uint16(listener.num("protocol_port")))}
}

// entrances lists a target's fixed address, its floating IPs and its port forwardings.
func entrances(t target) []entrance {
	if t.port == nil {
		return nil
	}
	all := []entrance{{at: t.at, kind: addressKind(t)}}
	for _, floating := range t.port.project.tables[FloatingIP] {
		outside := floating.addr("floating_ip_address")
		if floating.str("port_id") == t.port.id && floating.addr("fixed_ip_address") == t.at.Addr() {
			all = append(all, entrance{netip.AddrPortFrom(outside, t.at.Port()), "floating IP"})
		}
		for _, forwarding := range floating.docs(forwardings) {
			for _, port := range forwardedPorts(forwarding, t) {
				all = append(all, entrance{netip.AddrPortFrom(outside, uint16(port)), "port forwarding"})
			}
		}
	}
	return all
}

// forwardedPorts lists the external ports that a forwarding leads to a target.
func forwardedPorts(forwarding doc, t target) []int {
	inside, outside, wanted := rangeOf(forwarding, "internal"), rangeOf(forwarding, "external"), int(t.at.Port())
	if forwarding.str("protocol") != "tcp" || forwarding.str("internal_port_id") != t.port.id ||
		forwarding.addr("internal_ip_address") != t.at.Addr() || !inside.contains(wanted) {
		return nil
	}
	if inside.first != inside.last {
		return []int{outside.first + wanted - inside.first}
	}
	var ports []int
	for port := outside.first; port <= outside.last; port++ {
		ports = append(ports, port)
	}
	return ports
}

// privateAddress is the kind of fixed address that only its neighbours have a route to.
const privateAddress = "private address"

func addressKind(t target) string {
	switch addr, network := t.at.Addr(), t.port.parent; {
	case network.flag("router:external"):
		return "external network"
	case network.flag("shared"):
		return "shared network"
	case addr.IsGlobalUnicast() && !addr.IsPrivate() && !carrierRange.Contains(addr):
		return "global address"
	case addr.IsLoopback(), slices.Contains(network.project.neutron.routedNetworks, network.id):
		return "routed network"
	}
	return privateAddress
}

// entrancesFor keeps the entrances that a client has a route to.
func (c *Cloud) entrancesFor(t target, client netip.Addr) []entrance {
	return where(entrances(t), func(e entrance) bool {
		return e.at.Addr().Is4() == client.Is4() && (e.kind != privateAddress || c.isNeighbour(t.port, client))
	})
}

// isNeighbour says whether an address is on a port's network, or on a subnet of one of its routers.
func (c *Cloud) isNeighbour(port *resource, addr netip.Addr) bool {
	subnets := port.parent.kids(Subnet)
	for _, router := range c.routersAbove(port) {
		for _, other := range c.interfaces(router) {
			subnets = append(subnets, c.subnetsOf(other)...)
		}
	}
	return slices.ContainsFunc(subnets, func(subnet *resource) bool { return subnet.ipam.prefix.Contains(addr) })
}

func (c *Cloud) subnetsOf(port *resource) []*resource {
	return each(port.docs("fixed_ips"), func(ip doc) *resource { return c.byID[ip.str("subnet_id")] })
}

func (c *Cloud) routersAbove(port *resource) []*resource {
	return slices.Concat(each(c.subnetsOf(port), c.routersOf)...)
}

// targets lists what an address leads to. Private ranges can repeat, so there may be several.
func (p *Project) targets(to netip.AddrPort) []target {
	var found []target
	for _, port := range p.tables[Port] {
		if hasAddress(port, to.Addr()) {
			found = append(found, target{port, to})
		}
	}
	for _, floating := range p.tables[FloatingIP] {
		if floating.addr("floating_ip_address") != to.Addr() {
			continue
		}
		if port := p.cloud.byID[floating.str("port_id")]; port != nil {
			found = append(found, target{port, netip.AddrPortFrom(floating.addr("fixed_ip_address"), to.Port())})
		}
		for _, forwarding := range floating.docs(forwardings) {
			inside, outside, port := rangeOf(forwarding, "internal"), rangeOf(forwarding, "external"), p.cloud.byID[forwarding.str("internal_port_id")]
			if port != nil && forwarding.str("protocol") == "tcp" && outside.contains(int(to.Port())) {
				inner := min(inside.first+int(to.Port())-outside.first, inside.last)
				found = append(found, target{port, netip.AddrPortFrom(forwarding.addr("internal_ip_address"), uint16(inner))})
			}
		}
	}
	return found
}

// receivers lists the ports that get a target's packets. An address that is only reserved
// by a port with no device, as for kube-vip, goes to the ports that have it as an address pair.
func receivers(t target) []*resource {
	single := netip.PrefixFrom(t.at.Addr(), t.at.Addr().BitLen())
	paired := where(t.port.parent.kids(Port), func(port *resource) bool { return slices.Contains(pairsOf(port), single) })
	if len(paired) > 0 && t.port.str("device_id") == "" {
		return paired
	}
	return []*resource{t.port}
}

// fixedSource is a port's first address in the family of a destination, or zero.
func fixedSource(port *resource, to netip.Addr) netip.Addr {
	return firstLike(to, addressesOf(port.docs("fixed_ips")))
}

func firstLike(model netip.Addr, all []netip.Addr) netip.Addr {
	for _, addr := range all {
		if addr.Is4() == model.Is4() {
			return addr
		}
	}
	return netip.Addr{}
}

// translatedSource is what a port's packets come from once they have left through its router, or zero.
func (c *Cloud) translatedSource(port *resource, to netip.Addr) netip.Addr {
	fixed := fixedSource(port, to)
	if !fixed.IsValid() {
		return fixed
	}
	for _, floating := range c.having(FloatingIP, "port_id", port.id) {
		if floating.addr("fixed_ip_address") == fixed {
			return floating.addr("floating_ip_address")
		}
	}
	for _, router := range c.routersAbove(port) {
		if gateway := c.gatewayTowards(router, to); gateway != nil {
			if to.Is6() || !gateway.flag("enable_snat") {
				return fixed
			}
			return firstLike(to, addressesOf(gateway.docs("external_fixed_ips")))
		}
	}
	if addressKind(target{port, netip.AddrPortFrom(fixed, 0)}) == privateAddress {
		return netip.Addr{}
	}
	return fixed
}

// gatewayTowards gives a router's gateway on the network of a destination, or else its first, or nil.
func (c *Cloud) gatewayTowards(router *resource, to netip.Addr) doc {
	for _, gateway := range gatewaysOf(router) {
		for _, ip := range gateway.docs("external_fixed_ips") {
			if c.byID[ip.str("subnet_id")].ipam.prefix.Contains(to) {
				return gateway
			}
		}
	}
	return router.sub(gatewayInfo)
}
