package network

import (
	"context"
	"net/netip"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// Adopt finds the network and subnet that CAPO made. It returns nil unless both exist.
func Adopt(ctx context.Context, neutron *gophercloud.ServiceClient, a *owner.Adoption, o owner.Owner, networkHint, subnetHint owner.Hint) (*infrav1.NetworkStatusWithSubnets, error) {
	network, err := networkKind.FindAdoptable(ctx, neutron, a, o, owner.Adoptable[networks.Network]{
		Name: o.NetworkName(), Hint: networkHint,
		Belongs: func(n networks.Network) bool { return !owner.NamesAnother(n.Name, o.NetworkName()) }, Parent: "this cluster",
	})
	if network == nil {
		return nil, err
	}
	a.MarkDescription(neutron, o.Mark, "network", network.ID, network.Description, o.Mark.Append(network.Description))

	subnet, err := subnetKind.FindAdoptable(ctx, neutron, a, o, owner.Adoptable[subnets.Subnet]{
		Name: o.NetworkName(), Hint: subnetHint,
		Belongs: func(s subnets.Subnet) bool { return s.NetworkID == network.ID }, Parent: "network " + network.ID,
	})
	if subnet == nil {
		return nil, err
	}
	a.MarkDescription(neutron, o.Mark, "subnet", subnet.ID, subnet.Description, o.Mark.Append(subnet.Description))
	return networkStatus(*network, *subnet), nil
}

// AdoptRouter finds the router that CAPO made. It must be attached to the network, or to no network yet.
func AdoptRouter(ctx context.Context, neutron *gophercloud.ServiceClient, a *owner.Adoption, o owner.Owner, hint owner.Hint, networkID string) (*infrav1.Router, error) {
	elsewhere := map[string]bool{}
	found, err := owner.FindAdoptable(a, o, owner.Adoptable[router]{
		Kind: "router", Name: o.NetworkName(), Hint: hint, Summarize: routerKind.Summarize,
		List: func(id, name string) ([]router, error) {
			all, err := listRouters(ctx, neutron, o.InProject().With("id", id).With("name", name))
			for _, r := range all {
				interfaces, err := listPorts(ctx, neutron, lookup.Query{"device_owner": interfaceOwners}.With("device_id", r.ID))
				if err != nil {
					return nil, err
				}
				// A router with no interface is accepted only by ID, or if none is expected: one in use has an interface.
				elsewhere[r.ID] = (len(interfaces) > 0 || hint.Expected && id == "") &&
					!slices.ContainsFunc(interfaces, func(p ports.Port) bool { return p.NetworkID == networkID })
			}
			return all, err
		},
		Belongs: func(r router) bool { return !elsewhere[r.ID] }, Parent: "the cluster's network",
	})
	if found == nil {
		return nil, err
	}
	a.MarkDescription(neutron, o.Mark, "router", found.ID, found.Description, o.Mark.Append(found.Description))
	return found.status(), nil
}

// AdoptInterface finds the port by which CAPO attached its network to a router, which may be the user's.
func AdoptInterface(ctx context.Context, neutron *gophercloud.ServiceClient, a *owner.Adoption, o owner.Owner, routerID, networkID string) error {
	interfaces, err := listPorts(ctx, neutron, lookup.Query{"device_owner": interfaceOwners}.With("device_id", routerID).With("network_id", networkID))
	for _, port := range interfaces {
		if err := o.CheckUnclaimed("port", summary(port.ID, port.Name, port.Description)); err != nil {
			return err
		}
		a.MarkDescription(neutron, o.Mark, "port", port.ID, port.Description, o.Description("router interface"))
	}
	return err
}

// PortBehind returns the ID of the port that one of the project's floating IPs is on, if any.
func PortBehind(ctx context.Context, neutron *gophercloud.ServiceClient, o owner.Owner, address netip.Addr) (string, error) {
	if !address.Is4() {
		return "", nil
	}
	found, err := listFloatingIPs(ctx, neutron, o.InProject().With("floating_ip_address", address.String()))
	if len(found) == 0 {
		return "", err
	}
	return found[0].PortID, nil
}

// ExistingFloatingIP describes a floating IP that CAPO may have made.
type ExistingFloatingIP struct {
	Role string
	// Field is the spec field that can name the address. Named is true if it does, which makes the address the user's.
	Field string
	Named bool
	// Address is valid if the spec has it, in that field or as the endpoint.
	Address netip.Addr
	// PortID, if known, is the only port that the floating IP may be attached to.
	PortID string
	// Stray, if set, widens the search to floating IPs with CAPO's description, on the ports that it
	// accepts. A detached one has the port ID "".
	Stray func(portID string) bool
}

// AdoptFloatingIP returns the address, if there is one. It is marked only if CAPO made it and the spec does not name it.
func AdoptFloatingIP(ctx context.Context, neutron *gophercloud.ServiceClient, a *owner.Adoption, o owner.Owner, want ExistingFloatingIP) (string, error) {
	all, err := listFloatingIPs(ctx, neutron, o.InProject())
	if err != nil {
		return "", err
	}
	at := slices.IndexFunc(all, func(ip floatingips.FloatingIP) bool {
		if want.Address.IsValid() {
			return ip.FloatingIP == want.Address.String()
		}
		return want.PortID != "" && ip.PortID == want.PortID || ip.Description == o.Description(want.Role)
	})
	if at < 0 && !want.Address.IsValid() && want.Stray != nil {
		var candidates []string
		for i, ip := range all {
			if ip.Description == o.CAPODescription() && want.Stray(ip.PortID) {
				at, candidates = i, append(candidates, ip.FloatingIP)
			}
		}
		if len(candidates) > 1 {
			return "", outcome.Block(infrav1.AmbiguousReason, "more than one floating IP could be the %s (%s), so nothing is adopted; clear the description of those that are not",
				want.Role, lookup.Some(sorted(candidates)))
		}
	}
	if at < 0 {
		return "", nil
	}

	ip := all[at]
	switch err := o.CheckUnclaimed("floating IP", summary(ip.FloatingIP, "", ip.Description)); {
	case err != nil:
		return "", err
	case want.Named, o.Mark.On(ip.Description):
	case ip.Description != o.CAPODescription() && (want.Address.IsValid() || a.Deleting):
	case ip.Description != o.CAPODescription():
		return "", outcome.Block(infrav1.FloatingIPUnnamedReason, "floating IP %s is the %s, but CAPO did not make it and the spec does not name it, so it would be replaced; "+
			"set %s to it or, to have it deleted with the cluster, give it the description %q", ip.FloatingIP, want.Role, want.Field, o.CAPODescription())
	case want.PortID != "" && ip.PortID != "" && ip.PortID != want.PortID:
		return "", outcome.Block(infrav1.WrongParentReason, "floating IP %s is the %s, but is on port %s and not on %s, so nothing is adopted; correct the IDs in the annotation %s",
			ip.FloatingIP, want.Role, ip.PortID, want.PortID, infrav1.AdoptAnnotation)
	default:
		a.MarkDescription(neutron, o.Mark, "floatingip", ip.ID, ip.Description, o.Description(want.Role))
	}
	return ip.FloatingIP, nil
}
