package controllers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/access/sharedlists"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// accessPolicyReconciler reports what violates a policy, and where its alwaysAllow is in force. It cuts nobody off.
type accessPolicyReconciler struct {
	reconciler
	memory reachMemory
}

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=openstackaccesspolicies,verbs=get;list;watch
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=openstackaccesspolicies/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get;list;watch

func (r *accessPolicyReconciler) setup(mgr ctrl.Manager) error {
	all := gathered(func(ctx context.Context, _ client.Object) []ctrl.Request {
		var policies infrav1alpha1.OpenStackAccessPolicyList
		if err := r.client.List(ctx, &policies, client.UnsafeDisableDeepCopy); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "Cannot find the policies to wake")
		}
		requests := make([]ctrl.Request, len(policies.Items))
		for i := range policies.Items {
			requests[i].Name = policies.Items[i].Name
		}
		return requests
	})
	return ctrl.NewControllerManagedBy(mgr).
		For(&infrav1alpha1.OpenStackAccessPolicy{}).
		Watches(&infrav1.OpenStackCluster{}, all, onChangeOf(reachInputs)).
		Watches(&infrav1alpha1.OpenStackAllowList{}, all, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.Namespace{}, all, builder.OnlyMetadata, builder.WithPredicates(predicate.LabelChangedPredicate{})).
		Complete(r)
}

func (r *accessPolicyReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	policy := &infrav1alpha1.OpenStackAccessPolicy{}
	if err := r.client.Get(ctx, req.NamespacedName, policy); err != nil || r.filteredOut(policy) || !policy.DeletionTimestamp.IsZero() {
		r.memory.forget(req.NamespacedName)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	var clusters infrav1.OpenStackClusterList
	var lists infrav1alpha1.OpenStackAllowListList
	var namespaces metav1.PartialObjectMetadataList
	namespaces.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NamespaceList"))
	for _, kind := range []client.ObjectList{&clusters, &lists, &namespaces} {
		if err := r.client.List(ctx, kind, client.UnsafeDisableDeepCopy); err != nil {
			return ctrl.Result{}, err
		}
	}

	now, before := time.Now(), policy.DeepCopy()
	reach := newReach(policy, allowlist.Policy, sharedlists.AlwaysAllowed(policy), now, stillGivenIn(ctx, r.client, now))
	r.memory.resume(req.NamespacedName, reach)
	reach.addPolicy(policy, namespaces.Items, clusters.Items)
	policy.Status.Clusters, policy.Status.InForce = &reach.selected, &reach.inForce
	conditions.Set(policy, reach.condition())

	violations, nextExpiry := audit(policy, namespaces.Items, clusters.Items, lists.Items, now)
	reach.nextExpiry = nextExpiry // A policy's own entries do not expire, but a violation does.
	const mostViolations = 100
	policy.Status.ViolationCount = new(int32(len(violations))) //nolint:gosec // All are in memory.
	policy.Status.Violations = violations[:min(len(violations), mostViolations)]
	conditions.Set(policy, compliance(policy, violations))
	return resultAfter(reach.next(now), r.publish(ctx, before, policy))
}

// addPolicy takes a policy, and every namespace and cluster. It leaves Open clusters
// out: they admit the entries anyway, and requireAllowList is what reports them.
func (r *reach) addPolicy(policy *infrav1alpha1.OpenStackAccessPolicy, namespaces []metav1.PartialObjectMetadata, clusters []infrav1.OpenStackCluster) {
	for i, entry := range policy.Spec.AlwaysAllow {
		r.checkEntry("spec.alwaysAllow", i, entry.CIDR)
	}
	covered := namespacesWhere(sharedlists.Covers, policy, namespaces)
	for i := range clusters {
		infra := &clusters[i]
		switch name := infra.Namespace + "/" + cmp.Or(clusterNameOf(infra), infra.Name); {
		case !covered.Has(infra.Namespace):
			r.addUnselected(name, infra)
		case clusterspec.Of(&infra.Spec).Restricted(), orZero(infra.Status.APIAccess).Mode == infrav1.APIAccessRestricted:
			r.addSelected(name, infra)
		}
	}
}

func namespacesWhere(holds func(*infrav1alpha1.OpenStackAccessPolicy, metav1.Object) bool, policy *infrav1alpha1.OpenStackAccessPolicy, namespaces []metav1.PartialObjectMetadata) sets.Set[string] {
	names := sets.New[string]()
	for i := range namespaces {
		if holds(policy, &namespaces[i]) {
			names.Insert(namespaces[i].Name)
		}
	}
	return names
}

// audit returns the violations in a steady order, and when an entry next expires.
func audit(
	policy *infrav1alpha1.OpenStackAccessPolicy, namespaces []metav1.PartialObjectMetadata,
	clusters []infrav1.OpenStackCluster, lists []infrav1alpha1.OpenStackAllowList, now time.Time,
) (violations []infrav1alpha1.PolicyViolation, nextExpiry time.Time) {
	bound := namespacesWhere(sharedlists.Binds, policy, namespaces)
	judge := func(kind string, object client.Object, grants []sharedlists.Grant) {
		for _, violation := range sharedlists.Violations(policy, grants) {
			violations = append(violations, infrav1alpha1.PolicyViolation{
				Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(), Message: violation.Field + ": " + violation.Detail,
			})
		}
		for _, grant := range grants {
			if !grant.ExpiresAt.IsZero() && (nextExpiry.IsZero() || grant.ExpiresAt.Before(nextExpiry)) {
				nextExpiry = grant.ExpiresAt
			}
		}
	}
	for i := range clusters {
		if cluster := &clusters[i]; bound.Has(cluster.Namespace) {
			judge("OpenStackCluster", cluster, sharedlists.ClusterGrants(clusterspec.Of(&cluster.Spec)))
		}
	}
	for i := range lists {
		if list := &lists[i]; bound.Has(list.Namespace) {
			judge("OpenStackAllowList", list, sharedlists.ListGrants(list, now))
		}
	}
	slices.SortStableFunc(violations, func(a, b infrav1alpha1.PolicyViolation) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return violations, nextExpiry
}

func compliance(policy *infrav1alpha1.OpenStackAccessPolicy, violations []infrav1alpha1.PolicyViolation) metav1.Condition {
	condition := metav1.Condition{Type: infrav1alpha1.CompliantCondition, Status: metav1.ConditionFalse}
	switch _, err := metav1.LabelSelectorAsSelector(policy.Spec.NamespaceSelector); {
	case err != nil:
		condition.Reason = "InvalidSelector"
		condition.Message = fmt.Sprintf("Until spec.namespaceSelector is mended, the limits hold in every namespace and alwaysAllow in none: %v", err)
	case len(violations) > 0:
		first := violations[0]
		condition.Reason = "Violated"
		condition.Message = fmt.Sprintf("%s %s/%s: %s", first.Kind, first.Namespace, first.Name, first.Message)
		if len(violations) > 1 {
			condition.Message += fmt.Sprintf(". See status.violations for %d more", len(violations)-1)
		}
	default:
		condition.Status, condition.Reason = metav1.ConditionTrue, infrav1alpha1.CompliantCondition
	}
	return condition
}
