package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	// with several sources appears once for each.
	// +listType=atomic
	// +optional
	Entries []APIAccessEntry `json:"entries,omitempty"`

	// skipped are the ranges that were asked for but are not admitted.
	// +listType=atomic
	// +optional
	Skipped []SkippedAPIAccessEntry `json:"skipped,omitempty"`

	// ports are the additional ports that have a list of their own.
	// +listType=atomic
	// +optional
	Ports []PortAccessStatus `json:"ports,omitempty"`

	// exposedNodeIPs are the floating IPs of control-plane nodes. Through them a
	// client could go round the load balancer, so their security groups are
	// checked against the list.
	// +listType=atomic
	// +optional
	ExposedNodeIPs []string `json:"exposedNodeIPs,omitempty"`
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
}

// APIAccessEntry is an admitted range.
type APIAccessEntry struct {
	// cidr is the range, in canonical form.
	// +optional
	CIDR string `json:"cidr,omitempty"`

	// source is where the range comes from: Spec, AllowList, Policy, Management,
	// Subnet, Router, Bastion or Node.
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
