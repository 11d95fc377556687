package credentials

import (
	"context"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/conflict"
)

// The manager deletes no Secret but the gateway's routes. It has the verb in every namespace because the admission
// plug-in OwnerReferencesPermissionEnforcement requires it to remove the owner references that earlier releases stored.
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups="",resources=serviceaccounts,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=openstackclusteridentities;openstackidentityproviders;openstackworkloadidentities,verbs=get;list;watch;patch

// Without escalate and bind, the manager can change a Role's finalizers, but cannot give anyone a
// permission that it lacks.
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=roles;rolebindings,verbs=get;list;watch;patch

// SharedLabelValue is the value of the credentials label on the Secret of a ClusterIdentity.
const SharedLabelValue = "lent"

// edit changes the metadata of a held object, and reports whether it changed the object.
// Roles and RoleBindings get only the finalizer, because the API server checks any other change to
// them as an escalation.
type edit func(client.Object) bool

// watched adds the label that brings an object into the cache.
func watched(object client.Object) bool {
	return !labels.Set(object.GetLabels()).Has(infrav1.CredentialsLabel) && setLabel(object, infrav1.CredentialsLabel, "")
}

// watchedAnywhere brings a ClusterIdentity's Secret into the cache, even from outside --namespace.
func watchedAnywhere(secret client.Object) bool {
	return setLabel(secret, infrav1.CredentialsLabel, SharedLabelValue)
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

// addHold reports whether it changed the object. One that is being deleted can get no new finalizer. Nor does a
// Secret with no credentials: a tenant can name any Secret in their namespace, without any right to it.
func (r *resolution) addHold(object client.Object, edits []edit) bool {
	unfit := !object.GetDeletionTimestamp().IsZero() || KeyOf(object).Kind == kindSecret && !hasCredentials(object)
	if !r.holds || unfit && !controllerutil.ContainsFinalizer(object, infrav1.CredentialsFinalizer) {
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
