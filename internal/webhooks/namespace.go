package webhooks

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// +kubebuilder:webhook:name=validation.namespace.infrastructure.cluster.x-k8s.io,mutating=false,verbs=delete,path=/validate--v1-namespace,groups="",versions=v1,resources=namespaces,failurePolicy=ignore,timeoutSeconds=5,matchPolicy=Equivalent,sideEffects=None,admissionReviewVersions=v1

// namespaceWebhook refuses to delete a namespace that still has clusters or machines with a workload identity. The API
// server issues no tokens in a terminating namespace, so the manager could not log in to delete their cloud resources. The
// webhook sees every namespace, so it allows the deletion if it cannot list those objects.
type namespaceWebhook struct{ live client.Reader }

// maxNamed is how many of a namespace's objects a refusal names.
const maxNamed = 5

func (w namespaceWebhook) ValidateDelete(ctx context.Context, namespace *corev1.Namespace) (admission.Warnings, error) {
	if !namespace.DeletionTimestamp.IsZero() {
		return nil, nil
	}
	users, err := w.workloadIdentityUsers(ctx, namespace.Name)
	if len(users) == 0 {
		if err != nil {
			return admission.Warnings{"whether a cluster here still needs its OpenStackWorkloadIdentity could not be checked: " + err.Error()}, nil //nolint:nilerr // As the failure policy would.
		}
		return nil, nil
	}
	if len(users) > maxNamed {
		users = append(users[:maxNamed], fmt.Sprintf("and %d more", len(users)-maxNamed))
	}
	return nil, apierrors.NewForbidden(corev1.Resource("namespaces"), namespace.Name, fmt.Errorf(
		"a WorkloadIdentity gets no token in a terminating namespace, so the cloud resources of %s could not be deleted; "+
			"first run `kubectl delete clusters.cluster.x-k8s.io --all -n %s`, and wait until those are gone", strings.Join(users, ", "), namespace.Name))
}

// workloadIdentityUsers skips objects without our finalizer, since they have no cloud resources.
func (w namespaceWebhook) workloadIdentityUsers(ctx context.Context, namespace string) ([]string, error) {
	var (
		clusters infrav1.OpenStackClusterList
		machines infrav1.OpenStackMachineList
		users    []string
	)
	err := errors.Join(w.live.List(ctx, &clusters, client.InNamespace(namespace)), w.live.List(ctx, &machines, client.InNamespace(namespace)))
	for _, cluster := range clusters.Items {
		if cluster.Spec.IdentityRef.Type == infrav1.IdentityTypeWorkloadIdentity && controllerutil.ContainsFinalizer(&cluster, infrav1.ClusterFinalizer) {
			users = append(users, "OpenStackCluster "+cluster.Name)
		}
	}
	for _, machine := range machines.Items {
		ref := machine.Spec.IdentityRef
		if ref != nil && ref.Type == infrav1.IdentityTypeWorkloadIdentity && controllerutil.ContainsFinalizer(&machine, infrav1.MachineFinalizer) {
			users = append(users, "OpenStackMachine "+machine.Name)
		}
	}
	return users, err
}

func (namespaceWebhook) ValidateCreate(context.Context, *corev1.Namespace) (admission.Warnings, error) {
	return nil, nil
}

func (namespaceWebhook) ValidateUpdate(context.Context, *corev1.Namespace, *corev1.Namespace) (admission.Warnings, error) {
	return nil, nil
}
