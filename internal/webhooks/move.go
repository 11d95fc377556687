package webhooks

import (
	"context"
	"fmt"

	admissionv1 "k8s.io/api/admission/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
)

// isMove reports whether a request is part of `clusterctl move`, by a user who is exempt. It decodes only the managed
// fields, since the object may be over its limits.
func (r reviews) isMove(ctx context.Context, req admission.Request) (bool, error) {
	var object struct {
		Metadata struct {
			ManagedFields []metav1.ManagedFieldsEntry `json:"managedFields"`
		} `json:"metadata"`
	}
	if req.Operation != admissionv1.Create {
		return false, nil
	}
	if err := json.Unmarshal(req.Object.Raw, &object); err != nil || !createdByMove(&metav1.ObjectMeta{ManagedFields: object.Metadata.ManagedFields}) {
		return false, err
	}
	exempt, err := r.may(ctx, req.UserInfo, &authorizationv1.ResourceAttributes{
		Verb: "exempt", Group: infrav1alpha1.GroupVersion.Group, Resource: "openstackaccesspolicies",
	})
	if err != nil {
		return false, fmt.Errorf("whether you may move objects cannot be checked; try again, or check the manager's RBAC: %w", err)
	}
	return exempt, nil
}
