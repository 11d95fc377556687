package capo

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// asManager is the field manager of CAPO's controllers, and of Cluster API's plain writes.
	asManager        = client.FieldOwner("manager")
	clusterNameLabel = "cluster.x-k8s.io/cluster-name"
)

// recordCluster leaves an OpenStackCluster as CAPO does once it has made the resources.
func (p *Provider) recordCluster(ctx context.Context, f Fixture, cluster *unstructured.Unstructured, made *Made) error {
	fullName := f.Namespace + "-" + f.Name
	named := func(id string) fieldMap { return fieldMap{"id": id, "name": "k8s-clusterapi-cluster-" + fullName} }
	groupOf := func(role string) fieldMap {
		return fieldMap{"id": made.SecurityGroups[role], "name": "k8s-cluster-" + fullName + "-secgroup-" + role}
	}
	network, subnet, router := named(made.NetworkID), named(made.SubnetID), named(made.RouterID)
	network["subnets"], subnet["cidr"], router["ips"] = []any{subnet}, NodeCIDR, made.RouterIPs
	bastion := made.Bastion

	if err := p.recordServer(ctx, f, cluster, get(cluster.Object, "spec.bastion.spec"), bastion, made); err != nil {
		return err
	}
	return p.record(ctx, cluster, "openstackcluster", fieldMap{"controlPlaneEndpoint": fieldMap{"host": made.FloatingIP, "port": 6443}}, fieldMap{
		"ready": true, "initialization": fieldMap{"provisioned": true},
		"conditions":     trueConditions("Ready", "APIEndpointReady", "NetworkReady", "OpenStackAuthenticationSucceeded", "RouterReady", "SecurityGroupsReady"),
		"failureDomains": fieldMap{"nova": fieldMap{"controlPlane": true}},
		"network":        network, "router": router, "externalNetwork": fieldMap{"id": f.ExternalNetworkID, "name": "public"},
		"controlPlaneSecurityGroup": groupOf("controlplane"), "workerSecurityGroup": groupOf("worker"), "bastionSecurityGroup": groupOf("bastion"),
		"apiServerLoadBalancer": fieldMap{
			"id": made.LoadBalancerID, "name": "k8s-clusterapi-cluster-" + fullName + "-kubeapi",
			"ip": made.FloatingIP, "internalIP": made.VIP, "allowedCIDRs": made.AllowedCIDRs,
		},
		"bastion": fieldMap{"id": bastion.ID, "name": bastion.Name, "ip": bastion.Address, "floatingIP": bastion.FloatingIP, "state": "ACTIVE"},
	})
}

// recordMachine leaves an OpenStackMachine as CAPO does. The ports' IDs are in its OpenStackServer alone.
func (p *Provider) recordMachine(ctx context.Context, f Fixture, machine *unstructured.Unstructured, server *MadeServer, made *Made) error {
	if err := p.recordServer(ctx, f, machine, machine.Object["spec"], server, made); err != nil {
		return err
	}
	return p.record(ctx, machine, "openstackmachine", fieldMap{"providerID": "openstack:///" + server.ID}, fieldMap{
		"ready": true, "initialization": fieldMap{"provisioned": true}, "conditions": trueConditions("Ready", "InstanceReady"),
		"instanceID": server.ID, "instanceState": "ACTIVE", "addresses": []any{fieldMap{"type": "InternalIP", "address": server.Address}},
	})
}

func (p *Provider) recordServer(ctx context.Context, f Fixture, owner *unstructured.Unstructured, spec any, server *MadeServer, made *Made) error {
	asMachine := clone(fieldMap{"apiVersion": owner.GetAPIVersion(), "kind": "OpenStackMachine", "spec": spec})
	convert(asMachine, V1Beta1)
	put(asMachine, "spec.identityRef", fieldMap{"name": "cloud", "cloudName": f.CloudName})

	object := newObject(v1alpha1.apiVersion(), "OpenStackServer", f, server.Name, asMachine["spec"])
	object.SetOwnerReferences([]metav1.OwnerReference{referenceTo(owner)})
	if err := p.client.Create(ctx, object, asManager); err != nil {
		return err
	}
	var resolved, ports []any
	for i, id := range server.PortIDs {
		resolved = append(resolved, fieldMap{"name": fmt.Sprint(server.Name, "-", i), "networkID": made.NetworkID})
		ports = append(ports, fieldMap{"id": id})
	}
	return p.record(ctx, object, "openstackserver", fieldMap{}, fieldMap{
		"ready": true, "conditions": trueConditions("InstanceReady"), "instanceID": server.ID, "instanceState": "ACTIVE",
		"resolved": fieldMap{"ports": resolved}, "resources": fieldMap{"ports": ports},
	})
}

// record takes spec and status in the shape of v1beta1, and writes them in the object's version.
func (p *Provider) record(ctx context.Context, object *unstructured.Unstructured, finalizer string, spec, status fieldMap) error {
	changes := fieldMap{
		"apiVersion": V1Beta1.apiVersion(), "kind": object.GetKind(),
		"metadata": fieldMap{"finalizers": []any{finalizer + "." + group}}, "spec": spec, "status": status,
	}
	convert(changes, p.stored)
	delete(changes, "apiVersion")
	data, err := json.Marshal(changes)
	if err != nil {
		return err
	}
	patch, strictly := client.RawPatch(types.MergePatchType, data), client.FieldValidation(metav1.FieldValidationStrict)
	if err := p.client.Patch(ctx, object, patch, asManager, strictly); err != nil {
		return err
	}
	return p.client.Status().Patch(ctx, object, patch, asManager, strictly)
}

func trueConditions(names ...string) (conditions []any) {
	for _, name := range names {
		conditions = append(conditions, fieldMap{
			"type": name, "status": "True", "reason": "Ready", "message": "", "lastTransitionTime": time.Now().UTC().Format(time.RFC3339),
		})
	}
	return conditions
}

func newObject(apiVersion, kind string, f Fixture, name string, spec any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: fieldMap{
		"apiVersion": apiVersion, "kind": kind, "spec": spec,
		"metadata": fieldMap{"namespace": f.Namespace, "name": name, "labels": fieldMap{clusterNameLabel: f.Name}},
	}}
}

func referenceTo(owner *unstructured.Unstructured) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: owner.GetAPIVersion(), Kind: owner.GetKind(), Name: owner.GetName(), UID: owner.GetUID()}
}
