package controllers

import (
	"context"
	"errors"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/connection"
	"github.com/portcullis-capi/portcullis/internal/openstack/loadbalancer"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/openstack/network"
	"github.com/portcullis-capi/portcullis/internal/openstack/securitygroup"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// reconcileDelete removes what bears the cluster's mark, then the finalizer. It
// looks up nothing that the spec names, since that may be gone already.
func (s *clusterScope) reconcileDelete(ctx context.Context) (time.Duration, error) {
	if controllerutil.ContainsFinalizer(s.object, infrav1.ClusterFinalizer) {
		s.reportAccessUnknown(outcome.Wait(clusterv1.DeletingReason, "The cluster is being deleted, so changes to the list are not applied"))
	}
	return s.finalize(ctx, func() []any { return []any{s.nodes.Holding} }, s.tearDown)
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
	return err
}
