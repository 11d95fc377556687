package controllers

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// announceAccess records, once it is stored in status, what a change of the lists has done.
func (s *clusterScope) announceAccess() {
	before, after := inForce(orZero(s.stored.APIServerLoadBalancer).AllowedCIDRs), inForce(s.balancer().AllowedCIDRs)
	switch {
	case before.Equal(after):
	case !after.IsOpen():
		s.inform(s.object, "APIAccessChanged", "The API's allow-list has been applied: "+describeChange(before, after))
	case !s.spec.Restricted():
		s.warn(s.object, "APIAccessOpened", "The API is no longer Restricted: "+describeChange(before, after))
	}
	if before, after := portsOf(orZero(s.stored.APIServerLoadBalancer)), portsOf(s.balancer()); len(before) > 0 && len(after) > 0 && !slices.Equal(before, after) {
		s.inform(s.object, "APIPortsChanged", fmt.Sprintf("The load balancer's ports are now %v, and were %v", after, before))
	}
	for _, own := range orZero(s.status.APIAccess).Ports {
		before, after := inForce(portStatusOf(orZero(s.stored.APIAccess), int(own.Port)).AllowedCIDRs), inForce(own.AllowedCIDRs)
		if !before.Equal(after) && !after.IsOpen() {
			// Events that differ only in their note would be merged, so the action names the port.
			s.event(s.object, corev1.EventTypeNormal, "APIAccessChanged", fmt.Sprintf("Port%d", own.Port),
				fmt.Sprintf("The allow-list of port %d has been applied: %s", own.Port, describeChange(before, after)))
		}
	}
}

// announceOutage warns when a cloud that fails or hangs costs a running cluster its verdict. What needs a person has warned already.
func (s *clusterScope) announceOutage() {
	cause := s.verdict.Cause
	outage := outcome.Is(cause, outcome.Failed) || s.lapsed && s.verdict.Undecided() && outcome.Is(cause, outcome.Waiting)
	if outage && s.established() && s.spec.RestrictsAnyPort() && verdictIn(s.stored).Reason != s.verdict.Reason {
		s.event(s.object, corev1.EventTypeWarning, s.verdict.Reason, infrav1.APIAccessEnforcedCondition, s.verdict.Message)
	}
}

func portsOf(lb infrav1.LoadBalancer) []int32 {
	var ports []int32
	for _, pool := range lb.Pools {
		ports = append(ports, pool.Port)
	}
	return ports
}

// inForce reads a list that status has read back.
func inForce(cidrs []string) allowlist.List {
	list, _ := allowlist.FromOctavia(cidrs)
	return list
}

// describeChange puts removals first, since a long note is cut short.
func describeChange(before, after allowlist.List) string {
	var parts []string
	if after.IsOpen() {
		parts = append(parts, "open to everyone")
	}
	for _, part := range []struct {
		verb     string
		prefixes []netip.Prefix
	}{{"removed", before.Without(after)}, {"added", after.Without(before)}} {
		if len(part.prefixes) > 0 {
			parts = append(parts, part.verb+" "+lookup.Some(allowlist.Strings(part.prefixes)))
		}
	}
	return strings.Join(parts, "; ")
}

func portStatusOf(status infrav1.APIAccessStatus, port int) infrav1.PortAccessStatus {
	if i := slices.IndexFunc(status.Ports, func(p infrav1.PortAccessStatus) bool { return int(p.Port) == port }); i >= 0 {
		return status.Ports[i]
	}
	return infrav1.PortAccessStatus{}
}
