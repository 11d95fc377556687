package access

// DriftKind is a kind of change that somebody else made in the cloud.
type DriftKind string

// The kinds, as the metric spells them.
const (
	ListenerChanged DriftKind = "listener_changed"
	ListenerDeleted DriftKind = "listener_deleted"
	ListenerFailed  DriftKind = "listener_failed"
	ListenerAdded   DriftKind = "listener_added"
	BalancerChanged DriftKind = "load_balancer_changed"
	EndpointMoved   DriftKind = "endpoint_moved"
	GroupChanged    DriftKind = "security_group_changed"
	NodeExposed     DriftKind = "node_exposed"
	RouterAddress   DriftKind = "router_address"
)

// DriftKinds returns them all.
func DriftKinds() []DriftKind {
	return []DriftKind{ListenerChanged, ListenerDeleted, ListenerFailed, ListenerAdded, BalancerChanged, EndpointMoved, GroupChanged, NodeExposed, RouterAddress}
}

// Finding is one such change.
type Finding struct {
	Kind DriftKind
	// Text says what was found. It stays the same for as long as the change lasts.
	Text string
	// Foreign says that the change is not ours to undo, so it lasts until a person undoes it.
	Foreign bool
	// Once says that Text has the ID of what was added, so the same text is never a new change.
	Once bool
}
