package controllers

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// +kubebuilder:rbac:groups=openstack.k-orc.cloud,resources=images,verbs=get

// imageByRef reads the OpenStack Resource Controller's Image objects without its
// types, and without a watch, so that it need not be installed.
func (r reconciler) imageByRef(namespace string) func(context.Context, string) (string, error) {
	return func(ctx context.Context, name string) (string, error) {
		image := &unstructured.Unstructured{}
		image.SetGroupVersionKind(schema.GroupVersionKind{Group: "openstack.k-orc.cloud", Version: "v1alpha1", Kind: "Image"})
		switch err := r.live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, image); {
		case meta.IsNoMatchError(err):
			return "", outcome.Block("NoMatch", "the OpenStack Resource Controller is not installed; install it, or name the image by id or filter")
		case apierrors.IsNotFound(err):
			return "", outcome.Wait("WaitingForImage", "waiting for Image %s to be created", name)
		case err != nil:
			return "", err
		}
		id, _, _ := unstructured.NestedString(image.Object, "status", "id")
		available, err := conditions.UnstructuredGet(image, "Available")
		if err != nil || orZero(available).Status != metav1.ConditionTrue || id == "" {
			return "", outcome.Wait("WaitingForImage", "waiting for Image %s to be Available. %s", name, orZero(available).Message)
		}
		return id, nil
	}
}
