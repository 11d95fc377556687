package objects

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/optional"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// +kubebuilder:rbac:groups=openstack.k-orc.cloud,resources=images,verbs=get

// Images returns a function that gives the Glance ID of an Image object of the OpenStack Resource
// Controller. It needs neither that project's types nor a watch, so that need not be installed.
func Images(live client.Reader, namespace string) func(ctx context.Context, name string) (string, error) {
	return func(ctx context.Context, name string) (string, error) {
		image := &unstructured.Unstructured{}
		image.SetGroupVersionKind(schema.GroupVersionKind{Group: "openstack.k-orc.cloud", Version: "v1alpha1", Kind: "Image"})
		switch err := live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, image); {
		case meta.IsNoMatchError(err):
			return "", outcome.Block(infrav1.NoMatchReason, "the OpenStack Resource Controller is not installed; install it, or name the image by id or filter")
		case apierrors.IsNotFound(err):
			return "", outcome.Wait(infrav1.WaitingForImageReason, "waiting for Image %s to be created", name)
		case err != nil:
			return "", err
		}
		id, _, _ := unstructured.NestedString(image.Object, "status", "id")
		available, err := conditions.UnstructuredGet(image, "Available")
		if err != nil || optional.Value(available).Status != metav1.ConditionTrue || id == "" {
			return "", outcome.Wait(infrav1.WaitingForImageReason, "waiting for Image %s to be Available. %s", name, optional.Value(available).Message)
		}
		return id, nil
	}
}
