package credentials

import (
	"context"
	"errors"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// Dependencies returns the objects that may be held because of this one, which is a cluster,
// a machine, or one of the Kinds.
func (s Source) Dependencies(ctx context.Context, object client.Object) ([]Key, error) {
	switch object := object.(type) {
	case *infrav1alpha1.OpenStackClusterIdentity:
		return []Key{secretOf(object)}, nil
	case *infrav1alpha1.OpenStackWorkloadIdentity:
		objects, err := s.heldRBAC(ctx, object.Namespace)
		return append(objects, providerOf(object), accountOf(object)), err
	case *rbacv1.Role, *rbacv1.RoleBinding:
		return s.heldRBAC(ctx, object.GetNamespace())
	}
	key, ok := namedBy(object)
	if !ok {
		return nil, nil
	}
	identity := key.newObject()
	if err := s.Cache.Get(ctx, key.ObjectKey, identity, client.UnsafeDisableDeepCopy); err != nil {
		return []Key{key}, client.IgnoreNotFound(err)
	}
	further, err := s.Dependencies(ctx, identity)
	return append(further, key), err
}

func (s Source) heldRBAC(ctx context.Context, namespace string) (held []Key, err error) {
	for _, list := range []client.ObjectList{&rbacv1.RoleList{}, &rbacv1.RoleBindingList{}} {
		err = errors.Join(err, s.Cache.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy), meta.EachListItem(list, func(item runtime.Object) error {
			if object := item.(client.Object); IsHeld(object) {
				held = append(held, KeyOf(object))
			}
			return nil
		}))
	}
	return held, err
}

// Release removes an object's hold once nothing uses it. It returns true if the
// object's deletion waits for a user outside the cache. No event announces that user's end, so the
// caller must requeue.
func (s Source) Release(ctx context.Context, key Key) (requeue bool, err error) {
	object := key.newObject()
	cached := s.Cache.Get(ctx, key.ObjectKey, object) == nil
	used, err := s.usedInCache(ctx, key)
	if err != nil || len(used) > 0 || cached && !IsHeld(object) {
		return false, err
	}

	object = key.newObject()
	if err := s.Live.Get(ctx, key.ObjectKey, object); err != nil || !IsHeld(object) {
		return false, client.IgnoreNotFound(err)
	}
	if used, err = s.usedAnywhere(ctx, key); err != nil {
		return false, err
	}
	if len(used) > 0 {
		return !object.GetDeletionTimestamp().IsZero(), nil
	}
	if key.Kind == kindClusterIdentity {
		if err := s.disownSecrets(ctx, object); err != nil {
			return false, err
		}
	}
	patch := patchFrom(object)
	dropHold(object)
	return false, client.IgnoreNotFound(s.Client.Patch(ctx, object, patch))
}

// Abandon removes a hold unconditionally, for when Portcullis itself is being removed.
func Abandon(object *metav1.ObjectMeta) {
	held := &metav1.PartialObjectMetadata{ObjectMeta: *object}
	dropHold(held)
	*object = held.ObjectMeta
}

func dropHold(object client.Object) {
	if object.GetLabels()[infrav1.CredentialsLabel] == SharedLabelValue {
		disowned(object)
	}
	controllerutil.RemoveFinalizer(object, infrav1.CredentialsFinalizer)
	delete(object.GetLabels(), infrav1.CredentialsLabel)
	unmoved(object)
}
