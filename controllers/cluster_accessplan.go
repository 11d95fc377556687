package controllers

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/steps"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// inPlace is what the listeners or the security group were seen to hold.
type inPlace struct {
	lists map[int]allowlist.List
	// recorded are the discovered entries that were noted there.
	recorded []allowlist.Entry
}

func (p inPlace) from(source allowlist.Source) []netip.Prefix {
	var prefixes []netip.Prefix
	for _, entry := range p.recorded {
		if entry.Source == source {
			prefixes = append(prefixes, entry.Prefix)
		}
	}
	return allowlist.Only(prefixes...).Prefixes()
}

func (s *clusterScope) access() infrav1.APIAccessStatus { return orZero(s.status.APIAccess) }

// wantedLists returns each port's list, as status.apiAccess gives it.
func (s *clusterScope) wantedLists() map[int]allowlist.List {
	lists := map[int]allowlist.List{}
	for _, port := range s.spec.Ports() {
		lists[port] = clusterspec.ListOn(s.access(), port)
	}
	return lists
}

// listsAsText returns the wanted lists in a form that can be compared.
func (s *clusterScope) listsAsText() (texts []string) {
	for _, port := range s.spec.Ports() {
		list := clusterspec.ListOn(s.access(), port)
		texts = append(texts, fmt.Sprint(list.IsOpen(), list.Prefixes()))
	}
	return texts
}

// lastPlanned stands in for the cloud until that has been read.
func (s *clusterScope) lastPlanned() inPlace {
	last := inPlace{lists: s.wantedLists()}
	for _, port := range s.spec.Ports() {
		entries, _ := clusterspec.EntriesOn(s.access(), port)
		for _, entry := range entries {
			// A Management entry with no name came from a flag, which needs no memory.
			source := allowlist.Source(entry.Source)
			if prefix, err := allowlist.Parse(entry.CIDR); err == nil && (source != allowlist.Management || entry.Name != "") {
				last.recorded = append(last.recorded, allowlist.Entry{Prefix: prefix, Source: source})
			}
		}
	}
	return last
}

// publishPlan works out the wanted lists, and shows them in status.apiAccess. A
// spec with a bad entry leaves them as they were.
func (s *clusterScope) publishPlan(seen inPlace) {
	before := s.access()
	access := infrav1.APIAccessStatus{Mode: infrav1.APIAccessOpen, EnforcedBy: before.EnforcedBy, ExposedNodeIPs: before.ExposedNodeIPs}
	s.status.APIAccess = &access
	if s.spec.Restricted() {
		access.Mode = infrav1.APIAccessRestricted
	}
	listed, listErr := s.spec.AllowedCIDRs()
	byPort, portsErr := s.spec.PortAllowedCIDRs()
	if listErr != nil || portsErr != nil {
		access.Entries, access.Skipped, access.Ports = before.Entries, before.Skipped, before.Ports
		return
	}

	needed := slices.Concat(allowlist.Entries(allowlist.Management, s.options.ManagementCIDRs...), s.discovered(seen))
	plan := func(port int, own []netip.Prefix, more []allowlist.Entry) ([]infrav1.APIAccessEntry, []infrav1.SkippedAPIAccessEntry) {
		return planStatus(allowlist.Restrict(slices.Concat(allowlist.Entries(allowlist.Spec, own...), more, needed), s.addressFamily(), seen.lists[port]))
	}
	if s.spec.Restricted() {
		access.Entries, access.Skipped = plan(s.spec.APIPort(), listed, s.shared.Entries)
	}
	for _, port := range slices.Sorted(maps.Keys(byPort)) {
		own := infrav1.PortAccessStatus{Port: int32(port), AllowedCIDRs: portStatusOf(before, port).AllowedCIDRs} //nolint:gosec // A port fits.
		own.Entries, own.Skipped = plan(port, byPort[port], nil)
		access.Ports = append(access.Ports, own)
	}
}

func portStatusOf(access infrav1.APIAccessStatus, port int) infrav1.PortAccessStatus {
	if i := slices.IndexFunc(access.Ports, func(p infrav1.PortAccessStatus) bool { return int(p.Port) == port }); i >= 0 {
		return access.Ports[i]
	}
	return infrav1.PortAccessStatus{}
}

// addressFamily returns an address of the one family that clients can connect
// with, or the zero address if there are two or it is not yet known.
func (s *clusterScope) addressFamily() netip.Addr {
	subnets := prefixesOf(s.network())
	switch {
	case s.spec.HasLoadBalancer() && !s.clientsReachNodes():
		return addressOf(s.balancer().InternalIP)
	case len(subnets) == 0 || slices.ContainsFunc(subnets, func(p netip.Prefix) bool { return p.Addr().Is4() != subnets[0].Addr().Is4() }):
		return netip.Addr{}
	}
	return subnets[0].Addr()
}

