package credentials

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// Index is the cache's index of clusters, machines and templates by IndexValues.
const Index = "identityRef"

// IndexValues returns the Key that an object's own identityRef names, as text.
func IndexValues(user client.Object) []string {
	if key, ok := namedBy(user); ok {
		return []string{key.String()}
	}
	return nil
}

func namedBy(user client.Object) (Key, bool) {
	var ref *infrav1.OpenStackIdentityReference
	switch user := user.(type) {
	case *infrav1.OpenStackCluster:
		ref = &user.Spec.IdentityRef
	case *infrav1.OpenStackMachine:
		ref = user.Spec.IdentityRef
	case *infrav1.OpenStackMachineTemplate:
		ref = user.Spec.Template.Spec.IdentityRef
	}
	if ref == nil {
		return Key{}, false
	}
	return Named(user.GetNamespace(), *ref), true
}

// HeldBy returns the identity that a cluster or machine holds, or the zero Key. One whose namespace is
// not allowed, and that has built nothing, holds none.
func HeldBy(user client.Object) Key {
	claimed := controllerutil.ContainsFinalizer(user, infrav1.ClusterFinalizer) || controllerutil.ContainsFinalizer(user, infrav1.MachineFinalizer)
	if !claimed && conditions.GetReason(user.(conditions.Getter), infrav1.OpenStackAuthenticationSucceededCondition) == infrav1.NamespaceNotAllowedReason {
		return Key{}
	}
	key, _ := namedBy(user)
	return key
}

// IdentitiesUsing returns the identities, or the Secret itself, through which an identityRef can use an
// object. It reads the cache.
func (s Source) IdentitiesUsing(ctx context.Context, key Key) ([]Key, error) {
	return s.identitiesUsing(ctx, s.Cache, key)
}

func (s Source) identitiesUsing(ctx context.Context, reader client.Reader, key Key) ([]Key, error) {
	switch key.Kind {
	case kindClusterIdentity, kindWorkloadIdentity:
		return []Key{key}, nil
	case kindSecret:
		all, found := &infrav1alpha1.OpenStackClusterIdentityList{}, []Key{key}
		err := reader.List(ctx, all, client.UnsafeDisableDeepCopy)
		for _, identity := range all.Items {
			if secretOf(&identity) == key {
				found = append(found, KeyOf(&identity))
			}
		}
		return found, err
	}

	all := &infrav1alpha1.OpenStackWorkloadIdentityList{}
	if err := reader.List(ctx, all, client.InNamespace(key.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var found []Key
	for _, identity := range all.Items {
		needs := []Key{providerOf(&identity), accountOf(&identity)}
		if key.Kind == kindRole || key.Kind == kindBinding {
			objects, err := s.tokenRBAC(ctx, reader, accountOf(&identity))
			if err != nil {
				return nil, err
			}
			for _, object := range objects {
				needs = append(needs, KeyOf(object))
			}
		}
		if slices.Contains(needs, key) {
			found = append(found, KeyOf(&identity))
		}
	}
	return found, nil
}

// usedInCache returns the identities through which a cluster or machine in the cache uses an object.
func (s Source) usedInCache(ctx context.Context, key Key) ([]Key, error) {
	identities, err := s.identitiesUsing(ctx, s.Cache, key)
	held := map[Key]bool{}
	for _, identity := range identities {
		if err == nil {
			err = addHeld(ctx, s.Cache, held, client.MatchingFields{Index: identity.String()}, client.UnsafeDisableDeepCopy)
		}
	}
	return slices.DeleteFunc(identities, func(identity Key) bool { return !held[identity] }), err
}

// usedAnywhere is usedInCache against the API server. It also finds users that are not yet cached, or
// that --namespace hides.
func (s Source) usedAnywhere(ctx context.Context, key Key) ([]Key, error) {
	identities, err := s.identitiesUsing(ctx, s.Live, key)
	if err != nil || len(identities) == 0 {
		return nil, err
	}
	namespace, held := identities[0].Namespace, map[Key]bool{}
	if slices.ContainsFunc(identities, func(identity Key) bool { return identity.Namespace != namespace }) {
		namespace = ""
	}
	err = addHeld(ctx, s.Live, held, client.InNamespace(namespace))
	return slices.DeleteFunc(identities, func(identity Key) bool { return !held[identity] }), err
}

func addHeld(ctx context.Context, reader client.Reader, held map[Key]bool, options ...client.ListOption) error {
	for _, users := range []client.ObjectList{&infrav1.OpenStackClusterList{}, &infrav1.OpenStackMachineList{}} {
		if err := reader.List(ctx, users, options...); err != nil {
			return err
		}
		if err := meta.EachListItem(users, func(user runtime.Object) error {
			held[HeldBy(user.(client.Object))] = true
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}
