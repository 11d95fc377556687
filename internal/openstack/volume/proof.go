package volume

import (
	"context"
	"fmt"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
)

// sealKey is the item of metadata that holds a volume's own ID, which is the one thing that a
// copy cannot share. The create request cannot know the ID, so it has the volume's name there.
const sealKey = "portcullis.self"

// Proof is what tells an owner's volume from a copy, if it has no seal yet.
type Proof struct {
	History owner.History
	Copies  owner.Copies
	// Names are those of the volumes in the owner's spec.
	Names []string
	// BuiltWith are the IDs of the volumes that the owner's server was made with.
	BuiltWith []string
}

// metadata is the mark and the seal.
func metadata(o owner.Owner, self string) map[string]string {
	items := o.Mark.Metadata()
	items[sealKey] = self
	return items
}

func sealed(v volumes.Volume) bool { return v.Metadata[sealKey] == v.ID }

// derived reports whether Cinder made a volume from another, or from its snapshot or backup.
func derived(v volumes.Volume) bool {
	return v.SourceVolID != "" || v.SnapshotID != "" || v.BackupID != nil && *v.BackupID != "" || v.Metadata["src_backup_id"] != ""
}

// awaitsSeal reports whether a volume looks like one of the owner's that no server has used.
func (p Proof) awaitsSeal(v volumes.Volume) bool {
	if derived(v) || len(v.Attachments) > 0 || p.Copies.Has(v.ID) {
		return false
	}
	if value, has := v.Metadata[sealKey]; has {
		return value == v.Name && p.History != owner.HasRun
	}
	return slices.Contains(p.Names, v.Name) && p.History == owner.NeverRan
}

// own returns the volumes that are shown to be the owner's, and notes the others that bear its mark.
// Of those that await a seal, only the oldest of a name can be the original.
func (p Proof) own(o owner.Owner, all []volumes.Volume) (ours []volumes.Volume, noted bool) {
	var unproven []volumes.Volume
	for _, v := range all {
		switch {
		case !o.Mark.On(label(v).Texts...):
		case sealed(v), slices.Contains(p.BuiltWith, v.ID):
			ours = append(ours, v)
		default:
			unproven = append(unproven, v)
		}
	}
	var copies []string
	slices.SortStableFunc(unproven, func(a, b volumes.Volume) int { return a.CreatedAt.Compare(b.CreatedAt) })
	for _, v := range unproven {
		if p.awaitsSeal(v) && !slices.ContainsFunc(ours, func(own volumes.Volume) bool { return own.Name == v.Name }) {
			ours = append(ours, v)
		} else if v.Status != "deleting" {
			copies = append(copies, v.ID)
		}
	}
	return ours, p.Copies.Add(infrav1.VolumeKeptEvent, copies)
}

func seal(ctx context.Context, cinder *gophercloud.ServiceClient, v volumes.Volume) error {
	if sealed(v) {
		return nil
	}
	body, opts := map[string]any{"meta": map[string]string{sealKey: v.ID}}, &gophercloud.RequestOpts{OkCodes: []int{200}}
	if _, err := cinder.Put(ctx, cinder.ServiceURL("volumes", v.ID, "metadata", sealKey), body, nil, opts); err != nil {
		return fmt.Errorf("seal volume %s: %w", v.Name, err)
	}
	return nil
}
