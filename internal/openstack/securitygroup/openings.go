package securitygroup

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
)

// Opening is a rule that lets addresses in to a port.
type Opening struct {
	Group, RuleID string
	// From is everyone for an address group, whose members can change unseen.
	From netip.Prefix
}

// Openings returns the rules of some groups that let addresses in to a port.
func Openings(ctx context.Context, neutron *gophercloud.ServiceClient, groupIDs []string, port int) ([]Opening, error) {
	var openings []Opening
	for _, id := range groupIDs {
		g, err := lookup.Get[Group](ctx, neutron, "security-groups/"+id, "security_group")
		if err != nil {
			return nil, fmt.Errorf("read security group %s: %w", id, err)
		}
		for _, r := range g.Rules {
			if r.admitsAddressesTo(port) {
				openings = append(openings, Opening{Group: g.Name, RuleID: r.ID, From: r.Remote()})
			}
		}
	}
	return openings, nil
}
