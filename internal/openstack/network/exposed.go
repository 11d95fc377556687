package network

import (
	"context"
	"fmt"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
)

// Exposed is a port that clients can reach with no filtering listener in between.
type Exposed struct {
	PortID string
	// FloatingIP is empty for a port that is reached on its own address.
	FloatingIP     string
	FixedIPs       []string
	SecurityGroups []string
	// Unfiltered says that port security is off, so that no group applies.
	Unfiltered bool
}

// AllPorts returns the ports of a network and some others, for where clients reach every one.
func AllPorts(ctx context.Context, neutron *gophercloud.ServiceClient, networkID string, otherIDs []string) ([]Exposed, error) {
	onNetwork, err := portsOnAndAmong(ctx, neutron, networkID, otherIDs)
	exposed := make([]Exposed, len(onNetwork))
	for i, port := range onNetwork {
		exposed[i] = port.exposed("")
	}
	return exposed, err
}

// ExposedPorts returns those of AllPorts that have a floating IP, but for one.
func ExposedPorts(ctx context.Context, neutron *gophercloud.ServiceClient, o owner.Owner, networkID string, otherIDs []string, exceptPortID string) ([]Exposed, error) {
	ips, err := listFloatingIPs(ctx, neutron, floatingips.ListOpts{ProjectID: o.ProjectID})
	if err != nil {
		return nil, err
	}
	ips = slices.DeleteFunc(ips, func(ip floatingips.FloatingIP) bool { return ip.PortID == "" || ip.PortID == exceptPortID })
	if len(ips) == 0 {
		return nil, nil
	}
	onNetwork, err := portsOnAndAmong(ctx, neutron, networkID, otherIDs)
	if err != nil {
		return nil, err
	}
	var exposed []Exposed
	for _, ip := range ips {
		if i := slices.IndexFunc(onNetwork, func(p securedPort) bool { return p.ID == ip.PortID }); i >= 0 {
			exposed = append(exposed, onNetwork[i].exposed(ip.FloatingIP))
		}
	}
	return exposed, nil
}

type securedPort struct {
	ID             string     `json:"id"`
	SecurityGroups []string   `json:"security_groups"`
	FixedIPs       []ports.IP `json:"fixed_ips"`
	// PortSecurity is absent on a cloud where it cannot be turned off.
	PortSecurity *bool `json:"port_security_enabled"`
}

func (p securedPort) exposed(floatingIP string) Exposed {
	exposed := Exposed{PortID: p.ID, FloatingIP: floatingIP, SecurityGroups: p.SecurityGroups, Unfiltered: p.PortSecurity != nil && !*p.PortSecurity}
	for _, ip := range p.FixedIPs {
		exposed.FixedIPs = append(exposed.FixedIPs, ip.IPAddress)
	}
	return exposed
}

func portsOnAndAmong(ctx context.Context, neutron *gophercloud.ServiceClient, networkID string, otherIDs []string) ([]securedPort, error) {
	found, err := listSecuredPorts(ctx, neutron, ports.ListOpts{NetworkID: networkID})
	elsewhere := slices.DeleteFunc(slices.Clone(otherIDs), func(id string) bool {
		return slices.ContainsFunc(found, func(p securedPort) bool { return p.ID == id })
	})
	if err != nil || len(elsewhere) == 0 {
		return found, err
	}
	others, err := listSecuredPorts(ctx, neutron, lookup.Query{"id": elsewhere})
	return append(found, others...), err
}

func listSecuredPorts(ctx context.Context, neutron *gophercloud.ServiceClient, opts ports.ListOptsBuilder) ([]securedPort, error) {
	all, err := lookup.All(ctx, ports.List(neutron, opts), func(page pagination.Page) ([]securedPort, error) {
		var some []securedPort
		err := ports.ExtractPortsInto(page, &some)
		return some, err
	})
	if err != nil {
		return nil, fmt.Errorf("list ports: %w", err)
	}
	return all, nil
}
