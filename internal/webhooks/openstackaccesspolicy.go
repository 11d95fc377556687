package webhooks

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
)

// +kubebuilder:webhook:name=validation.openstackaccesspolicy.infrastructure.cluster.x-k8s.io,mutating=false,verbs=create;update;delete,path=/validate-infrastructure-cluster-x-k8s-io-v1alpha1-openstackaccesspolicy,groups=infrastructure.cluster.x-k8s.io,versions=v1alpha1,resources=openstackaccesspolicies,failurePolicy=fail,matchPolicy=Equivalent,sideEffects=None,admissionReviewVersions=v1

type accessPolicyWebhook struct {
	allowDeletion[*infrav1alpha1.OpenStackAccessPolicy]
}

func (accessPolicyWebhook) ValidateCreate(_ context.Context, policy *infrav1alpha1.OpenStackAccessPolicy) (admission.Warnings, error) {
	return warnOfHostBits(alwaysAllowOf(policy)), refusal("OpenStackAccessPolicy", policy, checkAccessPolicy(policy))
}

func (accessPolicyWebhook) ValidateUpdate(_ context.Context, old, policy *infrav1alpha1.OpenStackAccessPolicy) (admission.Warnings, error) {
	if equality.Semantic.DeepEqual(old.Spec, policy.Spec) {
		return nil, nil
	}
	fresh, stored := splitFaults(checkAccessPolicy(old), checkAccessPolicy(policy))
	return append(stored, warnOfHostBits(alwaysAllowOf(policy))...), refusal("OpenStackAccessPolicy", policy, fresh)
}

func checkAccessPolicy(policy *infrav1alpha1.OpenStackAccessPolicy) field.ErrorList {
	always := alwaysAllowOf(policy)
	return slices.Concat(
		checkSelector(namespaceSelectorPath, policy.Spec.NamespaceSelector),
		checkEntries(always),
		checkNotEveryone(always),
	)
}

func alwaysAllowOf(policy *infrav1alpha1.OpenStackAccessPolicy) rangeList {
	list := rangeList{path: field.NewPath("spec", "alwaysAllow"), rangeField: "cidr"}
	for _, entry := range policy.Spec.AlwaysAllow {
		list.texts = append(list.texts, entry.CIDR)
	}
	return list
}

func checkSelector(path *field.Path, selector *metav1.LabelSelector) field.ErrorList {
	return metav1validation.ValidateLabelSelector(selector, metav1validation.LabelSelectorValidationOptions{}, path)
}
