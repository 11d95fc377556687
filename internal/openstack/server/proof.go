package server

import (
	"context"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// Proof is what tells an owner's server from one that was given the same name and metadata.
type Proof struct {
	// KnownID is the server's ID, if it has been seen.
	KnownID string
	History owner.History
	Copies  owner.Copies
	// PortHolders returns the server that has each of the owner's ports, or "" for a free one.
	PortHolders func(context.Context) ([]string, error)
}

// withoutCopies drops the marked servers that are not shown to be the owner's, and notes them.
// A server is the owner's if it has the known ID or one of the owner's ports. So is the oldest
// that failed before it got any port, while the owner's are waiting for a server.
func (p Proof) withoutCopies(ctx context.Context, o owner.Owner, all []servers.Server) (kept []servers.Server, noted bool, err error) {
	var claimants []servers.Server
	for _, s := range all {
		if s.ID == p.KnownID || !o.Mark.On(label(s).Texts...) {
			kept = append(kept, s)
		} else {
			claimants = append(claimants, s)
		}
	}
	var holders []string
	if len(claimants) > 0 && p.History != owner.HasRun {
		if holders, err = p.PortHolders(ctx); err != nil {
			return nil, false, err
		}
	}
	vacant := len(holders) > 0 && !slices.ContainsFunc(holders, func(id string) bool { return id != "" })

	var copies []string
	slices.SortStableFunc(claimants, func(a, b servers.Server) int { return a.Created.Compare(b.Created) })
	for _, s := range claimants {
		switch unplaced := vacant && len(s.Addresses) == 0 && !p.Copies.Has(s.ID); {
		case slices.Contains(holders, s.ID):
			kept = append(kept, s)
		case vacant && s.TaskState == "deleting": // Nova frees the ports first.
			return nil, false, waitForDeletion(s)
		case unplaced && s.Status == "BUILD":
			return nil, false, outcome.Wait(infrav1.InstanceStartingReason, "server %s is in BUILD, and has no port yet to show whose it is; if it is stuck, delete it", s.ID)
		case unplaced && s.Status == "ERROR" && p.KnownID == "":
			kept, vacant = append(kept, s), false
		default:
			copies = append(copies, s.ID)
		}
	}
	return kept, p.Copies.Add(infrav1.ServerKeptEvent, copies), nil
}
