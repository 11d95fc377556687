package network

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
)

// Routers is what discovery found.
type Routers struct {
	// First is the router that discovery started from, else the first one found.
	First *infrav1.Router
	// Addresses are the external addresses of all of them, sorted.
	Addresses []netip.Addr
	// Hidden are the IDs of routers that belong to another project.
	Hidden []string
}

// Discover finds the routers that have an interface on the network's subnets,
// besides the known one, if any. Nodes reach a floating IP from their addresses.
func Discover(ctx context.Context, neutron *gophercloud.ServiceClient, network infrav1.NetworkStatusWithSubnets, known *infrav1.Router) (Routers, error) {
	query := lookup.Query{"device_owner": interfaceOwners}.With("network_id", network.ID)
	interfaces, err := listPorts(ctx, neutron, query)
	if err != nil {
		return Routers{}, err
	}
	var subnetIDs, routerIDs []string
	for _, subnet := range network.Subnets {
		subnetIDs = append(subnetIDs, subnet.ID)
	}
	for _, port := range interfaces {
		if onSubnets(port, subnetIDs...) && (known == nil || port.DeviceID != known.ID) {
			routerIDs = append(routerIDs, port.DeviceID)
		}
	}

	var found Routers
	if known != nil {
		found.add(known)
	}
	for _, id := range slices.Compact(sorted(routerIDs)) {
		switch read, err := lookup.Get[router](ctx, neutron, "routers/"+id, "router"); {
		case gophercloud.ResponseCodeIs(err, 404), gophercloud.ResponseCodeIs(err, 403):
			found.Hidden = append(found.Hidden, id)
		case err != nil:
			return Routers{}, fmt.Errorf("read router %s: %w", id, err)
		default:
			found.add(read.status())
		}
	}
	slices.SortFunc(found.Addresses, netip.Addr.Compare)
	found.Addresses = slices.Compact(found.Addresses)
	return found, nil
}

func (r *Routers) add(router *infrav1.Router) {
	if r.First == nil {
		r.First = router
	}
	for _, ip := range router.IPs {
		if addr, err := netip.ParseAddr(ip); err == nil {
			r.Addresses = append(r.Addresses, addr)
		}
	}
}

// interfaceOwners are the owners of a plain, a distributed and a highly available router's ports.
var interfaceOwners = []string{
	"network:router_interface", "network:router_interface_distributed", "network:ha_router_replicated_interface",
}

func isRouterInterface(port ports.Port) bool {
	return slices.Contains(interfaceOwners, port.DeviceOwner)
}

func onSubnets(port ports.Port, subnetIDs ...string) bool {
	return slices.ContainsFunc(port.FixedIPs, func(ip ports.IP) bool { return slices.Contains(subnetIDs, ip.SubnetID) })
}
