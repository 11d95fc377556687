package access

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/openstack/network"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// path is a way for a client to reach a port that no listener filters.
type path struct {
	// to is the address that the client's packets have when they arrive.
	to netip.Addr
	// direct says that clients with private addresses can take it too.
	direct     bool
	floatingIP netip.Addr
	// how describes the path, and fix how to close it.
	how, fix string
}

func (p path) carries(from netip.Prefix) bool { return from.Addr().Is4() == p.to.Is4() }

// pathsTo returns the paths to a port. The usual node, on a private network behind a listener, has none.
func (j *judge) pathsTo(port *network.Port, ips []network.FloatingIP, firewall *Firewall) []path {
	const leaveGroup = "take the group off the port"
	var paths []path
	for _, ip := range port.FixedIPs {
		switch {
		case j.GroupEnforces():
			paths = append(paths, path{to: ip.Address, direct: true, how: "is reached directly", fix: leaveGroup})
		case j.Endpoint == nil:
			paths = append(paths, path{to: ip.Address, direct: true, how: "can be reached by whoever reaches this cluster's private API", fix: leaveGroup})
		case !firewall.private[port.NetworkID]:
			paths = append(paths, path{to: ip.Address, direct: true, how: "is on the shared or external network " + port.NetworkID, fix: leaveGroup})
		case !clusterspec.IsPrivate(allowlist.Host(ip.Address)):
			paths = append(paths, path{to: ip.Address, how: "has the global address " + ip.Address.String(), fix: leaveGroup})
		}
	}
	if j.GroupEnforces() {
		return paths
	}
	for _, ip := range ips {
		if ip.PortID == port.ID || holdsVirtualIP(port, ip.FixedIP, firewall.ports[ip.PortID]) {
			paths = append(paths, path{to: ip.Address, floatingIP: ip.Address, how: "has floating IP " + ip.Address.String(), fix: "detach the floating IP"})
		}
		if slices.ContainsFunc(ip.Forwardings, func(f network.Forwarding) bool { return j.forwardsTo(f, port, firewall) }) {
			paths = append(paths, path{
				to: ip.Address, floatingIP: ip.Address, how: fmt.Sprintf("has a port forwarding from floating IP %s", ip.Address), fix: "delete the port forwarding",
			})
		}
	}
	return paths
}

// holdsVirtualIP reports whether a port may take over an address that a port with no device reserves, as with kube-vip.
func holdsVirtualIP(port *network.Port, address netip.Addr, holder *network.Port) bool {
	return holder != nil && holder.DeviceID == "" && holder.NetworkID == port.NetworkID && slices.ContainsFunc(port.Pairs, func(pair network.Pair) bool {
		prefix, err := allowlist.Parse(pair.Range)
		return err == nil && prefix.Contains(address)
	})
}

// forwardsTo also returns true where the cloud does not show which port, or which range of TCP ports, is meant.
func (j *judge) forwardsTo(f network.Forwarding, port *network.Port, firewall *Firewall) bool {
	isTarget := func(p *network.Port) bool {
		return f.PortID == p.ID || f.PortID == "" && slices.Contains(p.FixedIPs, network.FixedIP{Address: f.Address})
	}
	leadsThere := isTarget(port) || slices.ContainsFunc(firewall.unbound, func(p *network.Port) bool { return isTarget(p) && holdsVirtualIP(port, f.Address, p) })
	return leadsThere && f.Protocol != "udp" && (f.Port == 0 || slices.ContainsFunc(j.Ports, func(p PortPlan) bool { return p.Port == f.Port }))
}
