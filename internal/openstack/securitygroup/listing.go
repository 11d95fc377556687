package securitygroup

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unique"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
)

// ProjectGroups returns a project's groups by ID, with those of inUse that other
// projects share with it. A listing by project leaves those out.
func ProjectGroups(ctx context.Context, neutron *gophercloud.ServiceClient, projectID string, inUse []string) (map[string]*Group, error) {
	const idsInOneURL = 100
	byID := map[string]*Group{}
	add := func(query lookup.Query, shared bool) error {
		all, err := list(ctx, neutron, query)
		if err != nil {
			return fmt.Errorf("list security groups: %w", err)
		}
		for i, g := range all {
			g.Shared = g.Shared || shared
			byID[g.ID], all[i] = g.compacted(), Group{} // So that the rules are not all in memory twice.
		}
		return nil
	}
	if err := add(lookup.Query{"project_id": {projectID}}, false); err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(inUse))), func(id string) bool { return byID[id] != nil })
	for ids := range slices.Chunk(others, idsInOneURL) {
		if err := add(lookup.Query{"id": ids}, true); err != nil {
			return nil, err
		}
	}
	return byID, nil
}

// compacted interns the strings that most rules repeat, since a fleet's groups are all kept in memory.
func (g Group) compacted() *Group {
	g.Rules = slices.Clone(g.Rules)
	for i := range g.Rules {
		r := &g.Rules[i]
		for _, text := range []*string{&r.GroupID, &r.Description, &r.Direction, &r.EtherType, &r.Protocol, &r.RemoteGroup, &r.RemotePrefix} {
			*text = unique.Make(*text).Value()
		}
	}
	return &g
}

// VIPDefaultRules returns the cloud's default rules that stay in the security group of a load
// balancer's VIP. Every new group gets the default rules, and Octavia deletes only those whose
// protocol is written "tcp".
func VIPDefaultRules(ctx context.Context, neutron *gophercloud.ServiceClient) ([]Rule, error) {
	all, err := lookup.List[struct {
		Rule
		InNewGroups bool `json:"used_in_non_default_sg"`
	}](ctx, neutron, "default-security-group-rules", "default_security_group_rules", nil)
	if lookup.IgnoreGone(err) != nil { // Before 2023.2 there are none.
		return nil, fmt.Errorf("list the default security group rules: %w", err)
	}
	var kept []Rule
	for _, template := range all {
		if template.InNewGroups && !strings.EqualFold(template.Protocol, "tcp") {
			kept = append(kept, template.Rule)
		}
	}
	return kept, nil
}
