package controllers

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	"github.com/portcullis-capi/portcullis/internal/openstack/loadbalancer"
	"github.com/portcullis-capi/portcullis/internal/openstack/network"
	"github.com/portcullis-capi/portcullis/internal/openstack/securitygroup"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// clientsReachNodes reports whether the API servers see their clients' own
// addresses. No listener filters then, and only a security group can.
func (s *clusterScope) clientsReachNodes() bool {
	return !s.spec.HasLoadBalancer() || cmp.Or(s.balancer().Provider, s.spec.LoadBalancer().Provider) == loadbalancer.ProviderOVN
}

// groupEnforces reports whether the control plane's group holds the lists.
func (s *clusterScope) groupEnforces() bool {
	return s.clientsReachNodes() && s.spec.ManagedSecurityGroups != nil
}

// syncGroupAccess puts the lists in the control plane's group.
func (s *clusterScope) syncGroupAccess(ctx context.Context) error {
	neutron, err := s.cloud.Connection.Network(ctx)
	if err != nil {
		return uncheckable(err)
	}
	rules, err := securitygroup.ReadAPIRules(ctx, neutron, s.owner(), orZero(s.status.ControlPlaneSecurityGroup).ID)
	if err != nil {
		return uncheckable(err)
	}
	if rules == nil {
		s.status.ControlPlaneSecurityGroup = nil
		return errNothingToGoBy
	}
	seen := inPlace{lists: rules.Lists(s.spec.Ports()), recorded: rules.Found()}
	if err := s.replan(seen); err != nil {
		return err
	}
	if err := rules.Sync(ctx, neutron, s.groupPolicy(), s.discovered(s.lastPlanned()), s.witness(s.accessStep())); err != nil {
		s.pass.Unsettle(s.accessStep())
		return err
	}
	return nil
}

// checkGroupCanEnforce refuses a list that the group could hold, but that would keep nobody out.
func (s *clusterScope) checkGroupCanEnforce(ctx context.Context) error {
	why := "there is no load balancer"
	if s.spec.HasLoadBalancer() {
		why = "Octavia's provider ovn cannot filter by source address"
	}
	switch {
	case s.spec.ManagedSecurityGroups == nil:
		return outcome.Block(reasonUnsupported, "%s, and the security groups are not managed, so nothing can enforce the list; "+
			"add managedSecurityGroups, or remove allowedCIDRs and restricted", why)
	case s.hosted():
		return outcome.Block(reasonUnsupported, "there is no load balancer, and the API is not known to be served by this cluster's nodes, so nothing here can enforce the list; "+
			"restrict it where the control plane is hosted, and remove allowedCIDRs and restricted")
	case s.reachable(): // From here on, each port of the control plane is checked.
		return nil
	}
	if opening, wide := s.groupPolicy().WiderThan(s.wantedLists()); wide {
		return outcome.Block(reasonWayRound, "%s, so the control plane's security group enforces the list, but its rule %q opens port %d to %s; narrow or remove that rule",
			why, opening.RuleID, opening.Port, opening.From)
	}
	neutron, err := s.cloud.Connection.Network(ctx)
	if err != nil {
		return err
	}
	filtered, err := network.Filtered(ctx, neutron, s.network().ID)
	if err == nil && !filtered {
		return outcome.Block(reasonUnsupported, "%s, and port security is off on network %s, so nothing can enforce the list; "+
			"use a network with port security, or remove allowedCIDRs and restricted", why, s.network().ID)
	}
	return err
}

// hosted reports whether the API may be served somewhere other than on the cluster's nodes.
func (s *clusterScope) hosted() bool {
	if s.spec.HasLoadBalancer() || s.spec.HasFloatingIP() {
		return false
	}
	address := addressOf(cmp.Or(s.spec.APIServerFixedIP, s.spec.Endpoint().Host))
	return s.spec.HostedBy(s.cluster.Spec.ControlPlaneRef.Kind) ||
		s.subnetsKnown() && !slices.ContainsFunc(prefixesOf(s.network()), func(subnet netip.Prefix) bool { return subnet.Contains(address) })
}
