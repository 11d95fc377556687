package controllers

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
)

// awaitedOwnersAnnotation names the Clusters that owned a list before a move, until they have arrived too.
const awaitedOwnersAnnotation = "portcullis.infrastructure.cluster.x-k8s.io/awaited-owners"

// carrierReconciler takes lists through clusterctl move, which cannot list a kind
// that ends in "List": it asks for OpenStackAllow instead. So each list has a copy
// of that kind, its carrier, from which it is made again on the other side.
//
// The carrier has no Go type, since the type of its list would be OpenStackAllowList.
type carrierReconciler struct {
	reconciler
	// departed holds the carriers that clusterctl has deleted after moving them.
	departed sync.Map
}

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=openstackallows,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=openstackallowlists,verbs=create;update;delete

func newCarrier() *unstructured.Unstructured {
	carrier := &unstructured.Unstructured{}
	carrier.SetGroupVersionKind(infrav1alpha1.GroupVersion.WithKind("OpenStackAllow"))
	return carrier
}

// arrivedList returns the list in a carrier that a move has brought, until that is made again.
func arrivedList(carrier *unstructured.Unstructured) *infrav1alpha1.OpenStackAllowList {
	home, _, _ := unstructured.NestedString(carrier.Object, "spec", "home")
	fields, _, _ := unstructured.NestedMap(carrier.Object, "spec", "list")
	list := &infrav1alpha1.OpenStackAllowList{}
	if home == "" || home == string(carrier.GetUID()) || runtime.DefaultUnstructuredConverter.FromUnstructured(fields, list) != nil {
		return nil
	}
	list.Namespace, list.Name = carrier.GetNamespace(), carrier.GetName()
	return list
}

