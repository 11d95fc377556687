package owner

import (
	"slices"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// History says whether an owner's server has been in service. Only then would anyone have copied it or its volumes.
type History int

const (
	// MayHaveRun is for an owner that has one server after another, as the bastion does.
	MayHaveRun History = iota
	// NeverRan says that no server of the owner's has been in service.
	NeverRan
	// HasRun says that the owner's one server has been in service, and that it gets no other.
	HasRun
)

// ErrCopiesRecorded ends a reconcile early, so that status records the copies before their originals are deleted.
var ErrCopiesRecorded = outcome.Wait(infrav1.CopiesFoundReason, "recording the copies that are to be kept")

// maxCopies is the limit of the list in status.
const maxCopies = 64

// Copies records the servers and volumes that have an owner's mark but are not proven to be its own.
// Without the record, a copy could be mistaken for its original once that is deleted.
type Copies struct {
	// IDs, if set, points to the list in status.
	IDs *[]string
	// Report is called with new copies, and the reason of the event that announces them.
	Report func(event string, ids []string)
}

// Has reports whether a resource has been found to be a copy.
func (c Copies) Has(id string) bool { return c.IDs != nil && slices.Contains(*c.IDs, id) }

// Add records copies, and reports whether the list has grown.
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
