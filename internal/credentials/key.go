package credentials

import (
	"path"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

const (
	kindSecret           = "Secret"
	kindClusterIdentity  = "OpenStackClusterIdentity"
	kindWorkloadIdentity = "OpenStackWorkloadIdentity"
	kindProvider         = "OpenStackIdentityProvider"
	kindAccount          = "ServiceAccount"
	kindRole             = "Role"
	kindBinding          = "RoleBinding"
)

// Kinds returns an empty object of each kind that can be held.
func Kinds() []client.Object {
	return []client.Object{
		&corev1.Secret{}, &infrav1alpha1.OpenStackClusterIdentity{},
		&infrav1alpha1.OpenStackWorkloadIdentity{}, &infrav1alpha1.OpenStackIdentityProvider{},
		&corev1.ServiceAccount{}, &rbacv1.Role{}, &rbacv1.RoleBinding{},
	}
}

// Key names an object of one of the Kinds.
type Key struct {
	Kind string
	client.ObjectKey
}

func newKey(kind, namespace, name string) Key {
	return Key{Kind: kind, ObjectKey: client.ObjectKey{Namespace: namespace, Name: name}}
}

// KeyOf takes the kind from the object's type, since a typed object's own field is often empty.
func KeyOf(object client.Object) Key {
	return newKey(reflect.TypeOf(object).Elem().Name(), object.GetNamespace(), object.GetName())
}

// Named returns the object that an identityRef in a namespace names.
func Named(namespace string, ref infrav1.OpenStackIdentityReference) Key {
	switch ref.Type {
	case infrav1.IdentityTypeClusterIdentity:
		return newKey(kindClusterIdentity, "", ref.Name)
	case infrav1.IdentityTypeWorkloadIdentity:
		return newKey(kindWorkloadIdentity, namespace, ref.Name)
	}
	return newKey(kindSecret, namespace, ref.Name)
}

// String is as in "Secret team-a/cloud".
func (k Key) String() string { return k.Kind + " " + path.Join(k.Namespace, k.Name) }

func (k Key) newObject() client.Object {
	for _, object := range Kinds() {
		if KeyOf(object).Kind == k.Kind {
			return object
		}
	}
	panic("no object of kind " + k.Kind + " is ever held")
}

func secretOf(identity *infrav1alpha1.OpenStackClusterIdentity) Key {
	return newKey(kindSecret, identity.Spec.SecretRef.Namespace, identity.Spec.SecretRef.Name)
}

func providerOf(identity *infrav1alpha1.OpenStackWorkloadIdentity) Key {
	return newKey(kindProvider, "", identity.Spec.ProviderRef.Name)
}

func accountOf(identity *infrav1alpha1.OpenStackWorkloadIdentity) Key {
	return newKey(kindAccount, identity.Namespace, identity.Spec.ServiceAccountName)
}
