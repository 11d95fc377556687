package webhooks

import (
	"context"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// guardingDeletion wraps the validator of a cluster-scoped kind. Cluster API may delete anything in our API group, and
// deletes whatever a tenant's MachinePool or MachineHealthCheck names. So deleting needs a right that it lacks.
type guardingDeletion[T client.Object] struct {
	admission.Validator[T]
	reviews reviews
}

func (g guardingDeletion[T]) ValidateDelete(ctx context.Context, object T) (admission.Warnings, error) {
	req, err := admission.RequestFromContext(ctx)
	if err != nil {
		return nil, err
	}
	for _, right := range []authorizationv1.ResourceAttributes{
		{Verb: "deletecollection", Group: req.Resource.Group, Resource: req.Resource.Resource},
		{Verb: "delete", Group: "*", Resource: "*"}, // The garbage collector's.
	} {
		switch allowed, err := g.reviews.requesterMay(ctx, right); {
		case err != nil:
			return nil, err
		case allowed:
			return g.Validator.ValidateDelete(ctx, object)
		}
	}
	return nil, apierrors.NewForbidden(schema.GroupResource{Group: req.Resource.Group, Resource: req.Resource.Resource}, object.GetName(), fmt.Errorf(
		"deleting it also needs the RBAC verb deletecollection, which %s lacks; that keeps tenants from deleting it through Cluster API", req.UserInfo.Username))
}
