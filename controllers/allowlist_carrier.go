package controllers

import (
	"context"
	"slices"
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
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
)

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

// listsIn returns a namespace's lists, with those that have arrived in place of
// their namesakes, so that a moved cluster shuts nobody out while they are made.
func (r reconciler) listsIn(ctx context.Context, namespace string) ([]infrav1alpha1.OpenStackAllowList, error) {
	lists, carriers := &infrav1alpha1.OpenStackAllowListList{}, &unstructured.UnstructuredList{}
	carriers.SetGroupVersionKind(infrav1alpha1.GroupVersion.WithKind("OpenStackAllowList")) // That is, a list of carriers.
	for _, into := range []client.ObjectList{carriers, lists} {
		if err := r.cache.List(ctx, into, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
	}
	for _, carrier := range carriers.Items {
		if arrived := arrivedList(&carrier); arrived != nil {
			lists.Items = append(slices.DeleteFunc(lists.Items, func(l infrav1alpha1.OpenStackAllowList) bool { return l.Name == arrived.Name }), *arrived)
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
		Complete(r)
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
	case arrived != nil:
		if list, err = r.restore(ctx, arrived, list); apierrors.IsNotFound(err) { // Its Cluster comes later in the move.
			return ctrl.Result{RequeueAfter: time.Second}, nil
		} else if err == nil {
			err = r.carry(ctx, list, carrier)
		}
	case hasList:
		err = r.carry(ctx, list, carrier)
	case hasCarrier:
		err = r.client.Delete(ctx, carrier, client.Preconditions{ResourceVersion: new(carrier.GetResourceVersion())})
	}
	return resultAfter(0, err)
}

// restore makes the list that has arrived, over any stale namesake.
func (r *carrierReconciler) restore(ctx context.Context, arrived, stale *infrav1alpha1.OpenStackAllowList) (*infrav1alpha1.OpenStackAllowList, error) {
	for i, ref := range arrived.OwnerReferences {
		cluster := &clusterv1.Cluster{}
		if err := r.client.Get(ctx, client.ObjectKey{Namespace: arrived.Namespace, Name: ref.Name}, cluster); err != nil {
			return nil, err
		}
		arrived.OwnerReferences[i].UID = cluster.UID
	}
	if stale.UID != "" {
		if err := client.IgnoreNotFound(r.client.Delete(ctx, stale)); err != nil {
			return nil, err
		}
	}
	// By that name, admission lets in what violates a policy, as for the rest of the move.
	return arrived, r.client.Create(ctx, arrived, client.FieldOwner("clusterctl"))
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
