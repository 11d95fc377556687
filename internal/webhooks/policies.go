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

// policies holds objects to the OpenStackAccessPolicies of their namespace.
type policies struct {
	// live reads past the cache, so that a policy holds from the moment that it is stored.
	live client.Reader
}

// check returns the violations that an edit brings. One that gains nothing reads
// no policy, so nothing can hold up a removal. A dry run gets the answer that the
// request would: the topology controller then shows it on the Cluster.
func (p policies) check(ctx context.Context, object metav1.Object, before, after []sharedlists.Grant) (field.ErrorList, error) {
	gained := sharedlists.Gained(before, after)
	if len(gained) == 0 {
		return nil, nil
	}
	binding, err := p.binding(ctx, object.GetNamespace())
	if err != nil {
		return nil, apierrors.NewInternalError(fmt.Errorf(
			"the OpenStackAccessPolicies of namespace %s cannot be read, so no access can be added; try again, or check the manager's RBAC: %w", object.GetNamespace(), err))
	}
	var violations field.ErrorList
	for i := range binding {
		violations = append(violations, sharedlists.Violations(&binding[i], gained)...)
	}
	return violations, nil
}

// checkCreation only warns of what a move brings: that access is in force
// already, and a refusal would strand the clusters between two managers.
func (p policies) checkCreation(ctx context.Context, object metav1.Object, grants []sharedlists.Grant) (field.ErrorList, admission.Warnings, error) {
	violations, err := p.check(ctx, object, nil, grants)
	if createdByMove(object) {
		return nil, asWarnings(violations, "let in because clusterctl is moving it"), err
	}
	return violations, nil, err
}

// createdByMove goes by the field manager, which the API server takes from the
// client's user agent. Nothing else is common to all that is moved: the source's
// UID and status do not reach this webhook, and a list has no paused owner. It is
// the client's word, but no manifest carries it, and clusterctl creates these
// kinds in no other way.
func createdByMove(object metav1.Object) bool {
	return slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == "clusterctl" && entry.Operation == metav1.ManagedFieldsOperationUpdate
	})
}

func (p policies) binding(ctx context.Context, name string) ([]infrav1alpha1.OpenStackAccessPolicy, error) {
	var all infrav1alpha1.OpenStackAccessPolicyList
	if err := p.live.List(ctx, &all); err != nil || len(all.Items) == 0 {
		return nil, err
	}
	namespace := metadataOf("Namespace")
	if err := p.live.Get(ctx, client.ObjectKey{Name: name}, namespace); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all.Items, func(policy infrav1alpha1.OpenStackAccessPolicy) bool { return !sharedlists.Binds(&policy, namespace) }), nil
}
