package controllers

import (
	"cmp"
	"context"
	"slices"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/cluster/access"
	"github.com/portcullis-capi/portcullis/internal/openstack/server"
)

// nodes is what a cluster needs to know of its machines.
type nodes struct {
	// Holding names the machines that still have resources in the cloud.
	Holding []string
	// All has every machine, the oldest first.
	All []access.Node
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

		primary := primaryPort(m.Status.Resources, orZero(object.Status.Network).ID)
		node := nodeOf(&m, primary.ID, object)
		node.ControlPlane = machine != nil && util.IsControlPlaneMachine(machine)
		// A Machine's etcd member is removed long before its server is.
		node.Serving = node.ControlPlane && machine.DeletionTimestamp.IsZero() && m.DeletionTimestamp.IsZero() && m.Status.InstanceState == server.Active
		n.All = append(n.All, node)

		port := primary.ID
		if !node.ControlPlane || port == "" {
			continue
		}
		if len(primary.FixedIPs) > 0 {
			n.FixedIPs[port] = primary.FixedIPs[0].IPAddress
		}
		switch {
		case !node.Serving:
			n.Former = append(n.Former, port)
		case machine.Status.NodeRef.IsDefined():
			n.Serving = append(n.Serving, port)
		default:
			joining = append(joining, port)
		}
	}
	n.Serving = append(n.Serving, joining...)
	return n, nil
}

func nodeOf(m *infrav1.OpenStackMachine, primaryPortID string, cluster *infrav1.OpenStackCluster) access.Node {
	project, clustersProject := deed{m, &m.Status.ProvisioningStatus}.home().ProjectID, deed{cluster, &cluster.Status.ProvisioningStatus}.home().ProjectID
	node := access.Node{
		Name: m.Name, ServerID: cmp.Or(m.Spec.ProviderID[strings.LastIndex(m.Spec.ProviderID, "/")+1:], m.Status.InstanceID),
		Elsewhere: project != "" && clustersProject != "" && project != clustersProject,
	}
	for _, port := range orZero(m.Status.Resources).Ports {
		if port.ID == primaryPortID {
			node.PortIDs = slices.Insert(node.PortIDs, 0, port.ID)
		} else {
			node.PortIDs = append(node.PortIDs, port.ID)
		}
	}
	for _, address := range m.Status.Addresses {
		if address.Type == clusterv1.MachineExternalIP {
			node.FloatingIPs = append(node.FloatingIPs, addressOf(address.Address))
		}
	}
	return node
}
