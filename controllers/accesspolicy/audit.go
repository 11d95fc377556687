package accesspolicy

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/optional"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/access/sharedlists"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// violation is one way in which an object violates a policy.
type violation struct {
	infrav1alpha1.PolicyViolation
	object client.Object
}

// audit returns the violations in a steady order, and when an entry next expires.
func audit(
	policy *infrav1alpha1.OpenStackAccessPolicy, namespaces []metav1.PartialObjectMetadata,
	clusters []infrav1.OpenStackCluster, lists []infrav1alpha1.OpenStackAllowList, now time.Time,
) (violations []violation, nextExpiry time.Time) {
	bound := namespacesWhere(sharedlists.LimitsApply, policy, namespaces)
	add := func(kind string, object client.Object, faults field.ErrorList) {
		for _, fault := range faults {
			violations = append(violations, violation{infrav1alpha1.PolicyViolation{
				Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(), Message: fault.Field + ": " + fault.Detail,
			}, object})
		}
	}
	for i := range clusters {
		if cluster := &clusters[i]; bound.Has(cluster.Namespace) && sharedlists.HasLimits(policy) {
			inSpec := sharedlists.Violations(policy, sharedlists.ClusterRanges(clusterspec.Of(&cluster.Spec)))
			add("OpenStackCluster", cluster, append(inSpec, auditStatus(policy, cluster, len(inSpec) == 0)...))
		}
	}
	for i := range lists {
		if list := &lists[i]; bound.Has(list.Namespace) {
			ranges := sharedlists.ListRanges(list, now)
			add("OpenStackAllowList", list, sharedlists.Violations(policy, ranges))
			for _, admitted := range ranges {
				if !admitted.ExpiresAt.IsZero() && (nextExpiry.IsZero() || admitted.ExpiresAt.Before(nextExpiry)) {
					nextExpiry = admitted.ExpiresAt
				}
			}
		}
	}
	slices.SortStableFunc(violations, func(a, b violation) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return violations, nextExpiry
}

// bypassed are the reasons of APIAccessEnforced which say that clients can get past the list.
var bypassed = sets.New(
	infrav1.NodeExposedReason, infrav1.NodePortsOpenReason, infrav1.LoadBalancerExposedReason,
	infrav1.ForeignListenerReason, infrav1.EndpointMovedReason, infrav1.EnforcementUnsupportedReason,
)

// auditStatus finds what a cluster admits that its spec does not show: a subnet, a bypass,
// or an earlier list that stays in force because the cluster is paused or not managed.
func auditStatus(policy *infrav1alpha1.OpenStackAccessPolicy, cluster *infrav1.OpenStackCluster, specComplies bool) (faults field.ErrorList) {
	spec, access, path := clusterspec.Of(&cluster.Spec), optional.Value(cluster.Status.APIAccess), field.NewPath("status", "apiAccess")
	verdict := optional.Value(conditions.Get(cluster, infrav1.APIAccessEnforcedCondition))
	if spec.Restricted() && bypassed.Has(verdict.Reason) && spec.Endpoint().Host != "" {
		faults = append(faults, field.Forbidden(field.NewPath("status", "conditions"),
			fmt.Sprintf("clients can get past the list (%s); the condition APIAccessEnforced has the fix", verdict.Reason)))
	}

	frozen := specComplies && (verdict.Reason == clusterv1.PausedReason || verdict.Reason == infrav1.NotManagedReason)
	stays := fmt.Sprintf("this stays in force while APIAccessEnforced says %s: ", verdict.Reason)
	if frozen && policy.Spec.RequireAllowList && access.Mode == infrav1.APIAccessOpen {
		faults = append(faults, field.Forbidden(path.Child("mode"), stays+"the cluster is Open"))
	}
	entries := slices.Clone(access.Entries)
	for _, port := range access.Ports {
		entries = append(entries, slices.DeleteFunc(slices.Clone(port.Entries), func(e infrav1.APIAccessEntry) bool { return e.Source != string(allowlist.Spec) })...)
	}
	for _, shown := range entries {
		prefix, err := allowlist.Parse(shown.CIDR)
		entry := allowlist.Entry{Prefix: prefix, Source: allowlist.Source(shown.Source)}
		switch why := sharedlists.Forbids(policy, entry); {
		case why == "", err != nil:
		case entry.Source == allowlist.Subnet && othersCanUse(cluster, prefix):
			faults = append(faults, field.Forbidden(path.Child("entries"), why))
		case frozen && (entry.Source == allowlist.Spec || entry.Source == allowlist.AllowList):
			faults = append(faults, field.Forbidden(path.Child("entries"), stays+why))
		}
	}
	return faults
}

// othersCanUse reports whether a subnet is public or on a shared network. It leaves out a managed one, which the spec shows.
func othersCanUse(cluster *infrav1.OpenStackCluster, prefix netip.Prefix) bool {
	has := func(network *infrav1.NetworkStatusWithSubnets) bool {
		return slices.ContainsFunc(optional.Value(network).Subnets, func(subnet infrav1.Subnet) bool { return subnet.CIDR == prefix.String() })
	}
	nodes, balancer := cluster.Status.Network, optional.Value(cluster.Status.APIServerLoadBalancer).LoadBalancerNetwork
	if has(nodes) && clusterspec.Of(&cluster.Spec).ManagesNetwork() {
		return false
	}
	return !clusterspec.IsPrivate(prefix) || has(nodes) && nodes.Shared || has(balancer) && balancer.Shared
}

func compliance(policy *infrav1alpha1.OpenStackAccessPolicy, violations []violation) metav1.Condition {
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
