package loadbalancer

import (
	"context"
	"fmt"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/monitors"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/pools"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// Backends describes the pools and monitors behind a load balancer's listeners.
type Backends struct {
	BalancerID, Provider string
	Ports                []int
	Monitor              infrav1.APIServerLoadBalancerMonitor
	// MonitorOptional tolerates a provider that has no monitors.
	MonitorOptional bool
}

// SyncPools takes one step toward giving each listener a pool with a monitor, and deleting our other
// pools. It returns the pools once that is done.
func SyncPools(ctx context.Context, octavia *gophercloud.ServiceClient, o owner.Owner, want Backends) ([]infrav1.LoadBalancerPool, error) {
	if err := checkWritable(ctx, octavia, want.BalancerID); err != nil {
		return nil, err
	}
	current, err := Listeners(ctx, octavia, want.BalancerID)
	if err != nil {
		return nil, err
	}
	spare, err := ownPools(ctx, octavia, o, want.BalancerID)
	if err != nil {
		return nil, err
	}
	var found []infrav1.LoadBalancerPool
	for _, port := range want.Ports {
		i := slices.IndexFunc(current, func(l Listener) bool { return l.OwnedBy(o.Mark) && l.Port == port })
		if i < 0 {
			return nil, outcome.Wait(infrav1.WaitingForListenerReason, "waiting for the listener on port %d; see the APIAccessEnforced condition", port)
		}
		listener := current[i]
		i = slices.IndexFunc(spare, func(p pools.Pool) bool { return p.ID == listener.PoolID || p.Name == o.ListenerName(port) })
		if i < 0 {
			return nil, createPool(ctx, octavia, o, want, listener)
		}
		if err := syncPool(ctx, octavia, o, want, listener, spare[i]); err != nil {
			return nil, err
		}
		found = append(found, infrav1.LoadBalancerPool{ID: spare[i].ID, Port: int32(port)}) //nolint:gosec // A port fits.
		spare = slices.Delete(spare, i, i+1)
	}
	if len(spare) > 0 {
		return nil, started("delete pool "+spare[0].Name, lookup.IgnoreGone(pools.Delete(ctx, octavia, spare[0].ID).Err))
	}
	return found, nil
}

func createPool(ctx context.Context, octavia *gophercloud.ServiceClient, o owner.Owner, want Backends, listener Listener) error {
	opts := pools.CreateOpts{
		ListenerID: listener.ID, Name: o.ListenerName(listener.Port), Tags: o.MarkedTags(),
		Protocol: pools.ProtocolTCP, LBMethod: pools.LBMethodRoundRobin,
	}
	if want.Provider == ProviderOVN {
		opts.LBMethod = pools.LBMethodSourceIpPort
	}
	return started("create pool "+opts.Name, pools.Create(ctx, octavia, opts).Err)
}

func syncPool(ctx context.Context, octavia *gophercloud.ServiceClient, o owner.Owner, want Backends, listener Listener, pool pools.Pool) error {
	if pool.ProvisioningStatus == statusError {
		return outcome.Block(infrav1.PoolErrorReason, "pool %s is in ERROR; delete it to have it built again", pool.ID)
	}
	if listener.PoolID != pool.ID { // The listener was recreated. Its pool survived, with its members.
		return started("attach pool "+pool.Name, listeners.Update(ctx, octavia, listener.ID, listeners.UpdateOpts{DefaultPoolID: &pool.ID}).Err)
	}
	settings := monitors.UpdateOpts{
		Delay: int(want.Monitor.Delay), Timeout: int(want.Monitor.Timeout),
		MaxRetries: int(want.Monitor.MaxRetries), MaxRetriesDown: int(want.Monitor.MaxRetriesDown),
	}
	if pool.MonitorID == "" {
		err := monitors.Create(ctx, octavia, monitors.CreateOpts{
			PoolID: pool.ID, Name: o.ListenerName(listener.Port), Tags: o.MarkedTags(), Type: monitors.TypeTCP,
			Delay: settings.Delay, Timeout: settings.Timeout, MaxRetries: settings.MaxRetries, MaxRetriesDown: settings.MaxRetriesDown,
		}).Err
		if want.MonitorOptional && gophercloud.ResponseCodeIs(err, 501) {
			return nil
		}
		return started("create the monitor of pool "+pool.Name, err)
	}
	m, err := lookup.Get[monitors.Monitor](ctx, octavia, "lbaas/healthmonitors/"+pool.MonitorID, "healthmonitor")
	if err != nil {
		return fmt.Errorf("read the monitor of pool %s: %w", pool.Name, err)
	}
	if m.Delay != settings.Delay || m.Timeout != settings.Timeout || m.MaxRetries != settings.MaxRetries || m.MaxRetriesDown != settings.MaxRetriesDown {
		return started("tune the monitor of pool "+pool.Name, monitors.Update(ctx, octavia, m.ID, settings).Err)
	}
	return nil
}

// started returns a write's error or, if the write was accepted, a Waiting error.
func started(action string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", action, err)
	}
	return outcome.Wait(infrav1.ApplyingReason, "waiting for Octavia to %s", action)
}

func ownPools(ctx context.Context, octavia *gophercloud.ServiceClient, o owner.Owner, balancerID string) ([]pools.Pool, error) {
	all, err := listPools(ctx, octavia, balancerID)
	return slices.DeleteFunc(all, func(p pools.Pool) bool { return !o.Mark.On(p.Tags...) }), err
}

func listPools(ctx context.Context, octavia *gophercloud.ServiceClient, balancerID string) ([]pools.Pool, error) {
	all, err := list[pools.Pool](ctx, octavia, "pools", lookup.Where("loadbalancer_id", balancerID))
	if err != nil {
		return nil, fmt.Errorf("list the pools: %w", err)
	}
	return slices.DeleteFunc(all, func(p pools.Pool) bool {
		return p.ProvisioningStatus == statusDeleted || !slices.Contains(p.Loadbalancers, pools.LoadBalancerID{ID: balancerID})
	}), nil
}
