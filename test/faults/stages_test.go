package faults

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

const (
	clusterName, controlPlaneName, workerName = "demo", "cp", "worker"
	apiPort, extraPort, sshPort               = 6443, 8132, 22

	creation, deleting = "create", "delete"

	// firstRange is the list that a cluster is created with.
	firstRange = "127.77.1.1/32"
)

// stage is something that a user does, and then waits for.
type stage struct {
	name string
	run  func(*life) error
}

var stages = []stage{
	{creation, (*life).create},
	{"add a bastion", change(`{"bastion": {"spec": {"flavor": "m1.small", "image": {"filter": {"name": "tiny"}}}}}`)},
	{"change the list", change(`{"apiServerLoadBalancer": {"allowedCIDRs": ["127.77.2.0/24", "127.77.3.3/32"]}}`)},
	{"swap overlapping ranges", change(`{"apiServerLoadBalancer": {"allowedCIDRs": ["127.77.2.0/25", "127.77.3.3/32"]}}`)},
	{"add a port", change(`{"apiServerLoadBalancer": {"additionalPorts": [8132]}}`)},
	{"remove the port", change(`{"apiServerLoadBalancer": {"additionalPorts": null}}`)},
	{"replace the bastion", change(`{"bastion": {"spec": {"flavor": "m1.large", "ports": [{"description": "Second"}]}}}`)},
	deletion,
}

var deletion = stage{deleting, (*life).delete}

var errAbandoned = errors.New("the user has stopped waiting")

func change(spec string) func(*life) error {
	return func(l *life) error {
		if err := l.edit(spec); err != nil {
			return err
		}
		return l.converge()
	}
}

// edit applies a merge patch to the cluster's spec.
func (l *life) edit(spec string) error {
	infra := &infrav1.OpenStackCluster{ObjectMeta: l.meta(clusterName)}
	err := k8s.Patch(ctx, infra, mergePatch(`{"spec": %s}`, spec))
	l.objects.expect(infra.Generation)
	return err
}

// create does Cluster API's part too: the owner references, and the word that machines may start.
func (l *life) create() error {
	small := infrav1.OpenStackMachineSpec{Flavor: "m1.small", Image: infrav1.ImageParam{Filter: &infrav1.ImageFilter{Name: "tiny"}}}
	infra := &infrav1.OpenStackCluster{ObjectMeta: l.meta(clusterName), Spec: infrav1.OpenStackClusterSpec{
		IdentityRef:           infrav1.OpenStackIdentityReference{Name: "cloud", CloudName: "openstack"},
		ManagedSubnets:        []infrav1.SubnetSpec{{CIDR: "10.6.0.0/24"}},
		ManagedSecurityGroups: &infrav1.ManagedSecurityGroups{AllowAllInClusterTraffic: len(l.episodes) > 0},
		APIServerLoadBalancer: &infrav1.APIServerLoadBalancer{Enabled: new(true), Provider: l.provider, AllowedCIDRs: []string{firstRange}},
		Tags:                  []string{"swept"},
	}}
	if l.bastionFirst {
		infra.Spec.Bastion = &infrav1.Bastion{Spec: &small}
	}
	cluster := &clusterv1.Cluster{ObjectMeta: l.meta(clusterName), Spec: clusterv1.ClusterSpec{InfrastructureRef: reference("OpenStackCluster", clusterName)}}
	if err := createOwned("Cluster", cluster, infra); err != nil {
		return err
	}
	if err := l.await(l.objects.unprovisioned); err != nil {
		return err
	}
	if err := k8s.Status().Patch(ctx, cluster, mergePatch(`{"status": {"initialization": {"infrastructureProvisioned": true}}}`)); err != nil {
		return err
	}

	for _, name := range []string{controlPlaneName, workerName} {
		machine := &clusterv1.Machine{ObjectMeta: l.meta(name), Spec: clusterv1.MachineSpec{
			ClusterName: clusterName, Bootstrap: clusterv1.Bootstrap{DataSecretName: new("cloud")}, InfrastructureRef: reference("OpenStackMachine", name),
		}}
		infra := &infrav1.OpenStackMachine{ObjectMeta: l.meta(name), Spec: small}
		if name == controlPlaneName {
			machine.Labels[clusterv1.MachineControlPlaneLabel] = ""
			infra.Spec.RootVolume, infra.Spec.Trunk = &infrav1.RootVolume{SizeGiB: 1}, true
		}
		if err := createOwned("Machine", machine, infra); err != nil {
			return err
		}
	}
	return l.converge()
}

