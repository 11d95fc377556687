package webhooks

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
)

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=openstackaccesspolicies,verbs=exempt

// exemption has no namespace, so that no RoleBinding can give it.
var exemption = authorizationv1.ResourceAttributes{Verb: infrav1alpha1.ExemptVerb, Group: infrav1alpha1.GroupVersion.Group, Resource: "openstackaccesspolicies"}

const exemptionInWords = "the RBAC verb " + infrav1alpha1.ExemptVerb + " on openstackaccesspolicies, as from a ClusterRoleBinding to portcullis-system-migrator"

// createdByMove reports whether clusterctl is the field manager, which the API server derives from the user agent. Anyone can
// claim that name, so it gives no right. It keeps an administrator's ordinary apply under the policy.
func createdByMove(object metav1.Object) bool {
	return slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == "clusterctl" && entry.Operation == metav1.ManagedFieldsOperationUpdate
	})
}

// claimsMove reports whether a request creates an object as clusterctl. It decodes only the managed fields, since the
// object may be over its limits.
func claimsMove(req admission.Request) (bool, error) {
	var object struct {
		Metadata struct {
			ManagedFields []metav1.ManagedFieldsEntry `json:"managedFields"`
		} `json:"metadata"`
	}
	if req.Operation != admissionv1.Create {
		return false, nil
	}
	if err := json.Unmarshal(req.Object.Raw, &object); err != nil {
		return false, err
	}
	return createdByMove(&metav1.ObjectMeta{ManagedFields: object.Metadata.ManagedFields}), nil
}

// isMove reports whether a request is part of `clusterctl move`, by a user who is exempt.
func (r reviews) isMove(ctx context.Context, req admission.Request) (bool, error) {
	if claimed, err := claimsMove(req); !claimed {
		return false, err
	}
	return r.requesterMay(admission.NewContextWithRequest(ctx, req), exemption)
}
