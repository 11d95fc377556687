package controllers

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	"github.com/portcullis-capi/portcullis/internal/access/sharedlists"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// shared is what objects other than the cluster add to its list.
type shared struct {
	// Entries come from the lists and policies, and have not expired.
	Entries []allowlist.Entry
	// NextExpiry is zero if none of them expires.
	NextExpiry time.Time
	// ManagementIPs are the routers' addresses of --management-cluster.
	ManagementIPs []string
}

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=openstackallowlists;openstackaccesspolicies,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get;list;watch

func (s *clusterScope) readShared(ctx context.Context) error {
	if s.cluster == nil {
		return nil
	}
	policies := &infrav1alpha1.OpenStackAccessPolicyList{}
	namespace := &metav1.PartialObjectMetadata{}
	namespace.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Namespace"))
	lists, err := s.listsIn(ctx, s.object.Namespace)
	if err := cmp.Or(err, s.client.List(ctx, policies, client.UnsafeDisableDeepCopy)); err != nil {
		return err
	}
	if len(policies.Items) > 0 {
		if err := s.client.Get(ctx, client.ObjectKey{Name: s.object.Namespace}, namespace); err != nil {
			return err
		}
	}

	var entries []allowlist.Entry
	for _, list := range lists {
		if sharedlists.Selects(&list, s.cluster) {
			entries = append(entries, sharedlists.Entries(&list)...)
		}
	}
	for _, policy := range policies.Items {
		if sharedlists.Covers(&policy, namespace) {
			entries = append(entries, sharedlists.AlwaysAllowed(&policy)...)
		}
	}
	slices.SortStableFunc(entries, func(a, b allowlist.Entry) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Name, b.Name))
	})
	s.shared.Entries, s.shared.NextExpiry = allowlist.Unexpired(entries, time.Now())

	if key := s.options.ManagementCluster; key.Name != "" {
		_, management, err := s.clusterNamed(ctx, key.Namespace, key.Name)
		s.shared.ManagementIPs = orZero(management).Status.DiscoveredRouterIPs
		return err
	}
	return nil
}

// untilExpiry cuts a pass short when an entry expires, so that no slow read delays its withdrawal.
func (s *clusterScope) untilExpiry(ctx context.Context) (context.Context, context.CancelFunc) {
	if s.shared.NextExpiry.IsZero() {
		return ctx, func() {}
	}
	return context.WithDeadlineCause(ctx, s.shared.NextExpiry, outcome.ErrOvertaken)
}

// beforeExpiry brings the next pass forward to the next expiry. As that nears,
// no pass may wait behind routine work, since the cluster has no other timer meanwhile.
func (s *clusterScope) beforeExpiry(next time.Duration) time.Duration {
	if s.shared.NextExpiry.IsZero() {
		return next
	}
	const near = 15 * time.Minute
	left := max(time.Until(s.shared.NextExpiry), time.Millisecond)
	if left < next+near {
		s.priority = priorityShared
	}
	return min(next, left)
}

// hurryAffected hurries the clusters that an object adds to, before and after its change.
func (r *clusterReconciler) hurryAffected() handler.EventHandler {
	wake := func(ctx context.Context, q queue, objects ...client.Object) {
		clusters := &clusterv1.ClusterList{}
		if err := r.client.List(ctx, clusters, client.UnsafeDisableDeepCopy); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "Cannot find the clusters that a change of access affects")
		}
		for _, cluster := range clusters.Items {
			if slices.ContainsFunc(objects, func(o client.Object) bool { return r.affects(o, &cluster) }) {
				for _, req := range infrastructureOf(ctx, &cluster) {
					r.schedule.Cancel(req.NamespacedName)
					enqueue(q, req, priorityShared)
				}
			}
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) {
			if !e.IsInInitialList { // Every cluster is reconciled at the start anyway.
				wake(ctx, q, e.Object)
			}
		},
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { wake(ctx, q, e.ObjectOld, e.ObjectNew) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { wake(ctx, q, e.Object) },
	}
}

func (r *clusterReconciler) affects(object client.Object, cluster *clusterv1.Cluster) bool {
	switch object := object.(type) {
	case *infrav1alpha1.OpenStackAllowList:
		return sharedlists.Selects(object, cluster)
	case *metav1.PartialObjectMetadata:
		return object.Name == cluster.Namespace
	}
	return true // A policy, or the management cluster.
}

func (r *clusterReconciler) isManagementCluster(object client.Object) bool {
	key := r.options.ManagementCluster
	return key.Name != "" && key == client.ObjectKey{Namespace: object.GetNamespace(), Name: clusterNameOf(object)}
}