func (l *life) createInPart() error {
	if err := l.create(); !errors.Is(err, errAbandoned) {
		return cmp.Or(err, fmt.Errorf("it was built before write %d", l.abandonAt))
	}
	return nil
}

// delete goes in Cluster API's order. A write that is still on its way when the
// objects have gone may land before the cloud is searched for leaks.
func (l *life) delete() error {
	for _, objects := range [][]client.Object{
		{&infrav1.OpenStackMachine{ObjectMeta: l.meta(controlPlaneName)}, &infrav1.OpenStackMachine{ObjectMeta: l.meta(workerName)}},
		{&infrav1.OpenStackCluster{ObjectMeta: l.meta(clusterName)}},
	} {
		if err := k8s.DeleteAllOf(ctx, objects[0], client.InNamespace(l.namespace)); err != nil {
			return err
		}
		for _, o := range objects {
			if err := l.await(func() error { return remaining(o) }); err != nil {
				return err
			}
		}
	}
	l.manager.Kill()
	l.striker.landing.Wait()
	l.checkNothingLeaked()
	return nil
}

// remaining does not go by the watch, which may not have shown the object yet.
func remaining(o client.Object) error {
	if err := k8s.Get(ctx, client.ObjectKeyFromObject(o), o); err != nil {
		return client.IgnoreNotFound(err)
	}
	return fmt.Errorf("%s has not gone", o.GetName())
}

// unbuilt says how the cloud falls short of the spec, if it does.
func (l *life) unbuilt() error {
	infra := l.objects.cluster()
	if infra == nil {
		return errNotSeen
	}
	ports := portsOf(infra)
	wanted := map[simulator.Kind]int{
		simulator.Network: 1, simulator.Subnet: 1, simulator.Router: 1, simulator.SecurityGroup: 2, simulator.FloatingIP: 1,
		simulator.LoadBalancer: 1, simulator.Listener: len(ports), simulator.Pool: len(ports), simulator.HealthMonitor: len(ports), simulator.Member: len(ports),
		simulator.Server: 2, simulator.Volume: 1, simulator.Trunk: 1,
	}
	if infra.Spec.Bastion != nil {
		wanted[simulator.Server]++
		wanted[simulator.SecurityGroup]++
		wanted[simulator.FloatingIP]++
	}
	owned := l.owned()
	for kind, count := range wanted {
		if has := len(owned.Of(kind)); has != count {
			return fmt.Errorf("the cloud has %d of kind %s, not %d", has, kind, count)
		}
	}
	if err := l.gates().belie(infra); err != nil || infra.Spec.Bastion == nil {
		return err
	}
	return l.bastionUnbuilt(infra)
}

func (l *life) bastionUnbuilt(infra *infrav1.OpenStackCluster) error {
	servers := l.Servers()
	i := slices.IndexFunc(servers, func(s simulator.ServerState) bool {
		return infra.Status.Bastion != nil && s.ID == infra.Status.Bastion.ID
	})
	if i < 0 || servers[i].FlavorName != infra.Spec.Bastion.Spec.Flavor || len(servers[i].Ports) == 0 || len(servers[i].Ports[0].FloatingIPs) == 0 {
		return fmt.Errorf("status names no bastion of flavor %s with a floating IP", infra.Spec.Bastion.Spec.Flavor)
	}
	list, port := listOf(infra), servers[i].Ports[0]
	if !slices.Contains(list, port.FixedIPs[0].String()+"/32") || !slices.Contains(list, port.FloatingIPs[0].String()+"/32") {
		return fmt.Errorf("the list %v lacks an address of the bastion", list)
	}
	if ssh := l.GroupRules(l.groupID("bastion"), sshPort); !holds(ssh, list) {
		return fmt.Errorf("the bastion admits %v, not %v", ssh, list)
	}
	return nil
}

func (l *life) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: l.namespace, Name: name, Labels: map[string]string{clusterv1.ClusterNameLabel: clusterName}}
}

func reference(kind, name string) clusterv1.ContractVersionedObjectReference {
	return clusterv1.ContractVersionedObjectReference{APIGroup: infrav1.GroupVersion.Group, Kind: kind, Name: name}
}

func createOwned(ownerKind string, owner, owned client.Object) error {
	if err := k8s.Create(ctx, owner); err != nil {
		return err
	}
	owned.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, clusterv1.GroupVersion.WithKind(ownerKind))})
	return k8s.Create(ctx, owned)
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}
