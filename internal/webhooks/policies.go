package webhooks

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	"github.com/portcullis-capi/portcullis/internal/access/sharedlists"
)

// policies checks objects against the OpenStackAccessPolicies of their namespace.
type policies struct {
	// live bypasses the cache, so that a policy applies as soon as it is stored.
	live    client.Reader
	reviews reviews
}

// check returns the violations that an edit adds. If the edit adds no access, no policy is read, so a failing read cannot
// block a removal. Dry runs are checked too, so that the topology controller reports a violation on the Cluster.
func (p policies) check(ctx context.Context, object metav1.Object, before, after []sharedlists.Range) (field.ErrorList, error) {
	gained := sharedlists.Gained(before, after)
	if len(gained) == 0 {
		return nil, nil
	}
	applicable, err := p.applicable(ctx, object.GetNamespace())
	if err != nil {
		return nil, apierrors.NewInternalError(fmt.Errorf(
			"the OpenStackAccessPolicies of namespace %s cannot be read, so no access can be added; try again, or check the manager's RBAC: %w", object.GetNamespace(), err))
	}
	var violations field.ErrorList
	for i := range applicable {
		violations = append(violations, sharedlists.Violations(&applicable[i], gained)...)
	}
	return violations, nil
}

// checkCreation turns violations into warnings for an object that an administrator's `clusterctl move` creates. That access
// is already in force, and a refusal would leave the move half done.
func (p policies) checkCreation(ctx context.Context, object metav1.Object, ranges []sharedlists.Range) (field.ErrorList, admission.Warnings, error) {
	violations, err := p.check(ctx, object, nil, ranges)
	if len(violations) == 0 || !createdByMove(object) {
		return violations, nil, err
	}
	if exempt, err := p.reviews.requesterMay(ctx, exemption); !exempt {
		return append(violations, forbidden(field.NewPath("metadata", "managedFields"), "a move may violate a policy only if its user has %s", exemptionInWords)...), nil, err
	}
	return nil, asWarnings(violations, "accepted because clusterctl is moving it"), nil
}

func (p policies) applicable(ctx context.Context, name string) ([]infrav1alpha1.OpenStackAccessPolicy, error) {
	var all infrav1alpha1.OpenStackAccessPolicyList
	if err := p.live.List(ctx, &all); err != nil || len(all.Items) == 0 {
		return nil, err
	}
	namespace := metadataOf("Namespace")
	if err := p.live.Get(ctx, client.ObjectKey{Name: name}, namespace); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all.Items, func(policy infrav1alpha1.OpenStackAccessPolicy) bool {
		return !sharedlists.LimitsApply(&policy, namespace)
	}), nil
}
