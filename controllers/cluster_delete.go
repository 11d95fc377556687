package controllers

import (
	"context"
	"errors"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/cluster/access"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/openstack/connection"
	"github.com/portcullis-capi/portcullis/internal/openstack/loadbalancer"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/openstack/network"
	"github.com/portcullis-capi/portcullis/internal/openstack/securitygroup"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// reconcileDelete removes what bears the cluster's mark, then the finalizer. It
// looks up nothing that the spec names, since that may be gone already. For as long
// as there is an API to reach, the list is still applied.
func (s *clusterScope) reconcileDelete(ctx context.Context) (time.Duration, error) {
	if !controllerutil.ContainsFinalizer(s.object, infrav1.ClusterFinalizer) {
		s.suspendAccess(access.ErrDeleting)
		return 0, nil
	}
	interruptible, done := s.beginPass(ctx)
	defer done()

	var guards []steps.Step
	if s.mayServe() {
		guards = s.guardWhileDeleting(interruptible)
	}
	// No claim may stand while the listeners go, so the teardown waits until one has been withdrawn.
	next, claim := time.Millisecond, verdictIn(s.stored)
	var err error
	if len(s.nodes.Holding) > 0 || claim.Status != metav1.ConditionTrue || claim.ObservedGeneration != s.object.Generation {
		next, err = s.finalizeIn(ctx, interruptible, func() []any { return []any{s.nodes.Holding} }, s.tearDown)
	}
	if guards == nil || !s.mayServe() || !controllerutil.ContainsFinalizer(s.object, infrav1.ClusterFinalizer) {
		s.suspendAccess(access.ErrDeleting)
		return next, err
	}
	s.publishVerdict(interruptible)
	next = min(next, s.pass.Next(guards...))
	s.prioritize(next)
	return s.beforeExpiry(next), err
}

// mayServe reports whether the API of a cluster that is being deleted may still be reached.
func (s *clusterScope) mayServe() bool {
	return !s.adopting() && s.reachable() &&
		(len(s.nodes.Holding) > 0 || s.balancerKnown() || s.spec.HasLoadBalancer() && s.status.APIServerLoadBalancer == nil)
}

// guardWhileDeleting runs the steps that apply the list, and returns them.
func (s *clusterScope) guardWhileDeleting(ctx context.Context) []steps.Step {
	connected, _ := s.connect(ctx, func(context.Context) error {
		s.unclaimable = s.checkOwnerID()
		return nil
	})
	if !connected {
		return []steps.Step{s.loginStep()}
	}
	s.locateBalancer(ctx)
	guards := []steps.Step{s.accessStep()}
	if len(s.nodes.Holding) > 0 { // Nothing has been deleted yet, so these make nothing again.
		guards = append(guards, s.bastionGroupStep(), s.securityGroupsStep())
	}
	for _, step := range guards {
		s.do(ctx, step)
	}
	return guards
}

func (s *clusterScope) tearDown(ctx context.Context) error {
	if len(s.nodes.Holding) > 0 { // They need its credentials, and are on its network.
		return waitFor("the cluster's machines to be deleted: " + lookup.Some(s.nodes.Holding))
	}
	neutron, err := s.cloud.Connection.Network(ctx)
	if err != nil {
		return err
	}
	// A known bastion goes beside the load balancer. One that is not is looked for once, afterwards.
	if err = s.deleteLoadBalancer(ctx); err == nil || s.status.Bastion != nil {
		err = outcome.Worst(err, s.deleteBastion(ctx, neutron))
	}
	if err != nil {
		return err
	}
	if err := network.DeleteFloatingIPs(ctx, neutron, s.owner(), s.spec.APIServerFloatingIP); err != nil {
		return err
	}
	return outcome.Worst(network.Delete(ctx, neutron, s.owner()), securitygroup.Delete(ctx, neutron, s.owner()))
}

func (s *clusterScope) deleteLoadBalancer(ctx context.Context) error {
	if !s.spec.HasLoadBalancer() {
		return nil
	}
	octavia, err := s.cloud.Connection.LoadBalancer(ctx)
	if err == nil {
		err = loadbalancer.Delete(ctx, octavia, s.owner())
	}
	// A cluster that never got as far as Octavia does not need it to go.
	shutOut := errors.Is(err, connection.ErrNoService) || gophercloud.ResponseCodeIs(err, 403)
	if shutOut && s.stored.OwnerID != "" && s.balancer().ID == "" && !s.established() {
		return nil
	}
	if err == nil {
		s.status.APIServerLoadBalancer = &infrav1.LoadBalancer{} // Known to be gone, unlike one that status has lost.
	}
	return err
}
