package access

import (
	"net/netip"
	"slices"

	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// Discovery is where the cluster and its management are known to connect from.
type Discovery struct {
	// Subnets are the nodes', and BalancerSubnets the load balancer's.
	Subnets, BalancerSubnets []netip.Prefix
	Routers, Bastion         []netip.Prefix
	// Management are the routers' addresses of the Cluster called ManagementCluster.
	Management        []netip.Prefix
	ManagementCluster string
	// Incomplete are the sources of which status may have lost addresses. The last known ones stay for those.
	Incomplete map[allowlist.Source]bool
}

// Recorded returns the ranges of one source that are noted on the listeners or in the group.
func (p Plan) Recorded(evidence Evidence, source allowlist.Source) []netip.Prefix {
	var entries []allowlist.Entry
	if group := evidence.Group.Value; p.GroupEnforces() && group != nil {
		entries = group.Found()
	}
	for _, listener := range evidence.Listeners.Value {
		if listener.OwnedBy(p.Mark) && !p.GroupEnforces() {
			entries = append(entries, listener.Found()...)
		}
	}
	return prefixesFrom(entries, source)
}

// discover works out the automatic entries.
func (p *Plan) discover(in Inputs, evidence Evidence) {
	lastKnown := func(source allowlist.Source) []netip.Prefix {
		return slices.Concat(prefixesFrom(in.Stored.automatic, source), p.Recorded(evidence, source))
	}
	add := func(source allowlist.Source, known []netip.Prefix, incomplete bool) {
		if incomplete || in.Incomplete[source] {
			known = slices.Concat(known, lastKnown(source))
		}
		p.Discovered = append(p.Discovered, allowlist.Entries(source, allowlist.Only(known...).Prefixes()...)...)
	}

	add(allowlist.Management, in.Management, false)
	for i := range p.Discovered {
		p.Discovered[i].Name = in.ManagementCluster
	}
	add(allowlist.Subnet, slices.Concat(in.Subnets, in.BalancerSubnets), false)
	add(allowlist.Router, in.Routers, false)
	add(allowlist.Bastion, in.Bastion, false)

	// A machine's own report can be hours old, and name an address that is a stranger's by now.
	switch {
	case !in.Spec.RestrictsAnyPort():
		p.nodeIPs = p.reportedAddresses()
	case evidence.FloatingIPs.Known():
		p.nodeIPs = p.nodeAddresses(evidence.FloatingIPs.Value)
	case len(in.Stored.automatic) > 0:
		p.nodeIPs = prefixesFrom(in.Stored.automatic, allowlist.Node)
	case !in.Stored.open && len(lastKnown(allowlist.Subnet)) > 0:
		p.nodeIPs = p.Recorded(evidence, allowlist.Node)
	default:
		p.nodeIPs = p.reportedAddresses()
	}
	add(allowlist.Node, p.nodeIPs, false)

	// OVN gives a member that dials its own load balancer's floating IP that address as its source.
	if p.GroupEnforces() && p.Endpoint != nil && in.Spec.RestrictsAnyPort() {
		var known []netip.Prefix
		if ip := p.endpointAmong(evidence.FloatingIPs.Value); ip != nil {
			known = append(known, allowlist.Host(ip.Address))
		} else if !evidence.FloatingIPs.Known() && len(in.Stored.automatic) == 0 && p.Provisioned && p.Endpoint.Address.IsValid() {
			known = append(known, allowlist.Host(p.Endpoint.Address))
		}
		add(allowlist.Endpoint, known, !evidence.FloatingIPs.Known())
	}
}

func prefixesFrom(entries []allowlist.Entry, source allowlist.Source) []netip.Prefix {
	var prefixes []netip.Prefix
	for _, entry := range entries {
		if entry.Source == source {
			prefixes = append(prefixes, entry.Prefix)
		}
	}
	return allowlist.Only(prefixes...).Prefixes()
}
