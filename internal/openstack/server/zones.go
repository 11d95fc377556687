package server

import (
	"context"
	"fmt"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/availabilityzones"
)

// Zones returns the names of the availability zones that take servers, sorted.
func Zones(ctx context.Context, nova *gophercloud.ServiceClient) ([]string, error) {
	// Gophercloud's pager cannot walk this listing page by page.
	var body struct {
		Zones []availabilityzones.AvailabilityZone `json:"availabilityZoneInfo"`
	}
	if _, err := nova.Get(ctx, nova.ServiceURL("os-availability-zone"), &body, nil); err != nil {
		return nil, fmt.Errorf("list availability zones: %w", err)
	}
	var names []string
	for _, zone := range body.Zones {
		if zone.ZoneState.Available {
			names = append(names, zone.ZoneName)
		}
	}
	slices.Sort(names)
	return names, nil
}
