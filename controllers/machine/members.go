package machine

import (
	"context"

	"github.com/gophercloud/gophercloud/v2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/annotations"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/nodes"
	"github.com/portcullis-capi/portcullis/controllers/internal/optional"
	"github.com/portcullis-capi/portcullis/controllers/internal/ownership"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/openstack/loadbalancer"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// joinsPools reports whether the machine belongs in the load balancer's pools. If its Machine is gone, it may.
func (s *scope) joinsPools() bool {
	return s.infra != nil && clusterspec.Of(&s.infra.Spec).HasLoadBalancer() && !annotations.IsExternallyManaged(s.infra) &&
		(s.machine == nil || util.IsControlPlaneMachine(s.machine))
}

type membersInputs struct{ Member loadbalancer.Member }

// membersStep puts a control-plane machine in every listener's pool.
func (s *scope) membersStep() steps.Step {
	return steps.New("members", func() *membersInputs {
		if !s.joinsPools() {
			return nil
		}
		return &membersInputs{s.member()}
	}, s.joinPools).Requires(s.membersNeed)
}

func (s *scope) membersNeed() error {
	switch {
	case !s.joinsPools():
		return nil
	case s.status.Resources == nil || s.status.InstanceState == stateDeleted:
		return steps.WaitFor("the server")
	case len(s.member().Pools) == 0 || s.infra.Status.PrimarySubnetID == "":
		return steps.WaitFor("the load balancer's pools")
	}
	return nil
}

func (s *scope) member() loadbalancer.Member {
	lb := optional.Value(s.infra.Status.APIServerLoadBalancer)
	member := loadbalancer.Member{BalancerID: lb.ID, Pools: lb.Pools, Machine: s.object.Name, Postponed: s.postponed()}
	if ips := s.primaryPort().FixedIPs; len(ips) > 0 {
		member.Address = ips[0]
	}
	for _, port := range optional.Value(s.status.Resources).Ports {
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
func (s *scope) postponed() error {
	if !s.cluster.DeletionTimestamp.IsZero() {
		return nil
	}
	return nodes.CheckPoolsWritable(s.infra)
}

func (s *scope) joinPools(ctx context.Context, in *membersInputs) error {
	if in == nil {
		return nil
	}
	if in.Member.Address == (infrav1.ResolvedFixedIP{}) {
		return outcome.Block(infrav1.NoAddressReason, "the server has no address for the load balancer to reach it on; give it a port on the cluster's network")
	}
	octavia, err := s.clusterOctavia(ctx)
	if err != nil {
		return err
	}
	return loadbalancer.Join(ctx, octavia, s.owner(), in.Member)
}

func (s *scope) leavePools(ctx context.Context) error {
	if !s.joinsPools() || s.object.Spec.ProviderID == "" { // Only a machine with a providerID ever joins.
		return nil
	}
	octavia, err := s.clusterOctavia(ctx)
	if err != nil {
		return err
	}
	cluster := ownership.OfCluster(s.infra).Owner(s.cluster, nil)
	id := optional.Value(s.infra.Status.APIServerLoadBalancer).ID
	if id == "" {
		lb, err := loadbalancer.Find(ctx, octavia, cluster, "")
		if lb == nil {
			return err
		}
		id = lb.ID
	}
	err = loadbalancer.Leave(ctx, octavia, cluster, id, s.Mark(), s.postponed())
	// A broken load balancer takes no write but its own deletion, which waits for the machines.
	if outcome.Reason(err) == infrav1.LoadBalancerErrorReason && !s.cluster.DeletionTimestamp.IsZero() {
		return nil
	}
	return err
}

// clusterOctavia uses the cluster's credentials, since the load balancer is the cluster's.
func (s *scope) clusterOctavia(ctx context.Context) (*gophercloud.ServiceClient, error) {
	cloud := s.Cloud
	if s.IdentityRef != s.infra.Spec.IdentityRef {
		var err error
		if cloud, err = s.Credentials.OpenWithoutHold(ctx, s.infra.Namespace, s.infra.Spec.IdentityRef); err != nil {
			return nil, err
		}
	}
	return cloud.Connection.LoadBalancer(ctx)
}
