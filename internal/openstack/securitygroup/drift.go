package securitygroup

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"

	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// Expected says what rules some groups should have. It is kept for every cluster,
// so it holds what the rules are made from. The zero value has no groups.
type Expected struct {
	policy    Policy
	nodes     IDs
	sshFrom   allowlist.List
	bastionID string
}

// IsZero reports whether there are no groups.
func (e Expected) IsZero() bool { return e.nodes == nil && e.bastionID == "" }

// AddNodes adds the groups that Ensure keeps.
func (e *Expected) AddNodes(policy Policy, ids IDs) {
	if !policy.Bastion {
		ids = IDs{ControlPlane: ids[ControlPlane], Worker: ids[Worker]}
	}
	e.policy, e.nodes = policy, ids
}

// AddBastion adds the group that EnsureBastion keeps.
func (e *Expected) AddBastion(from allowlist.List, id string) { e.sshFrom, e.bastionID = from, id }

func (e Expected) byGroup() map[string][]rule {
	rules := map[string][]rule{}
	if e.nodes != nil {
		for _, role := range []Role{ControlPlane, Worker} {
			rules[e.nodes[role]] = e.policy.rulesFor(role, e.nodes)
		}
	}
	if e.bastionID != "" {
		rules[e.bastionID] = bastionRules(e.sshFrom, e.bastionID)
	}
	return rules
}

// Snapshot is a project's groups and their rules at one moment.
type Snapshot struct{ byID map[string]group }

// TakeSnapshot makes one listing.
func TakeSnapshot(ctx context.Context, neutron *gophercloud.ServiceClient, projectID string) (Snapshot, error) {
	all, err := list(ctx, neutron, groups.ListOpts{ProjectID: projectID})
	if err != nil {
		return Snapshot{}, fmt.Errorf("list security groups: %w", err)
	}
	snapshot := Snapshot{byID: map[string]group{}}
	for _, g := range all {
		snapshot.byID[g.ID] = g
	}
	return snapshot, nil
}

// Changes says in words how the groups differ from what is expected.
func (s Snapshot) Changes(expected Expected) (added, removed []string) {
	wanted := expected.byGroup()
	for _, id := range slices.Sorted(maps.Keys(wanted)) {
		g, exists := s.byID[id]
		if !exists {
			removed = append(removed, fmt.Sprintf("security group %s was deleted", id))
			continue
		}
		missing, stray := difference(g.Rules, wanted[id])
		added = append(added, g.additions(stray)...)
		for _, r := range missing {
			removed = append(removed, fmt.Sprintf("a rule (%s) was removed from security group %s", r.inWords(), g.Name))
		}
	}
	return added, removed
}

// Witness is told of the rules that are about to be taken out of a group, in the words of Changes.
type Witness func(additions []string)

func (g *group) additions(stray []rule) []string {
	var words []string
	for _, r := range stray {
		words = append(words, fmt.Sprintf("rule %s (%s) was added to security group %s", r.ID, r.inWords(), g.Name))
	}
	return words
}

// OpeningsBeyond says in words which rules of a group let more addresses in to a port than a list admits.
func (s Snapshot) OpeningsBeyond(groupID string, port int, admitted allowlist.List, withIPv6 bool) []string {
	var openings []string
	g := s.byID[groupID]
	for _, r := range g.Rules {
		if r.admitsAddressesTo(port) && (withIPv6 || r.EtherType == ipv4) && !admitted.Covers(r.remote()) {
			openings = append(openings, fmt.Sprintf("rule %s of security group %s opens port %d to %s", r.ID, g.Name, port, r.remote()))
		}
	}
	return openings
}

func (r rule) inWords() string {
	m, what := r.match(), cmp.Or(r.Protocol, "any protocol")
	if m.portMin != anyPort {
		what += fmt.Sprintf(" %d", m.portMin)
	}
	if m.portMax != m.portMin && m.portMax != anyPort {
		what += fmt.Sprintf("-%d", m.portMax)
	}
	way, peer := "from", m.remote.String()
	if r.Direction == egress {
		way = "to"
	}
	if m.remoteGroup != "" {
		peer = "group " + m.remoteGroup
	}
	return what + " " + way + " " + peer
}
