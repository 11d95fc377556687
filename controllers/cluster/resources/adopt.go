package resources

import (
	"cmp"
	"context"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/nodes"
	"github.com/portcullis-capi/portcullis/controllers/internal/optional"
	"github.com/portcullis-capi/portcullis/internal/migrate/adoption"
	"github.com/portcullis-capi/portcullis/internal/openstack/instance"
	"github.com/portcullis-capi/portcullis/internal/openstack/loadbalancer"
	"github.com/portcullis-capi/portcullis/internal/openstack/network"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
	"github.com/portcullis-capi/portcullis/internal/openstack/securitygroup"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// search is one search for what CAPO made for a cluster. It writes nothing to the cloud.
// It records in status every address that the first list must admit, so that none is dropped.
type search struct {
	*Cluster
	adoption         *owner.Adoption
	recorded         adoption.Recorded
	replan           func()
	neutron, octavia *gophercloud.ServiceClient
	// inService says that the cluster has been complete, so that nothing essential may be missing.
	inService bool
	// atEndpoint is the load balancer that the endpoint's floating IP leads to, if any.
	atEndpoint loadbalancers.LoadBalancer
}

// FindExisting finds what CAPO made for a cluster, and reports whether that was in service, as builtBefore
// may already say. Unless it finds everything, status stays as it was. replan must bring c.Plan up to date with status.
func FindExisting(ctx context.Context, c *Cluster, a *owner.Adoption, recorded adoption.Recorded, builtBefore bool, replan func()) (bool, error) {
	before := c.Status.DeepCopy()
	before.Checksums = c.Status.Checksums // The steps' runner holds this very map.
	s := &search{Cluster: c, adoption: a, recorded: recorded, replan: replan, inService: builtBefore || c.Record.Provisioned()}
	for _, find := range []func(context.Context) error{s.followEndpoint, s.findNetwork, s.findRouter, s.findGroups, s.findBastion, s.findBalancer, s.findAddress} {
		if err := find(ctx); err != nil {
			*c.Status = *before
			return false, err
		}
	}
	return s.inService, nil
}

func (s *search) essential(key string, ids ...string) owner.Hint {
	return owner.Hint{Key: key, IDs: ids, Expected: s.inService}
}

// unlessGone lets a deletion go on without something of the user's that the spec names.
func (s *search) unlessGone(err error) error {
	if s.adoption.Deleting && outcome.Reason(err) == infrav1.NoMatchReason {
		return nil
	}
	return err
}

func (s *search) followEndpoint(ctx context.Context) (err error) {
	if s.neutron, err = s.Cloud.Network(ctx); err != nil || !s.Spec.HasLoadBalancer() {
		return err
	}
	if s.octavia, err = s.Cloud.LoadBalancer(ctx); err != nil || !s.Spec.HasFloatingIP() {
		return err
	}
	portID, err := network.PortBehind(ctx, s.neutron, s.Owner(), s.FloatingAddress())
	if err == nil {
		s.atEndpoint, err = loadbalancer.OnPort(ctx, s.octavia, s.Owner(), portID)
	}
	return err
}

func (s *search) findNetwork(ctx context.Context) (err error) {
	if !s.Spec.ManagesNetwork() {
		return s.unlessGone(NetworkStep(s.Cluster).Run(ctx)) // It only reads.
	}
	networkHint, subnetHint := s.essential("network", s.recorded.Network, s.Network().ID), s.essential("subnet", s.recorded.Subnet)
	for _, subnet := range s.Network().Subnets {
		subnetHint.IDs = append(subnetHint.IDs, subnet.ID)
	}
	if !s.balancerHasOwnNetwork() {
		networkHint.IDs = append(networkHint.IDs, s.atEndpoint.VipNetworkID)
	}
	s.Status.PrimarySubnetID = ""
	if s.Status.Network, err = network.Adopt(ctx, s.neutron, s.adoption, s.Owner(), networkHint, subnetHint); s.Status.Network != nil {
		s.Status.PrimarySubnetID = s.Status.Network.Subnets[0].ID
	}
	return err
}

func (s *search) findRouter(ctx context.Context) (err error) {
	var router *infrav1.Router
	if s.ManagesRouter() {
		router, err = network.AdoptRouter(ctx, s.neutron, s.adoption, s.Owner(), s.essential("router", s.recorded.Router, optional.Value(s.Status.Router).ID), s.Network().ID)
	} else {
		router, err = routerStep{s.Cluster}.ensure(ctx, s.neutron) // It only reads.
	}
	if s.Status.Router = router; s.unlessGone(err) != nil || s.Network().ID == "" {
		return s.unlessGone(err)
	}
	if router != nil && s.Spec.ManagesNetwork() {
		if err := network.AdoptInterface(ctx, s.neutron, s.adoption, s.Owner(), router.ID, s.Network().ID); err != nil {
			return err
		}
	}
	found, err := network.Discover(ctx, s.neutron, s.Network(), router)
	s.Status.DiscoveredRouterIPs = addressTexts(found.Addresses)
	return err
}

func (s *search) findGroups(ctx context.Context) (err error) {
	if s.Spec.ManagedSecurityGroups == nil {
		return nil
	}
	slots := []**infrav1.SecurityGroupStatus{&s.Status.ControlPlaneSecurityGroup, &s.Status.WorkerSecurityGroup, &s.Status.BastionSecurityGroup}
	for i, role := range []securitygroup.Role{securitygroup.ControlPlane, securitygroup.Worker, securitygroup.Bastion} {
		hint := s.essential("securityGroups."+string(role), s.recorded.SecurityGroups[string(role)], optional.Value(*slots[i]).ID)
		if role == securitygroup.Bastion {
			hint.Expected, hint.Optional = false, !s.Spec.HasBastion()
		}
		if *slots[i], err = securitygroup.Adopt(ctx, s.neutron, s.adoption, s.Owner(), role, hint); err != nil {
			return err
		}
	}
	return nil
}

// findBastion takes the server for one made from the present spec, since CAPO replaces any other.
func (s *search) findBastion(ctx context.Context) error {
	bastion, enabled := bastionStep{s.Cluster}.instance(), s.Spec.HasBastion()
	if !enabled && cmp.Or(s.recorded.Server, bastion.KnownID) == "" {
		return nil
	}
	found, resources, err := bastion.Adopt(ctx, s.adoption, instance.Existing{
		Server: owner.Hint{Key: "server", IDs: []string{s.recorded.Server, bastion.KnownID}, Optional: !enabled},
		// CAPO makes the group first, so without it a server of that name is another cluster's.
		OnlyByID: !enabled || s.Spec.ManagedSecurityGroups != nil && s.BastionGroupID() == "",
		PortIDs:  s.recorded.Ports, Resources: optional.Value(s.Status.Bastion).Resources,
	})
	if err != nil {
		return err
	}
	status, primary, named := &infrav1.BastionStatus{}, nodes.PrimaryPort(resources, s.Network().ID), optional.Value(s.Spec.Bastion).FloatingIP
	if found != nil {
		status.ID, status.Name, status.State, status.Resources = found.ID, found.Name, found.Status, resources
	}
	if len(primary.FixedIPs) > 0 {
		status.IP = primary.FixedIPs[0].IPAddress
	}
	existing := network.ExistingFloatingIP{Role: bastionFloatingIPRole, Field: "spec.bastion.floatingIP", Named: named != "", Address: optional.Addr(named), PortID: primary.ID}
	if last := optional.Addr(optional.Value(s.Status.Bastion).FloatingIP); found == nil && named == "" { // It outlives the server.
		existing.Address = last
	}
	s.Status.Bastion = status
	status.FloatingIP, err = network.AdoptFloatingIP(ctx, s.neutron, s.adoption, bastion.Owner, existing)
	return err
}

func (s *search) findBalancer(ctx context.Context) error {
	if !s.Spec.HasLoadBalancer() {
		return nil
	}
	existing := loadbalancer.Existing{Hint: s.essential("loadBalancer", s.recorded.LoadBalancer, s.Balancer().ID, s.atEndpoint.ID), NetworkID: s.Network().ID}
	if s.balancerHasOwnNetwork() || existing.NetworkID != "" {
		subnet, err := balancerStep{s.Cluster}.resolveNetwork(ctx)
		if s.unlessGone(err) != nil {
			return err
		}
		if existing.NetworkID = s.BalancerNetwork().ID; !s.Spec.HasFloatingIP() && s.vipAddress(subnet).IsValid() {
			existing.Address = s.vipAddress(subnet).String()
		}
	}
	lb, err := loadbalancer.Adopt(ctx, s.octavia, s.adoption, s.Owner(), existing)
	status := s.editBalancer()
	*status = infrav1.LoadBalancer{LoadBalancerNetwork: status.LoadBalancerNetwork}
	if lb == nil {
		return err
	}
	status.ID, status.Name, status.Provider, status.InternalIP, status.PortID = lb.ID, lb.Name, lb.Provider, lb.VipAddress, lb.VipPortID
	s.replan()
	listens, err := loadbalancer.AdoptParts(ctx, s.octavia, s.adoption, s.Owner(), lb, loadbalancer.Parts{
		Ports: s.Spec.Ports(), Restricts: s.Spec.RestrictsPort, Found: s.Plan.Discovered,
	})
	s.inService = s.inService || listens && s.Spec.Endpoint().Host != ""
	return err
}

func (s *search) findAddress(ctx context.Context) error {
	if !s.Spec.HasFloatingIP() {
		return nil
	}
	bastion := optional.Value(optional.Value(s.Status.Bastion).Resources).Ports
	address, err := network.AdoptFloatingIP(ctx, s.neutron, s.adoption, s.Owner(), network.ExistingFloatingIP{
		Role: APIFloatingIPRole, Field: "spec.apiServerFloatingIP", Named: s.Spec.APIServerFloatingIP != "", Address: s.FloatingAddress(), PortID: s.Balancer().PortID,
		Stray: func(portID string) bool { // With no load balancer, it is on some machine.
			return portID == "" || !s.Spec.HasLoadBalancer() && !slices.ContainsFunc(bastion, func(p infrav1.PortStatus) bool { return p.ID == portID })
		},
	})
	if s.Spec.HasLoadBalancer() {
		s.editBalancer().IP = address
	} else {
		s.inService = s.inService || address != "" && s.Spec.Endpoint().Host != "" && s.Network().ID != ""
	}
	return err
}
