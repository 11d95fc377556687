package machine

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/base"
	"github.com/portcullis-capi/portcullis/controllers/internal/optional"
	"github.com/portcullis-capi/portcullis/controllers/internal/ownership"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/migrate/adoption"
	"github.com/portcullis-capi/portcullis/internal/openstack/instance"
	"github.com/portcullis-capi/portcullis/internal/openstack/loadbalancer"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// awaitsCluster reports whether the machine needs the cluster's pools or network, which are not yet known to be the cluster's.
func (s *scope) awaitsCluster() bool {
	if s.infra == nil {
		return false
	}
	cluster := ownership.OfCluster(s.infra)
	return s.joinsPools() && (cluster.Adopting() || cluster.OwnerID() == "") || s.object.Spec.ProviderID == "" && cluster.Adopting()
}

// findExisting finds what CAPO made for a machine.
func (s *scope) findExisting(ctx context.Context, a *owner.Adoption, recorded adoption.Recorded) (inService bool, err error) {
	if s.awaitsCluster() {
		return false, steps.WaitFor("the OpenStackCluster to be adopted")
	}
	wanted := s.instance()
	existing := instance.Existing{
		Server: owner.Hint{Key: "server", IDs: []string{recorded.Server, wanted.KnownID}}, PortIDs: recorded.Ports, Resources: s.status.Resources,
	}
	if inService = s.object.Spec.ProviderID != ""; inService { // It names the node, whatever else was recorded.
		existing.Server, existing.OnlyByID = owner.Hint{IDs: []string{wanted.KnownID}}, true
	}
	found, resources, err := wanted.Adopt(ctx, a, existing)
	if outcome.Reason(err) == infrav1.ResourceMissingReason {
		err = fmt.Errorf("%w; or %s", err, replaceMachine)
	}
	if err != nil {
		return false, err
	}
	if found == nil && len(recorded.Ports) == 0 && s.infra != nil && wanted.Network.ID == "" && (ownership.OfCluster(s.infra).Adopting() || ownership.OfCluster(s.infra).EverProvisioned()) {
		return false, steps.WaitFor("the OpenStackCluster's network, to look there for the ports of a server that is gone")
	}
	if err := s.findMembers(ctx, a); err != nil {
		return false, err
	}
	if err := s.findClaim(ctx, a); err != nil {
		return false, err
	}
	s.status.InstanceID, s.status.InstanceState, s.status.Resources, s.status.Resolved = "", "", resources, nil
	if found != nil {
		s.status.InstanceID, s.status.InstanceState = found.ID, found.Status
	}
	return inService, nil
}

func (s *scope) findMembers(ctx context.Context, a *owner.Adoption) error {
	if !s.joinsPools() {
		return nil
	}
	octavia, err := s.clusterOctavia(ctx)
	if err != nil {
		return err
	}
	cluster := ownership.OfCluster(s.infra).Owner(s.cluster, nil)
	lb, err := loadbalancer.Find(ctx, octavia, cluster, optional.Value(s.infra.Status.APIServerLoadBalancer).ID)
	if lb == nil {
		return err
	}
	return loadbalancer.AdoptMembers(ctx, octavia, a, s.owner(), cluster, lb.ID, s.object.Name)
}

// findClaim takes over the claim of a floating address, which CAPO's OpenStackServer
// may have owned. CAPO's finalizer stays on it until the address is given back.
func (s *scope) findClaim(ctx context.Context, a *owner.Adoption) error {
	if s.object.Spec.FloatingIPPoolRef == nil {
		return nil
	}
	claim := &ipamv1.IPAddressClaim{}
	if err := s.client.Live.Get(ctx, s.claimKey(), claim); err != nil || metav1.IsControlledBy(claim, s.object) {
		return client.IgnoreNotFound(err)
	}
	before := claim.DeepCopy()
	claim.OwnerReferences = slices.DeleteFunc(claim.OwnerReferences, func(ref metav1.OwnerReference) bool {
		return ref.Name == s.object.Name && (ref.Kind == "OpenStackServer" || ref.Kind == "OpenStackMachine")
	})
	cluster := claim.Labels[clusterv1.ClusterNameLabel]
	if cluster != "" && cluster != s.owner().Cluster ||
		controllerutil.SetControllerReference(s.object, claim, s.client.Scheme(), controllerutil.WithBlockOwnerDeletion(false)) != nil {
		return outcome.Block(infrav1.OwnedByAnotherReason, "IPAddressClaim %s belongs to another cluster or controller, so nothing is adopted; correct its labels and owner references", claim.Name)
	}
	a.Later(func(ctx context.Context) error {
		_, err := base.Patch(ctx, s.client, before, claim)
		return err
	})
	return nil
}
