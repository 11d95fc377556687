package securitygroup

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// foundNote ends the description of a rule for a discovered range, before its
// source. It is the last known address, for when status is lost and discovery fails.
const foundNote = " portcullis.found="

// APIRules are the rules by which the control plane's group enforces the lists.
type APIRules struct{ group *group }

// ReadAPIRules returns nil if the control plane has no group.
func ReadAPIRules(ctx context.Context, neutron *gophercloud.ServiceClient, o owner.Owner, knownID string) (*APIRules, error) {
	g, err := find(ctx, neutron, o, ControlPlane, knownID)
	if g == nil {
		return nil, err
	}
	return &APIRules{g}, nil
}

// Lists returns the ranges that the group admits to each port.
func (a *APIRules) Lists(ports []int) map[int]allowlist.List {
	lists := map[int]allowlist.List{}
	for _, port := range ports {
		var prefixes []netip.Prefix
		for _, r := range a.group.Rules {
			if r.admitsAddressesTo(port) {
				prefixes = append(prefixes, r.remote())
			}
		}
		lists[port] = allowlist.Only(prefixes...)
	}
	return lists
}

// Found returns the discovered entries that were recorded in the rules.
func (a *APIRules) Found() []allowlist.Entry {
	var entries []allowlist.Entry
	for _, r := range a.group.Rules {
		if _, source, found := strings.Cut(r.Description, foundNote); found && r.RemotePrefix != "" {
			entries = append(entries, allowlist.Entry{Prefix: r.remote(), Source: allowlist.Source(source)})
		}
	}
	return entries
}

// Sync gives the group the policy's rules for the API's ports, and no others for them.
func (a *APIRules) Sync(ctx context.Context, neutron *gophercloud.ServiceClient, policy Policy, found []allowlist.Entry, witness Witness) error {
	missing, stray := policy.apiDifference(a.group)
	witness(a.group.additions(stray))
	for i, r := range missing { // A user's long description leaves no room for the note.
		if at := slices.IndexFunc(found, func(e allowlist.Entry) bool { return e.Prefix == r.remote() }); at >= 0 && len(r.Description) < 200 {
			missing[i].Description += foundNote + string(found[at].Source)
		}
	}
	if err := changeAccess(ctx, neutron, missing, stray); err != nil {
		return fmt.Errorf("group %s: %w", a.group.Name, err)
	}
	return nil
}

// apiDifference is difference, for just the rules that admit addresses to an API port.
func (p Policy) apiDifference(g *group) (missing, stray []rule) {
	missing, stray = difference(g.Rules, p.rulesFor(ControlPlane, IDs{ControlPlane: g.ID, Worker: g.ID}))
	other := func(r rule) bool { return !p.isAPIRule(r) }
	return slices.DeleteFunc(missing, other), slices.DeleteFunc(stray, other)
}

func (p Policy) isAPIRule(r rule) bool { return slices.ContainsFunc(p.APIPorts, r.admitsAddressesTo) }

// changeAccess adds rules before it removes any, but lets no failure hold up a
// revocation. After a passing fault, only a rule that overlaps a missing one stays
// for the retry; at a full quota none does, which also makes room.
func changeAccess(ctx context.Context, neutron *gophercloud.ServiceClient, missing, stray []rule) error {
	addErr := addRules(ctx, neutron, missing)
	if outcome.Is(addErr, outcome.Failed) {
		stray = slices.DeleteFunc(stray, func(leaving rule) bool {
			return slices.ContainsFunc(missing, func(arriving rule) bool { return arriving.remote().Overlaps(leaving.remote()) })
		})
	}
	if err := deleteRules(ctx, neutron, stray); err != nil {
		return outcome.Worst(addErr, err)
	}
	if outcome.Is(addErr, outcome.Blocked) && len(stray) > 0 {
		return addRules(ctx, neutron, missing)
	}
	return addErr
}

// CloseAPIPorts deletes the control plane's rules that open an API port and that
// the policy does not ask for. It is the part of Ensure that cannot wait for
// the rest to succeed.
func CloseAPIPorts(ctx context.Context, neutron *gophercloud.ServiceClient, o owner.Owner, policy Policy, knownID string) error {
	g, err := find(ctx, neutron, o, ControlPlane, knownID)
	if g == nil {
		return err
	}
	missing, stray := policy.apiDifference(g)
	// In a group that CAPO made, the open rule is all that admits the load balancer.
	missing = slices.DeleteFunc(missing, func(arriving rule) bool {
		return !slices.ContainsFunc(stray, func(leaving rule) bool {
			return leaving.remote().Overlaps(arriving.remote()) &&
				slices.ContainsFunc(policy.APIPorts, func(port int) bool { return leaving.admitsTo(port) && arriving.admitsTo(port) })
		})
	})
	if err := changeAccess(ctx, neutron, missing, stray); err != nil {
		return outcome.Block("NodePortsOpen", "group %s still opens an API port on the nodes: %w", g.Name, err)
	}
	return nil
}

// WiderThan finds a user's rule for the control plane that admits more to a port
// than its list does. The opening's RuleID is the rule's name.
func (p Policy) WiderThan(lists map[int]allowlist.List) (Opening, bool) {
	for _, spec := range slices.Concat(p.Spec.AllNodesSecurityGroupRules, p.Spec.ControlPlaneNodesSecurityGroupRules) {
		for _, r := range usersRules(spec, nil) {
			for _, port := range p.APIPorts {
				if r.admitsAddressesTo(port) && !lists[port].Covers(r.remote()) {
					return Opening{RuleID: spec.Name, Port: port, From: r.remote()}, true
				}
			}
		}
	}
	return Opening{}, false
}
