package port

import (
	"context"
	"fmt"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/trunks"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

func ensureTrunk(ctx context.Context, neutron *gophercloud.ServiceClient, o owner.Owner, parent *Port) error {
	trunk, err := trunkOf(ctx, neutron, parent.ID)
	if gophercloud.ResponseCodeIs(err, 404) {
		return outcome.Block(infrav1.UnsupportedReason, "this cloud's Neutron has no trunks; use a machine template without trunk")
	}
	if trunk == nil && err == nil {
		trunk, err = trunks.Create(ctx, neutron, trunks.CreateOpts{PortID: parent.ID, Name: parent.Name, Description: parent.Description}).Extract()
	}
	if err != nil {
		return fmt.Errorf("create trunk %s: %w", parent.Name, err)
	}
	_, err = o.TagNeutron(ctx, neutron, "trunks", trunk.ID, trunk.Tags)
	return err
}

func deleteTrunk(ctx context.Context, neutron *gophercloud.ServiceClient, o owner.Owner, parentID string) error {
	trunk, err := trunkOf(ctx, neutron, parentID)
	switch {
	case trunk == nil:
		return lookup.IgnoreGone(err)
	case !o.Mark.On(trunk.Description):
		return outcome.Block(infrav1.InUseReason, "it is the parent of trunk %s, which this machine does not own; remove that, and deletion will go on", trunk.ID)
	}
	return lookup.IgnoreGone(trunks.Delete(ctx, neutron, trunk.ID).Err)
}

// trunkOf returns the trunk that a port is the parent of, or nil. There is at most one.
func trunkOf(ctx context.Context, neutron *gophercloud.ServiceClient, parentID string) (*trunks.Trunk, error) {
	all, err := lookup.List[trunks.Trunk](ctx, neutron, "trunks", "trunks", lookup.Where("port_id", parentID))
	if len(all) == 0 {
		return nil, err
	}
	return &all[0], nil
}
