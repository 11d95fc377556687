package simulator

import (
	"net/netip"
	"slices"
)

// ephemeralPort stands for the port that a client's kernel picks.
const ephemeralPort = 50000

// unfilteredVNICs are the types of port that security groups do not apply to.
var unfilteredVNICs = []string{"direct", "direct-physical", "macvtap", "baremetal"}

// IgnoreAddressPairsInGroups makes the project's security groups stand only for their
// members' fixed IPs, as on ML2/OVN. By default their address pairs count too, as on ML2/OVS.
func (p *Project) IgnoreAddressPairsInGroups() {
	defer p.lock()()
	p.neutron.pairsIgnored = true
}

// portAdmits says whether a peer can open a connection to a TCP port behind a Neutron port.
func (c *Cloud) portAdmits(port *resource, peer netip.Addr, tcpPort int) bool {
	return c.portPasses(port, "ingress", "egress", peer, tcpPort)
}

// portLetsOut says whether a connection can be opened from behind a Neutron port.
func (c *Cloud) portLetsOut(port *resource, to netip.AddrPort) bool {
	return c.portPasses(port, "egress", "ingress", to.Addr(), int(to.Port()))
}

func (c *Cloud) portPasses(port *resource, forth, back string, peer netip.Addr, tcpPort int) bool {
	switch {
	case !port.flag("admin_state_up"):
		return false
	case !port.flag("port_security_enabled"), slices.Contains(unfilteredVNICs, port.str("binding:vnic_type")):
		return true
	}
	groups := port.strs("security_groups")
	stateless := slices.ContainsFunc(groups, func(id string) bool { return !c.byID[id].flag("stateful") })
	// Stateless groups need a rule for the replies too.
	return c.groupsAllow(groups, forth, peer, tcpPort) && (!stateless || c.groupsAllow(groups, back, peer, ephemeralPort))
}

func (c *Cloud) groupsAllow(groupIDs []string, direction string, peer netip.Addr, tcpPort int) bool {
	for _, id := range groupIDs {
		for _, rule := range c.byID[id].children {
			if key := keyOf(rule.doc); key.direction == direction && key.coversTCP(ethertypeOf(peer), tcpPort) && c.isRemote(key, peer) {
				return true
			}
		}
	}
	return false
}

func (k ruleKey) coversTCP(ethertype string, port int) bool {
	const tcp = 6
	return k.ethertype == ethertype && (k.protocol == tcp || k.protocol == anyProtocol) && (k.first == 0 || k.first <= port && port <= k.last)
}

// isRemote says whether a peer is in a rule's prefix, or a member of its remote group.
func (c *Cloud) isRemote(rule ruleKey, peer netip.Addr) bool {
	if rule.group == "" {
		return rule.prefix == "" || netip.MustParsePrefix(rule.prefix).Contains(peer)
	}
	return slices.ContainsFunc(c.portsIn(rule.group), func(member *resource) bool {
		paired := slices.ContainsFunc(pairsOf(member), func(pair netip.Prefix) bool { return pair.Contains(peer) })
		return hasAddress(member, peer) || paired && !member.project.neutron.pairsIgnored
	})
}

func hasAddress(port *resource, addr netip.Addr) bool {
	return slices.Contains(addressesOf(port.docs("fixed_ips")), addr)
}

func pairsOf(port *resource) []netip.Prefix {
	return each(port.docs("allowed_address_pairs"), func(pair doc) netip.Prefix {
		prefix, _ := parseRange(pair.str("ip_address"))
		return prefix
	})
}

// listening says whether a listener takes TCP connections at all.
func listening(listener *resource) bool {
	return transportOf(listener) == "tcp" && listener.status() != pendingCreate && listener.flag("admin_state_up") && listener.parent.flag("admin_state_up")
}

// vipAdmits says whether a client passes what filters in front of a listener: its applied rules,
// a peer port's rule, a template's rule in Octavia's group, or the groups of vip_sg_ids.
func (c *Cloud) vipAdmits(listener *resource, client netip.Addr) bool {
	lb, port := listener.parent, listener.num("protocol_port")
	if c.byID[listener.id] == nil || !listening(listener) || client.Is4() != lb.addr("vip_address").Is4() {
		return false
	}
	onPeerPort := slices.ContainsFunc(lb.kids(Listener), func(other *resource) bool { return other.filter.peerPort == port })
	groups := where(append([]string{lb.balancer.group.id}, lb.balancer.vipGroups...), func(id string) bool { return c.byID[id] != nil })
	return onPeerPort || listener.filter.applied().Admits(client) || c.groupsAllow(groups, "ingress", client, port)
}
