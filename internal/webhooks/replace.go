package webhooks

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// storedObject returns the old object of an update, which controller-runtime does not pass to a defaulter. It returns nil
// for other requests.
func storedObject[T any](ctx context.Context) (*T, error) {
	req, err := admission.RequestFromContext(ctx)
	if err != nil || len(req.OldObject.Raw) == 0 {
		return nil, err
	}
	old := new(T)
	if err := json.Unmarshal(req.OldObject.Raw, old); err != nil {
		return nil, fmt.Errorf("reading the stored %s: %w", req.Kind.Kind, err)
	}
	return old, nil
}

// keepOwnership restores the finalizer and the ownership annotations when an update drops both, as `kubectl replace` does.
// During a deletion, losing them would remove the object and leak its cloud resources. An update that removes only the
// finalizer is deliberate, and is left as it is.
func keepOwnership(old, updated client.Object, finalizer string) {
	if old.GetAnnotations()[infrav1.OwnerIDAnnotation] == "" || updated.GetAnnotations()[infrav1.OwnerIDAnnotation] != "" ||
		!controllerutil.ContainsFinalizer(old, finalizer) || !controllerutil.AddFinalizer(updated, finalizer) {
		return
	}
	keys := []string{infrav1.OwnerIDAnnotation, infrav1.ProvisionedAnnotation, infrav1.AdoptedAnnotation}
	if updated.GetAnnotations()[infrav1.AdoptAnnotation] == "" {
		keys = append(keys, infrav1.AdoptAnnotation)
	}
	for _, key := range keys {
		if value, ok := old.GetAnnotations()[key]; ok {
			annotations.AddAnnotations(updated, map[string]string{key: value})
		}
	}
}
