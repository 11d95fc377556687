package instance

import (
	"context"
	"fmt"

	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
	"github.com/portcullis-capi/portcullis/internal/openstack/port"
	"github.com/portcullis-capi/portcullis/internal/openstack/server"
	"github.com/portcullis-capi/portcullis/internal/openstack/volume"
)

func (i Instance) serverProof() server.Proof {
	return server.Proof{KnownID: i.KnownID, History: i.History, Copies: i.copies(), PortHolders: func(ctx context.Context) ([]string, error) {
		neutron, err := i.Cloud.Network(ctx)
		if err != nil {
			return nil, err
		}
		return port.Holders(ctx, neutron, i.Owner)
	}}
}

func (i Instance) volumeProof(builtWith []string) volume.Proof {
	proof := volume.Proof{History: i.History, Copies: i.copies(), BuiltWith: builtWith}
	for _, spec := range i.volumes() {
		proof.Names = append(proof.Names, spec.Name)
	}
	return proof
}

func (i Instance) copies() owner.Copies {
	copies := owner.Copies{Report: func(event string, ids []string) {
		if i.Warn != nil {
			i.Warn(event, fmt.Sprintf("These have the metadata of %s but may be copies, so they are neither used nor deleted; delete them yourself if they are not wanted: %s",
				i.Name, lookup.Some(ids)))
		}
	}}
	if i.Status != nil {
		copies.IDs = &i.Status.Copies
	}
	return copies
}
