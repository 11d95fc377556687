package drift

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/openstack/securitygroup"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// Groups are the security groups that a cluster manages.
type Groups struct {
	Rules securitygroup.Expected
	// ControlPlane is set where the control plane's group enforces the list.
	ControlPlane *ControlPlane
}

// ControlPlane is the nodes that nothing but their security groups protects.
type ControlPlane struct {
	GroupID string
	// PortIDs are the nodes' ports. Any other port in the group counts too.
	PortIDs []string
	// Lists has the list of each restricted API port.
	Lists map[int]allowlist.List
}

type port struct {
	ID       string     `json:"id"`
	Groups   []string   `json:"security_groups"`
	FixedIPs []ports.IP `json:"fixed_ips"`
	// Filtered is absent on a cloud where port security cannot be turned off.
	Filtered *bool `json:"port_security_enabled"`
}

func (Groups) resource() string { return "security_groups" }

func (e Groups) read(ctx context.Context, account Account, into *listing) error {
	neutron, err := account.Connection.Network(ctx)
	if err != nil {
		return err
	}
	if into.groups == nil {
		snapshot, err := securitygroup.TakeSnapshot(ctx, neutron, account.ProjectID)
		if err != nil {
			return err
		}
		into.groups = &snapshot
	}
	if e.ControlPlane == nil || into.ports != nil {
		return nil
	}
	query := lookup.Query{"fields": {"id", "security_groups", "fixed_ips", "port_security_enabled"}}.With("project_id", account.ProjectID)
	all, err := lookup.All(ctx, ports.List(neutron, query), func(page pagination.Page) (some []port, err error) {
		err = ports.ExtractPortsInto(page, &some)
		return some, err
	})
	if err != nil {
		return fmt.Errorf("list ports: %w", err)
	}
	into.ports = append([]port{}, all...)
	return nil
}

// AddedRules makes findings of the words in which package securitygroup names stray rules.
func AddedRules(words []string) []Finding {
	var found []Finding
	for _, text := range words {
		found = append(found, Finding{Kind: GroupChanged, Text: text, once: true})
	}
	return found
}

func (e Groups) compare(cloud *listing) []Finding {
	added, removed := cloud.groups.Changes(e.Rules)
	found := AddedRules(added)
	for _, change := range removed {
		found = append(found, Finding{Kind: GroupChanged, Text: change})
	}
	if e.ControlPlane == nil {
		return found
	}
	var exposures []string
	for _, p := range cloud.ports {
		if slices.Contains(e.ControlPlane.PortIDs, p.ID) || slices.Contains(p.Groups, e.ControlPlane.GroupID) {
			exposures = append(exposures, e.ControlPlane.exposures(p, cloud.groups)...)
		}
	}
	slices.Sort(exposures)
	for _, text := range slices.Compact(exposures) {
		found = append(found, Finding{Kind: NodeExposed, Foreign: true, Text: text})
	}
	return found
}

func (c ControlPlane) exposures(p port, groups *securitygroup.Snapshot) []string {
	if p.Filtered != nil && !*p.Filtered {
		return []string{fmt.Sprintf("control-plane port %s has no port security", p.ID)}
	}
	if len(p.Groups) == 0 {
		return []string{fmt.Sprintf("control-plane port %s has no security group", p.ID)}
	}
	hasIPv6 := slices.ContainsFunc(p.FixedIPs, func(ip ports.IP) bool { return strings.Contains(ip.IPAddress, ":") })
	var exposures []string
	for _, id := range p.Groups {
		if id == c.GroupID {
			continue
		}
		for _, apiPort := range slices.Sorted(maps.Keys(c.Lists)) {
			for _, opening := range groups.OpeningsBeyond(id, apiPort, c.Lists[apiPort], hasIPv6) {
				exposures = append(exposures, opening+" on the control plane")
			}
		}
	}
	return exposures
}
