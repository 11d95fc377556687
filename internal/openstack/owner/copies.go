package owner

import (
	"slices"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// History says whether an owner's server has run, and so whether anybody has had a reason to copy it or its volumes.
type History int

const (
	// MayHaveRun is for an owner that has one server after another, as the bastion does.
	MayHaveRun History = iota
	// NeverRan says that no server of the owner's has been in service.
	NeverRan
	// HasRun says that the owner's one server has been in service, and that it gets no other.
	HasRun
)

// ErrCopiesNoted ends a pass, so that status has the copies before their originals go.
var ErrCopiesNoted = outcome.Wait(infrav1.CopiesFoundReason, "recording the copies that are to be kept")

// maxCopies is the limit of the list in status.
const maxCopies = 64

// Copies remembers the servers and volumes that bear an owner's mark but are not
// shown to be its own. Once its original is gone, a copy could be taken for it.
type Copies struct {
	// IDs, if set, is the list that is kept between reconciles.
	IDs *[]string
	// Report is called with new copies, and the reason of the event that announces them.
	Report func(event string, ids []string)
}

// Has reports whether a resource has been found to be a copy.
func (c Copies) Has(id string) bool { return c.IDs != nil && slices.Contains(*c.IDs, id) }

// Add notes copies, and reports whether the list has grown.
func (c Copies) Add(event string, ids []string) (grown bool) {
	ids = slices.DeleteFunc(slices.Clone(ids), c.Has)
	if len(ids) == 0 {
		return false
	}
	c.Report(event, ids)
	if c.IDs == nil || len(*c.IDs) >= maxCopies {
		return false
	}
	*c.IDs = append(*c.IDs, ids[:min(len(ids), maxCopies-len(*c.IDs))]...)
	return true
}
