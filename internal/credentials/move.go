package credentials

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// moveLabelValue tells a move label of ours from the user's. Clusterctl ignores the value.
const moveLabelValue = "portcullis"

// detached is the edit for a Secret that a ClusterIdentity names. It removes what would make clusterctl
// export the Secret, whoever put it there: a move would also delete the Secret, which other namespaces need.
func detached(secret client.Object) bool {
	labels := secret.GetLabels()
	before := len(labels)
	delete(labels, clusterctlv1.ClusterctlMoveLabel)
	delete(labels, clusterctlv1.ClusterctlMoveHierarchyLabel)
	return disowned(secret) || len(labels) < before
}

// disowned removes owner references to ClusterIdentities, which earlier releases stored.
func disowned(secret client.Object) bool {
	before := secret.GetOwnerReferences()
	secret.SetOwnerReferences(slices.DeleteFunc(slices.Clone(before), func(ref metav1.OwnerReference) bool { return ref.Kind == kindClusterIdentity }))
	return len(secret.GetOwnerReferences()) < len(before)
}

// unmoved removes our own move label.
func unmoved(object client.Object) bool {
	ours := object.GetLabels()[clusterctlv1.ClusterctlMoveLabel] == moveLabelValue
	if ours {
		delete(object.GetLabels(), clusterctlv1.ClusterctlMoveLabel)
	}
	return ours
}

// moved makes clusterctl move a held credentials Secret with its namespace. One in the provider's namespace
// gets no label, because clusterctl would take it at the move of any namespace.
func (s Source) moved(secret client.Object) bool {
	if !hasCredentials(secret) || strings.HasPrefix(s.Manager.Username, accountPrefix+secret.GetNamespace()+":") {
		return unmoved(secret)
	}
	_, labelled := secret.GetLabels()[clusterctlv1.ClusterctlMoveLabel]
	return !labelled && controllerutil.ContainsFinalizer(secret, infrav1.CredentialsFinalizer) && setLabel(secret, clusterctlv1.ClusterctlMoveLabel, moveLabelValue)
}

// isLent reports whether any ClusterIdentity names a Secret, in use or not.
func (s Source) isLent(ctx context.Context, secret Key) (bool, error) {
	identities, err := s.IdentitiesUsing(ctx, secret)
	return slices.ContainsFunc(identities, func(identity Key) bool { return identity.Kind == kindClusterIdentity }), err
}

// SyncMove keeps a lent Secret from moving, and lets one that is no longer lent move with its clusters again.
// It ignores the other Kinds.
func (s Source) SyncMove(ctx context.Context, key Key) error {
	if key.Kind != kindSecret {
		return nil
	}
	lent, err := s.isLent(ctx, key)
	if err != nil {
		return err
	}
	used, err := s.usedInCache(ctx, key)
	if err != nil {
		return err
	}
	change := func(secret client.Object) bool {
		if lent {
			return detached(secret)
		}
		changed := secret.GetLabels()[infrav1.CredentialsLabel] == SharedLabelValue && disowned(secret)
		return len(used) > 0 && s.moved(secret) || changed
	}
	secret := &corev1.Secret{}
	if cached := s.Cache.Get(ctx, key.ObjectKey, secret) == nil; cached && !change(secret) || !cached && !lent {
		return nil
	}
	return s.editSecret(ctx, key, change)
}

// DetachLent detaches the Secret of every ClusterIdentity, and disowns those that one named before. It needs no cache.
func (s Source) DetachLent(ctx context.Context) error {
	identities, labelled := &infrav1alpha1.OpenStackClusterIdentityList{}, &metav1.PartialObjectMetadataList{}
	labelled.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	errs := []error{s.Live.List(ctx, identities), s.Live.List(ctx, labelled, client.MatchingLabels{infrav1.CredentialsLabel: SharedLabelValue})}
	edits := map[Key]edit{}
	for _, secret := range labelled.Items {
		edits[newKey(kindSecret, secret.Namespace, secret.Name)] = disowned
	}
	for _, identity := range identities.Items {
		edits[secretOf(&identity)] = detached
	}
	for key, change := range edits {
		errs = append(errs, s.editSecret(ctx, key, change))
	}
	return errors.Join(errs...)
}

// disownSecrets keeps the garbage collector from deleting a Secret along with a ClusterIdentity, if DetachLent could not edit it.
func (s Source) disownSecrets(ctx context.Context, identity client.Object) error {
	shared := &corev1.SecretList{}
	errs := []error{s.Cache.List(ctx, shared, client.MatchingLabels{infrav1.CredentialsLabel: SharedLabelValue}, client.UnsafeDisableDeepCopy)}
	for _, secret := range shared.Items {
		if slices.ContainsFunc(secret.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == identity.GetUID() }) {
			errs = append(errs, s.editSecret(ctx, KeyOf(&secret), disowned))
		}
	}
	return errors.Join(errs...)
}

func (s Source) editSecret(ctx context.Context, key Key, change edit) error {
	secret := &corev1.Secret{}
	if err := s.update(ctx, key, secret, func() bool { return change(secret) }); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("update the labels and owners of %s: %w", key, err)
	}
	return nil
}
