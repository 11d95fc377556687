package controllers

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/portcullis-capi/portcullis/internal/openstack/loadbalancer"
	"github.com/portcullis-capi/portcullis/internal/openstack/network"
	"github.com/portcullis-capi/portcullis/internal/openstack/securitygroup"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/internal/steps"
)

const reasonWayRound = "NodeExposed"

// anyGroup trusts every rule that names a group. Through a floating IP, no client is a member of one.
func anyGroup(string) bool { return true }

// wayRoundStep looks for a way to reach the API servers past the lists.
func (s *clusterScope) wayRoundStep() steps.Step {
	return steps.Step{
		Name: "wayRound",
		State: func() []any {
			state := []any{s.groupPolicy(), s.balancer().ID, s.status.ControlPlaneSecurityGroup, s.nodes.ControlPlaneIPs}
			// Behind a filtering listener, the lists matter only where a node can be reached from outside.
			if access := s.access(); len(access.ExposedNodeIPs) > 0 {
				state = append(state, access.ExposedNodeIPs, access.Entries, access.Ports)
			}
			if s.groupEnforces() {
				state = append(state, s.nodes.ControlPlanePorts)
			}
			return state
		},
		Needs: func() error {
			if s.spec.RestrictsAnyPort() && (s.spec.HasLoadBalancer() && !s.balancerKnown() || !s.subnetsKnown()) {
				return waitFor("the network, to check that there is no way round the list")
			}
			if s.spec.RestrictsAnyPort() && s.groupEnforces() && !s.listsInPlace() { // Its old rules would pass for a way round.
				return waitFor("the control plane's security group to have the list")
			}
			return nil
		},
		Run: s.withNeutron(s.checkWayRound),
	}
}

func (s *clusterScope) checkWayRound(ctx context.Context, neutron *gophercloud.ServiceClient) error {
	if !s.spec.RestrictsAnyPort() {
		s.status.APIAccess.ExposedNodeIPs = nil
		return nil
	}
	groupID := orZero(s.status.ControlPlaneSecurityGroup).ID
	if s.spec.ManagedSecurityGroups != nil && !s.groupEnforces() && s.pass.Result(s.securityGroupsStep()) != nil {
		if err := securitygroup.CloseAPIPorts(ctx, neutron, s.owner(), s.groupPolicy(), groupID); err != nil {
			return err
		}
	}
	if opening, wide := s.groupPolicy().WiderThan(s.wantedLists()); wide && s.groupEnforces() {
		return outcome.Block(reasonWayRound, "the control plane's security group enforces the list, but its rule %q opens port %d to %s; narrow or remove that rule",
			opening.RuleID, opening.Port, opening.From)
	}
	nodes, err := s.exposedControlPlane(ctx, neutron)
	if err != nil {
		return err
	}
	s.status.APIAccess.ExposedNodeIPs = nil
	for _, node := range nodes {
		if node.FloatingIP != "" {
			s.status.APIAccess.ExposedNodeIPs = append(s.status.APIAccess.ExposedNodeIPs, node.FloatingIP)
		}
	}
	slices.Sort(s.status.APIAccess.ExposedNodeIPs)

	for _, node := range nodes {
		if err := s.checkNode(ctx, neutron, node); err != nil {
			return err
		}
	}
	return nil
}

// exposedControlPlane returns the control plane's ports that clients reach
// directly: all of them where the group enforces, else those with a floating IP.
func (s *clusterScope) exposedControlPlane(ctx context.Context, neutron *gophercloud.ServiceClient) (exposed []network.Exposed, err error) {
	if s.groupEnforces() {
		exposed, err = network.AllPorts(ctx, neutron, s.network().ID, s.nodes.ControlPlanePorts)
	} else {
		exposed, err = network.ExposedPorts(ctx, neutron, s.owner(), s.network().ID, s.nodes.ControlPlanePorts, s.balancer().PortID)
	}
	if len(exposed) == 0 || err != nil {
		return nil, err
	}
	var members []string
	if s.spec.HasLoadBalancer() {
		octavia, err := s.cloud.Connection.LoadBalancer(ctx)
		if err != nil {
			return nil, err
		}
		if members, err = loadbalancer.MemberAddresses(ctx, octavia, s.owner(), s.balancer().ID); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(exposed, func(port network.Exposed) bool {
		return !slices.Contains(s.nodes.ControlPlanePorts, port.PortID) &&
			!slices.Contains(port.SecurityGroups, orZero(s.status.ControlPlaneSecurityGroup).ID) &&
			!slices.ContainsFunc(port.FixedIPs, func(ip string) bool { return slices.Contains(members, ip) })
	}), nil
}

func (s *clusterScope) checkNode(ctx context.Context, neutron *gophercloud.ServiceClient, node network.Exposed) error {
	subject, otherMend := fmt.Sprintf("control-plane node %s is reached directly", strings.Join(node.FixedIPs, " ")), "take the group off its port"
	if node.FloatingIP != "" {
		subject, otherMend = fmt.Sprintf("control-plane node %s has floating IP %s", strings.Join(node.FixedIPs, " "), node.FloatingIP), "detach the floating IP"
	}
	if node.Unfiltered {
		return outcome.Block(reasonWayRound, "%s and has no port security, so anyone can reach the API there; turn port security on for port %s, and give it back its groups", subject, node.PortID)
	}
	trusted := anyGroup
	if s.groupEnforces() {
		own := []string{orZero(s.status.ControlPlaneSecurityGroup).ID, orZero(s.status.WorkerSecurityGroup).ID, s.bastionGroupID()}
		if slices.Contains(s.nodes.Serving, node.PortID) && !slices.Contains(node.SecurityGroups, own[0]) {
			return outcome.Block("NodeLacksGroup", "%s, but its port %s is not in security group %s, which holds the list; add the group to the port",
				subject, node.PortID, own[0])
		}
		trusted = func(id string) bool { return slices.Contains(own, id) }
	}
	openings, err := securitygroup.Openings(ctx, neutron, node.SecurityGroups, s.spec.Ports(), trusted)
	lists := s.wantedLists()
	for _, opening := range openings {
		// A floating IP is IPv4; a rule for a family that the node lacks opens nothing.
		reaches := slices.ContainsFunc(node.FixedIPs, func(ip string) bool { return addressOf(ip).Is4() == opening.From.Addr().Is4() }) &&
			(node.FloatingIP == "" || opening.From.Addr().Is4())
		if reaches && !lists[opening.Port].Covers(opening.From) {
			return outcome.Block(reasonWayRound, "%s, and rule %s of security group %s opens its port %d to %s, which is more than the list admits; narrow the rule, or %s",
				subject, opening.RuleID, opening.Group, opening.Port, opening.From, otherMend)
		}
	}
	return err
}
