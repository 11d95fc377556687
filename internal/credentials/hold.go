package credentials

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/conflict"
)

// The manager never deletes a Secret. It needs the verb because the admission plug-in
// OwnerReferencesPermissionEnforcement requires it for a change of owner references.
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups="",resources=serviceaccounts,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=openstackclusteridentities;openstackidentityproviders;openstackworkloadidentities,verbs=get;list;watch;patch

// Without escalate and bind, the manager can change a Role's finalizers, but cannot give anyone a
// permission that it lacks.
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=roles;rolebindings,verbs=get;list;watch;patch

const (
	// SharedLabelValue is the value of the credentials label on the Secret of a ClusterIdentity.
	SharedLabelValue = "lent"
	// moveLabelValue tells a move label of ours from the user's. Clusterctl ignores the value.
	moveLabelValue = "portcullis"
)

// edit adds a label or an owner reference to a held object, and reports whether it changed the object.
// Roles and RoleBindings get only the finalizer, because the API server checks any other change to
// them as an escalation.
type edit func(client.Object) bool

// watched adds the label that brings an object into the cache.
func watched(object client.Object) bool {
	return !labels.Set(object.GetLabels()).Has(infrav1.CredentialsLabel) && setLabel(object, infrav1.CredentialsLabel, "")
}

// moved adds the label that makes clusterctl move a Secret with its namespace.
func moved(object client.Object) bool {
	return !labels.Set(object.GetLabels()).Has(clusterctlv1.ClusterctlMoveLabel) && setLabel(object, clusterctlv1.ClusterctlMoveLabel, moveLabelValue)
}

// ownedBy makes an identity the owner of its Secret, so that clusterctl copies the Secret but leaves
// the original for other namespaces. The identity must have its finalizer already, so that Release can
// remove the owner reference before the garbage collector acts on it.
func ownedBy(identity *infrav1alpha1.OpenStackClusterIdentity) edit {
	return func(secret client.Object) bool {
		changed := setLabel(secret, infrav1.CredentialsLabel, SharedLabelValue)
		if isOwnedBy(secret, identity) || !identity.DeletionTimestamp.IsZero() {
			return changed
		}
		secret.SetOwnerReferences(append(secret.GetOwnerReferences(), metav1.OwnerReference{
			APIVersion: infrav1alpha1.GroupVersion.String(), Kind: kindClusterIdentity, Name: identity.Name, UID: identity.UID,
		}))
		return true
	}
}

func isOwnedBy(object, owner client.Object) bool {
	return slices.ContainsFunc(object.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.UID == owner.GetUID() })
}

func setLabel(object client.Object, key, value string) (changed bool) {
	before, had := object.GetLabels()[key]
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{key: value}))
	return !had || before != value
}

// IsHeld reports whether an object has the finalizer or the label of a hold.
func IsHeld(object client.Object) bool {
	return controllerutil.ContainsFinalizer(object, infrav1.CredentialsFinalizer) || labels.Set(object.GetLabels()).Has(infrav1.CredentialsLabel)
}

// read goes to the API server only for a Secret or ServiceAccount that is not yet held.
func (r *resolution) read(ctx context.Context, key Key, into client.Object, edits ...edit) error {
	if r.Cache.Get(ctx, key.ObjectKey, into) == nil && !r.addHold(into, edits) {
		return nil
	}
	return r.update(ctx, key, into, func() bool { return r.addHold(into, edits) })
}

// hold keeps an object that was read from the cache from being deleted before its users.
func (r *resolution) hold(ctx context.Context, object client.Object) error {
	if !r.addHold(object, nil) {
		return nil
	}
	key, uid, generation := KeyOf(object), object.GetUID(), object.GetGeneration()
	if err := r.update(ctx, key, object, func() bool { return r.addHold(object, nil) }); err != nil {
		return fmt.Errorf("hold %s: %w", key, err)
	}
	if object.GetUID() != uid || object.GetGeneration() != generation { // It is no longer what was checked.
		return fmt.Errorf("%s has just been changed", key)
	}
	return nil
}

// addHold reports whether it changed the object. One that is being deleted can get no new finalizer.
func (r *resolution) addHold(object client.Object, edits []edit) bool {
	if !r.holds || !object.GetDeletionTimestamp().IsZero() && !controllerutil.ContainsFinalizer(object, infrav1.CredentialsFinalizer) {
		return false
	}
	changed := controllerutil.AddFinalizer(object, infrav1.CredentialsFinalizer)
	for _, add := range edits {
		changed = add(object) || changed
	}
	return changed
}

// update reads an object from the API server, applies change and patches it. Conflicts are common,
// because all the users of a new identity try to hold it at once.
func (s Source) update(ctx context.Context, key Key, into client.Object, change func() bool) error {
	return conflict.Retry(ctx, func() error {
		reflect.ValueOf(into).Elem().SetZero() // Decoding merges.
		if err := s.Live.Get(ctx, key.ObjectKey, into); err != nil {
			return err
		}
		patch := patchFrom(into)
		if !change() {
			return nil
		}
		return s.Client.Patch(ctx, into, patch)
	})
}

func patchFrom(object client.Object) client.Patch {
	return client.MergeFromWithOptions(object.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
}
