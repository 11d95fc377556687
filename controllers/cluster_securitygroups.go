package controllers

import (
	"context"
	"net/netip"

	"github.com/gophercloud/gophercloud/v2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/cluster/access"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/openstack/securitygroup"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

func (s *clusterScope) securityGroupsStep() steps.Step {
	return s.outdating(steps.Step{
		Name: "securityGroups",
		State: func() []any {
			policy := s.plan.Rules
			if policy.Clients != nil {
				policy.Clients = map[int][]netip.Prefix{} // They are the access step's.
			}
			return []any{s.spec.ManagedSecurityGroups != nil, policy, s.status.ControlPlaneSecurityGroup, s.status.WorkerSecurityGroup, s.bastionGroupID()}
		},
		Needs: func() error {
			if s.spec.ManagedSecurityGroups != nil && !s.subnetsKnown() {
				return waitFor("the subnets")
			}
			// On ovn, the list's rules would be taken for strays.
			if s.spec.ManagedSecurityGroups != nil && s.reachable() && s.spec.HasLoadBalancer() && s.spec.LoadBalancer().Provider == "" && s.balancer().Provider == "" {
				return waitFor("the load balancer, to learn its provider")
			}
			return nil
		},
		Run: s.withNeutron(s.reconcileSecurityGroups),
	}, access.Firewalls, access.ControlPlaneGroup)
}

// subnetsKnown guards the rules that name subnets from being taken for strays.
func (s *clusterScope) subnetsKnown() bool {
	return len(prefixesOf(s.network())) > 0 && (!s.balancerHasOwnNetwork() || len(prefixesOf(s.balancerNetwork())) > 0)
}

func (s *clusterScope) reconcileSecurityGroups(ctx context.Context, neutron *gophercloud.ServiceClient) error {
	if s.spec.ManagedSecurityGroups == nil {
		return nil
	}
	slots := map[securitygroup.Role]**infrav1.SecurityGroupStatus{
		securitygroup.ControlPlane: &s.status.ControlPlaneSecurityGroup,
		securitygroup.Worker:       &s.status.WorkerSecurityGroup,
	}
	found, err := securitygroup.Ensure(ctx, neutron, s.owner(), s.plan.Rules, s.groupIDs(), s.witness(s.securityGroupsStep()))
	for role, id := range found {
		*slots[role] = &infrav1.SecurityGroupStatus{ID: id, Name: s.owner().SecurityGroupName(string(role))}
	}
	if err != nil && s.spec.RestrictsAnyPort() && !s.plan.GroupEnforces() { // Closing the API's ports cannot wait for the rest to succeed.
		err = outcome.Worst(securitygroup.CloseAPIPorts(ctx, neutron, s.owner(), s.plan.Rules, s.groupIDs()[securitygroup.ControlPlane]), err)
	}
	return err
}