func planStatus(plan allowlist.Plan) (entries []infrav1.APIAccessEntry, skipped []infrav1.SkippedAPIAccessEntry) {
	for _, entry := range plan.Entries {
		entries = append(entries, entryStatus(entry))
	}
	for _, left := range plan.Skipped {
		skipped = append(skipped, infrav1.SkippedAPIAccessEntry{APIAccessEntry: entryStatus(left.Entry), Reason: string(left.Reason)})
	}
	return entries, skipped
}

func entryStatus(entry allowlist.Entry) infrav1.APIAccessEntry {
	status := infrav1.APIAccessEntry{CIDR: entry.Prefix.String(), Source: string(entry.Source), Name: entry.Name, Description: entry.Description}
	if !entry.ExpiresAt.IsZero() {
		status.ExpiresAt = &metav1.Time{Time: entry.ExpiresAt}
	}
	return status
}

// discovered returns the ranges that the cluster and its management connect from:
// those in status or, where that has lost them, those that were recorded.
func (s *clusterScope) discovered(seen inPlace) []allowlist.Entry {
	from := func(source allowlist.Source, known []netip.Prefix, incomplete bool) []allowlist.Entry {
		if incomplete {
			known = append(known, seen.from(source)...)
		}
		return allowlist.Entries(source, allowlist.Only(known...).Prefixes()...)
	}
	management := from(allowlist.Management, hostsOf(s.shared.ManagementIPs), s.managementUnknown())
	for i := range management {
		management[i].Name = s.options.ManagementCluster.String()
	}
	var bastion []string
	if status := orZero(s.status.Bastion); s.spec.HasBastion() {
		bastion = []string{status.IP, status.FloatingIP}
	}
	// OVN gives a member that dials its own load balancer's floating IP that address as its source.
	var endpoint []allowlist.Entry
	if s.groupEnforces() && s.spec.HasFloatingIP() {
		known := hostsOf([]string{s.floatingAddress().String(), s.balancer().IP})
		endpoint = from(allowlist.Endpoint, known, len(known) == 0)
	}
	return slices.Concat(
		management,
		endpoint,
		from(allowlist.Subnet, slices.Concat(prefixesOf(s.network()), prefixesOf(s.balancerNetwork())), !s.subnetsKnown()),
		from(allowlist.Router, hostsOf(s.status.DiscoveredRouterIPs), s.routersUnknown()),
		from(allowlist.Bastion, hostsOf(bastion), s.bastionUnknown()),
		from(allowlist.Node, hostsOf(s.nodes.FloatingIPs), s.nodes.Incomplete),
	)
}

func (s *clusterScope) managementUnknown() bool {
	return s.options.ManagementCluster.Name != "" && len(s.shared.ManagementIPs) == 0
}

func (s *clusterScope) routersUnknown() bool {
	return len(s.status.DiscoveredRouterIPs) == 0 && !s.pass.Settled(s.routerStep())
}

// bastionUnknown reports whether there may be a bastion whose addresses status has lost.
func (s *clusterScope) bastionUnknown() bool {
	return s.spec.HasBastion() && orZero(s.status.Bastion).FloatingIP == "" && s.status.Checksums[bastionStepName] == ""
}

// replan makes the plan again with what the cloud has recorded. It waits if that
// could lock the nodes out for want of addresses that discovery has not yet been asked for.
func (s *clusterScope) replan(seen inPlace) error {
	untried := func(step steps.Step) bool { return errors.Is(s.pass.Result(step), steps.ErrPending) }
	if s.spec.RestrictsAnyPort() && len(seen.from(allowlist.Subnet)) == 0 &&
		(!s.subnetsKnown() && untried(s.networkStep()) || len(s.status.DiscoveredRouterIPs) == 0 && untried(s.routerStep())) {
		return errNothingToGoBy
	}
	seen.recorded = append(seen.recorded, s.lastPlanned().recorded...)
	if s.routersUnknown() {
		for _, prefix := range seen.from(allowlist.Router) {
			s.status.DiscoveredRouterIPs = append(s.status.DiscoveredRouterIPs, prefix.Addr().String())
		}
	}
	s.publishPlan(seen)
	return nil
}

func hostsOf(addresses []string) []netip.Prefix {
	var prefixes []netip.Prefix
	for _, text := range addresses {
		if addr := addressOf(text); addr.IsValid() {
			prefixes = append(prefixes, allowlist.Host(addr))
		}
	}
	return prefixes
}
