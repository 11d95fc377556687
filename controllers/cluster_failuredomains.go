package controllers

import (
	"context"
	"errors"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/openstack/connection"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/openstack/server"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// maxFailureDomains is Cluster API's limit.
const maxFailureDomains = 100

func (s *clusterScope) failureDomainsStep() steps.Step {
	return steps.Step{
		Name: "failureDomains",
		State: func() []any {
			return []any{s.spec.ControlPlaneAvailabilityZones, s.spec.ControlPlaneOmitAvailabilityZone, s.status.FailureDomains}
		},
		Run: s.reconcileFailureDomains,
	}
}

func (s *clusterScope) reconcileFailureDomains(ctx context.Context) error {
	chosen := s.spec.ControlPlaneAvailabilityZones
	nova, err := s.cloud.Connection.Compute(ctx)
	if errors.Is(err, connection.ErrNoService) && len(chosen) == 0 {
		return nil
	} else if err != nil {
		return err
	}
	zones, err := server.Zones(ctx, nova)
	if err != nil {
		return err
	}

	s.status.FailureDomains = nil
	room := maxFailureDomains - len(chosen)
	for _, zone := range zones {
		isChosen := slices.Contains(chosen, zone)
		if !isChosen {
			if room--; room < 0 {
				continue
			}
		}
		controlPlane := (isChosen || len(chosen) == 0) && !orZero(s.spec.ControlPlaneOmitAvailabilityZone)
		s.status.FailureDomains = append(s.status.FailureDomains, clusterv1.FailureDomain{Name: zone, ControlPlane: &controlPlane})
	}
	for i, zone := range chosen {
		if !slices.Contains(zones, zone) {
			return outcome.Block("NoMatch", "spec.controlPlaneAvailabilityZones[%d]: Nova has no available zone %q; it has [%s]", i, zone, lookup.Some(zones))
		}
	}
	return nil
}
