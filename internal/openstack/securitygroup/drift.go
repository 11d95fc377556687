package securitygroup

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// Expected describes the rules that a cluster's groups should have. One is kept in memory for every
// cluster, so it stores the rules' inputs instead of the rules. The zero value has no groups.
type Expected struct {
	policy    Policy
	nodes     IDs
	sshFrom   allowlist.List
	bastionID string
}

// IsZero reports whether there are no groups.
func (e Expected) IsZero() bool { return e.nodes == nil && e.bastionID == "" }

// AddNodes adds the groups that Ensure manages.
func (e *Expected) AddNodes(policy Policy, ids IDs) {
	if !policy.Bastion {
		ids = IDs{ControlPlane: ids[ControlPlane], Worker: ids[Worker]}
	}
	e.policy, e.nodes = policy, ids
}

// AddBastion adds the group that EnsureBastion manages.
func (e *Expected) AddBastion(from allowlist.List, id string) { e.sshFrom, e.bastionID = from, id }

func (e Expected) byGroup() map[string][]Rule {
	rules := map[string][]Rule{}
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

// Changes describes how a project's groups, given by ID, differ from what is expected.
func (e Expected) Changes(groups map[string]*Group) (added, removed []string) {
	wanted := e.byGroup()
	for _, id := range slices.Sorted(maps.Keys(wanted)) {
		g, exists := groups[id]
		if !exists {
			removed = append(removed, fmt.Sprintf("security group %s was deleted", id))
			continue
		}
		missing, unwanted := difference(g.Rules, wanted[id])
		added = append(added, g.additions(unwanted)...)
		for _, r := range missing {
			removed = append(removed, fmt.Sprintf("a rule (%s) was removed from security group %s", r.describe(), g.Name))
		}
	}
	return added, removed
}

// UnwantedRulesFunc is called before unwanted rules are deleted from a group. It gets them as Changes describes them.
type UnwantedRulesFunc func(additions []string)

func (g *Group) additions(unwanted []Rule) []string {
	var words []string
	for _, r := range unwanted {
		words = append(words, fmt.Sprintf("rule %s (%s) was added to security group %s", r.ID, r.describe(), g.Name))
	}
	return words
}

func (r Rule) describe() string {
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
