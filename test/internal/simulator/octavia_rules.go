package simulator

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// listenersToApply gives the listeners whose rules a write brings into line with their
// lists, and false if the write fails before it comes to them. Octavia does not look at
// what changed: any write to a listener applies the lists of all on its load balancer.
func listenersToApply(written *resource, cutOff bool) ([]*resource, bool) {
	lb := written.root()
	switch {
	case written.kind != Listener:
		return nil, true
	case cutOff, hasAmphorae(lb) && (lb.project.octavia.groupLost > 0 || lb.balancer.group.str("name") != "lb-"+lb.id):
		return nil, false
	}
	return where(lb.kids(Listener), func(listener *resource) bool { return listener == written || listener.status() != pendingCreate }), true
}

func requestedRules(listener *resource) Rules {
	if listener.status() == pendingDelete {
		return Rules{}
	}
	prefixes := each(listener.strs("allowed_cidrs"), netip.MustParsePrefix)
	return Rules{Open: len(prefixes) == 0, Prefixes: prefixes}
}

// wantedRules is what the provider makes of a listener's list.
func wantedRules(listener *resource) Rules {
	switch lb := listener.parent; {
	case len(lb.balancer.vipGroups) > 0:
		return Rules{}
	case lb.str("provider") == VendorProvider:
		return Rules{Open: listener.status() != pendingDelete}
	}
	return requestedRules(listener)
}

// dropOldRules is the first half of applying a list. Entries that stay are untouched.
func dropOldRules(listener *resource) {
	wanted, applied := wantedRules(listener), listener.filter.applied()
	listener.filter.apply(Rules{
		Open:     applied.Open && wanted.Open,
		Prefixes: where(applied.Prefixes, func(prefix netip.Prefix) bool { return slices.Contains(wanted.Prefixes, prefix) }),
	})
}

// addNewRules is the second half. It says whether all of them came.
func addNewRules(listener *resource) bool {
	wanted, applied := wantedRules(listener), listener.filter.applied()
	missing := where(wanted.Prefixes, func(prefix netip.Prefix) bool { return !slices.Contains(applied.Prefixes, prefix) })
	switch {
	case len(wanted.Prefixes) > 0 && len(listener.parent.docs("additional_vips")) > 0:
		listener.filter.apply(Rules{})
		return false
	case listener.project.octavia.outOfQuota > 0 && (len(missing) > 0 || wanted.Open != applied.Open):
		listener.filter.apply(Rules{Prefixes: slices.Concat(applied.Prefixes, missing[:len(missing)/2])})
		return false
	}
	listener.filter.apply(wanted)
	return true
}

// listenerRules shows the applied rules as an administrator reads them in the group lb-<ID>.
func (c *Cloud) listenerRules(group *resource) []doc {
	lb := group.guarded
	if lb == nil {
		return nil
	}
	var rules []doc
	add := func(protocol string, port int, prefix any) {
		rules = append(rules, c.rules().defaults.with(doc{
			"id": flavorID(fmt.Sprint(group.id, protocol, port, prefix)), "security_group_id": group.id, "project_id": group.project.ID,
			"direction": "ingress", "ethertype": ethertypeOf(lb.addr("vip_address")), "protocol": protocol,
			"port_range_min": port, "port_range_max": port, "remote_ip_prefix": prefix,
		}))
	}
	for _, listener := range lb.kids(Listener) {
		protocol, port, applied := transportOf(listener), listener.num("protocol_port"), listener.filter.applied()
		add("tcp", listener.filter.peerPort, nil)
		if applied.Open {
			add(protocol, port, nil)
		}
		for _, cidr := range applied.CIDRs() {
			add(protocol, port, cidr)
		}
	}
	return rules
}

func transportOf(listener *resource) string {
	if protocol := listener.str("protocol"); protocol == "UDP" || protocol == "SCTP" {
		return strings.ToLower(protocol)
	}
	return "tcp"
}
