package server

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// Existing describes a server that CAPO may have made.
type Existing struct {
	owner.Hint
	// Name is empty if only an ID will do.
	Name string
	// OnNetwork reports whether a server that was found by name is on the expected network.
	OnNetwork func(id string) (bool, error)
	// Metadata is written with the mark.
	Metadata map[string]string
}

// Adopt finds the server that CAPO made, or returns nil.
func Adopt(ctx context.Context, nova *gophercloud.ServiceClient, a *owner.Adoption, o owner.Owner, want Existing) (*servers.Server, error) {
	found, err := owner.FindAdoptable(a, o, owner.Adoptable[servers.Server]{
		Kind: "server", Name: want.Name, Hint: want.Hint, Summarize: summary,
		List: func(id, name string) ([]servers.Server, error) {
			if id == "" {
				return namedOnNetwork(ctx, nova, name, want.OnNetwork)
			}
			known, err := get(ctx, nova, id) // An administrator can read any project's.
			return slices.DeleteFunc(known, func(s servers.Server) bool { return s.TenantID != o.ProjectID }), err
		},
	})
	if found == nil || o.Mark.On(summary(*found).Texts...) {
		return found, err
	}
	if err := markable(found); err != nil {
		return nil, err
	}
	metadata := servers.MetadataOpts(o.Mark.Metadata())
	maps.Copy(metadata, want.Metadata)
	a.Later(func(ctx context.Context) error {
		if err := servers.UpdateMetadata(ctx, nova, found.ID, metadata).Err; err != nil {
			return fmt.Errorf("mark server %s: %w", found.ID, err)
		}
		return nil
	})
	return found, nil
}

func namedOnNetwork(ctx context.Context, nova *gophercloud.ServiceClient, name string, onNetwork func(id string) (bool, error)) ([]servers.Server, error) {
	all, err := named(ctx, nova, name)
	var matches []servers.Server
	for _, s := range all {
		if s.Status == "BUILD" { // It has no ports to check yet.
			return nil, markable(&s)
		}
		if ok, err := onNetwork(s.ID); err != nil {
			return nil, err
		} else if ok {
			matches = append(matches, s)
		}
	}
	return matches, err
}

// TakesMetadata is false for the states in which Nova refuses metadata until a person acts.
func TakesMetadata(status string) bool {
	return !slices.Contains([]string{"ERROR", "RESCUE", "SHELVED", "SHELVED_OFFLOADED", "SOFT_DELETED", "VERIFY_RESIZE"}, status)
}

// markable returns an error if Nova would refuse metadata for a server.
func markable(s *servers.Server) error {
	if !TakesMetadata(s.Status) {
		return outcome.Block(infrav1.ServerNotMarkableReason, "server %s is %s, and Nova accepts no metadata in that state; bring it back into service, or delete it yourself", s.ID, s.Status)
	}
	if s.Status == "BUILD" || s.TaskState != "" {
		return outcome.Wait(infrav1.InstanceBusyReason, "waiting for Nova to finish its work on server %s", s.ID)
	}
	return nil
}
