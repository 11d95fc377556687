package webhooks

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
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

// ValidateDelete refuses nothing. It is registered so that no identity is deleted before a manager has started,
// and has removed the owner references that earlier releases put on Secrets.
func (clusterIdentityWebhook) ValidateDelete(context.Context, *infrav1alpha1.OpenStackClusterIdentity) (admission.Warnings, error) {
	return nil, nil
}

func (w clusterIdentityWebhook) warnings(ctx context.Context, spec infrav1alpha1.OpenStackClusterIdentitySpec) admission.Warnings {
	warnings := warnOfAllNamespaces(spec.NamespaceSelector, "these credentials")
	if key := (client.ObjectKey{Namespace: spec.SecretRef.Namespace, Name: spec.SecretRef.Name}); w.references.missing(ctx, key, metadataOf("Secret")) {
		warnings = append(warnings, warning(specPath.Child("secretRef"), "Secret %s does not exist; nothing can log in until it does", key)...)
	}
	if cluster, _, err := secret.ParseSecretName(spec.SecretRef.Name); err == nil {
		warnings = append(warnings, warning(specPath.Child("secretRef"), "Cluster API takes a Secret of this name to be part of a Cluster named %s in its namespace, "+
			"and moves it with that Cluster; give the Secret a name with another ending", cluster)...)
	}
	return warnings
}
