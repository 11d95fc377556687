package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// JudgedByAnnotation is on the leader's Lease. It has the identity of the latest holder
// to have judged every cluster. Until the present one has, a status that says True may be the last leader's.
const JudgedByAnnotation = "portcullis.infrastructure.cluster.x-k8s.io/judged-by"

// APIAccessMode says whether everyone may connect to the API.
// +kubebuilder:validation:Enum=Open;Restricted
type APIAccessMode string

const (
	// APIAccessOpen admits every address.
	APIAccessOpen APIAccessMode = "Open"
	// APIAccessRestricted admits only the listed entries.
	APIAccessRestricted APIAccessMode = "Restricted"
)

// APIAccessEnforcer is the part of the cloud that filters connections.
type APIAccessEnforcer string

const (
	// EnforcedByListener is an Octavia listener's allowed_cidrs.
	EnforcedByListener APIAccessEnforcer = "Listener"
	// EnforcedBySecurityGroup is the control plane's managed security group.
	EnforcedBySecurityGroup APIAccessEnforcer = "SecurityGroup"
)

// APIAccessStatus says who should be able to connect to the API, and why. The
// APIAccessEnforced condition says whether that is in force.
type APIAccessStatus struct {
	// mode is Open or Restricted.
	// +optional
	Mode APIAccessMode `json:"mode,omitempty"`

	// enforcedBy is Listener or SecurityGroup. It is absent where nothing filters.
	// +optional
	EnforcedBy APIAccessEnforcer `json:"enforcedBy,omitempty"`

	// entries are the ranges that are admitted, each with its source. A range
	// with several sources appears once for each, as far as there is room, and
	// always at least once.
	// +listType=atomic
	// +optional
	Entries []APIAccessEntry `json:"entries,omitempty"`

	// skipped are the ranges that were asked for but are not admitted.
	// +listType=atomic
	// +optional
	Skipped []SkippedAPIAccessEntry `json:"skipped,omitempty"`

	// omitted is how many items are left out of entries and skipped, to keep status small.
	// +optional
	Omitted int32 `json:"omitted,omitempty"`

	// ports are the additional ports that have a list of their own.
	// +listType=atomic
	// +optional
	Ports []PortAccessStatus `json:"ports,omitempty"`

	// exposedNodeIPs are the floating IPs of control-plane nodes. Through them a
	// client could bypass the load balancer, so their security groups are
	// checked against the list.
	// +listType=atomic
	// +optional
	ExposedNodeIPs []string `json:"exposedNodeIPs,omitempty"`

	// listeners say how the last write to each restricted listener ended. Octavia
	// shows a list whether or not it applied it, so a list that is not Confirmed
	// here is sent again.
	// +listType=atomic
	// +optional
	Listeners []ListenerAccessStatus `json:"listeners,omitempty"`

	// unansweredWrite is true while an older list that got no answer could still land.
	// +optional
	UnansweredWrite bool `json:"unansweredWrite,omitempty"`

	// managerLease is the Lease, as namespace/name, of the manager that judges this
	// cluster. While nobody holds it, APIAccessEnforced is not kept up to date. It
	// is absent if the manager runs without leader election.
	// +optional
	ManagerLease string `json:"managerLease,omitempty"`
}

// ListenerState is how far the last write to a listener has got.
// +kubebuilder:validation:Enum=Owed;Sent;Failed;Confirmed
type ListenerState string

const (
	// ListenerOwed is a listener whose list has yet to be sent.
	ListenerOwed ListenerState = "Owed"
	// ListenerSent is a listener to which Octavia is applying a list.
	ListenerSent ListenerState = "Sent"
	// ListenerFailed is a listener that has been in ERROR since it was last Confirmed.
	ListenerFailed ListenerState = "Failed"
	// ListenerConfirmed is a listener whose list was seen to be applied.
	ListenerConfirmed ListenerState = "Confirmed"
)

// ListenerAccessStatus says how the last write to a listener ended.
type ListenerAccessStatus struct {
	// port is the listener's port.
	// +optional
	Port int32 `json:"port,omitempty"`

	// id is the listener's ID.
	// +optional
	ID string `json:"id,omitempty"`

	// state is Owed, Sent, Failed or Confirmed. While it is Sent or Failed, pools
	// and their members are not changed, since that would hide an ERROR.
	// +optional
	State ListenerState `json:"state,omitempty"`
}

// PortAccessStatus says who should be able to connect to a port with a list of its own.
type PortAccessStatus struct {
	// port is the port.
	// +optional
	Port int32 `json:"port,omitempty"`

	// allowedCIDRs is the list that was last seen in force on the port.
	// +listType=atomic
	// +optional
	AllowedCIDRs []string `json:"allowedCIDRs,omitempty"`

	// entries are the ranges that are admitted, each with its source.
	// +listType=atomic
	// +optional
	Entries []APIAccessEntry `json:"entries,omitempty"`

	// skipped are the ranges that were asked for but are not admitted.
	// +listType=atomic
	// +optional
	Skipped []SkippedAPIAccessEntry `json:"skipped,omitempty"`

	// omitted is how many items are left out of entries and skipped, to keep status
	// small. The automatic entries never are.
	// +optional
	Omitted int32 `json:"omitted,omitempty"`
}

// APIAccessEntry is an admitted range.
type APIAccessEntry struct {
	// cidr is the range, in canonical form.
	// +optional
	CIDR string `json:"cidr,omitempty"`

	// source is where the range comes from: Spec, AllowList, Policy, Management,
	// Subnet, Router, Bastion, Node or Endpoint.
	// +optional
	Source string `json:"source,omitempty"`

	// name is the OpenStackAllowList, the OpenStackAccessPolicy or the management
	// Cluster that the range comes from.
	// +optional
	Name string `json:"name,omitempty"`

	// description is the entry's, in its list or policy.
	// +optional
	Description string `json:"description,omitempty"`

	// expiresAt is when the range is withdrawn.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
}

// SkippedAPIAccessEntry is a range that is not admitted.
type SkippedAPIAccessEntry struct {
	APIAccessEntry `json:",inline"`

	// reason is AddressFamily where the load balancer has no address of the
	// range's family, or Limit where the list is full.
	// +optional
	Reason string `json:"reason,omitempty"`
}
