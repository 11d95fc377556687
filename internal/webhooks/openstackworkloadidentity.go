package webhooks

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
)

// +kubebuilder:webhook:name=validation.openstackworkloadidentity.infrastructure.cluster.x-k8s.io,mutating=false,verbs=create;update,path=/validate-infrastructure-cluster-x-k8s-io-v1alpha1-openstackworkloadidentity,groups=infrastructure.cluster.x-k8s.io,versions=v1alpha1,resources=openstackworkloadidentities,failurePolicy=fail,matchPolicy=Equivalent,sideEffects=None,admissionReviewVersions=v1

type workloadIdentityWebhook struct {
	references references
	reviews    reviews
}

var (
	accountPath  = field.NewPath("spec", "serviceAccountName")
	providerPath = field.NewPath("spec", "providerRef", "name")
)

func (w workloadIdentityWebhook) ValidateCreate(ctx context.Context, identity *infrav1alpha1.OpenStackWorkloadIdentity) (admission.Warnings, error) {
	return w.validate(ctx, identity, nil)
}

// ValidateUpdate lets anyone change metadata: the manager holds an identity with a finalizer, and may lose its right to the tokens.
func (w workloadIdentityWebhook) ValidateUpdate(ctx context.Context, old, identity *infrav1alpha1.OpenStackWorkloadIdentity) (admission.Warnings, error) {
	if equality.Semantic.DeepEqual(old.Spec, identity.Spec) {
		return nil, nil
	}
	settled := old.Spec
	settled.ServiceAccountName, settled.TrustID = identity.Spec.ServiceAccountName, identity.Spec.TrustID
	return w.validate(ctx, identity, checkFrozen(field.NewPath("spec"), &settled, &identity.Spec, "create another identity, and point identityRef at it"))
}

func (workloadIdentityWebhook) ValidateDelete(context.Context, *infrav1alpha1.OpenStackWorkloadIdentity) (admission.Warnings, error) {
	return nil, nil
}

// validate looks nothing up for a request that it refuses, so a refusal tells nothing of what exists.
func (w workloadIdentityWebhook) validate(ctx context.Context, identity *infrav1alpha1.OpenStackWorkloadIdentity, changes field.ErrorList) (admission.Warnings, error) {
	if faults := append(checkWorkloadIdentity(identity.Spec), changes...); len(faults) > 0 {
		return nil, refusal("OpenStackWorkloadIdentity", identity, faults)
	}
	req, err := admission.RequestFromContext(ctx)
	if err != nil {
		return nil, err
	}
	account := client.ObjectKey{Namespace: req.Namespace, Name: identity.Spec.ServiceAccountName}
	switch allowed, err := w.reviews.may(ctx, req.UserInfo, minting(account)); {
	case err != nil:
		return nil, apierrors.NewInternalError(fmt.Errorf("whether you may create tokens of ServiceAccount %s cannot be checked; try again, or check the manager's RBAC: %w", account, err))
	case !allowed:
		return nil, refusal("OpenStackWorkloadIdentity", identity, forbidden(accountPath,
			"%s may not create tokens of ServiceAccount %s, and so may not act as it; ask for a Role with the verb create on serviceaccounts/token for that name",
			req.UserInfo.Username, account))
	}
	return w.warnings(ctx, identity.Spec.ProviderRef.Name, account), nil
}

func checkWorkloadIdentity(spec infrav1alpha1.OpenStackWorkloadIdentitySpec) field.ErrorList {
	path := field.NewPath("spec")
	faults := slices.Concat(
		checkName(providerPath, "OpenStackIdentityProvider", spec.ProviderRef.Name),
		checkName(accountPath, "ServiceAccount", spec.ServiceAccountName),
		checkKeystoneID(path.Child("projectID"), spec.ProjectID, "openstack project list"),
		checkKeystoneID(path.Child("trustID"), spec.TrustID, "openstack trust list"),
	)
	switch {
	case spec.ProjectID == "" && spec.TrustID == "":
		return append(faults, field.Required(path.Child("projectID"), "the identity has no scope; write projectID, or trustID to act under a trust"))
	case spec.ProjectID != "" && spec.TrustID != "":
		return append(faults, field.Forbidden(path.Child("trustID"), "cannot be used with projectID, since a trust has its own project; remove one of them"))
	}
	return faults
}

func (w workloadIdentityWebhook) warnings(ctx context.Context, provider string, account client.ObjectKey) admission.Warnings {
	warnings := w.references.warnOfProvider(ctx, providerPath, provider, account.Namespace)
	if w.references.missing(ctx, account, metadataOf("ServiceAccount")) {
		warnings = append(warnings, warning(accountPath, "ServiceAccount %s does not exist; nothing can log in until it does", account)...)
	}
	if allowed, err := w.reviews.managerMayMint(ctx, account); err == nil && !allowed {
		warnings = append(warnings, warning(accountPath,
			"the manager may not create tokens of ServiceAccount %s; bind its own account to a Role with the verb create on serviceaccounts/token for that name", account)...)
	}
	return warnings
}
