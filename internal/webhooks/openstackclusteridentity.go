package webhooks

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// +kubebuilder:webhook:name=validation.openstackclusteridentity.infrastructure.cluster.x-k8s.io,mutating=false,verbs=create;update;delete,path=/validate-infrastructure-cluster-x-k8s-io-v1alpha1-openstackclusteridentity,groups=infrastructure.cluster.x-k8s.io,versions=v1alpha1,resources=openstackclusteridentities,failurePolicy=fail,matchPolicy=Equivalent,sideEffects=None,admissionReviewVersions=v1

type clusterIdentityWebhook struct{ references references }

func (w clusterIdentityWebhook) ValidateCreate(ctx context.Context, identity *infrav1alpha1.OpenStackClusterIdentity) (admission.Warnings, error) {
	return w.warnings(ctx, identity.Spec), refusal("OpenStackClusterIdentity", identity, checkSelector(namespaceSelectorPath, identity.Spec.NamespaceSelector))
}

func (w clusterIdentityWebhook) ValidateUpdate(ctx context.Context, old, identity *infrav1alpha1.OpenStackClusterIdentity) (admission.Warnings, error) {
	if equality.Semantic.DeepEqual(old.Spec, identity.Spec) {
		return nil, nil
	}
	fresh, stored := splitFaults(checkSelector(namespaceSelectorPath, old.Spec.NamespaceSelector), checkSelector(namespaceSelectorPath, identity.Spec.NamespaceSelector))
	return append(stored, w.warnings(ctx, identity.Spec)...), refusal("OpenStackClusterIdentity", identity, fresh)
}

// ValidateDelete protects the Secret of an identity that is in use. The identity is the Secret's owner, so that
// `clusterctl move` copies both. A foreground deletion would have the garbage collector delete the Secret before the
// manager can remove that owner reference.
func (clusterIdentityWebhook) ValidateDelete(ctx context.Context, identity *infrav1alpha1.OpenStackClusterIdentity) (admission.Warnings, error) {
	req, err := admission.RequestFromContext(ctx)
	if err != nil || !controllerutil.ContainsFinalizer(identity, infrav1.CredentialsFinalizer) {
		return nil, err
	}
	var options metav1.DeleteOptions
	if err := json.Unmarshal(req.Options.Raw, &options); err != nil {
		return nil, fmt.Errorf("reading the options of the deletion: %w", err)
	}
	policy := options.PropagationPolicy
	if policy == nil && controllerutil.ContainsFinalizer(identity, metav1.FinalizerDeleteDependents) || policy != nil && *policy == metav1.DeletePropagationForeground {
		return nil, apierrors.NewForbidden(infrav1alpha1.GroupVersion.WithResource("openstackclusteridentities").GroupResource(), identity.Name, fmt.Errorf(
			"it is in use, and a deletion in the foreground would delete Secret %s/%s too; delete it with --cascade=background, or after its clusters",
			identity.Spec.SecretRef.Namespace, identity.Spec.SecretRef.Name))
	}
	return nil, nil
}

func (w clusterIdentityWebhook) warnings(ctx context.Context, spec infrav1alpha1.OpenStackClusterIdentitySpec) admission.Warnings {
	warnings := warnOfAllNamespaces(spec.NamespaceSelector, "these credentials")
	if key := (client.ObjectKey{Namespace: spec.SecretRef.Namespace, Name: spec.SecretRef.Name}); w.references.missing(ctx, key, metadataOf("Secret")) {
		warnings = append(warnings, warning(specPath.Child("secretRef"), "Secret %s does not exist; nothing can log in until it does", key)...)
	}
	return warnings
}
