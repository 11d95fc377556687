package instance

import (
	"context"
	"fmt"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/server"
	"github.com/portcullis-capi/portcullis/internal/openstack/volume"
)

// Preflight resolves the spec, and checks the names that would otherwise fail only at creation. Call
// it before deleting a working server in order to replace it.
func (i Instance) Preflight(ctx context.Context) (*infrav1.ResolvedMachineSpec, error) {
	resolved, err := i.resolve(ctx)
	if err != nil {
		return nil, err
	}
	nova, err := i.Cloud.Compute(ctx)
	if err != nil {
		return nil, err
	}
	if err := server.CheckNames(ctx, nova, i.Spec.SSHKeyName, i.Zone, resolved.ServerGroupID); err != nil {
		return nil, fmt.Errorf("%s: %w", i.Path, err)
	}
	for _, d := range i.disks() {
		if d.options == nil {
			continue
		}
		cinder, err := i.Cloud.Volume(ctx)
		if err == nil {
			err = volume.CheckType(ctx, cinder, d.options.Type)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", i.Path, err)
		}
	}
	return resolved, nil
}
