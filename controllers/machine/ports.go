package machine

import (
	"context"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/nodes"
	"github.com/portcullis-capi/portcullis/controllers/internal/optional"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/openstack/network"
)

type portsInputs struct {
	Ports               []infrav1.PortOpts
	GroupID, InstanceID string
	Resources           *infrav1.MachineResources
	Addresses           []clusterv1.MachineAddress
}

// portsStep applies what can change on the ports, and reads the server's addresses.
func (s *scope) portsStep() steps.Step {
	return steps.New("ports", func() portsInputs {
		return portsInputs{s.object.Spec.Ports, s.managedGroupID(), s.status.InstanceID, s.status.Resources, s.status.Addresses}
	}, s.reconcilePorts).Requires(func() error {
		if s.object.Spec.ProviderID == "" || s.status.InstanceID == "" || s.status.InstanceState == stateDeleted {
			return steps.WaitFor("the server")
		}
		return nil
	})
}

func (s *scope) reconcilePorts(ctx context.Context, in portsInputs) error {
	neutron, err := s.Cloud.Connection.Network(ctx)
	if err != nil {
		return err
	}
	ports, resources, err := s.instance().SyncPorts(ctx, in.Resources)
	if err != nil {
		return err
	}
	s.status.Resources = resources
	ids := make([]string, len(ports))
	for i, port := range ports {
		ids[i] = port.ID
	}
	// From Neutron, since Nova learns of a floating IP late.
	floating, err := network.FloatingIPsOn(ctx, neutron, ids...)
	if err == nil {
		s.status.Addresses = s.addresses(resources.Ports, floating...)
	}
	return err
}

// addresses always has the name, so that a machine with no floating IP can be
// told from one whose status is yet to be rebuilt.
func (s *scope) addresses(ports []infrav1.PortStatus, floating ...string) []clusterv1.MachineAddress {
	var addresses []clusterv1.MachineAddress
	for _, port := range ports {
		for _, ip := range port.FixedIPs {
			addresses = append(addresses, clusterv1.MachineAddress{Type: clusterv1.MachineInternalIP, Address: ip.IPAddress})
		}
	}
	for _, ip := range floating {
		addresses = append(addresses, clusterv1.MachineAddress{Type: clusterv1.MachineExternalIP, Address: ip})
	}
	return append(addresses, clusterv1.MachineAddress{Type: clusterv1.MachineInternalDNS, Address: s.object.Name})
}

func (s *scope) primaryPort() infrav1.PortStatus {
	return nodes.PrimaryPort(s.status.Resources, optional.Value(s.infra.Status.Network).ID)
}
