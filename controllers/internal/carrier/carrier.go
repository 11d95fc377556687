// Package carrier reads the copies in which allow-lists travel through clusterctl move.
//
// clusterctl cannot list a kind whose name ends in "List": it asks for OpenStackAllow instead. So each
// OpenStackAllowList has a copy of that kind, its carrier, from which it is restored on the other side.
// The carrier has no Go type, since the type of its list would be OpenStackAllowList.
package carrier

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
)

// New returns an empty carrier.
func New() *unstructured.Unstructured {
	carrier := &unstructured.Unstructured{}
	carrier.SetGroupVersionKind(infrav1alpha1.GroupVersion.WithKind("OpenStackAllow"))
	return carrier
}

// Arrived returns the list in a carrier that a move has brought, or nil once that list has been restored.
// spec.home is the carrier's UID at the time it was written, and a move changes the UID.
func Arrived(carrier *unstructured.Unstructured) *infrav1alpha1.OpenStackAllowList {
	writtenAs, _, _ := unstructured.NestedString(carrier.Object, "spec", "home")
	fields, _, _ := unstructured.NestedMap(carrier.Object, "spec", "list")
	list := &infrav1alpha1.OpenStackAllowList{}
	if writtenAs == "" || writtenAs == string(carrier.GetUID()) || runtime.DefaultUnstructuredConverter.FromUnstructured(fields, list) != nil {
		return nil
	}
	list.Namespace, list.Name = carrier.GetNamespace(), carrier.GetName()
	return list
}

// Lists returns a namespace's lists, including those that have arrived and are yet to be restored,
// so that a moved cluster shuts nobody out meanwhile. A carrier never overrides a list.
func Lists(ctx context.Context, cache client.Reader, namespace string) ([]infrav1alpha1.OpenStackAllowList, error) {
	lists, carriers := &infrav1alpha1.OpenStackAllowListList{}, &unstructured.UnstructuredList{}
	carriers.SetGroupVersionKind(infrav1alpha1.GroupVersion.WithKind("OpenStackAllowList")) // That is, a list of carriers.
	for _, into := range []client.ObjectList{carriers, lists} {
		if err := cache.List(ctx, into, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
	}
	for _, carrier := range carriers.Items {
		arrived := Arrived(&carrier)
		if arrived != nil && !slices.ContainsFunc(lists.Items, func(l infrav1alpha1.OpenStackAllowList) bool { return l.Name == arrived.Name }) {
			lists.Items = append(lists.Items, *arrived)
		}
	}
	return lists.Items, nil
}
