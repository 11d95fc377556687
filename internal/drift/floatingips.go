package drift

import (
	"context"
	"fmt"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"

	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
)

// FloatingIPs are those of a control plane behind a filtering listener. Each is a way past it.
type FloatingIPs struct {
	PortIDs []string
	// Known are the addresses that have been checked.
	Known []string
}

func (FloatingIPs) resource() string { return "floating_ips" }

func (FloatingIPs) read(ctx context.Context, account Account, into *listing) error {
	if into.floatingIPs != nil {
		return nil
	}
	neutron, err := account.Connection.Network(ctx)
	if err != nil {
		return err
	}
	all, err := lookup.All(ctx, floatingips.List(neutron, floatingips.ListOpts{ProjectID: account.ProjectID}), floatingips.ExtractFloatingIPs)
	if err != nil {
		return fmt.Errorf("list floating IPs: %w", err)
	}
	into.floatingIPs = map[string][]string{}
	for _, ip := range all {
		into.floatingIPs[ip.PortID] = append(into.floatingIPs[ip.PortID], ip.FloatingIP)
	}
	return nil
}

func (e FloatingIPs) compare(cloud *listing) []Finding {
	var found []Finding
	for _, id := range e.PortIDs {
		for _, address := range cloud.floatingIPs[id] {
			if !slices.Contains(e.Known, address) {
				found = append(found, Finding{Kind: NodeExposed, Foreign: true, Text: fmt.Sprintf("floating IP %s was attached to the control plane's port %s", address, id)})
			}
		}
	}
	return found
}
