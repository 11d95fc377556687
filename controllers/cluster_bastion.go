package controllers

import (
	"context"
	"fmt"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/cluster/access"
	"github.com/portcullis-capi/portcullis/controllers/internal/bastionhash"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/openstack/connection"
	"github.com/portcullis-capi/portcullis/internal/openstack/instance"
	"github.com/portcullis-capi/portcullis/internal/openstack/network"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
	"github.com/portcullis-capi/portcullis/internal/openstack/port"
	"github.com/portcullis-capi/portcullis/internal/openstack/securitygroup"
	"github.com/portcullis-capi/portcullis/internal/openstack/server"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// bastionSpecKey is the item of the bastion's metadata that holds a checksum of the spec that it was made from.
const bastionSpecKey = "portcullis.spec"

const (
	bastionStepName       = "bastion"
	bastionFloatingIPRole = "bastion address"
)

func (s *clusterScope) bastionGroupID() string { return orZero(s.status.BastionSecurityGroup).ID }

// bastionGroupStep is apart from the server's, so that SSH is revoked even while the server is broken.
func (s *clusterScope) bastionGroupStep() steps.Step {
	return steps.Step{
		Name: "bastionGroup",
		State: func() []any {
			if !s.spec.HasBastion() {
				return nil
			}
			return []any{s.spec.Restricted(), s.plan.APIList().Prefixes(), s.status.BastionSecurityGroup}
		},
		Run: s.withNeutron(func(ctx context.Context, neutron *gophercloud.ServiceClient) error {
			if !s.spec.HasBastion() {
				return nil
			}
			id, created, err := securitygroup.EnsureBastion(ctx, neutron, s.owner(), s.plan.APIList(), s.bastionGroupID(), s.witness(s.bastionGroupStep()))
			if id != "" {
				s.status.BastionSecurityGroup = &infrav1.SecurityGroupStatus{ID: id, Name: s.owner().SecurityGroupName(string(securitygroup.Bastion))}
			}
			if err == nil && s.pass.Late.MayUndo(connection.SecurityGroupRules) {
				return access.ErrEarlierChange
			}
			if created && s.status.Bastion == nil { // Nothing can be left of an earlier spec.
				s.status.Bastion = &infrav1.BastionStatus{SpecChecksum: s.bastion().Metadata[bastionSpecKey]}
			}
			return err
		}),
	}
}

func (s *clusterScope) bastionStep() steps.Step {
	return steps.Step{
		Name: bastionStepName,
		State: func() []any {
			state := []any{s.spec.Bastion, s.status.Bastion, s.bastionGroupID()}
			if s.spec.HasBastion() {
				state = append(state, s.network().ID, s.externalNetworkID(), s.spec.Restricted())
			}
			if s.bastionHasOtherGroups() {
				state = append(state, s.plan.APIList().Prefixes())
			}
			return state
		},
		Needs: func() error {
			switch {
			case !s.spec.HasBastion():
			case s.bastionGroupID() == "":
				return waitFor("the bastion's security group")
			case s.network().ID == "" || !s.established() && !s.pass.Settled(s.routerStep()):
				return waitFor("the network")
			}
			return nil
		},
		Run: s.withNeutron(s.reconcileBastion),
	}
}

// bastion has a mark of its own, so that it can be removed by the mark while the cluster stays.
func (s *clusterScope) bastion() instance.Instance {
	o, spec := s.owner(), orZero(s.spec.Bastion)
	o.Mark = owner.NewMark(s.object.Namespace, s.object.Name+"/bastion", s.ownerID())
	i := instance.Instance{
		Cloud: s.cloud.Connection, Owner: o, Name: o.Cluster + "-bastion", KnownID: orZero(s.status.Bastion).ID,
		Spec: orZero(spec.Spec), Path: "spec.bastion.spec", Zone: spec.AvailabilityZone,
		Network: s.network(), RequiredGroups: []string{s.bastionGroupID()}, ImageByRef: s.imageByRef(s.object.Namespace),
		Warn: func(reason, note string) { s.warn(s.object, reason, note) },
	}
	if s.status.Bastion != nil {
		i.Status = &s.status.Bastion.InstanceStatus
	}
	i.Spec.IdentityRef = nil // It follows the cluster's, and a change of that must replace nothing.
	i.Metadata = map[string]string{bastionSpecKey: bastionhash.Of(i.Spec, i.Zone)}
	i.Owner.Tags = slices.Compact(slices.Sorted(slices.Values(slices.Concat(o.Tags, i.Spec.Tags))))
	if s.spec.ManagedSecurityGroups == nil && len(i.Spec.SecurityGroups) == 0 {
		// Nodes that name no group are in the project's default one, which admits only its own members.
		i.Spec.SecurityGroups = []infrav1.SecurityGroupParam{{Filter: &infrav1.NeutronFilter{Name: "default", ProjectID: o.ProjectID}}}
	}
	return i
}

func (s *clusterScope) bastionHasOtherGroups() bool {
	spec := s.bastion().Spec
	return s.spec.HasBastion() && (len(spec.SecurityGroups) > 0 || slices.ContainsFunc(spec.Ports, func(p infrav1.PortOpts) bool { return len(p.SecurityGroups) > 0 }))
}

func (s *clusterScope) reconcileBastion(ctx context.Context, neutron *gophercloud.ServiceClient) error {
	if !s.spec.HasBastion() {
		return s.deleteBastion(ctx, neutron)
	}
	found, err := s.bastion().Find(ctx)
	if err != nil {
		return err
	}
	if s.status.Bastion == nil {
		s.status.Bastion = &infrav1.BastionStatus{}
	}
	status := s.status.Bastion
	if found != nil {
		status.ID, status.Name, status.State, status.SSHKeyName = found.ID, found.Name, found.Status, found.KeyName
		status.SpecChecksum = found.Metadata[bastionSpecKey]
	}
	if err := s.retireOutdatedBastion(ctx, neutron, found); err != nil {
		return err
	}

	wanted := s.bastion()
	if found == nil {
		*status = infrav1.BastionStatus{FloatingIP: status.FloatingIP, SpecChecksum: wanted.Metadata[bastionSpecKey], InstanceStatus: status.InstanceStatus}
		if status.ID, status.Resolved, err = wanted.Create(ctx, status.Resolved); err != nil {
			return fmt.Errorf("the bastion: %w", err)
		}
		s.inform(s.object, "BastionCreated", "Created the bastion, server "+status.ID)
		return outcome.Wait("InstanceStarting", "server %s is in BUILD", status.ID)
	}
	if err := server.Running(found, "delete the server to have another made"); err != nil {
		return err
	}
	if s.object.Annotations[infrav1.AdoptedAnnotation] != "" {
		wanted.RequiredGroups = nil // On a bastion that CAPO left out of the group, it could admit more than the user's groups do.
	}
	ports, resources, err := wanted.SyncPorts(ctx, status.Resources)
	if err != nil {
		return err
	}
	status.Resources = resources
	primary := primaryPort(resources, s.network().ID)
	if len(primary.FixedIPs) > 0 {
		status.IP = primary.FixedIPs[0].IPAddress
	}
	if err := s.checkSSHClosed(ctx, neutron, ports[slices.IndexFunc(ports, func(p port.Port) bool { return p.ID == primary.ID })]); err != nil {
		return err
	}
	return s.attachBastionAddress(ctx, neutron, primary.ID)
}

// retireOutdatedBastion removes what was made from an earlier spec, but for the
// floating IP. A server that works is kept until the new spec passes the checks.
// Ports and volumes with no server go too if status has lost what they were made from.
func (s *clusterScope) retireOutdatedBastion(ctx context.Context, neutron *gophercloud.ServiceClient, found *servers.Server) error {
	wanted, status := s.bastion(), s.status.Bastion
	if status.SpecChecksum == wanted.Metadata[bastionSpecKey] {
		return nil
	}
	if found == nil && s.pass.Late.MayCreate() {
		// A server that lands late may turn out to be the one that is wanted, and then needs its ports and volumes.
		return outcome.Wait("InstanceDeleting", "the bastion has no server, but the cloud did not answer a request to create something; waiting to see if that lands")
	}
	if found != nil && found.TaskState != "deleting" {
		resolved, err := wanted.Preflight(ctx)
		if err == nil {
			next := resolved.Ports[max(0, slices.IndexFunc(resolved.Ports, func(p infrav1.ResolvedPortSpec) bool { return p.NetworkID == s.network().ID }))]
			// A port that is filtered has the bastion's group at least.
			err = s.checkSSHClosed(ctx, neutron, port.Port{SecurityGroups: next.SecurityGroups, PortSecurity: new(len(next.SecurityGroups) > 0)})
		}
		if err != nil {
			return fmt.Errorf("the old bastion is kept: %w", err)
		}
		s.inform(s.object, "BastionReplaced", "Deleting the bastion, server "+found.ID+", to make one from the new spec")
	}
	if err := s.removeBastionParts(ctx); err != nil {
		return err
	}
	if found != nil { // It went between the two looks.
		return outcome.Wait("InstanceDeleting", "the old bastion is gone")
	}
	status.InstanceStatus = infrav1.InstanceStatus{Copies: status.Copies}
	return nil
}

// removeBastionParts returns nil once the server, ports and volumes are gone, and no other can yet appear.
func (s *clusterScope) removeBastionParts(ctx context.Context) error {
	if err := s.bastion().Delete(ctx, true); err != nil || !s.pass.Late.MayCreate() {
		return err
	}
	return outcome.Wait("InstanceDeleting", "the old bastion is gone, but the cloud did not answer a request to create something; waiting to see if that lands")
}

// checkSSHClosed finds what would admit more than the bastion's own group does.
func (s *clusterScope) checkSSHClosed(ctx context.Context, neutron *gophercloud.ServiceClient, primary port.Port) error {
	const reason = "BastionExposed"
	if !s.spec.Restricted() {
		return nil
	}
	if !primary.Filtered() {
		return outcome.Block(reason, "the bastion's port has no port security, so SSH to it cannot be restricted; set disablePortSecurity: false on it")
	}
	others := slices.DeleteFunc(primary.SecurityGroups, func(id string) bool { return id == s.bastionGroupID() })
	openings, err := securitygroup.Openings(ctx, neutron, others, securitygroup.SSHPort)
	for _, opening := range openings {
		if opening.From.Addr().Is4() && !s.plan.APIList().Covers(opening.From) { // A floating IP is IPv4.
			return outcome.Block(reason, "rule %s of security group %s opens SSH on the bastion to %s, which is more than the list admits; "+
				"narrow the rule, or name other groups in spec.bastion.spec.securityGroups", opening.RuleID, opening.Group, opening.From)
		}
	}
	return err
}

func (s *clusterScope) attachBastionAddress(ctx context.Context, neutron *gophercloud.ServiceClient, portID string) error {
	o, named := s.bastion().Owner, s.spec.Bastion.FloatingIP
	if named == "" && s.externalNetworkID() == "" {
		if s.spec.HasExternalNetwork() {
			return outcome.Block("NoMatch", "there is no single external network for the bastion's floating IP; set spec.bastion.floatingIP")
		}
		return nil
	}
	if err := network.DetachForeign(ctx, neutron, o, portID, named); err != nil {
		return err
	}
	if named != "" {
		if err := network.DeleteFloatingIPs(ctx, neutron, o, named); err != nil {
			return err
		}
	}
	address, err := network.EnsureFloatingIP(ctx, neutron, o, network.Floating{
		Role: bastionFloatingIPRole, Address: addressOf(named), ExternalNetworkID: s.externalNetworkID(), PortID: portID,
	})
	if err == nil {
		s.status.Bastion.FloatingIP = address.String()
	} else if outcome.Is(err, outcome.Blocked) {
		s.status.Bastion.FloatingIP = "" // The last one may be somebody else's by now.
	}
	return err
}

func (s *clusterScope) deleteBastion(ctx context.Context, neutron *gophercloud.ServiceClient) error {
	old := s.bastion()
	empty := func() error {
		if err := network.DeleteFloatingIPs(ctx, neutron, old.Owner, orZero(s.spec.Bastion).FloatingIP); err != nil {
			return err
		}
		return s.removeBastionParts(ctx)
	}
	if s.status.Bastion != nil && s.bastionGroupID() == "" { // One that CAPO made may have no group.
		if err := empty(); err != nil {
			return err
		}
	}
	err := securitygroup.DeleteBastion(ctx, neutron, s.owner(), s.bastionGroupID(), empty)
	if err == nil && old.KnownID != "" {
		s.inform(s.object, "BastionDeleted", "Deleted the bastion, server "+old.KnownID)
	}
	if err == nil {
		s.status.Bastion, s.status.BastionSecurityGroup = nil, nil
	}
	return err
}
