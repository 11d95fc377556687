package webhooks

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// +kubebuilder:webhook:name=validation.openstackallow.infrastructure.cluster.x-k8s.io,mutating=false,verbs=create;update,path=/validate-infrastructure-cluster-x-k8s-io-v1alpha1-openstackallow,groups=infrastructure.cluster.x-k8s.io,versions=v1alpha1,resources=openstackallows,failurePolicy=fail,matchPolicy=Equivalent,sideEffects=None,admissionReviewVersions=v1

// carrierWebhook keeps the OpenStackAllow kind to the manager and to an administrator's move. The manager turns
// a carrier into a list with its own rights, so a role that covers the whole API group must not be enough to write one.
type carrierWebhook struct {
	allowDeletion[*unstructured.Unstructured]
	reviews reviews
}

func (w carrierWebhook) ValidateCreate(ctx context.Context, carrier *unstructured.Unstructured) (admission.Warnings, error) {
	if exempt, err := w.reviews.requesterMay(ctx, exemption); exempt || err != nil {
		return nil, err
	}
	return nil, refusal(carrier.GetKind(), carrier, forbidden(specPath,
		"edit the OpenStackAllowList instead: this is the manager's copy of it, and writing it needs %s", exemptionInWords))
}

func (w carrierWebhook) ValidateUpdate(ctx context.Context, old, carrier *unstructured.Unstructured) (admission.Warnings, error) {
	if equality.Semantic.DeepEqual(old.Object["spec"], carrier.Object["spec"]) {
		return nil, nil
	}
	return w.ValidateCreate(ctx, carrier)
}
