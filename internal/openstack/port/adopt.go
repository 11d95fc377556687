package port

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
)

// playsNote starts the description of an adopted port whose name is not the one
// that the spec gives it. It is not renamed, so that CAPO can still find it.
const playsNote = "portcullis.port="

// Plays reports whether the port is the one that a spec gives a name.
func (p Port) Plays(name string) bool {
	return p.Name == name || strings.HasPrefix(p.Description, playsNote+name+" ")
}

// Former describes a port that CAPO may have made.
type Former struct {
	owner.Hint
	Name string
	// ServerID is empty if there is no server, and NetworkID if the spec chooses the network.
	ServerID, NetworkID string
	// OnlyByID says that there is neither a server nor a network to tell a namesake by.
	OnlyByID bool
	Trunk    bool
}

// Adopt finds a port that CAPO made, with its trunk, or returns nil.
func Adopt(ctx context.Context, neutron *gophercloud.ServiceClient, t *owner.Takeover, o owner.Owner, want Former) (*Port, error) {
	// From release 0.10, a bastion's ports had the namespace before their names.
	isNamed := func(p Port) bool {
		return p.Plays(want.Name) || want.ServerID != "" && p.Name == o.Namespace+"-"+want.Name
	}
	found, err := owner.Inherit(t, o, owner.Heirloom[Port]{
		Kind: "port", Name: want.Name, Hint: want.Hint,
		List: func(id, name string) ([]Port, error) {
			if id == "" && want.OnlyByID {
				return nil, nil
			}
			if id == "" && want.ServerID != "" {
				return list(ctx, neutron, o.InProject().With("device_id", want.ServerID))
			}
			return list(ctx, neutron, o.InProject().With("id", id).With("name", name))
		},
		Label: func(p Port) owner.Label {
			if isNamed(p) {
				p.Name = want.Name
			}
			return owner.Label{ID: p.ID, Name: p.Name, Texts: []string{p.Description}}
		},
		Placed: func(p Port) bool {
			if p.DeviceID != "" {
				return p.DeviceID == want.ServerID
			}
			return want.NetworkID == "" || p.NetworkID == want.NetworkID
		},
		Parent: strings.TrimSpace("the server " + want.ServerID),
	})
	if found == nil {
		return nil, err
	}
	description := found.Description
	if found.Name != want.Name {
		description = playsNote + want.Name + " " + description
	}
	t.Describe(neutron, o.Mark, "port", found.ID, found.Description, o.Mark.Append(description))
	if !want.Trunk {
		return found, nil
	}
	trunk, err := trunkOf(ctx, neutron, found.ID)
	if lookup.IgnoreGone(err) != nil {
		return nil, fmt.Errorf("look for the trunk of port %s: %w", found.ID, err)
	}
	if trunk == nil {
		return found, nil
	}
	t.Describe(neutron, o.Mark, "trunk", trunk.ID, trunk.Description, o.Mark.Append(trunk.Description))
	return found, o.CheckUnclaimed("trunk", owner.Label{ID: trunk.ID, Texts: []string{trunk.Description}})
}

// OnNetwork reports whether a server has a port on a network that, if it is filtered, is in all the groups.
func OnNetwork(ctx context.Context, neutron *gophercloud.ServiceClient, serverID, networkID string, groups []string) (bool, error) {
	all, err := list(ctx, neutron, lookup.Where("device_id", serverID))
	return slices.ContainsFunc(all, func(p Port) bool {
		lacks := func(group string) bool { return p.Filtered() && !slices.Contains(p.SecurityGroups, group) }
		return p.NetworkID == networkID && !slices.ContainsFunc(groups, lacks)
	}), err
}
