// Package drift notices what others change in the cloud, and wakes the clusters
// that it concerns. It only reads: repair is the business of the reconcile.
//
// Each cluster says what it expects to be there. In each interval, a few
// listings for each project are compared with the expectations of all the
// clusters in it.
package drift

import (
	"context"

	"github.com/portcullis-capi/portcullis/internal/openstack/connection"
	"github.com/portcullis-capi/portcullis/internal/openstack/securitygroup"
)

// Kind is a sort of difference.
type Kind string

// The kinds, as the metric spells them.
const (
	ListenerChanged Kind = "listener_changed"
	ListenerDeleted Kind = "listener_deleted"
	ListenerFailed  Kind = "listener_failed"
	ListenerAdded   Kind = "listener_added"
	GroupChanged    Kind = "security_group_changed"
	NodeExposed     Kind = "node_exposed"
	RouterAddress   Kind = "router_address"
)

// Kinds returns them all.
func Kinds() []Kind {
	return []Kind{ListenerChanged, ListenerDeleted, ListenerFailed, ListenerAdded, GroupChanged, NodeExposed, RouterAddress}
}

// Finding is one difference between the cloud and an expectation.
type Finding struct {
	Kind Kind
	// Text says what was found, and is the same for as long as that is.
	Text string
	// Foreign says that it is not ours to undo, and so lasts until a person does.
	Foreign bool
	// once says that Text has the ID of what was added, and so cannot tell of a second addition.
	once bool
}

// Account is a credential and its project. Clusters with the same view of the same project share listings.
type Account struct {
	Connection *connection.Connection
	View       string
	ProjectID  string
}

// Expectation is Listeners, Groups, Routers or FloatingIPs.
type Expectation interface {
	// resource is the same for all expectations that can share a listing.
	resource() string
	// read adds to the listing whatever this expectation needs and it still lacks.
	read(ctx context.Context, account Account, into *listing) error
	compare(*listing) []Finding
}

// listing is what has been read for one account and resource in one interval.
type listing struct {
	listeners listenersByBalancer
	groups    *securitygroup.Snapshot
	ports     []port
	routers   addressesByRouter
	// floatingIPs are by port.
	floatingIPs map[string][]string
}
