package instance

import (
	"context"
	"errors"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/connection"
	"github.com/portcullis-capi/portcullis/internal/openstack/port"
	"github.com/portcullis-capi/portcullis/internal/openstack/server"
	"github.com/portcullis-capi/portcullis/internal/openstack/volume"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// Delete removes the server, then its ports and volumes, and returns nil once
// all are gone. It leaves copies, and looks up nothing that the spec names.
func (i Instance) Delete(ctx context.Context, mayHaveVolumes bool) error {
	if err := i.deleteServers(ctx, mayHaveVolumes); err != nil {
		return err
	}
	neutron, err := i.Cloud.Network(ctx)
	if err != nil {
		return err
	}
	if err := port.Delete(ctx, neutron, i.Owner); err != nil || !mayHaveVolumes {
		return err
	}
	cinder, err := i.Cloud.Volume(ctx)
	if errors.Is(err, connection.ErrNoService) && !i.askedForVolumes() {
		return nil
	} else if err != nil {
		return i.awaitCinder(err)
	}
	return volume.Delete(ctx, cinder, i.Owner, i.volumeProof(nil))
}

func (i Instance) deleteServers(ctx context.Context, mayHaveVolumes bool) error {
	nova, err := i.Cloud.Compute(ctx)
	if errors.Is(err, connection.ErrNoService) && i.KnownID == "" {
		return nil
	} else if err != nil {
		return err
	}
	ours, err := server.ToDelete(ctx, nova, i.Owner, i.Name, i.serverProof())
	errs := []error{err}
	for _, s := range ours {
		if mayHaveVolumes {
			if err := i.writeSelfIDs(ctx, nova, s); err != nil {
				return err
			}
		}
		errs = append(errs, server.Delete(ctx, nova, s))
	}
	return outcome.Worst(errs...)
}

// writeSelfIDs must run before the server is deleted: only the server proves that a volume without a self ID is ours.
func (i Instance) writeSelfIDs(ctx context.Context, nova *gophercloud.ServiceClient, s servers.Server) error {
	builtWith, err := server.BuiltWith(ctx, nova, s)
	if len(builtWith) == 0 {
		return err
	}
	i.recordVolumes()
	cinder, err := i.Cloud.Volume(ctx)
	if err != nil {
		return i.awaitCinder(err)
	}
	return volume.WriteSelfIDs(ctx, cinder, i.Owner, i.volumeProof(builtWith))
}

// askedForVolumes prefers status to the spec, because a bastion's spec can change.
func (i Instance) askedForVolumes() bool {
	if i.Status != nil && i.Status.VolumesRequested != nil {
		return *i.Status.VolumesRequested
	}
	return HasVolumes(i.Spec)
}

func (i Instance) recordVolumes() {
	if i.Status != nil {
		i.Status.VolumesRequested = new(true)
	}
}

func (i Instance) awaitCinder(err error) error {
	if !errors.Is(err, connection.ErrNoService) {
		return err
	}
	return outcome.Block(infrav1.WaitingForCinderReason, "deleting %s would leave its volumes behind, so deletion waits for Cinder: %w", i.Name, err)
}
