package capo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	clusterAPI        = "cluster.x-k8s.io/v1beta2"
	controlPlaneLabel = "cluster.x-k8s.io/control-plane"
)

// Provision does CAPO's part beside real Cluster API, for a Fixture whose
// Manifest has been applied. With an error, it returns what it had made by then.
func (p *Provider) Provision(ctx context.Context, f Fixture, cloud CloudClients) (*Made, error) {
	f = f.withDefaults()
	spec := CloudSpec{
		Namespace: f.Namespace, Cluster: f.Name, ExternalNetworkID: f.ExternalNetworkID, CIDR: NodeCIDR,
		Provider: f.Provider, AllowedCIDRs: f.AllowedCIDRs, Bastion: true,
	}
	var err error
	if spec.FlavorID, spec.ImageID, err = f.flavorAndImage(ctx, cloud); err != nil {
		return nil, err
	}
	made, err := Build(ctx, cloud, spec)
	if err != nil {
		return made, err
	}
	clusters, err := p.await(ctx, f, "OpenStackCluster", 1)
	if err != nil {
		return made, err
	}
	if err := p.recordCluster(ctx, f, &clusters[0], made); err != nil {
		return made, err
	}

	machines, err := p.await(ctx, f, "OpenStackMachine", 2)
	if err != nil {
		return made, err
	}
	for _, machine := range machines {
		_, controlPlane := machine.GetLabels()[controlPlaneLabel]
		server, err := made.AddMachine(ctx, CloudMachine{Name: machine.GetName(), ControlPlane: controlPlane})
		if err == nil && !controlPlane {
			err = p.bootstrap(ctx, f, machine.GetName())
		}
		if err == nil {
			err = p.recordMachine(ctx, f, &machine, server, made)
		}
		if err != nil {
			return made, err
		}
	}
	return made, nil
}

// bootstrap gives a worker the data that it would get once a control plane had come up.
func (p *Provider) bootstrap(ctx context.Context, f Fixture, machine string) error {
	secret := newObject("v1", "Secret", f, machine+"-data", nil)
	delete(secret.Object, "spec")
	secret.Object["stringData"] = fieldMap{"value": "#cloud-config\n"}
	return errors.Join(p.client.Create(ctx, secret), p.client.Patch(ctx, newObject(clusterAPI, "Machine", f, machine, nil),
		client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"bootstrap": {"dataSecretName": %q}}}`, secret.GetName())), asManager))
}

// await returns a cluster's objects of a kind, once Cluster API has given each its owner.
func (p *Provider) await(ctx context.Context, f Fixture, kind string, count int) ([]unstructured.Unstructured, error) {
	unowned := func(object unstructured.Unstructured) bool {
		return !slices.ContainsFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return "OpenStack"+owner.Kind == kind })
	}
	list := &unstructured.UnstructuredList{Object: fieldMap{"apiVersion": p.stored.apiVersion(), "kind": kind + "List"}}
	if err := wait.PollUntilContextTimeout(ctx, pollInterval, patience, true, func(ctx context.Context) (bool, error) {
		err := p.client.List(ctx, list, client.InNamespace(f.Namespace), client.MatchingLabels{clusterNameLabel: f.Name})
		return len(list.Items) == count && !slices.ContainsFunc(list.Items, unowned), err
	}); err != nil {
		return nil, fmt.Errorf("waiting for Cluster API to give %s %d of the kind %s: %w", f.Name, count, kind, err)
	}
	return list.Items, nil
}

func (f Fixture) flavorAndImage(ctx context.Context, cloud CloudClients) (flavorID, imageID string, err error) {
	flavorPages, flavorErr := flavors.ListDetail(cloud.Compute, nil).AllPages(ctx)
	imagePages, imageErr := images.List(cloud.Image, images.ListOpts{Name: f.Image}).AllPages(ctx)
	if err := errors.Join(flavorErr, imageErr); err != nil {
		return "", "", err
	}
	allFlavors, flavorErr := flavors.ExtractFlavors(flavorPages)
	namesakes, imageErr := images.ExtractImages(imagePages)
	i := slices.IndexFunc(allFlavors, func(flavor flavors.Flavor) bool { return flavor.Name == f.Flavor })
	if i < 0 || len(namesakes) != 1 {
		return "", "", errors.Join(fmt.Errorf("the cloud needs a flavor %q and one image %q", f.Flavor, f.Image), flavorErr, imageErr)
	}
	return allFlavors[i].ID, namesakes[0].ID, nil
}
