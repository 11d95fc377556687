package simulator

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	available         = "available"
	defaultVolumeType = "__DEFAULT__"
)

func (c *Cloud) cinder() *api {
	routes := map[string]handler{
		"GET /{$}": func(r *call) (any, *refusal) {
			r.status = http.StatusMultipleChoices
			return doc{"versions": []doc{{
				"id": "v3.0", "status": "CURRENT", "min_version": "3.0", "version": "3.70",
				"links": []doc{{"rel": "self", "href": r.at.url + "/v3/"}},
			}}}, nil
		},
	}
	for pattern, handle := range map[string]handler{
		"POST /volumes":                    c.createVolume,
		"GET /volumes":                     c.listVolumes,
		"GET /volumes/detail":              c.listVolumes,
		"GET /volumes/{id}":                c.item(Volume, "Volume", getVolume),
		"DELETE /volumes/{id}":             c.item(Volume, "Volume", c.deleteVolume),
		"POST /volumes/{id}/metadata":      c.item(Volume, "Volume", changeMetadata),
		"PUT /volumes/{id}/metadata":       c.item(Volume, "Volume", changeMetadata),
		"PUT /volumes/{id}/metadata/{key}": c.item(Volume, "Volume", setMetadataItem),
		"GET /types":                       c.listVolumeTypes,
		"GET /messages":                    c.listMessages,
		"GET /os-availability-zone":        func(*call) (any, *refusal) { return showZones(c.options.VolumeZones), nil },
	} {
		routes[strings.Replace(pattern, " ", " /v3/{project}", 1)] = authenticated(func(r *call) (any, *refusal) {
			if r.PathValue("project") != r.token.project.ID {
				return nil, badRequest("Malformed request url")
			}
			return handle(r)
		})
	}
	return &api{service: Cinder, name: "cinder", suffix: "/v3/{project}", errorBody: namedFault, routes: routes}
}

func (c *Cloud) listVolumeTypes(*call) (any, *refusal) {
	var types []doc
	for _, name := range append([]string{defaultVolumeType}, c.options.VolumeTypes...) {
		types = append(types, doc{"id": "type-" + name, "name": name, "is_public": true})
	}
	return doc{"volume_types": types}, nil
}

func (c *Cloud) createVolume(r *call) (any, *refusal) {
	wanted, project := r.body.sub("volume"), r.token.project
	volume := newResource(Volume, project, r.at.region, doc{
		"name": wanted["name"], "description": wanted["description"], "size": wanted.num("size"), "metadata": wanted.sub("metadata").with(nil),
		"volume_type":       cmp.Or(wanted.str("volume_type"), defaultVolumeType),
		"availability_zone": cmp.Or(wanted.str("availability_zone"), c.options.VolumeZones[0]),
		"status":            "creating", "bootable": "false", "attachments": []doc{}, "user_id": r.token.user.ID,
		"source_volid": wanted["source_volid"], "snapshot_id": nil,
	})
	volume.doc["created_at"], volume.doc["updated_at"] = time.Now().UTC().Format("2006-01-02T15:04:05.000000"), nil
	imageID := wanted.str("imageRef")
	if refused := c.checkVolume(r, volume, imageID); refused != nil {
		return nil, refused
	}
	fault := newest(project.volumeFaults)
	c.after(c.options.BuildTime, func() {
		switch {
		case volume.str("status") != "creating":
		case fault != "":
			volume.doc["status"], volume.failure = "error", fault
		default:
			volume.doc["status"], volume.doc["bootable"] = available, strconv.FormatBool(imageID != "")
			if imageID != "" {
				volume.doc["volume_image_metadata"] = doc{"image_id": imageID}
			}
		}
	})
	r.status = http.StatusAccepted
	return getVolume(r, c.insert(volume))
}

