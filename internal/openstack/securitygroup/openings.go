package securitygroup

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"

	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// Opening is a rule that lets addresses in to a port.
type Opening struct {
	Group, RuleID string
	Port          int
	// From is everyone for an address group, whose members can change unseen.
	From netip.Prefix
}

// Openings returns the rules of some groups that let addresses in to the ports.
// A rule that names another group gives an opening for each present member of it,
// unless that group is among the trusted ones.
func Openings(ctx context.Context, neutron *gophercloud.ServiceClient, groupIDs []string, to []int, trusted func(groupID string) bool) ([]Opening, error) {
	var openings []Opening
	for _, id := range groupIDs {
		var g group
		if err := groups.Get(ctx, neutron, id).ExtractIntoStructPtr(&g, "security_group"); err != nil {
			return nil, fmt.Errorf("read security group %s: %w", id, err)
		}
		for _, r := range g.Rules {
			if !slices.ContainsFunc(to, r.admitsTo) || r.RemoteGroup != "" && trusted(r.RemoteGroup) {
				continue
			}
			sources, err := sourcesOf(ctx, neutron, r)
			if err != nil {
				return nil, err
			}
			for _, port := range to {
				for _, from := range sources {
					if r.admitsTo(port) {
						openings = append(openings, Opening{Group: g.Name, RuleID: r.ID, Port: port, From: from})
					}
				}
			}
		}
	}
	return openings, nil
}

func sourcesOf(ctx context.Context, neutron *gophercloud.ServiceClient, r rule) ([]netip.Prefix, error) {
	if r.RemoteGroup == "" {
		return []netip.Prefix{r.remote()}, nil
	}
	members, err := lookup.All(ctx, ports.List(neutron, ports.ListOpts{SecurityGroups: []string{r.RemoteGroup}}), ports.ExtractPorts)
	if err != nil {
		return nil, fmt.Errorf("list the members of security group %s: %w", r.RemoteGroup, err)
	}
	var sources []netip.Prefix
	for _, member := range members {
		for _, ip := range member.FixedIPs {
			if host, err := allowlist.Parse(ip.IPAddress); err == nil && etherTypeOf(host) == r.EtherType {
				sources = append(sources, host)
			}
		}
	}
	return allowlist.Only(sources...).Prefixes(), nil
}
