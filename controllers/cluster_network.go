package controllers

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/openstack/network"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

func (s *clusterScope) externalNetworkStep() steps.Step {
	return steps.Step{
		Name:  "externalNetwork",
		State: func() []any { return []any{s.spec.ExternalNetwork, s.status.ExternalNetwork} },
		Run:   s.withNeutron(s.reconcileExternalNetwork),
	}
}

func (s *clusterScope) reconcileExternalNetwork(ctx context.Context, neutron *gophercloud.ServiceClient) error {
	if !s.spec.HasExternalNetwork() {
		return nil
	}
	found, err := network.ResolveExternal(ctx, neutron, s.owner(), pinNetwork(s.spec.ExternalNetwork, s.externalNetworkID()))
	if err == nil {
		s.status.ExternalNetwork = found
	}
	needed := network.Given(s.spec.ExternalNetwork) || s.managesRouter() || s.spec.HasFloatingIP() && !s.floatingAddress().IsValid()
	if !needed && outcome.Is(err, outcome.Blocked) {
		return nil
	}
	return err
}

func (s *clusterScope) networkStep() steps.Step {
	return steps.Step{
		Name: "network",
		State: func() []any {
			return []any{s.spec.ManagedSubnets, s.spec.Network, s.spec.Subnets, s.spec.PrimarySubnet, s.status.Network, s.status.PrimarySubnetID}
		},
		Run: s.withNeutron(s.reconcileNetwork),
	}
}

func (s *clusterScope) reconcileNetwork(ctx context.Context, neutron *gophercloud.ServiceClient) error {
	var found *infrav1.NetworkStatusWithSubnets
	var err error
	if known := s.network(); s.spec.ManagesNetwork() {
		found, err = network.Ensure(ctx, neutron, s.owner(), network.Managed{
			KnownID: known.ID, Subnet: s.spec.ManagedSubnets[0],
			MTU: int(orZero(s.spec.NetworkMTU)), DisablePortSecurity: orZero(s.spec.DisablePortSecurity),
		})
	} else {
		found, err = network.Resolve(ctx, neutron, "spec", pinNetwork(s.spec.Network, known.ID), pinSubnets(s.spec.Subnets, known.Subnets))
	}
	if err != nil {
		return err
	}
	s.status.Network = found

	primary := preferIPv4(found.Subnets).ID
	if s.spec.PrimarySubnet != nil {
		if primary, err = network.ResolveSubnet(ctx, neutron, "spec.primarySubnet", *s.spec.PrimarySubnet, found.ID); err != nil {
			return err
		}
		if !slices.ContainsFunc(found.Subnets, func(subnet infrav1.Subnet) bool { return subnet.ID == primary }) {
			return outcome.Block("InvalidSpec", "spec.primarySubnet is subnet %s, which is not among spec.subnets; pick one of those", primary)
		}
	}
	s.status.PrimarySubnetID = primary
	return nil
}

// preferIPv4 returns the first subnet that a floating IP could be attached on, else the first.
func preferIPv4(subnets []infrav1.Subnet) infrav1.Subnet {
	return subnets[max(0, slices.IndexFunc(subnets, func(subnet infrav1.Subnet) bool { return !strings.Contains(subnet.CIDR, ":") }))]
}

// pinNetwork keeps a filter on what it first found, whatever it would match now.
func pinNetwork(param *infrav1.NetworkParam, foundID string) *infrav1.NetworkParam {
	if foundID == "" {
		return param
	}
	return &infrav1.NetworkParam{ID: foundID}
}

func pinSubnets(params []infrav1.SubnetParam, found []infrav1.Subnet) []infrav1.SubnetParam {
	params = slices.Clone(params)
	for i := range params {
		if len(found) == len(params) && found[i].ID != "" {
			params[i] = infrav1.SubnetParam{ID: found[i].ID}
		}
	}
	return params
}

func (s *clusterScope) managesRouter() bool {
	return s.spec.ManagesNetwork() && s.spec.Router == nil && s.spec.HasExternalNetwork()
}

func (s *clusterScope) routerStep() steps.Step {
	return steps.Step{
		Name: "router",
		State: func() []any {
			return []any{s.status.Network, s.externalNetworkID(), s.status.Router, s.status.DiscoveredRouterIPs}
		},
		Needs: func() error {
			if !s.pass.Settled(s.networkStep()) || s.managesRouter() && s.externalNetworkID() == "" {
				return waitFor("the network")
			}
			return nil
		},
		Run: s.withNeutron(s.reconcileRouter),
	}
}

// reconcileRouter leaves the last known addresses in status when it fails.
func (s *clusterScope) reconcileRouter(ctx context.Context, neutron *gophercloud.ServiceClient) error {
	router, err := s.ensureRouter(ctx, neutron)
	if err != nil {
		return err
	}
	if router != nil && s.spec.ManagesNetwork() {
		if err := network.Attach(ctx, neutron, s.owner(), router.ID, s.network().ID, s.network().Subnets[0].ID); err != nil {
			return err
		}
	}
	found, err := network.Discover(ctx, neutron, s.network(), router)
	if err != nil {
		return fmt.Errorf("discover the routers: %w", err)
	}
	if len(found.Hidden) > 0 && len(s.status.DiscoveredRouterIPs) > 0 && len(found.Addresses) == 0 {
		return fmt.Errorf("discover the routers: router %s can no longer be read; its last known addresses are kept", found.Hidden[0])
	}

	s.status.Router, s.status.DiscoveredRouterIPs = found.First, nil
	for _, addr := range found.Addresses {
		s.status.DiscoveredRouterIPs = append(s.status.DiscoveredRouterIPs, addr.String())
	}
	const mend = "if the API is Restricted, list the address that the nodes leave from in allowedCIDRs"
	switch {
	case len(found.Hidden) > 0:
		s.routerNote = fmt.Sprintf("Router %s belongs to another project, so its address is not known; %s", strings.Join(found.Hidden, ", "), mend)
	case len(found.Addresses) == 0 && s.spec.HasFloatingIP():
		s.routerNote = "No router with an external address was found on the cluster's subnets; " + mend
	}
	return nil
}

// ensureRouter returns the router that the spec asks for or names, if any.
func (s *clusterScope) ensureRouter(ctx context.Context, neutron *gophercloud.ServiceClient) (*infrav1.Router, error) {
	knownID := orZero(s.status.Router).ID
	switch {
	case s.spec.Router != nil && knownID != "":
		return network.ResolveRouter(ctx, neutron, infrav1.RouterParam{ID: knownID})
	case s.spec.Router != nil:
		return network.ResolveRouter(ctx, neutron, *s.spec.Router)
	case !s.managesRouter():
		return nil, nil //nolint:nilnil // Discovery finds whatever routers there are.
	}
	return network.EnsureRouter(ctx, neutron, s.owner(), network.Gateway{
		KnownID: knownID, ExternalNetworkID: s.externalNetworkID(), ExternalIPs: s.spec.ExternalRouterIPs,
	})
}
