package capo

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Seed creates a running cluster's namespace and objects on an API server that
// has no controllers of Cluster API. The cloud's IDs are made up.
//
// The machines are NAME-cp-0 and NAME-md-0. The OpenStackCluster is NAME, or NAME-x7k2p under a class.
func (p *Provider) Seed(ctx context.Context, f Fixture) error {
	f = f.withDefaults()
	if err := p.client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.Namespace}}); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	s := &seeder{Provider: p, Fixture: f, written: map[string]*unstructured.Unstructured{}}
	s.manifests(ctx)
	if s.err != nil {
		return s.err
	}
	made := f.madeUp()
	if err := p.recordCluster(ctx, f, s.written["OpenStackCluster/"+f.infrastructureName()], made); err != nil {
		return err
	}
	for i, role := range []string{"cp", "md"} {
		server := f.madeUpServer(role+"-0", 11+i)
		if machine := s.machine(ctx, role, server); s.err == nil {
			s.err = p.recordMachine(ctx, f, machine, server, made)
		}
	}
	return s.err
}

// seeder does what the user and Cluster API would, until a write fails.
type seeder struct {
	*Provider
	Fixture
	// written has the objects by kind and name.
	written map[string]*unstructured.Unstructured
	err     error
}

// apply uses server-side apply, so that the manager owns the fields.
func (s *seeder) apply(ctx context.Context, manager string, object, owner *unstructured.Unstructured) *unstructured.Unstructured {
	if owner != nil {
		object.SetOwnerReferences([]metav1.OwnerReference{referenceTo(owner)})
	}
	if s.err == nil {
		s.err = s.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner(manager))
	}
	s.written[object.GetKind()+"/"+object.GetName()] = object
	return object
}

func (s *seeder) manifests(ctx context.Context) {
	plain := s.Fixture
	plain.Class = false
	// A class leads to the objects that the user of a plain cluster writes.
	owned, manager := plain.objects(s.stored), "kubectl"
	at := slices.IndexFunc(owned, func(o *unstructured.Unstructured) bool { return o.GetKind() == "Cluster" })
	cluster := owned[at]
	owned = slices.Delete(owned, at, at+1)

	if s.Class {
		manager = "capi-topology"
		class := s.objects(s.stored)
		for _, object := range class[:len(class)-1] {
			s.apply(ctx, "kubectl", object, nil)
		}
		put(cluster.Object, "spec.topology", get(class[len(class)-1].Object, "spec.topology"))
		put(cluster.Object, "spec.infrastructureRef.name", s.infrastructureName())
	}
	s.apply(ctx, "kubectl", cluster, nil)

	for _, object := range owned {
		object.SetLabels(labels.Set{clusterNameLabel: s.Name})
		if s.Class {
			object.SetLabels(labels.Set{clusterNameLabel: s.Name, "topology.cluster.x-k8s.io/owned": ""})
		}
		if s.Class && object.GetKind() == "OpenStackCluster" {
			object.SetName(s.infrastructureName())
			object.SetAnnotations(clonedFrom("OpenStackClusterTemplate", "capo"))
		}
		s.apply(ctx, manager, object, cluster)
	}
}

// machine makes a Machine, and returns its OpenStackMachine.
func (s *seeder) machine(ctx context.Context, role string, server *MadeServer) *unstructured.Unstructured {
	pool := s.Name + "-" + role
	own := labels.Set{clusterNameLabel: s.Name}
	owner, manager := s.written["KubeadmControlPlane/"+pool], "capi-kubeadmcontrolplane"
	if role == "cp" {
		own[controlPlaneLabel] = ""
	} else {
		deployment := s.written["MachineDeployment/"+pool]
		maps.Copy(own, deployment.GetLabels())
		own["cluster.x-k8s.io/deployment-name"] = pool
		spec := clone(find(deployment.Object, "spec")[0])
		take(spec, "rollout")
		owner, manager = s.apply(ctx, "capi-machinedeployment", newObject(clusterAPI, "MachineSet", s.Fixture, pool, spec), deployment), "capi-machineset"
	}

	machine := newObject(clusterAPI, "Machine", s.Fixture, server.Name, fieldMap{
		"clusterName": s.Name, "providerID": "openstack:///" + server.ID, "bootstrap": fieldMap{"dataSecretName": server.Name},
		"infrastructureRef": fieldMap{"apiGroup": group, "kind": "OpenStackMachine", "name": server.Name},
	})
	template := clone(s.written["OpenStackMachineTemplate/"+pool].Object)
	infrastructure := newObject(s.stored.apiVersion(), "OpenStackMachine", s.Fixture, server.Name, get(template, "spec.template.spec"))
	infrastructure.SetAnnotations(clonedFrom("OpenStackMachineTemplate", pool))
	machine.SetLabels(own)
	infrastructure.SetLabels(own)
	return s.apply(ctx, manager, infrastructure, s.apply(ctx, manager, machine, owner))
}

func clonedFrom(kind, name string) map[string]string {
	return map[string]string{"cluster.x-k8s.io/cloned-from-groupkind": kind + "." + group, "cluster.x-k8s.io/cloned-from-name": name}
}

func (f Fixture) infrastructureName() string {
	if f.Class {
		return f.Name + "-x7k2p"
	}
	return f.Name
}

func (f Fixture) madeUp() *Made {
	id := func(what string) string { return madeUpID(f.Namespace, f.Name, what) }
	made := &Made{
		NetworkID: id("network"), SubnetID: id("subnet"), RouterID: id("router"), RouterIPs: []string{"127.64.0.1"},
		SecurityGroups: map[string]string{"controlplane": id("controlplane"), "worker": id("worker"), "bastion": id("bastion group")},
		LoadBalancerID: id("load balancer"), VIP: "10.6.0.5", FloatingIP: "127.64.0.2", Bastion: f.madeUpServer("bastion", 10),
		spec: CloudSpec{CIDR: NodeCIDR, AllowedCIDRs: f.AllowedCIDRs},
	}
	made.Bastion.FloatingIP = "127.64.0.3"
	if len(f.AllowedCIDRs) > 0 && f.Provider != "ovn" {
		made.AllowedCIDRs = made.mergedList()
	}
	return made
}

func (f Fixture) madeUpServer(suffix string, host int) *MadeServer {
	name := f.Name + "-" + suffix
	return &MadeServer{Name: name, ID: madeUpID(f.Namespace, name), Address: fmt.Sprint("10.6.0.", host), PortIDs: []string{madeUpID(f.Namespace, name, "port")}}
}

// madeUpID is the same for the same words.
func madeUpID(words ...string) string {
	sum := sha256.Sum256(fmt.Append(nil, words))
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}
