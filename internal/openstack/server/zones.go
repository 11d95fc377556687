package server

import (
	"context"
	"fmt"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/availabilityzones"

	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
)

// Zones returns the names of the availability zones that take servers, sorted.
func Zones(ctx context.Context, nova *gophercloud.ServiceClient) ([]string, error) {
	zones, err := lookup.List[availabilityzones.AvailabilityZone](ctx, nova, "os-availability-zone", "availabilityZoneInfo", nil)
	if err != nil {
		return nil, fmt.Errorf("list availability zones: %w", err)
	}
	var names []string
	for _, zone := range zones {
		if zone.ZoneState.Available {
			names = append(names, zone.ZoneName)
		}
	}
	slices.Sort(names)
	return names, nil
}
