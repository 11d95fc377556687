package controllers

import (
	"context"

	"github.com/gophercloud/gophercloud/v2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/annotations"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/cluster/access"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/openstack/loadbalancer"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// joinsPools errs toward true for a machine whose Machine is gone.
func (s *machineScope) joinsPools() bool {
	return s.infra != nil && clusterspec.Of(&s.infra.Spec).HasLoadBalancer() && !annotations.IsExternallyManaged(s.infra) &&
		(s.machine == nil || util.IsControlPlaneMachine(s.machine))
}

// membersStep puts a control-plane machine in every listener's pool.
func (s *machineScope) membersStep() steps.Step {
	return steps.Step{
		Name: "members",
		State: func() []any {
			if !s.joinsPools() {
				return nil
			}
			return []any{s.member()}
		},
		Needs: func() error {
			switch {
			case !s.joinsPools():
			case s.status.Resources == nil || s.status.InstanceState == stateDeleted:
				return waitFor("the server")
			case len(s.member().Pools) == 0 || s.infra.Status.PrimarySubnetID == "":
				return waitFor("the load balancer's pools")
			}
			return nil
		},
		Run: s.joinPools,
	}
}

func (s *machineScope) member() loadbalancer.Member {
	lb := orZero(s.infra.Status.APIServerLoadBalancer)
	member := loadbalancer.Member{BalancerID: lb.ID, Pools: lb.Pools, Machine: s.object.Name, Postponed: s.postponed()}
	if ips := primaryPort(s.status.Resources, orZero(s.infra.Status.Network).ID).FixedIPs; len(ips) > 0 {
		member.Address = ips[0]
	}
	for _, port := range orZero(s.status.Resources).Ports {
		for _, ip := range port.FixedIPs {
			if ip.SubnetID == s.infra.Status.PrimarySubnetID {
				member.Address = ip
				return member
			}
		}
	}
	return member
}

// postponed says why the pools must not be written now. A list that keeps failing must not hold up a cluster's deletion.
func (s *machineScope) postponed() error {
	if access.AtRisk(&s.infra.Status) && s.cluster.DeletionTimestamp.IsZero() {
		return errListOwed
	}
	return nil
}

func (s *machineScope) joinPools(ctx context.Context) error {
	if !s.joinsPools() {
		return nil
	}
	if s.member().Address == (infrav1.ResolvedFixedIP{}) {
		return outcome.Block("NoAddress", "the server has no address for the load balancer to reach it on; give it a port on the cluster's network")
	}
	octavia, err := s.clustersOctavia(ctx)
	if err != nil {
		return err
	}
	return loadbalancer.Join(ctx, octavia, s.owner(), s.member())
}

func (s *machineScope) leavePools(ctx context.Context) error {
	if !s.joinsPools() || s.object.Spec.ProviderID == "" { // Only a machine with a providerID ever joins.
		return nil
	}
	octavia, err := s.clustersOctavia(ctx)
	if err != nil {
		return err
	}
	cluster := s.clustersDeed().ownerIn(s.cluster, nil)
	id := orZero(s.infra.Status.APIServerLoadBalancer).ID
	if id == "" {
		lb, err := loadbalancer.Find(ctx, octavia, cluster, "")
		if lb == nil {
			return err
		}
		id = lb.ID
	}
	err = loadbalancer.Leave(ctx, octavia, cluster, id, s.mark(), s.postponed())
	// A broken load balancer takes no write but its own deletion, which waits for the machines.
	if _, reason := outcome.Of(err); reason == "LoadBalancerError" && !s.cluster.DeletionTimestamp.IsZero() {
		return nil
	}
	return err
}

// clustersOctavia uses the cluster's credentials, since the load balancer is the cluster's.
func (s *machineScope) clustersOctavia(ctx context.Context) (*gophercloud.ServiceClient, error) {
	cloud := s.cloud
	if s.identityRef != s.infra.Spec.IdentityRef {
		var err error
		if cloud, err = s.credentials.Borrow(ctx, s.infra.Namespace, s.infra.Spec.IdentityRef); err != nil {
			return nil, err
		}
	}
	return cloud.Connection.LoadBalancer(ctx)
}
