package simulator

import (
	"net/http"
	"slices"
)

func (c *Cloud) volumesOf(server *resource) []*resource {
	return where(c.tables[Volume], func(volume *resource) bool {
		return slices.ContainsFunc(server.build.devices, func(device BlockDevice) bool { return device.UUID == volume.id })
	})
}

func attach(volume, server *resource) {
	volume.doc["status"] = "in-use"
	volume.doc["attachments"] = []doc{{"id": volume.id, "volume_id": volume.id, "server_id": server.id, "attachment_id": newID()}}
}

// attachVolume adds a volume that outlives the server.
func (c *Cloud) attachVolume(r *call, server *resource) (any, *refusal) {
	id := r.body.sub("volumeAttachment").str("volumeId")
	volume := c.find(r, Volume, id)
	switch {
	case volume == nil:
		return nil, refuse(http.StatusNotFound, "", "Volume %s could not be found.", id)
	case volume.str("status") != available:
		return nil, badRequest("Invalid volume: volume %s status must be available or downloading to reserve", id)
	}
	server.build.devices = append(server.build.devices, BlockDevice{Source: "volume", Destination: "volume", UUID: id, BootIndex: -1})
	attach(volume, server)
	r.status = http.StatusOK
	return doc{"volumeAttachment": doc{"id": id, "volumeId": id, "serverId": server.id}}, nil
}

// showVolumes says from microversion 2.3 which volumes go with the server.
func (c *Cloud) showVolumes(r *call, server *resource) []doc {
	return each(c.volumesOf(server), func(volume *resource) doc {
		shown := doc{"id": volume.id}
		if r.microversion() >= 3 {
			shown["delete_on_termination"] = slices.ContainsFunc(server.build.devices, func(device BlockDevice) bool {
				return device.UUID == volume.id && device.DeleteOnTermination
			})
		}
		return shown
	})
}

// KeepVolumes makes Nova leave a server's volumes behind when it is deleted, as
// it does when its own request to Cinder fails.
func (p *Project) KeepVolumes(serverID string) error {
	defer p.lock()()
	server, err := p.own(Server, serverID)
	if err == nil {
		server.build.keepsVolumes = true
	}
	return err
}
