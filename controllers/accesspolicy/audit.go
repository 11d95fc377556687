package accesspolicy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/access/sharedlists"
)

// audit returns the violations in a steady order, and when an entry next expires.
func audit(
	policy *infrav1alpha1.OpenStackAccessPolicy, namespaces []metav1.PartialObjectMetadata,
	clusters []infrav1.OpenStackCluster, lists []infrav1alpha1.OpenStackAllowList, now time.Time,
) (violations []infrav1alpha1.PolicyViolation, nextExpiry time.Time) {
	bound := namespacesWhere(sharedlists.LimitsApply, policy, namespaces)
	judge := func(kind string, object client.Object, ranges []sharedlists.Range) {
		for _, violation := range sharedlists.Violations(policy, ranges) {
			violations = append(violations, infrav1alpha1.PolicyViolation{
				Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(), Message: violation.Field + ": " + violation.Detail,
			})
		}
		for _, admitted := range ranges {
			if !admitted.ExpiresAt.IsZero() && (nextExpiry.IsZero() || admitted.ExpiresAt.Before(nextExpiry)) {
				nextExpiry = admitted.ExpiresAt
			}
		}
	}
	for i := range clusters {
		if cluster := &clusters[i]; bound.Has(cluster.Namespace) {
			judge("OpenStackCluster", cluster, sharedlists.ClusterRanges(clusterspec.Of(&cluster.Spec)))
		}
	}
	for i := range lists {
		if list := &lists[i]; bound.Has(list.Namespace) {
			judge("OpenStackAllowList", list, sharedlists.ListRanges(list, now))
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
		condition.Reason = infrav1alpha1.InvalidSelectorReason
		condition.Message = fmt.Sprintf("Until spec.namespaceSelector is fixed, the limits hold in every namespace and alwaysAllow in none: %v", err)
	case len(violations) > 0:
		first := violations[0]
		condition.Reason = infrav1alpha1.ViolatedReason
		condition.Message = fmt.Sprintf("%s %s/%s: %s", first.Kind, first.Namespace, first.Name, first.Message)
		if len(violations) > 1 {
			condition.Message += fmt.Sprintf(". See status.violations for %d more", len(violations)-1)
		}
	default:
		condition.Status, condition.Reason = metav1.ConditionTrue, infrav1alpha1.CompliantReason
	}
	return condition
}
