package controllers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/openstack/instance"
	"github.com/portcullis-capi/portcullis/internal/openstack/network"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
	"github.com/portcullis-capi/portcullis/internal/openstack/server"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

const replaceMachine = "delete the Machine to have another made"

func (s *machineScope) instance() instance.Instance {
	providerID := s.object.Spec.ProviderID
	i := instance.Instance{
		Cloud: s.cloud.Connection, Owner: s.owner(), Name: s.object.Name, Spec: s.object.Spec, Path: "spec",
		KnownID:    cmp.Or(providerID[strings.LastIndex(providerID, "/")+1:], s.status.InstanceID),
		ImageByRef: s.imageByRef(s.object.Namespace), UserData: s.bootstrapData,
		History: owner.NeverRan, Status: &s.status.InstanceStatus, Warn: func(reason, note string) { s.warn(s.object, reason, note) },
	}
	if providerID != "" {
		i.History = owner.HasRun
	}
	if s.machine != nil && s.infra != nil {
		i.Zone, i.Network = s.machine.Spec.FailureDomain, orZero(s.infra.Status.Network)
		if id := s.managedGroupID(); id != "" {
			i.DefaultGroups = []string{id}
		}
	}
	return i
}

func (s *machineScope) managedGroupID() string {
	if util.IsControlPlaneMachine(s.machine) {
		return orZero(s.infra.Status.ControlPlaneSecurityGroup).ID
	}
	return orZero(s.infra.Status.WorkerSecurityGroup).ID
}

func (s *machineScope) serverStep() steps.Step {
	return steps.Step{
		Name: "server",
		State: func() []any {
			return []any{s.object.Spec.ProviderID, s.status.InstanceID, s.status.InstanceState, s.status.FailureDomain}
		},
		Needs: func() error {
			switch {
			case s.object.Spec.ProviderID != "":
			case !orZero(s.cluster.Status.Initialization.InfrastructureProvisioned), orZero(s.infra.Status.Network).ID == "",
				s.infra.Spec.ManagedSecurityGroups != nil && s.managedGroupID() == "":
				return outcome.Wait(clusterv1.WaitingForClusterInfrastructureReadyReason, "waiting for the cluster's infrastructure")
			case s.machine.Spec.Bootstrap.DataSecretName == nil:
				return outcome.Wait(clusterv1.WaitingForBootstrapDataReason, "waiting for the Machine's bootstrap data")
			}
			return nil
		},
		Run: s.reconcileServer,
	}
}

func (s *machineScope) reconcileServer(ctx context.Context) error {
	wanted := s.instance()
	found, err := wanted.Find(ctx)
	switch {
	case err != nil:
		return err
	case s.object.Spec.ProviderID != "" && (found == nil || found.ID != wanted.KnownID):
		// A new server would be another node, with bootstrap data that has been used.
		s.status.InstanceState, s.status.Addresses = stateDeleted, s.addresses(nil)
		return outcome.Block("InstanceNotFound", "server %s is gone; %s", wanted.KnownID, replaceMachine)
	case found == nil:
		s.status.InstanceState, s.status.Resources = "", nil
		if s.status.InstanceID, s.status.Resolved, err = wanted.Create(ctx, s.status.Resolved); err != nil {
			return err
		}
		s.inform(s.object, "ServerCreated", "Created server "+s.status.InstanceID)
		return outcome.Wait("InstanceStarting", "server %s is in BUILD", s.status.InstanceID)
	}

	s.status.InstanceID, s.status.InstanceState, s.status.FailureDomain = found.ID, found.Status, found.AvailabilityZone
	if err := server.Running(found, replaceMachine); err != nil || s.object.Spec.ProviderID != "" {
		return err
	}
	// The cloud controller manager writes a region only when it is told to.
	providerID := fmt.Sprintf("openstack://%s/%s", orZero(s.object.Spec.IdentityRef).Region, found.ID)
	if err = s.change(ctx, func() { s.object.Spec.ProviderID = providerID }); err != nil {
		s.object.Spec.ProviderID = ""
	}
	return err
}

// bootstrapData is passed to Nova as it is, whether it is for cloud-init or for Ignition.
func (s *machineScope) bootstrapData(ctx context.Context) ([]byte, error) {
	secret, name := &corev1.Secret{}, orZero(s.machine.Spec.Bootstrap.DataSecretName)
	switch err := s.client.Get(ctx, client.ObjectKey{Namespace: s.object.Namespace, Name: name}, secret); {
	case apierrors.IsNotFound(err):
		return nil, outcome.Wait(clusterv1.WaitingForBootstrapDataReason, "waiting for Secret %s, with the Machine's bootstrap data", name)
	case err != nil:
		return nil, fmt.Errorf("read the bootstrap data: %w", err)
	}
	data, ok := secret.Data["value"]
	if !ok {
		return nil, outcome.Block("InvalidBootstrapData", "Secret %s has no key value; put the bootstrap data there", name)
	}
	return data, nil
}

// portsStep keeps what can change on the ports, and reads the server's addresses.
func (s *machineScope) portsStep() steps.Step {
	return steps.Step{
		Name: "ports",
		State: func() []any {
			return []any{s.object.Spec.Ports, s.managedGroupID(), s.status.InstanceID, s.status.Resources, s.status.Addresses}
		},
		Needs: func() error {
			if s.object.Spec.ProviderID == "" || s.status.InstanceID == "" || s.status.InstanceState == stateDeleted {
				return waitFor("the server")
			}
			return nil
		},
		Run: s.withNeutron(s.reconcilePorts),
	}
}

func (s *machineScope) reconcilePorts(ctx context.Context, neutron *gophercloud.ServiceClient) error {
	ports, resources, err := s.instance().SyncPorts(ctx, s.status.Resources)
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
func (s *machineScope) addresses(ports []infrav1.PortStatus, floating ...string) []clusterv1.MachineAddress {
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

// primaryPort is where a server's floating IP goes: its first port on the cluster's network, else its first.
func primaryPort(resources *infrav1.MachineResources, networkID string) infrav1.PortStatus {
	ports := orZero(resources).Ports
	if len(ports) == 0 {
		return infrav1.PortStatus{}
	}
	return ports[max(0, slices.IndexFunc(ports, func(port infrav1.PortStatus) bool { return port.NetworkID == networkID }))]
}