// listsIn returns a namespace's lists, and those that have arrived and are yet to be made,
// so that a moved cluster shuts nobody out meanwhile. A carrier never hides a list.
func (r reconciler) listsIn(ctx context.Context, namespace string) ([]infrav1alpha1.OpenStackAllowList, error) {
	lists, carriers := &infrav1alpha1.OpenStackAllowListList{}, &unstructured.UnstructuredList{}
	carriers.SetGroupVersionKind(infrav1alpha1.GroupVersion.WithKind("OpenStackAllowList")) // That is, a list of carriers.
	for _, into := range []client.ObjectList{carriers, lists} {
		if err := r.cache.List(ctx, into, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
	}
	for _, carrier := range carriers.Items {
		arrived := arrivedList(&carrier)
		if arrived != nil && !slices.ContainsFunc(lists.Items, func(l infrav1alpha1.OpenStackAllowList) bool { return l.Name == arrived.Name }) {
			lists.Items = append(lists.Items, *arrived)
		}
	}
	return lists.Items, nil
}

func (r *carrierReconciler) setup(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).Named("allowlistcarrier").
		For(&infrav1alpha1.OpenStackAllowList{}, builder.WithPredicates(predicate.Or(
			predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		Watches(newCarrier(), handler.EnqueueRequestsFromMapFunc(func(_ context.Context, carrier client.Object) []ctrl.Request {
			key := client.ObjectKeyFromObject(carrier)
			// Noted here, because the carrier is gone a moment after it gets the annotation.
			if _, moved := carrier.GetAnnotations()[clusterctlv1.DeleteForMoveAnnotation]; moved {
				r.departed.Store(key, true)
			}
			return []ctrl.Request{{NamespacedName: key}}
		})).
		Watches(&clusterv1.Cluster{}, handler.EnqueueRequestsFromMapFunc(r.listsAwaiting), onChangeOf(func(c *clusterv1.Cluster) []any { return []any{c.UID} })).
		Complete(r)
}

func (r *carrierReconciler) listsAwaiting(ctx context.Context, cluster client.Object) []ctrl.Request {
	lists := &infrav1alpha1.OpenStackAllowListList{}
	if err := r.client.List(ctx, lists, client.InNamespace(cluster.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot find the lists that wait for a Cluster")
	}
	var requests []ctrl.Request
	for _, list := range lists.Items {
		if slices.Contains(awaitedOwners(&list), cluster.GetName()) {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&list)})
		}
	}
	return requests
}

func (r *carrierReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	carrier, list := newCarrier(), &infrav1alpha1.OpenStackAllowList{}
	for _, object := range []client.Object{carrier, list} {
		if err := r.live.Get(ctx, req.NamespacedName, object); client.IgnoreNotFound(err) != nil {
			return ctrl.Result{}, err
		}
	}
	hasCarrier, hasList := carrier.GetUID() != "", list.UID != "" && list.DeletionTimestamp.IsZero()
	_, departed := r.departed.Load(req.NamespacedName)

	var err error
	switch arrived := arrivedList(carrier); {
	case departed: // Left behind, the list would admit its entries again after a move back.
		if hasList {
			err = client.IgnoreNotFound(r.client.Delete(ctx, list))
		}
		if err == nil && !hasCarrier {
			r.departed.Delete(req.NamespacedName)
		}
	case arrived != nil && (!hasList || lastWritten(list).Before(lastWritten(carrier))):
		if err = r.restore(ctx, arrived, list); err == nil {
			err = r.carry(ctx, arrived, carrier)
		}
	case hasList:
		if err = r.carry(ctx, list, carrier); err == nil {
			err = r.reunite(ctx, list)
		}
	case hasCarrier:
		err = r.client.Delete(ctx, carrier, client.Preconditions{ResourceVersion: new(carrier.GetResourceVersion())})
	}
	return resultAfter(0, err)
}

// lastWritten is when an object was created or edited, to the second. Status does not count.
func lastWritten(object client.Object) time.Time {
	last := object.GetCreationTimestamp().Time
	for _, entry := range object.GetManagedFields() {
		if entry.Subresource == "" && entry.Time != nil && entry.Time.After(last) {
			last = entry.Time.Time
		}
	}
	return last
}

// restore makes the list that has arrived, over any stale namesake. It does not wait for
// the Clusters that own it, which come later in a move or never: only a list can be edited.
func (r *carrierReconciler) restore(ctx context.Context, arrived, stale *infrav1alpha1.OpenStackAllowList) error {
	owners := awaitedOwners(arrived)
	for _, ref := range arrived.OwnerReferences {
		owners = append(owners, ref.Name)
	}
	arrived.OwnerReferences = nil
	setAwaitedOwners(arrived, owners)

	// By that name, admission lets in what violates a policy, as for the rest of the move.
	mover := client.FieldOwner("clusterctl")
	if stale.UID != "" {
		// The namesake stays if admission would refuse its replacement.
		if err := r.client.Create(ctx, arrived.DeepCopy(), mover, client.DryRunAll); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
		if err := r.client.Delete(ctx, stale, client.Preconditions{ResourceVersion: &stale.ResourceVersion}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return r.client.Create(ctx, arrived, mover)
}

// reunite gives a list back the owners that have arrived.
func (r *carrierReconciler) reunite(ctx context.Context, list *infrav1alpha1.OpenStackAllowList) error {
	awaited := awaitedOwners(list)
	var missing []string
	for _, name := range awaited {
		cluster := &clusterv1.Cluster{}
		err := r.client.Get(ctx, client.ObjectKey{Namespace: list.Namespace, Name: name}, cluster)
		if apierrors.IsNotFound(err) {
			missing = append(missing, name)
			continue
		}
		if err == nil {
			err = controllerutil.SetOwnerReference(cluster, list, r.client.Scheme())
		}
		if err != nil {
			return err
		}
	}
	if len(missing) == len(awaited) {
		return nil
	}
	setAwaitedOwners(list, missing)
	return r.client.Update(ctx, list)
}

func awaitedOwners(list *infrav1alpha1.OpenStackAllowList) []string {
	return strings.Fields(list.Annotations[awaitedOwnersAnnotation])
}

func setAwaitedOwners(list *infrav1alpha1.OpenStackAllowList, names []string) {
	delete(list.Annotations, awaitedOwnersAnnotation)
	if len(names) > 0 {
		metav1.SetMetaDataAnnotation(&list.ObjectMeta, awaitedOwnersAnnotation, strings.Join(names, " "))
	}
}

// carry copies a list into its carrier. A new carrier starts empty, since its UID is not yet known.
func (r *carrierReconciler) carry(ctx context.Context, list *infrav1alpha1.OpenStackAllowList, carrier *unstructured.Unstructured) error {
	if carrier.GetUID() == "" {
		carrier.SetNamespace(list.Namespace)
		carrier.SetName(list.Name)
		if err := r.client.Create(ctx, carrier); err != nil {
			return err
		}
	}
	copied := &infrav1alpha1.OpenStackAllowList{ObjectMeta: metav1.ObjectMeta{Labels: list.Labels, Annotations: list.Annotations}, Spec: list.Spec}
	for _, ref := range list.OwnerReferences {
		if ref.Kind == clusterv1.ClusterKind {
			copied.OwnerReferences = append(copied.OwnerReferences, metav1.OwnerReference{APIVersion: ref.APIVersion, Kind: ref.Kind, Name: ref.Name})
		}
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(copied)
	spec := map[string]any{"home": string(carrier.GetUID()), "list": fields}
	if err != nil || equality.Semantic.DeepEqual(carrier.Object["spec"], spec) {
		return err
	}
	carrier.Object["spec"] = spec
	return r.client.Update(ctx, carrier)
}
