package server

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servergroups"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// ResolveFlavor finds the flavor with an ID or, without one, with a name.
func ResolveFlavor(ctx context.Context, nova *gophercloud.ServiceClient, path, id, name string) (flavors.Flavor, error) {
	var matches []flavors.Flavor
	var err error
	kind := fmt.Sprintf("flavor named %q", name)
	if path += ".flavor"; id != "" {
		path, kind = path+"ID", "flavor with ID "+id
		var found *flavors.Flavor
		if found, err = lookup.Get[flavors.Flavor](ctx, nova, "flavors/"+id, "flavor"); err == nil {
			matches = append(matches, *found)
		}
		err = lookup.IgnoreGone(err)
	} else {
		// Nova cannot filter flavors by name.
		matches, err = lookup.List[flavors.Flavor](ctx, nova, "flavors/detail", "flavors", lookup.Where("is_public", "None"))
		matches = slices.DeleteFunc(matches, func(f flavors.Flavor) bool { return f.Name != name })
	}
	return lookup.One(path, kind, matches, err, func(f flavors.Flavor) string { return f.ID })
}

// ResolveGroup returns the ID of the server group that a parameter names, if it names one.
func ResolveGroup(ctx context.Context, nova *gophercloud.ServiceClient, path string, param *infrav1.ServerGroupParam) (string, error) {
	switch {
	case param == nil:
		return "", nil
	case param.ID != "" || param.Filter == nil || param.Filter.Name == "":
		return param.ID, nil
	}
	matches, err := lookup.List[servergroups.ServerGroup](ctx, nova, "os-server-groups", "server_groups", nil)
	matches = slices.DeleteFunc(matches, func(g servergroups.ServerGroup) bool { return g.Name != param.Filter.Name })
	kind := fmt.Sprintf("server group named %q", param.Filter.Name)
	found, err := lookup.One(path, kind, matches, err, func(g servergroups.ServerGroup) string { return g.ID })
	return found.ID, err
}

// CheckNames returns a Blocked error unless the key pair, the zone and the server group exist. Any can be empty.
func CheckNames(ctx context.Context, nova *gophercloud.ServiceClient, keyName, zone, groupID string) error {
	missing := func(err error, what string) error {
		if gophercloud.ResponseCodeIs(err, 404) {
			return outcome.Block(infrav1.NoMatchReason, "Nova has no %s; create it, or name another", what)
		}
		return err
	}
	if keyName != "" {
		if _, err := lookup.Get[struct{}](ctx, nova, "os-keypairs/"+url.PathEscape(keyName), "keypair"); err != nil {
			return missing(err, fmt.Sprintf("key pair %q for this user", keyName))
		}
	}
	if groupID != "" {
		if _, err := lookup.Get[struct{}](ctx, nova, "os-server-groups/"+groupID, "server_group"); err != nil {
			return missing(err, "server group "+groupID)
		}
	}
	if zone, _, _ = strings.Cut(zone, ":"); zone == "" { // An administrator may add a host.
		return nil
	}
	zones, err := Zones(ctx, nova)
	if err == nil && !slices.Contains(zones, zone) {
		return outcome.Block(infrav1.NoMatchReason, "Nova has no available zone %q; it has [%s]", zone, lookup.Some(zones))
	}
	return err
}
