package controllers

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/internal/steps"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// reportSteps turns the steps' results into conditions, and decides whether the
// cluster is provisioned.
//
// The first provisioning needs everything but the bastion. After that, Ready
// False suspends machine health checks, so it takes a lasting fault in what
// machines depend on. Access control never counts then.
func (s *clusterScope) reportSteps(ctx context.Context) error {
	router := orZero(conditions.Get(s.object, infrav1.RouterReadyCondition))
	result := outcome.Worst(s.reportParts(
		part{infrav1.OpenStackAuthenticationSucceededCondition, []steps.Step{s.loginStep()}},
		part{infrav1.NetworkReadyCondition, []steps.Step{s.externalNetworkStep(), s.networkStep()}},
		part{infrav1.RouterReadyCondition, []steps.Step{s.routerStep()}},
		part{infrav1.SecurityGroupsReadyCondition, []steps.Step{s.securityGroupsStep()}},
		part{infrav1.FailureDomainsReadyCondition, []steps.Step{s.failureDomainsStep()}},
		part{infrav1.LoadBalancerReadyCondition, []steps.Step{s.loadBalancerStep(), s.poolsStep()}},
		part{infrav1.APIEndpointReadyCondition, []steps.Step{s.endpointStep()}},
	), s.reportAccess())
	_ = s.reportParts(part{infrav1.BastionReadyCondition, []steps.Step{s.bastionGroupStep(), s.bastionStep()}})
	s.reportRouterNote(router)

	if s.established() {
		result = s.lastingFault(s.loginStep(), s.networkStep(), s.loadBalancerStep(), s.endpointStep())
	}
	return s.reportReady(ctx, result, s.pass.Settled(s.networkStep()) && s.pass.Settled(s.endpointStep()))
}

// reportRouterNote has a True RouterReady say what discovery could not find out.
func (s *clusterScope) reportRouterNote(before metav1.Condition) {
	condition := meta.FindStatusCondition(s.status.Conditions, infrav1.RouterReadyCondition)
	switch {
	case condition.Status != metav1.ConditionTrue:
	case !s.pass.Ran(s.routerStep()) && before.Status == metav1.ConditionTrue:
		condition.Message = before.Message
	default:
		if condition.Message = s.routerNote; s.routerNote != "" && s.routerNote != before.Message && s.spec.Restricted() {
			s.warn(s.object, "RouterAddressUnknown", s.routerNote)
		}
	}
}

// reportAccess sets APIAccessEnforced, and returns why access is not yet as asked, if it is not.
func (s *clusterScope) reportAccess() error {
	access, wayRound := s.accessStep(), s.wayRoundStep()
	settled := s.pass.Settled(access)
	cause := cmp.Or(s.unclaimable, s.pass.Result(s.loginStep()), s.pass.Result(access))
	if cause == nil && s.spec.RestrictsAnyPort() && !s.pass.Settled(wayRound) {
		settled, cause = false, s.pass.Result(wayRound)
	}

	condition := conditionFor(infrav1.APIAccessEnforcedCondition, cause)
	switch {
	case !s.spec.Restricted() && (cause == nil || settled):
		condition.Status, condition.Reason = metav1.ConditionFalse, infrav1.OpenReason
		condition.Message = "Anyone may connect to the API; set spec.apiServerLoadBalancer.allowedCIDRs to restrict it"
	case cause == nil:
		condition.Reason = infrav1.EnforcedReason
		condition.Message = s.describeEnforced()
	case settled:
		condition.Status = metav1.ConditionUnknown
		condition.Message = "The list was in force when last read, but cannot be checked now: " + condition.Message
	}
	s.report(s.object, condition, cause)
	return cause
}

// describeEnforced also says where a list that is in force does less, or more, than it seems to.
func (s *clusterScope) describeEnforced() string {
	message := fmt.Sprintf("Only the %d ranges in status.apiServerLoadBalancer.allowedCIDRs may connect", len(s.balancer().AllowedCIDRs))
	list := s.wantedLists()[s.spec.APIPort()]
	if list.Covers(netip.PrefixFrom(netip.IPv4Unspecified(), 0)) || list.Covers(netip.PrefixFrom(netip.IPv6Unspecified(), 0)) {
		message = "The list is in force, but it admits every address"
	}
	var skipped []string
	for _, entry := range s.access().Skipped {
		if source := allowlist.Source(entry.Source); source == allowlist.Spec || source == allowlist.AllowList {
			skipped = append(skipped, entry.CIDR)
		}
	}
	if len(skipped) > 0 {
		message += ". The API has no address of the family of " + lookup.Some(skipped)
	}
	return message
}

func (s *clusterScope) reportAccessUnknown(cause error) {
	condition := conditionFor(infrav1.APIAccessEnforcedCondition, cause)
	condition.Status = metav1.ConditionUnknown
	conditions.Set(s.object, condition)
}

// keepUnknownAfterPause is for a pass that was cut short. The steps that it skipped
// still have their results from before the pause, which are no ground for True.
// The pause's conditions stay for the next pass, which follows at once, to replace.
func (s *clusterScope) keepUnknownAfterPause() {
	if !meta.IsStatusConditionTrue(s.stored.Conditions, clusterv1.PausedCondition) || !conditions.IsTrue(s.object, infrav1.APIAccessEnforcedCondition) {
		return
	}
	for _, before := range s.stored.Conditions {
		if before.Type == clusterv1.PausedCondition || before.Type == infrav1.APIAccessEnforcedCondition {
			meta.SetStatusCondition(&s.status.Conditions, before)
		}
	}
}
