package webhooks

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
)

// +kubebuilder:webhook:name=validation.openstackworkloadidentity.infrastructure.cluster.x-k8s.io,mutating=false,verbs=create;update,path=/validate-infrastructure-cluster-x-k8s-io-v1alpha1-openstackworkloadidentity,groups=infrastructure.cluster.x-k8s.io,versions=v1alpha1,resources=openstackworkloadidentities,failurePolicy=fail,matchPolicy=Equivalent,sideEffects=None,admissionReviewVersions=v1

type workloadIdentityWebhook struct {
	allowDeletion[*infrav1alpha1.OpenStackWorkloadIdentity]
	references references
	reviews    reviews
}

var (
	accountPath  = field.NewPath("spec", "serviceAccountName")
	providerPath = field.NewPath("spec", "providerRef", "name")
)

// ValidateUpdate lets anyone change metadata, so that the manager can remove its finalizer after it has lost the right to create tokens.
func (w workloadIdentityWebhook) ValidateUpdate(ctx context.Context, old, identity *infrav1alpha1.OpenStackWorkloadIdentity) (admission.Warnings, error) {
	if old.Spec == identity.Spec {
		return nil, nil
	}
	return w.ValidateCreate(ctx, identity)
}

// ValidateCreate looks up other objects only after the author is authorized, so a refusal does not reveal what exists.
func (w workloadIdentityWebhook) ValidateCreate(ctx context.Context, identity *infrav1alpha1.OpenStackWorkloadIdentity) (admission.Warnings, error) {
	req, err := admission.RequestFromContext(ctx)
	if err != nil {
		return nil, err
	}
	account := client.ObjectKey{Namespace: req.Namespace, Name: identity.Spec.ServiceAccountName}
	switch allowed, err := w.reviews.may(ctx, req.UserInfo, tokenCreation(account)); {
	case err != nil:
		return nil, apierrors.NewInternalError(fmt.Errorf("whether you may create tokens of ServiceAccount %s cannot be checked; try again, or check the manager's RBAC: %w", account, err))
	case !allowed:
		return nil, refusal("OpenStackWorkloadIdentity", identity, forbidden(accountPath,
			"%s may not create tokens of ServiceAccount %s, and so may not act as it; ask for a Role with the verb create on serviceaccounts/token for that name",
			req.UserInfo.Username, account))
	}
	return w.warnings(ctx, identity.Spec.ProviderRef.Name, account), nil
}

func (w workloadIdentityWebhook) warnings(ctx context.Context, provider string, account client.ObjectKey) admission.Warnings {
	warnings := w.references.warnOfProvider(ctx, providerPath, provider, account.Namespace)
	if w.references.missing(ctx, account, metadataOf("ServiceAccount")) {
		warnings = append(warnings, warning(accountPath, "ServiceAccount %s does not exist; nothing can log in until it does", account)...)
	}
	if allowed, err := w.reviews.managerMayCreateTokens(ctx, account); err == nil && !allowed {
		warnings = append(warnings, warning(accountPath,
			"the manager may not create tokens of ServiceAccount %s; bind its own account to a Role with the verb create on serviceaccounts/token for that name", account)...)
	}
	return warnings
}
