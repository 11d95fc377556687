package controllers

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/cluster/access"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/openstack/loadbalancer"
	"github.com/portcullis-capi/portcullis/internal/openstack/network"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

func (s *clusterScope) loadBalancerStep() steps.Step {
	return steps.Step{
		Name: "loadBalancer",
		State: func() []any {
			lb := s.balancer()
			lb.IP, lb.AllowedCIDRs, lb.Pools = "", nil, nil // Other steps' results.
			return []any{s.status.Network, s.status.PrimarySubnetID, lb}
		},
		Run: s.reconcileLoadBalancer,
	}
}

func (s *clusterScope) balancerHasOwnNetwork() bool {
	lb := s.spec.LoadBalancer()
	return s.spec.HasLoadBalancer() && (network.Given(lb.Network) || len(lb.Subnets) > 0)
}

// reconcileLoadBalancer looks for the load balancer even when Neutron cannot be
// reached, since the list can be changed with Octavia alone.
func (s *clusterScope) reconcileLoadBalancer(ctx context.Context) error {
	if !s.spec.HasLoadBalancer() {
		return nil
	}
	subnet, networkErr := s.resolveBalancerNetwork(ctx)
	octavia, err := s.cloud.Connection.LoadBalancer(ctx)
	if err != nil {
		return err
	}
	lb, err := loadbalancer.Find(ctx, octavia, s.owner(), s.balancer().ID)
	if err != nil {
		return err
	}
	if lb == nil {
		if known := s.balancer(); known.ID != "" {
			s.warn(s.object, "LoadBalancerMissing", fmt.Sprintf("Load balancer %s is gone, and will be built again", known.ID))
			s.status.APIServerLoadBalancer = &infrav1.LoadBalancer{InternalIP: known.InternalIP, LoadBalancerNetwork: known.LoadBalancerNetwork}
			s.watch.Note(func(access.Ledger) access.Ledger { return access.Ledger{} })
		}
		if networkErr != nil {
			return networkErr
		}
		spec := s.spec.LoadBalancer()
		lb, err = loadbalancer.Create(ctx, octavia, s.owner(), loadbalancer.Spec{
			Provider: spec.Provider, Flavor: spec.Flavor, Zone: spec.AvailabilityZone, SubnetID: subnet.ID, Address: s.vipAddress(subnet),
		})
		if err != nil {
			return err
		}
	}
	status := s.editBalancer()
	status.ID, status.Name, status.Provider, status.Tags = lb.ID, lb.Name, lb.Provider, slices.Sorted(slices.Values(lb.Tags))
	status.InternalIP, status.PortID = lb.VipAddress, lb.VipPortID
	return outcome.Worst(loadbalancer.Usable(lb), networkErr)
}

// resolveBalancerNetwork records the load balancer's network, and returns the subnet for its address.
func (s *clusterScope) resolveBalancerNetwork(ctx context.Context) (infrav1.Subnet, error) {
	if !s.balancerHasOwnNetwork() {
		subnets := s.network().Subnets
		i := slices.IndexFunc(subnets, func(subnet infrav1.Subnet) bool { return subnet.ID == s.status.PrimarySubnetID })
		if i < 0 {
			return infrav1.Subnet{}, waitFor("the network")
		}
		s.editBalancer().LoadBalancerNetwork = s.status.Network.DeepCopy()
		return subnets[i], nil
	}

	neutron, err := s.cloud.Connection.Network(ctx)
	if err != nil {
		return infrav1.Subnet{}, err
	}
	spec, known := s.spec.LoadBalancer(), s.balancerNetwork()
	found, err := network.Resolve(ctx, neutron, "spec.apiServerLoadBalancer", pinNetwork(spec.Network, known.ID), pinSubnets(spec.Subnets, known.Subnets))
	if err != nil {
		return infrav1.Subnet{}, err
	}
	s.editBalancer().LoadBalancerNetwork = found
	return found.Subnets[0], nil
}

// vipAddress is the address that the load balancer must have, if it must have one.
func (s *clusterScope) vipAddress(subnet infrav1.Subnet) netip.Addr {
	if fixed := addressOf(s.spec.APIServerFixedIP); fixed.IsValid() || s.spec.HasFloatingIP() {
		return fixed
	}
	// A private endpoint must stay where clients know it.
	prefix, _ := netip.ParsePrefix(subnet.CIDR)
	for _, known := range []string{s.spec.Endpoint().Host, s.balancer().InternalIP} {
		if addr := addressOf(known); prefix.Contains(addr) {
			return addr
		}
	}
	return netip.Addr{}
}

// errListOwed postpones a write to a pool or a member, which would make a failed listener ACTIVE with its old list.
var errListOwed = waitFor("Octavia to apply the API's list; see the OpenStackCluster's APIAccessEnforced condition")

func (s *clusterScope) poolsStep() steps.Step {
	return steps.Step{
		Name: "pools",
		State: func() []any {
			return []any{s.balancer().ID, s.balancer().Pools, s.spec.Ports(), s.spec.LoadBalancer().Monitor}
		},
		Needs: func() error {
			if s.spec.HasLoadBalancer() && (!s.balancerKnown() || !s.established() && !s.pass.Settled(s.accessStep())) {
				return waitFor("the listeners; see the APIAccessEnforced condition")
			}
			if s.spec.HasLoadBalancer() && s.watch.AtRisk() {
				return errListOwed
			}
			return nil
		},
		Run: s.reconcilePools,
	}
}

func (s *clusterScope) reconcilePools(ctx context.Context) error {
	if !s.spec.HasLoadBalancer() {
		return nil
	}
	octavia, err := s.cloud.Connection.LoadBalancer(ctx)
	if err != nil {
		return err
	}
	pools, err := loadbalancer.SyncPools(ctx, octavia, s.owner(), loadbalancer.Backends{
		BalancerID: s.balancer().ID, Provider: s.balancer().Provider, Ports: s.spec.Ports(), Monitor: s.spec.Monitor(),
		MonitorOptional: orZero(s.spec.LoadBalancer().Monitor) == infrav1.APIServerLoadBalancerMonitor{},
	})
	if err == nil {
		s.editBalancer().Pools = pools
	}
	return err
}
