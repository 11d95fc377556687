package controllers

import (
	"cmp"
	"context"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/migrate/adoption"
	"github.com/portcullis-capi/portcullis/internal/openstack/instance"
	"github.com/portcullis-capi/portcullis/internal/openstack/loadbalancer"
	"github.com/portcullis-capi/portcullis/internal/openstack/network"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
	"github.com/portcullis-capi/portcullis/internal/openstack/securitygroup"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// clusterSurvey is one search for what CAPO made for a cluster. It writes nothing to the
// cloud. It puts in status every address that the first list must admit, so that none is dropped.
type clusterSurvey struct {
	*clusterScope
	takeover         *owner.Takeover
	recorded         adoption.Recorded
	neutron, octavia *gophercloud.ServiceClient
	// inService says that the cluster has been complete, so that nothing vital can be missing.
	inService bool
	// atEndpoint is the load balancer that the endpoint's floating IP leads to, if any.
	atEndpoint loadbalancers.LoadBalancer
}

// surveyCluster leaves status as it was unless it finds everything.
func (s *clusterScope) surveyCluster(ctx context.Context, t *owner.Takeover, recorded adoption.Recorded) (bool, error) {
	before := s.status.DeepCopy()
	before.Checksums = s.status.Checksums // The pass holds this very map.
	v := &clusterSurvey{clusterScope: s, takeover: t, recorded: recorded, inService: s.builtBefore || s.provisioned()}
	for _, find := range []func(context.Context) error{v.followEndpoint, v.findNetwork, v.findRouter, v.findGroups, v.findBastion, v.findBalancer, v.findAddress} {
		if err := find(ctx); err != nil {
			*s.status = *before
			return false, err
		}
	}
	return v.inService, nil
}

func (v *clusterSurvey) vital(key string, ids ...string) owner.Hint {
	return owner.Hint{Key: key, IDs: ids, Expected: v.inService}
}

// unlessGone lets a deletion go on without something of the user's that the spec names.
func (v *clusterSurvey) unlessGone(err error) error {
	if _, reason := outcome.Of(err); v.takeover.Deleting && reason == "NoMatch" {
		return nil
	}
	return err
}

func (v *clusterSurvey) followEndpoint(ctx context.Context) (err error) {
	if v.neutron, err = v.cloud.Connection.Network(ctx); err != nil || !v.spec.HasLoadBalancer() {
		return err
	}
	if v.octavia, err = v.cloud.Connection.LoadBalancer(ctx); err != nil || !v.spec.HasFloatingIP() {
		return err
	}
	portID, err := network.PortBehind(ctx, v.neutron, v.owner(), v.floatingAddress())
	if err == nil {
		v.atEndpoint, err = loadbalancer.OnPort(ctx, v.octavia, v.owner(), portID)
	}
	return err
}

func (v *clusterSurvey) findNetwork(ctx context.Context) (err error) {
	if !v.spec.ManagesNetwork() {
		return v.unlessGone(v.reconcileNetwork(ctx, v.neutron)) // It only reads.
	}
	networkHint, subnetHint := v.vital("network", v.recorded.Network, v.network().ID), v.vital("subnet", v.recorded.Subnet)
	for _, subnet := range v.network().Subnets {
		subnetHint.IDs = append(subnetHint.IDs, subnet.ID)
	}
	if !v.balancerHasOwnNetwork() {
		networkHint.IDs = append(networkHint.IDs, v.atEndpoint.VipNetworkID)
	}
	v.status.PrimarySubnetID = ""
	if v.status.Network, err = network.Adopt(ctx, v.neutron, v.takeover, v.owner(), networkHint, subnetHint); v.status.Network != nil {
		v.status.PrimarySubnetID = v.status.Network.Subnets[0].ID
	}
	return err
}

func (v *clusterSurvey) findRouter(ctx context.Context) (err error) {
	var router *infrav1.Router
	if v.managesRouter() {
		router, err = network.AdoptRouter(ctx, v.neutron, v.takeover, v.owner(), v.vital("router", v.recorded.Router, orZero(v.status.Router).ID), v.network().ID)
	} else {
		router, err = v.ensureRouter(ctx, v.neutron) // It only reads.
	}
	if v.status.Router = router; v.unlessGone(err) != nil || v.network().ID == "" {
		return v.unlessGone(err)
	}
	if router != nil && v.spec.ManagesNetwork() {
		if err := network.AdoptInterface(ctx, v.neutron, v.takeover, v.owner(), router.ID, v.network().ID); err != nil {
			return err
		}
	}
	found, err := network.Discover(ctx, v.neutron, v.network(), router)
	v.status.DiscoveredRouterIPs = nil
	for _, addr := range found.Addresses {
		v.status.DiscoveredRouterIPs = append(v.status.DiscoveredRouterIPs, addr.String())
	}
	return err
}

func (v *clusterSurvey) findGroups(ctx context.Context) (err error) {
	if v.spec.ManagedSecurityGroups == nil {
		return nil
	}
	slots := []**infrav1.SecurityGroupStatus{&v.status.ControlPlaneSecurityGroup, &v.status.WorkerSecurityGroup, &v.status.BastionSecurityGroup}
	for i, role := range []securitygroup.Role{securitygroup.ControlPlane, securitygroup.Worker, securitygroup.Bastion} {
		hint := v.vital("securityGroups."+string(role), v.recorded.SecurityGroups[string(role)], orZero(*slots[i]).ID)
		if role == securitygroup.Bastion {
			hint.Expected, hint.Optional = false, !v.spec.HasBastion()
		}
		if *slots[i], err = securitygroup.Adopt(ctx, v.neutron, v.takeover, v.owner(), role, hint); err != nil {
			return err
		}
	}
	return nil
}

// findBastion takes the server for one made from the present spec, since CAPO replaces any other.
func (v *clusterSurvey) findBastion(ctx context.Context) error {
	bastion, enabled := v.bastion(), v.spec.HasBastion()
	if !enabled && cmp.Or(v.recorded.Server, bastion.KnownID) == "" {
		return nil
	}
	found, resources, err := bastion.Adopt(ctx, v.takeover, instance.Former{
		Server: owner.Hint{Key: "server", IDs: []string{v.recorded.Server, bastion.KnownID}, Optional: !enabled},
		// CAPO makes the group first, so without it a namesake is another cluster's.
		OnlyByID: !enabled || v.spec.ManagedSecurityGroups != nil && v.bastionGroupID() == "",
		PortIDs:  v.recorded.Ports, Resources: orZero(v.status.Bastion).Resources,
	})
	if err != nil {
		return err
	}
	status, primary, named := &infrav1.BastionStatus{}, primaryPort(resources, v.network().ID), orZero(v.spec.Bastion).FloatingIP
	if found != nil {
		status.ID, status.Name, status.State, status.Resources = found.ID, found.Name, found.Status, resources
	}
	if len(primary.FixedIPs) > 0 {
		status.IP = primary.FixedIPs[0].IPAddress
	}
	former := network.FormerAddress{Role: bastionFloatingIPRole, Field: "spec.bastion.floatingIP", Named: named != "", Address: addressOf(named), PortID: primary.ID}
	if last := addressOf(orZero(v.status.Bastion).FloatingIP); found == nil && named == "" { // It outlives the server.
		former.Address = last
	}
	v.status.Bastion = status
	status.FloatingIP, err = network.AdoptFloatingIP(ctx, v.neutron, v.takeover, bastion.Owner, former)
	return err
}

func (v *clusterSurvey) findBalancer(ctx context.Context) error {
	if !v.spec.HasLoadBalancer() {
		return nil
	}
	former := loadbalancer.Former{Hint: v.vital("loadBalancer", v.recorded.LoadBalancer, v.balancer().ID, v.atEndpoint.ID), NetworkID: v.network().ID}
	if v.balancerHasOwnNetwork() || former.NetworkID != "" {
		subnet, err := v.resolveBalancerNetwork(ctx)
		if v.unlessGone(err) != nil {
			return err
		}
		if former.NetworkID = v.balancerNetwork().ID; !v.spec.HasFloatingIP() && v.vipAddress(subnet).IsValid() {
			former.Address = v.vipAddress(subnet).String()
		}
	}
	lb, err := loadbalancer.Adopt(ctx, v.octavia, v.takeover, v.owner(), former)
	status := v.editBalancer()
	*status = infrav1.LoadBalancer{LoadBalancerNetwork: status.LoadBalancerNetwork}
	if lb == nil {
		return err
	}
	status.ID, status.Name, status.Provider, status.InternalIP, status.PortID = lb.ID, lb.Name, lb.Provider, lb.VipAddress, lb.VipPortID
	v.replan()
	listens, err := loadbalancer.AdoptParts(ctx, v.octavia, v.takeover, v.owner(), lb, loadbalancer.Parts{
		Ports: v.spec.Ports(), Restricts: v.spec.RestrictsPort, Found: v.plan.Discovered,
	})
	v.inService = v.inService || listens && v.spec.Endpoint().Host != ""
	return err
}

func (v *clusterSurvey) findAddress(ctx context.Context) error {
	if !v.spec.HasFloatingIP() {
		return nil
	}
	bastion := orZero(orZero(v.status.Bastion).Resources).Ports
	address, err := network.AdoptFloatingIP(ctx, v.neutron, v.takeover, v.owner(), network.FormerAddress{
		Role: apiFloatingIPRole, Field: "spec.apiServerFloatingIP", Named: v.spec.APIServerFloatingIP != "", Address: v.floatingAddress(), PortID: v.balancer().PortID,
		Stray: func(portID string) bool { // With no load balancer, it is on some machine.
			return portID == "" || !v.spec.HasLoadBalancer() && !slices.ContainsFunc(bastion, func(p infrav1.PortStatus) bool { return p.ID == portID })
		},
	})
	if v.spec.HasLoadBalancer() {
		v.editBalancer().IP = address
	} else {
		v.inService = v.inService || address != "" && v.spec.Endpoint().Host != "" && v.network().ID != ""
	}
	return err
}