func (c *Cloud) checkVolume(r *call, volume *resource, imageID string) *refusal {
	image, volumeType, zone := c.find(r, imageKind, imageID), volume.str("volume_type"), volume.str("availability_zone")
	switch {
	case volume.num("size") < 1:
		return badField("size", volume.num("size"), "is less than the minimum of 1")
	case utf8.RuneCountInString(volume.str("name")) > 255:
		return badField("name", volume.str("name"), "is too long")
	case volumeType != defaultVolumeType && !slices.Contains(c.options.VolumeTypes, volumeType):
		return refuse(http.StatusNotFound, "", "Volume type with name %s could not be found.", volumeType)
	case volume.str("source_volid") != "" && c.find(r, Volume, volume.str("source_volid")) == nil:
		return refuse(http.StatusNotFound, "", "Volume %s could not be found.", volume.str("source_volid"))
	case imageID != "" && image == nil:
		return badRequest("Invalid image identifier or unable to access requested image.")
	case image != nil && image.str("status") != "active":
		return badRequest("Invalid input received: Image %s is not active.", imageID)
	case !slices.Contains(c.options.VolumeZones, zone):
		return badRequest("Availability zone '%s' is invalid.", zone)
	case volume.project.overQuota(Volume, volume.region, 1):
		return refuse(http.StatusRequestEntityTooLarge, "",
			"VolumeLimitExceeded: Maximum number of volumes allowed (%d) exceeded for quota 'volumes'.", volume.project.quotas[Volume])
	}
	return nil
}

func getVolume(_ *call, volume *resource) (any, *refusal) { return doc{"volume": volume.doc}, nil }

func setMetadataItem(r *call, volume *resource) (any, *refusal) {
	item := r.body.sub("meta")
	if len(item) != 1 || !item.has(r.PathValue("key")) {
		return nil, badRequest("Request body and URI mismatch")
	}
	volume.doc["metadata"] = volume.sub("metadata").with(item)
	return doc{"meta": item}, nil
}

func (c *Cloud) listVolumes(r *call) (any, *refusal) {
	filters := r.filters()
	// The filter on metadata is a Python dictionary.
	var metadata map[string]string
	_ = json.Unmarshal([]byte(strings.ReplaceAll(filters.Get("metadata"), "'", `"`)), &metadata)
	for key := range filters {
		if !slices.Contains([]string{"name", "status", "bootable", "availability_zone"}, key) {
			filters.Del(key)
		}
	}
	listed := func(volume *resource) bool {
		for key, value := range metadata {
			if !passesFilter(volume.sub("metadata"), key, []string{value}) {
				return false
			}
		}
		return r.inProject(volume) && passes(volume.doc, filters)
	}
	return c.page(r, Volume, listed, func(volume *resource) doc { return r.detailed(volume.doc) }, r.URL.Query())
}

func (c *Cloud) deleteVolume(r *call, volume *resource) (any, *refusal) {
	if !slices.Contains([]string{available, "error", "error_restoring", "error_extending"}, volume.str("status")) {
		return nil, badRequest("Invalid volume: Volume status must be available or error or error_restoring or error_extending or " +
			"error_managing and must not be migrating, attached, belong to a group, have snapshots, awaiting a transfer, " +
			"or be disassociated from snapshots after volume transfer.")
	}
	c.discard(volume)
	r.status = http.StatusAccepted
	return nil, nil
}

func (c *Cloud) discard(volume *resource) {
	volume.doc["status"] = "deleting"
	c.after(c.options.BuildTime, func() { c.remove(volume) })
}

// listMessages says why volumes failed, which the volumes themselves do not. It came with version 3.3.
func (c *Cloud) listMessages(r *call) (any, *refusal) {
	if minor, _ := strconv.Atoi(strings.TrimPrefix(r.Header.Get("OpenStack-API-Version"), "volume 3.")); minor < 3 {
		return nil, refuse(http.StatusNotFound, "", "The resource could not be found.")
	}
	failures := where(c.tables[Volume], func(volume *resource) bool {
		return r.inProject(volume) && volume.failure != "" && cmp.Or(r.URL.Query().Get("resource_uuid"), volume.id) == volume.id
	})
	return doc{"messages": each(failures, func(volume *resource) doc {
		return doc{"resource_type": "VOLUME", "resource_uuid": volume.id, "message_level": "ERROR", "user_message": volume.failure}
	})}, nil
}
