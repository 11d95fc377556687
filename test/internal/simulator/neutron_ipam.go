package simulator

import (
	"net/http"
	"net/netip"
	"slices"
)

type span struct{ first, last netip.Addr }

func (s span) contains(addr netip.Addr) bool { return !addr.Less(s.first) && !s.last.Less(addr) }

// ipam hands out one subnet's addresses.
type ipam struct {
	prefix netip.Prefix
	pools  []span
	used   map[netip.Addr]bool
	// latest makes addresses go round, so that one that was freed does not come
	// straight back and hide that its owner was replaced.
	latest netip.Addr
}

func newIPAM(prefix netip.Prefix, gateway netip.Addr, pools []doc) (*ipam, *refusal) {
	m := &ipam{prefix: prefix, used: map[netip.Addr]bool{}}
	usable := hosts(prefix)
	for _, fields := range pools {
		pool := span{fields.addr("start"), fields.addr("end")}
		switch {
		case !usable.contains(pool.first) || !usable.contains(pool.last) || pool.last.Less(pool.first):
			return nil, refuse(http.StatusBadRequest, "OutOfBoundsAllocationPool",
				"The allocation pool %s-%s spans beyond the subnet cidr %s.", fields.str("start"), fields.str("end"), prefix)
		case pool.contains(gateway):
			return nil, refuse(http.StatusConflict, "GatewayConflictWithAllocationPools",
				"Gateway ip %s conflicts with allocation pool %s-%s.", gateway, pool.first, pool.last)
		case slices.ContainsFunc(m.pools, func(other span) bool { return other.contains(pool.first) || pool.contains(other.first) }):
			return nil, refuse(http.StatusConflict, "OverlappingAllocationPools", "Found overlapping allocation pools for subnet %s.", prefix)
		}
		m.pools = append(m.pools, pool)
	}
	if len(pools) == 0 {
		m.pools = []span{usable}
		if usable.contains(gateway) {
			around := []span{{usable.first, gateway.Prev()}, {gateway.Next(), usable.last}}
			m.pools = where(around, func(s span) bool { return !s.last.Less(s.first) })
		}
	}
	return m, nil
}

// hosts is a prefix without its network address and IPv4's broadcast address.
func hosts(prefix netip.Prefix) span {
	octets := prefix.Addr().AsSlice()
	for bit := prefix.Bits(); bit < len(octets)*8; bit++ {
		octets[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(octets)
	if last.Is4() {
		last = last.Prev()
	}
	return span{prefix.Addr().Next(), last}
}

func (m *ipam) next() (netip.Addr, bool) {
	for _, floor := range []netip.Addr{m.latest, {}} {
		for _, pool := range m.pools {
			for addr := pool.first; pool.contains(addr); addr = addr.Next() {
				if floor.Less(addr) && !m.used[addr] {
					m.latest = addr
					return addr, true
				}
			}
		}
	}
	return netip.Addr{}, false
}

// allocate takes the fixed IPs that are wanted on a network: all of them or none.
func (c *Cloud) allocate(network *resource, wanted []doc) ([]doc, *refusal) {
	taken := []doc{}
	for _, ip := range wanted {
		fixed, refused := allocateOne(network, ip)
		if refused != nil {
			c.free(taken)
			return nil, refused
		}
		taken = append(taken, fixed)
	}
	return taken, nil
}

func allocateOne(network *resource, wanted doc) (doc, *refusal) {
	id, addr := wanted.str("subnet_id"), wanted.addr("ip_address")
	chosen := wanted.str("ip_address") != ""
	subnets := where(network.kids(Subnet), func(subnet *resource) bool {
		prefix := subnet.ipam.prefix
		// An IPv6 subnet's gateway is by default the address of its prefix.
		fits := hosts(prefix).contains(addr) || addr.Is6() && addr == prefix.Addr()
		return (id == "" || id == subnet.id) && (!chosen || fits)
	})
	if len(subnets) == 0 {
		return nil, refuse(http.StatusBadRequest, "InvalidIpForNetwork",
			"IP address %s is not a valid IP for any of the subnets on the specified network.", wanted.str("ip_address"))
	}
	subnet, found := subnets[0], chosen
	if !chosen {
		addr, found = subnet.ipam.next()
	}
	if !found {
		return nil, refuse(http.StatusConflict, "IpAddressGenerationFailure", "No more IP addresses available on network %s.", network.id)
	}
	if subnet.ipam.used[addr] {
		return nil, refuse(http.StatusConflict, "IpAddressAlreadyAllocated", "IP address %s already allocated in subnet %s", addr, subnet.id)
	}
	subnet.ipam.used[addr] = true
	return doc{"subnet_id": subnet.id, "ip_address": addr.String()}, nil
}

func (c *Cloud) free(fixed []doc) {
	for _, ip := range fixed {
		delete(c.byID[ip.str("subnet_id")].ipam.used, ip.addr("ip_address"))
	}
}

// reallocate swaps the fixed IPs that are held for those that are wanted, or keeps them.
func (c *Cloud) reallocate(network *resource, held, wanted []doc) ([]doc, *refusal) {
	c.free(held)
	taken, refused := c.allocate(network, wanted)
	if refused != nil {
		_, _ = c.allocate(network, held)
	}
	return taken, refused
}

// oneOfEach asks for an address from the network's first subnet of each given IP version.
func oneOfEach(network *resource, versions ...int) []doc {
	var wanted []doc
	for _, version := range versions {
		if subnets := where(network.kids(Subnet), func(s *resource) bool { return s.num("ip_version") == version }); len(subnets) > 0 {
			wanted = append(wanted, doc{"subnet_id": subnets[0].id})
		}
	}
	return wanted
}

func ipVersion(addr netip.Addr) int {
	if addr.Is4() {
		return 4
	}
	return 6
}
