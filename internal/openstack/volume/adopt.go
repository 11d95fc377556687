package volume

import (
	"context"
	"fmt"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"

	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
)

// Adopt finds the volume that CAPO made with a name: the one that is attached to the
// server or, if there is no server, the one that is free and has CAPO's description.
func Adopt(ctx context.Context, cinder *gophercloud.ServiceClient, a *owner.Adoption, o owner.Owner, spec Spec, serverID string) error {
	found, err := owner.FindAdoptable(a, o, owner.Adoptable[volumes.Volume]{
		Kind: "volume", Name: spec.Name, Summarize: summary,
		List: func(_, name string) ([]volumes.Volume, error) { return list(ctx, cinder, lookup.Where("name", name)) },
		Belongs: func(v volumes.Volume) bool {
			if serverID == "" {
				return len(v.Attachments) == 0 && v.Description == spec.Description && !derived(v)
			}
			return slices.ContainsFunc(v.Attachments, func(a volumes.Attachment) bool { return a.ServerID == serverID })
		},
	})
	if found == nil || o.Mark.On(summary(*found).Texts...) {
		return err
	}
	a.Later(func(ctx context.Context) error {
		// A POST adds to the metadata, where an update of the volume would replace it.
		body, opts := map[string]any{"metadata": metadata(o, found.ID)}, &gophercloud.RequestOpts{OkCodes: []int{200}}
		if _, err := cinder.Post(ctx, cinder.ServiceURL("volumes", found.ID, "metadata"), body, nil, opts); err != nil {
			return fmt.Errorf("mark volume %s: %w", found.ID, err)
		}
		return nil
	})
	return nil
}
