package workload

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/kubeconfig"
	"sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/management"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// BootAlone is Boot for a Cluster with no control-plane provider. It waits for
// the endpoint of the OpenStackCluster of the same name, and makes the Secrets itself.
func BootAlone(ctx context.Context, mgmt *management.Cluster, project *simulator.Project, namespace, name string) (*Cluster, error) {
	scheme, kinds := runtime.NewScheme(), runtime.NewSchemeBuilder(corev1.AddToScheme, clusterv1.AddToScheme, infrav1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return nil, err
	}
	c, err := client.New(mgmt.Config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, err
	}
	key := client.ObjectKey{Namespace: namespace, Name: name}
	var infrastructure infrav1.OpenStackCluster
	if err := wait.PollUntilContextTimeout(ctx, pollInterval, patience, true, func(ctx context.Context) (bool, error) {
		err := c.Get(ctx, key, &infrastructure)
		return infrastructure.Spec.ControlPlaneEndpoint != nil, err
	}); err != nil {
		return nil, fmt.Errorf("waiting for the endpoint of the OpenStackCluster %s: %w", key, err)
	}
	endpoint := clusterv1.APIEndpoint{Host: infrastructure.Spec.ControlPlaneEndpoint.Host, Port: infrastructure.Spec.ControlPlaneEndpoint.Port}.String()
	// Once there is an authority, Cluster API makes a kubeconfig and dials it.
	if _, err := loopbackEndpoint(name, endpoint); err != nil {
		return nil, err
	}

	var cluster clusterv1.Cluster
	if err := c.Get(ctx, key, &cluster); err != nil {
		return nil, err
	}
	owner := metav1.OwnerReference{APIVersion: clusterv1.GroupVersion.String(), Kind: "Cluster", Name: name, UID: cluster.UID}
	if err := (secret.Certificates{{Purpose: secret.ClusterCA}}).LookupOrGenerate(ctx, c, key, owner); err != nil {
		return nil, err
	}
	if err := client.IgnoreAlreadyExists(kubeconfig.CreateSecretWithOwner(ctx, c, key, endpoint, owner)); err != nil {
		return nil, err
	}
	return Boot(ctx, mgmt, project, namespace, name)
}
