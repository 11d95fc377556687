package v1beta1

// SubnetSpec describes a subnet to create.
type SubnetSpec struct {
	// cidr is the subnet's range, such as 10.6.0.0/24.
	// +kubebuilder:validation:MaxLength=64
	// +required
	CIDR string `json:"cidr"`

	// dnsNameservers are the resolvers that DHCP hands out, in order. They can be changed.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=64
	// +optional
	DNSNameservers []string `json:"dnsNameservers,omitempty"`

	// allocationPools limit the addresses that Neutron hands out.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +optional
	AllocationPools []AllocationPool `json:"allocationPools,omitempty"`
}

// AllocationPool is a range of addresses in a subnet.
type AllocationPool struct {
	// start is the first address.
	// +kubebuilder:validation:MaxLength=64
	// +required
	Start string `json:"start"`

	// end is the last address.
	// +kubebuilder:validation:MaxLength=64
	// +required
	End string `json:"end"`
}

// ExternalRouterIPParam asks for one external address of the managed router.
type ExternalRouterIPParam struct {
	// fixedIP is the address. Without it, Neutron picks one from the subnet.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	FixedIP string `json:"fixedIP,omitempty"`

	// subnet is a subnet of the external network. Give its id: tenants usually cannot list external subnets, so a filter finds
	// nothing.
	// +required
	Subnet SubnetParam `json:"subnet"`
}

// NetworkStatus describes a network.
type NetworkStatus struct {
	// id is the network's ID.
	// +optional
	ID string `json:"id,omitempty"`

	// name is the network's name.
	// +optional
	Name string `json:"name,omitempty"`

	// tags are the network's tags.
	// +listType=atomic
	// +optional
	Tags []string `json:"tags,omitempty"`
}

// NetworkStatusWithSubnets describes a network and the subnets in use on it.
type NetworkStatusWithSubnets struct {
	NetworkStatus `json:",inline"`

	// shared is true for a network that is shared with other projects, or external.
	// +optional
	Shared bool `json:"shared,omitempty"`

	// subnets are the subnets in use.
	// +listType=atomic
	// +optional
	Subnets []Subnet `json:"subnets,omitempty"`
}

// Subnet describes a subnet.
type Subnet struct {
	// id is the subnet's ID.
	// +optional
	ID string `json:"id,omitempty"`

	// name is the subnet's name.
	// +optional
	Name string `json:"name,omitempty"`

	// cidr is the subnet's range.
	// +optional
	CIDR string `json:"cidr,omitempty"`

	// tags are the subnet's tags.
	// +listType=atomic
	// +optional
	Tags []string `json:"tags,omitempty"`
}

// Router describes a router.
type Router struct {
	// id is the router's ID.
	// +optional
	ID string `json:"id,omitempty"`

	// name is the router's name.
	// +optional
	Name string `json:"name,omitempty"`

	// tags are the router's tags.
	// +listType=atomic
	// +optional
	Tags []string `json:"tags,omitempty"`

	// ips are the router's external addresses.
	// +listType=atomic
	// +optional
	IPs []string `json:"ips,omitempty"`
}
