package resources

import (
	"context"
	"errors"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/optional"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/openstack/connection"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/openstack/server"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// maxFailureDomains is Cluster API's limit.
const maxFailureDomains = 100

type failureDomainsInputs struct {
	ControlPlaneZones []string
	OmitZone          *bool
	Found             []clusterv1.FailureDomain
}

// FailureDomainsStep publishes Nova's availability zones as failure domains.
func FailureDomainsStep(c *Cluster) steps.Step {
	return steps.New("failureDomains", func() failureDomainsInputs {
		return failureDomainsInputs{c.Spec.ControlPlaneAvailabilityZones, c.Spec.ControlPlaneOmitAvailabilityZone, c.Status.FailureDomains}
	}, func(ctx context.Context, in failureDomainsInputs) error {
		nova, err := c.Cloud.Compute(ctx)
		if errors.Is(err, connection.ErrNoService) && len(in.ControlPlaneZones) == 0 {
			return nil
		} else if err != nil {
			return err
		}
		zones, err := server.Zones(ctx, nova)
		if err == nil {
			c.Status.FailureDomains, err = failureDomains(in, zones)
		}
		return err
	})
}

// failureDomains returns the domains even with an error, which is for a chosen zone that Nova lacks.
func failureDomains(in failureDomainsInputs, zones []string) (domains []clusterv1.FailureDomain, err error) {
	chosen := in.ControlPlaneZones
	room := maxFailureDomains - len(chosen)
	for _, zone := range zones {
		isChosen := slices.Contains(chosen, zone)
		if !isChosen {
			if room--; room < 0 {
				continue
			}
		}
		controlPlane := (isChosen || len(chosen) == 0) && !optional.Value(in.OmitZone)
		domains = append(domains, clusterv1.FailureDomain{Name: zone, ControlPlane: &controlPlane})
	}
	if i := slices.IndexFunc(chosen, func(zone string) bool { return !slices.Contains(zones, zone) }); i >= 0 {
		err = outcome.Block(infrav1.NoMatchReason, "spec.controlPlaneAvailabilityZones[%d]: Nova has no available zone %q; it has [%s]", i, chosen[i], lookup.Some(zones))
	}
	return domains, err
}
