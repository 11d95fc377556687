package controllers

import (
	"cmp"
	"context"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/server"
)

// nodes is what a cluster needs to know of its machines.
type nodes struct {
	// Holding names the machines that still have resources in the cloud.
	Holding []string
	// FloatingIPs are those of all the machines, and ControlPlaneIPs the control plane's among them.
	FloatingIPs, ControlPlaneIPs []string
	// ControlPlanePorts are the IDs of all the control plane's ports.
	ControlPlanePorts []string
	// Serving are the ports of the control-plane machines that can answer for the
	// API, the best first. Former are those of the rest of the control plane.
	Serving, Former []string
	// FixedIPs has the first address of each of those, by the port's ID.
	FixedIPs map[string]string
	// Incomplete says that a machine's status is yet to be rebuilt, as after a move.
	Incomplete bool
}

func (s *clusterScope) readNodes(ctx context.Context) (err error) {
	s.nodes, err = s.nodesOf(ctx, s.object)
	return err
}

func (r reconciler) nodesOf(ctx context.Context, object *infrav1.OpenStackCluster) (nodes, error) {
	n := nodes{FixedIPs: map[string]string{}}
	list := &infrav1.OpenStackMachineList{}
	if name := clusterNameOf(object); name != "" {
		if err := r.client.List(ctx, list, client.InNamespace(object.Namespace), client.MatchingFields{clusterIndex: name}, client.UnsafeDisableDeepCopy); err != nil {
			return n, err
		}
	}
	slices.SortFunc(list.Items, func(a, b infrav1.OpenStackMachine) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	var joining []string
	for _, m := range list.Items {
		machine, err := util.GetOwnerMachine(ctx, r.client, m.ObjectMeta)
		if client.IgnoreNotFound(err) != nil {
			return n, err
		}
		if slices.Contains(m.Finalizers, infrav1.MachineFinalizer) {
			n.Holding = append(n.Holding, m.Name)
		}
		n.Incomplete = n.Incomplete || len(m.Status.Addresses) == 0 && m.Annotations[infrav1.ProvisionedAnnotation] != "" || yetToBeRead(&m)
		floating := floatingIPsOf(&m)
		n.FloatingIPs = append(n.FloatingIPs, floating...)

		primary := primaryPort(m.Status.Resources, orZero(object.Status.Network).ID)
		port := primary.ID
		if machine == nil || !util.IsControlPlaneMachine(machine) || port == "" {
			continue
		}
		for _, p := range m.Status.Resources.Ports {
			n.ControlPlanePorts = append(n.ControlPlanePorts, p.ID)
		}
		if len(primary.FixedIPs) > 0 {
			n.FixedIPs[port] = primary.FixedIPs[0].IPAddress
		}
		n.ControlPlaneIPs = append(n.ControlPlaneIPs, floating...)
		switch {
		// A Machine's etcd member is removed long before its server is.
		case !machine.DeletionTimestamp.IsZero(), !m.DeletionTimestamp.IsZero(), m.Status.InstanceState != server.Active:
			n.Former = append(n.Former, port)
		case machine.Status.NodeRef.IsDefined():
			n.Serving = append(n.Serving, port)
		default:
			joining = append(joining, port)
		}
	}
	n.Serving = append(n.Serving, joining...)
	slices.Sort(n.FloatingIPs)
	return n, nil
}

func floatingIPsOf(machine *infrav1.OpenStackMachine) []string {
	var ips []string
	for _, address := range machine.Status.Addresses {
		if address.Type == clusterv1.MachineExternalIP {
			ips = append(ips, address.Address)
		}
	}
	return ips
}
