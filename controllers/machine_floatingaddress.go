package controllers

import (
	"context"
	"fmt"
	"maps"

	"github.com/gophercloud/gophercloud/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/openstack/network"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// +kubebuilder:rbac:groups=ipam.cluster.x-k8s.io,resources=ipaddressclaims,verbs=get;create;patch;delete
// +kubebuilder:rbac:groups=ipam.cluster.x-k8s.io,resources=ipaddresses,verbs=get

// floatingAddressStep claims an address from floatingIPPoolRef, and attaches it.
// Few machines have one, so claims are polled rather than cached.
func (s *machineScope) floatingAddressStep() steps.Step {
	return steps.Step{
		Name: "floatingAddress",
		State: func() []any {
			if s.object.Spec.FloatingIPPoolRef == nil {
				return nil
			}
			return []any{s.floatingPortID()}
		},
		Run: s.withNeutron(s.reconcileFloatingAddress),
	}
}

func (s *machineScope) floatingPortID() string {
	return primaryPort(s.status.Resources, orZero(s.infra.Status.Network).ID).ID
}

func (s *machineScope) reconcileFloatingAddress(ctx context.Context, neutron *gophercloud.ServiceClient) error {
	if s.object.Spec.FloatingIPPoolRef == nil {
		return nil
	}
	claim, err := s.ensureClaim(ctx)
	if err != nil {
		return err
	}
	if claim.Status.AddressRef.Name == "" {
		return outcome.Wait("WaitingForAddress", "waiting for %s %s to answer IPAddressClaim %s", claim.Spec.PoolRef.Kind, claim.Spec.PoolRef.Name, claim.Name)
	}
	given := &ipamv1.IPAddress{}
	if err := s.live.Get(ctx, client.ObjectKey{Namespace: claim.Namespace, Name: claim.Status.AddressRef.Name}, given); err != nil {
		return fmt.Errorf("read the address of IPAddressClaim %s: %w", claim.Name, err)
	}
	address := addressOf(given.Spec.Address)
	switch {
	case !address.IsValid():
		return outcome.Block("InvalidAddress", "IPAddress %s holds %q, which is not an address; mend the pool", given.Name, given.Spec.Address)
	case s.floatingPortID() == "":
		return waitFor("the server")
	}
	if _, err = network.EnsureFloatingIP(ctx, neutron, s.owner(), network.Floating{Address: address, PortID: s.floatingPortID()}); err == nil {
		s.pass.Unsettle(s.portsStep()) // It reads the addresses.
	}
	return err
}

func (s *machineScope) claimKey() client.ObjectKey {
	return client.ObjectKey{Namespace: s.object.Namespace, Name: s.object.Name + "-floating-ip-address"}
}

func (s *machineScope) ensureClaim(ctx context.Context) (*ipamv1.IPAddressClaim, error) {
	key, claim := s.claimKey(), &ipamv1.IPAddressClaim{}
	err := s.live.Get(ctx, key, claim)
	if apierrors.IsNotFound(err) {
		pool := s.object.Spec.FloatingIPPoolRef
		claim.ObjectMeta = metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: maps.Clone(s.object.Labels)}
		metav1.SetMetaDataLabel(&claim.ObjectMeta, clusterv1.ClusterNameLabel, s.cluster.Name)
		claim.Spec = ipamv1.IPAddressClaimSpec{
			ClusterName: s.cluster.Name, PoolRef: ipamv1.IPPoolReference{APIGroup: orZero(pool.APIGroup), Kind: pool.Kind, Name: pool.Name},
		}
		if err = controllerutil.SetControllerReference(s.object, claim, s.client.Scheme(), controllerutil.WithBlockOwnerDeletion(false)); err == nil {
			err = s.client.Create(ctx, claim)
		}
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("make IPAddressClaim %s: %w", key.Name, err)
	case !metav1.IsControlledBy(claim, s.object):
		return nil, outcome.Block("NameTaken", "IPAddressClaim %s is not this machine's; delete it", key.Name)
	}
	return claim, nil
}

// releaseFloatingAddress gives the address back, once no port has it.
func (s *machineScope) releaseFloatingAddress(ctx context.Context) error {
	if s.object.Spec.FloatingIPPoolRef == nil {
		return nil
	}
	claim := &ipamv1.IPAddressClaim{}
	if err := s.live.Get(ctx, s.claimKey(), claim); err != nil || !metav1.IsControlledBy(claim, s.object) {
		return client.IgnoreNotFound(err)
	}
	before := claim.DeepCopy()
	controllerutil.RemoveFinalizer(claim, capoClaimFinalizer)
	if _, err := s.edit(ctx, before, claim); err != nil {
		return client.IgnoreNotFound(err)
	}
	return client.IgnoreNotFound(s.client.Delete(ctx, claim))
}
