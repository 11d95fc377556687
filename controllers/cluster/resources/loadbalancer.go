package resources

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/cluster/access"
	"github.com/portcullis-capi/portcullis/controllers/internal/optional"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/openstack/loadbalancer"
	"github.com/portcullis-capi/portcullis/internal/openstack/network"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

type balancerStep struct{ *Cluster }

type balancerInputs struct {
	Network         *infrav1.NetworkStatusWithSubnets
	PrimarySubnetID string
	Found           infrav1.LoadBalancer
}

// LoadBalancerStep creates or finds the load balancer. Its listeners are the enforcer's.
func LoadBalancerStep(c *Cluster) steps.Step {
	return steps.New("loadBalancer", func() balancerInputs {
		found := c.Balancer()
		found.IP, found.AllowedCIDRs, found.Pools = "", nil, nil // Other steps record these.
		return balancerInputs{c.Status.Network, c.Status.PrimarySubnetID, found}
	}, balancerStep{c}.reconcile)
}

// reconcile looks for the load balancer even when Neutron cannot be reached, since the list can be changed with Octavia alone.
func (b balancerStep) reconcile(ctx context.Context, in balancerInputs) error {
	if !b.Spec.HasLoadBalancer() {
		return nil
	}
	subnet, networkErr := b.resolveNetwork(ctx)
	octavia, err := b.Cloud.LoadBalancer(ctx)
	if err != nil {
		return err
	}
	lb, err := loadbalancer.Find(ctx, octavia, b.Owner(), in.Found.ID)
	if err != nil {
		return err
	}
	if lb == nil {
		if in.Found.ID != "" {
			b.Events.Warning(b.Object, infrav1.LoadBalancerMissingEvent, fmt.Sprintf("Load balancer %s is gone, and will be built again", in.Found.ID))
			b.Status.APIServerLoadBalancer = &infrav1.LoadBalancer{InternalIP: in.Found.InternalIP, LoadBalancerNetwork: b.Balancer().LoadBalancerNetwork}
			b.Watch.UpdateLedger(func(access.Ledger) access.Ledger { return access.Ledger{} })
		}
		if networkErr != nil {
			return networkErr
		}
		spec := b.Spec.LoadBalancer()
		lb, err = loadbalancer.Create(ctx, octavia, b.Owner(), loadbalancer.Spec{
			Provider: spec.Provider, Flavor: spec.Flavor, Zone: spec.AvailabilityZone, SubnetID: subnet.ID, Address: b.vipAddress(subnet),
		})
		if err != nil {
			return err
		}
	}
	status := b.editBalancer()
	status.ID, status.Name, status.Provider, status.Tags = lb.ID, lb.Name, lb.Provider, slices.Sorted(slices.Values(lb.Tags))
	status.InternalIP, status.PortID = lb.VipAddress, lb.VipPortID
	return outcome.Worst(loadbalancer.Usable(lb), networkErr)
}

// resolveNetwork records the load balancer's network, and returns the subnet for its address.
func (b balancerStep) resolveNetwork(ctx context.Context) (infrav1.Subnet, error) {
	if !b.balancerHasOwnNetwork() {
		subnets := b.Network().Subnets
		i := slices.IndexFunc(subnets, func(subnet infrav1.Subnet) bool { return subnet.ID == b.Status.PrimarySubnetID })
		if i < 0 {
			return infrav1.Subnet{}, steps.WaitFor("the network")
		}
		b.editBalancer().LoadBalancerNetwork = b.Status.Network.DeepCopy()
		return subnets[i], nil
	}

	neutron, err := b.Cloud.Network(ctx)
	if err != nil {
		return infrav1.Subnet{}, err
	}
	spec, known := b.Spec.LoadBalancer(), b.BalancerNetwork()
	found, err := network.Resolve(ctx, neutron, "spec.apiServerLoadBalancer", pinNetwork(spec.Network, known.ID), pinSubnets(spec.Subnets, known.Subnets))
	if err != nil {
		return infrav1.Subnet{}, err
	}
	b.editBalancer().LoadBalancerNetwork = found
	return found.Subnets[0], nil
}

// vipAddress returns the address that the load balancer must have, if it must have one.
func (c *Cluster) vipAddress(subnet infrav1.Subnet) netip.Addr {
	if fixed := optional.Addr(c.Spec.APIServerFixedIP); fixed.IsValid() || c.Spec.HasFloatingIP() {
		return fixed
	}
	// A private endpoint must keep the address that clients know.
	prefix, _ := netip.ParsePrefix(subnet.CIDR)
	for _, known := range []string{c.Spec.Endpoint().Host, c.Balancer().InternalIP} {
		if addr := optional.Addr(known); prefix.Contains(addr) {
			return addr
		}
	}
	return netip.Addr{}
}

// FindLoadBalancer restores just enough of a lost status to apply the list, by asking Octavia alone.
// It reports whether it found the load balancer. LoadBalancerStep reports any failure.
func FindLoadBalancer(ctx context.Context, c *Cluster) bool {
	octavia, err := c.Cloud.LoadBalancer(ctx)
	if err != nil {
		return false
	}
	lb, err := loadbalancer.Find(ctx, octavia, c.Owner(), c.Balancer().ID)
	if err != nil || lb == nil {
		return false
	}
	status := c.editBalancer()
	status.ID, status.InternalIP, status.Provider = lb.ID, lb.VipAddress, lb.Provider
	return true
}

type poolsInputs struct {
	BalancerID string
	Found      []infrav1.LoadBalancerPool
	Ports      []int
	Monitor    *infrav1.APIServerLoadBalancerMonitor
}

// PoolsStep gives each listener a pool and a health monitor. The members are the machines' to add.
func PoolsStep(c *Cluster) steps.Step {
	return steps.New("pools", func() poolsInputs {
		return poolsInputs{c.Balancer().ID, c.Balancer().Pools, c.Spec.Ports(), c.Spec.LoadBalancer().Monitor}
	}, func(ctx context.Context, in poolsInputs) error {
		if !c.Spec.HasLoadBalancer() {
			return nil
		}
		octavia, err := c.Cloud.LoadBalancer(ctx)
		if err != nil {
			return err
		}
		pools, err := loadbalancer.SyncPools(ctx, octavia, c.Owner(), loadbalancer.Backends{
			BalancerID: in.BalancerID, Provider: c.Balancer().Provider, Ports: in.Ports, Monitor: c.Spec.Monitor(),
			MonitorOptional: optional.Value(in.Monitor) == infrav1.APIServerLoadBalancerMonitor{},
		})
		if err == nil {
			c.editBalancer().Pools = pools
		}
		return err
	})
}
