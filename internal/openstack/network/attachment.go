package network

import (
	"context"
	"fmt"

	"github.com/gophercloud/gophercloud/v2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
)

// Attachment is where a server's port goes.
type Attachment struct {
	NetworkID string
	FixedIPs  []infrav1.ResolvedFixedIP
	// Filtered is true if the network's ports have port security by default.
	Filtered bool
}

// ResolveAttachment finds the network and subnets that a port names. One that
// names neither goes on the cluster's.
func ResolveAttachment(ctx context.Context, neutron *gophercloud.ServiceClient, path string, port infrav1.PortOpts, cluster infrav1.NetworkStatusWithSubnets) (Attachment, error) {
	var at Attachment
	if Given(port.Network) {
		found, err := findNetwork(ctx, neutron, path+".network", "network", lookup.Neutron(port.Network.ID, port.Network.Filter))
		if err != nil {
			return at, err
		}
		at.NetworkID = found.ID
	}
	for i, ip := range port.FixedIPs {
		resolved := infrav1.ResolvedFixedIP{IPAddress: ip.IPAddress}
		if ip.Subnet != nil && len(subnetQuery(*ip.Subnet)) > 0 {
			subnet, err := findSubnet(ctx, neutron, fmt.Sprintf("%s.fixedIPs[%d].subnet", path, i), *ip.Subnet, at.NetworkID)
			if err != nil {
				return at, err
			}
			resolved.SubnetID, at.NetworkID = subnet.ID, subnet.NetworkID
		}
		at.FixedIPs = append(at.FixedIPs, resolved)
	}
	if at.NetworkID == "" {
		at.NetworkID = cluster.ID
	}
	if at.NetworkID == cluster.ID && len(at.FixedIPs) == 0 {
		for _, subnet := range cluster.Subnets {
			at.FixedIPs = append(at.FixedIPs, infrav1.ResolvedFixedIP{SubnetID: subnet.ID})
		}
	}
	var err error
	at.Filtered, err = Filtered(ctx, neutron, at.NetworkID)
	return at, err
}

// Filtered reports whether a network's ports have port security by default.
func Filtered(ctx context.Context, neutron *gophercloud.ServiceClient, networkID string) (bool, error) {
	network, err := lookup.Get[struct {
		PortSecurity *bool `json:"port_security_enabled"`
	}](ctx, neutron, "networks/"+networkID, "network")
	if err != nil {
		return false, fmt.Errorf("read network %s: %w", networkID, err)
	}
	return network.PortSecurity == nil || *network.PortSecurity, nil
}

// FloatingIPsOn returns the floating IPs that are attached to some ports, sorted.
func FloatingIPsOn(ctx context.Context, neutron *gophercloud.ServiceClient, portIDs ...string) ([]string, error) {
	var addresses []string
	for _, id := range portIDs {
		attached, err := listFloatingIPs(ctx, neutron, lookup.Where("port_id", id))
		if err != nil {
			return nil, err
		}
		for _, ip := range attached {
			addresses = append(addresses, ip.FloatingIP)
		}
	}
	return sorted(addresses), nil
}
