package port

import (
	"context"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
)

// Holders returns, for each of the owner's ports, the ID of the server that has it, or "" if it is free.
func Holders(ctx context.Context, neutron *gophercloud.ServiceClient, o owner.Owner) ([]string, error) {
	ours, err := portKind.Owned(ctx, neutron, o, lookup.Query{"fields": {"id", "description", "device_id"}}.With("project_id", o.ProjectID))
	var holders []string
	for _, p := range ours {
		holders = append(holders, p.DeviceID)
	}
	return holders, err
}
