package server

import (
	"context"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// Proof distinguishes an owner's server from a copy with the same name and metadata.
type Proof struct {
	// KnownID is the server's ID, if it has been seen.
	KnownID string
	History owner.History
	Copies  owner.Copies
	// PortHolders returns the server that has each of the owner's ports, or "" for a free one.
	PortHolders func(context.Context) ([]string, error)
}

// withoutCopies drops the marked servers that are not proven to be the owner's, and records them. A
// server is the owner's if it has the known ID or one of the owner's ports. While all those ports are
// free, the oldest server that failed before it got a port counts too.
func (p Proof) withoutCopies(ctx context.Context, o owner.Owner, all []servers.Server) (kept []servers.Server, recorded bool, err error) {
	var marked []servers.Server
	for _, s := range all {
		if s.ID == p.KnownID || !o.Mark.On(summary(s).Texts...) {
			kept = append(kept, s)
		} else {
			marked = append(marked, s)
		}
	}
	var holders []string
	if len(marked) > 0 && p.History != owner.HasRun {
		if holders, err = p.PortHolders(ctx); err != nil {
			return nil, false, err
		}
	}
	portsFree := len(holders) > 0 && !slices.ContainsFunc(holders, func(id string) bool { return id != "" })

	var copies []string
	slices.SortStableFunc(marked, func(a, b servers.Server) int { return a.Created.Compare(b.Created) })
	for _, s := range marked {
		switch portless := portsFree && len(s.Addresses) == 0 && !p.Copies.Has(s.ID); {
		case slices.Contains(holders, s.ID):
			kept = append(kept, s)
		case portsFree && s.TaskState == "deleting": // Nova frees the ports first.
			return nil, false, waitForDeletion(s)
		case portless && s.Status == "BUILD":
			return nil, false, outcome.Wait(infrav1.InstanceStartingReason, "server %s is in BUILD, and has no port yet to show whose it is; if it is stuck, delete it", s.ID)
		case portless && s.Status == "ERROR" && p.KnownID == "":
			kept, portsFree = append(kept, s), false
		default:
			copies = append(copies, s.ID)
		}
	}
	return kept, p.Copies.Add(infrav1.ServerKeptEvent, copies), nil
}
