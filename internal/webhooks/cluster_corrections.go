package webhooks

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// corrections frees the frozen fields that the cloud has turned down while the
// cluster is first built. Nothing was made from them, and the condition that
// reports the refusal asks for just this edit.
func (c clusterChange) corrections(old *infrav1.OpenStackCluster) {
	if c.status.Ready || metav1.HasAnnotation(old.ObjectMeta, infrav1.ProvisionedAnnotation) {
		return
	}
	refused := func(conditionType string) bool {
		condition := meta.FindStatusCondition(c.status.Conditions, conditionType)
		return condition != nil && condition.ObservedGeneration == old.Generation &&
			slices.Contains([]string{
				infrav1.NoMatchReason, infrav1.SeveralMatchesReason, infrav1.InvalidRequestReason, infrav1.ForbiddenReason,
				infrav1.MissingRoleReason, infrav1.FloatingIPNotFoundReason, infrav1.FloatingIPInUseReason,
			}, condition.Reason)
	}
	if refused(infrav1.NetworkReadyCondition) && c.status.ExternalNetwork == nil {
		c.settled.ExternalNetwork = c.after.ExternalNetwork
	}
	if refused(infrav1.NetworkReadyCondition) && c.status.Network == nil && !c.before.ManagesNetwork() {
		c.settled.Network, c.settled.Subnets = c.after.Network, slices.Clone(c.after.Subnets)
	}
	if refused(infrav1.RouterReadyCondition) && c.status.Router == nil && c.before.Router != nil {
		c.settled.Router = c.after.Router
	}
	if refused(infrav1.RouterReadyCondition) && c.status.Router == nil {
		c.settled.ExternalRouterIPs = c.after.ExternalRouterIPs
	}
	if refused(infrav1.APIEndpointReadyCondition) && c.before.Endpoint().Host == "" && c.before.APIServerFloatingIP != "" {
		c.settled.APIServerFloatingIP = c.after.APIServerFloatingIP
	}
	lb := ptr.Deref(c.status.APIServerLoadBalancer, infrav1.LoadBalancer{})
	if refused(infrav1.LoadBalancerReadyCondition) && lb.ID == "" && c.before.HasLoadBalancer() && c.after.HasLoadBalancer() {
		settled, after := c.settled.APIServerLoadBalancer, c.after.APIServerLoadBalancer
		settled.Provider, settled.Flavor, settled.AvailabilityZone = after.Provider, after.Flavor, after.AvailabilityZone
		if lb.LoadBalancerNetwork == nil {
			settled.Network, settled.Subnets = after.Network, after.Subnets
		}
	}
}
