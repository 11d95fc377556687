package network

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"

	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
)

// Port holds the fields of a port that affect who can connect to it.
type Port struct {
	ID        string    `json:"id"`
	NetworkID string    `json:"network_id"`
	DeviceID  string    `json:"device_id"`
	Groups    []string  `json:"security_groups"`
	FixedIPs  []FixedIP `json:"fixed_ips"`
	Pairs     []Pair    `json:"allowed_address_pairs"`
	// PortSecurity is absent on a cloud where it cannot be turned off.
	PortSecurity *bool  `json:"port_security_enabled"`
	VNICType     string `json:"binding:vnic_type"`
}

// FixedIP is one of a port's own addresses.
type FixedIP struct {
	Address netip.Addr `json:"ip_address"`
}

// Pair is a further address or range that a port may use.
type Pair struct {
	Range string `json:"ip_address"`
}

// ProjectPorts returns a project's ports.
func ProjectPorts(ctx context.Context, neutron *gophercloud.ServiceClient, projectID string) ([]Port, error) {
	return lister[Port]("ports")(ctx, neutron, lookup.Query{"project_id": {projectID}, "fields": {
		"id", "network_id", "device_id", "security_groups", "fixed_ips", "allowed_address_pairs", "port_security_enabled", "binding:vnic_type",
	}})
}

// PrivateNetworks reports, for each visible network's ID, whether it is neither shared nor external.
func PrivateNetworks(ctx context.Context, neutron *gophercloud.ServiceClient) (map[string]bool, error) {
	all, err := lister[foundNetwork]("networks")(ctx, neutron, lookup.Query{"fields": {"id", "shared", "router:external"}})
	private := map[string]bool{}
	for _, n := range all {
		private[n.ID] = !n.Shared && !n.External
	}
	return private, err
}

// FloatingIP is a floating IP and what it forwards to.
type FloatingIP struct {
	Address     netip.Addr `json:"floating_ip_address"`
	Description string     `json:"description"`
	// PortID and FixedIP are empty for one that is detached, or that forwards ports.
	PortID      string       `json:"port_id"`
	FixedIP     netip.Addr   `json:"fixed_ip_address"`
	Forwardings []Forwarding `json:"port_forwardings"`
}

// Forwarding maps one port of a floating IP, or a range of them, to a fixed address.
type Forwarding struct {
	Protocol string     `json:"protocol"`
	Address  netip.Addr `json:"internal_ip_address"`
	// PortID is absent on some clouds, and Port for a range.
	PortID string `json:"internal_port_id"`
	Port   int    `json:"internal_port"`
}

// ProjectFloatingIPs returns a project's floating IPs, sorted.
func ProjectFloatingIPs(ctx context.Context, neutron *gophercloud.ServiceClient, projectID string) ([]FloatingIP, error) {
	all, err := lister[FloatingIP]("floatingips")(ctx, neutron, lookup.Query{"project_id": {projectID}})
	slices.SortFunc(all, func(a, b FloatingIP) int { return a.Address.Compare(b.Address) })
	return all, err
}

// RouterAddresses returns the external addresses of every visible router, since a cluster may use another project's.
func RouterAddresses(ctx context.Context, neutron *gophercloud.ServiceClient) (map[string][]netip.Addr, error) {
	all, err := listRouters(ctx, neutron, nil)
	byID := map[string][]netip.Addr{}
	for _, r := range all {
		byID[r.ID] = r.addresses()
	}
	return byID, err
}

// The listings that this package's functions share.
var (
	listNetworks    = lister[networks.Network]("networks")
	listSubnets     = lister[subnets.Subnet]("subnets")
	listPorts       = lister[ports.Port]("ports")
	listRouters     = lister[router]("routers")
	listFloatingIPs = lister[floatingips.FloatingIP]("floatingips")
)

var (
	networkKind = owner.NeutronKind[networks.Network]{Noun: "network", List: listNetworks,
		Fields: func(n networks.Network) (_, _, _ string) { return n.ID, n.Name, n.Description }}
	subnetKind = owner.NeutronKind[subnets.Subnet]{Noun: "subnet", List: listSubnets,
		Fields: func(s subnets.Subnet) (_, _, _ string) { return s.ID, s.Name, s.Description }}
	routerKind = owner.NeutronKind[router]{Noun: "router", List: listRouters,
		Fields: func(r router) (_, _, _ string) { return r.ID, r.Name, r.Description }}
)

func lister[T any](collection string) func(context.Context, *gophercloud.ServiceClient, lookup.Query) ([]T, error) {
	return func(ctx context.Context, neutron *gophercloud.ServiceClient, query lookup.Query) ([]T, error) {
		all, err := lookup.List[T](ctx, neutron, collection, collection, query)
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", strings.Replace(collection, "floatingips", "floating IPs", 1), err)
		}
		return all, nil
	}
}
