// Package image finds images in Glance.
package image

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// Image is what a machine needs to know of its image.
type Image struct {
	ID       string
	Platform infrav1.NodeInfo
}

// architectures gives Kubernetes' name for each of Glance's.
var architectures = map[string]string{"x86_64": "amd64", "aarch64": "arm64", "ppc64le": "ppc64le", "s390x": "s390x"}

// Resolve finds the image with an ID or, without one, the only active image that matches a filter.
func Resolve(ctx context.Context, glance *gophercloud.ServiceClient, path, id string, filter infrav1.ImageFilter) (Image, error) {
	matches, kind, err := search(ctx, glance, id, filter)
	found, err := lookup.One(path, kind, matches, err, func(i images.Image) string { return i.ID })
	if err != nil {
		return Image{}, err
	}
	property := func(name string) string {
		text, _ := found.Properties[name].(string)
		return strings.ToLower(text)
	}
	return Image{ID: found.ID, Platform: infrav1.NodeInfo{
		OperatingSystem: cmp.Or(property("os_type"), "linux"),
		Architecture:    architectures[cmp.Or(property("architecture"), property("hw_architecture"))],
	}}, nil
}

func search(ctx context.Context, glance *gophercloud.ServiceClient, id string, filter infrav1.ImageFilter) (matches []images.Image, kind string, err error) {
	if id != "" {
		// A listing would leave out hidden and community images.
		found, err := images.Get(ctx, glance, id).Extract()
		if err != nil {
			return nil, "image with ID " + id, lookup.IgnoreGone(err)
		}
		if found == nil || found.ID == "" { // Glance puts an image under no key, so lookup.Get cannot read it.
			return nil, "", outcome.Mark(outcome.Failed, infrav1.CloudUnavailableReason, fmt.Errorf("the reply from Glance does not describe image %s", id))
		}
		return []images.Image{*found}, "", nil
	}
	kind = "active image"
	if filter.Name != "" {
		kind += fmt.Sprintf(" named %q", filter.Name)
	}
	if len(filter.Tags) > 0 {
		kind += " tagged " + strings.Join(filter.Tags, ", ")
	}
	if filter.Name == "" && len(filter.Tags) == 0 {
		return nil, "", outcome.Block(infrav1.InvalidSpecReason, "give an id, a filter or an imageRef")
	}
	query := lookup.Query{"status": {"active"}, "tag": filter.Tags}.With("name", filter.Name)
	matches, err = lookup.List[images.Image](ctx, glance, "images", "images", query)
	return matches, kind, err
}
