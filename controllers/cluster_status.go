package controllers

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/outcome"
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
	), s.accessFault())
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

// accessFault is what keeps a new cluster from being provisioned. Its topology may be waiting for just that.
func (s *clusterScope) accessFault() error {
	if errors.Is(s.verdict.Cause, s.plan.Withheld) {
		return s.pass.Result(s.accessStep())
	}
	return s.verdict.Cause
}
