package v1beta1

// APIServerLoadBalancer describes the Octavia load balancer in front of the API
// servers, and who may connect to them.
// +kubebuilder:validation:XValidation:rule="!has(self.allowedCidrs)",fieldPath=".allowedCidrs",reason=FieldValueForbidden,message="this is the old spelling and would restrict nothing; write allowedCIDRs"
type APIServerLoadBalancer struct {
	// enabled asks for a load balancer. It cannot be changed.
	// +kubebuilder:default=true
	// +required
	Enabled *bool `json:"enabled"`

	// allowedCIDRs are the addresses and ranges that may connect. A list that is
	// not empty makes the cluster Restricted; its own subnets, its routers and
	// the management cluster are then admitted too. With an empty list anyone
	// may connect, unless restricted is true. It can be changed at any time: the
	// APIAccessEnforced condition says when it is in force.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	AllowedCIDRs []string `json:"allowedCIDRs,omitempty"`

	// allowedCidrs is the old spelling of allowedCIDRs. It is always refused,
	// because dropping it silently would leave the API open.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	MisspeltAllowedCIDRs []string `json:"allowedCidrs,omitempty"`

	// restricted keeps the cluster Restricted even when allowedCIDRs is empty,
	// so that losing the list does not open the API. An update that leaves it
	// out keeps it; write false to clear it.
	// +optional
	Restricted *bool `json:"restricted,omitempty"`

	// additionalPorts are TCP ports that are forwarded to the control plane
	// besides the API's, under the same list. They can be changed.
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:Minimum=1
	// +kubebuilder:validation:items:Maximum=65535
	// +optional
	AdditionalPorts []int32 `json:"additionalPorts,omitempty"`

	// portAllowedCIDRs gives some of additionalPorts a list of their own, instead
	// of allowedCIDRs and the shared lists. Such a port is restricted even if the
	// cluster is Open. An update that leaves it out keeps the lists of the ports
	// that remain; write [] to clear it.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +optional
	PortAllowedCIDRs []PortAllowedCIDRs `json:"portAllowedCIDRs,omitzero"`

	// provider is the Octavia provider, such as amphora. It defaults to the cloud's.
	// +optional
	Provider string `json:"provider,omitempty"`

	// flavor is the name or ID of an Octavia flavor.
	// +optional
	Flavor string `json:"flavor,omitempty"`

	// availabilityZone is the name of an Octavia availability zone.
	// +optional
	AvailabilityZone string `json:"availabilityZone,omitempty"`

	// network puts the load balancer on a network other than the cluster's.
	// +optional
	Network *NetworkParam `json:"network,omitempty"`

	// subnets are the load balancer's subnets. Its address is on the first, and
	// all count as the cluster's own. They default to those of network.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=2
	// +optional
	Subnets []SubnetParam `json:"subnets,omitempty"`

	// monitor tunes the health check of the API servers. It can be changed.
	// +optional
	Monitor *APIServerLoadBalancerMonitor `json:"monitor,omitempty"`

	// Refused exists only in the schema. Leave it empty.
	Refused RefusedLoadBalancerFields `json:",inline,omitzero"`
}

// PortAllowedCIDRs is the list of one additional port.
type PortAllowedCIDRs struct {
	// port is one of additionalPorts.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +required
	Port int32 `json:"port"`

	// allowedCIDRs may connect to the port. With none, only the cluster itself
	// and the management cluster may.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	AllowedCIDRs []string `json:"allowedCIDRs,omitempty"`
}

// APIServerLoadBalancerMonitor tunes a TCP health check. Zero means the default.
type APIServerLoadBalancerMonitor struct {
	// delay is the seconds between checks. The default is 10.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Delay int32 `json:"delay,omitempty"`

	// timeout is the seconds that a check may take. The default is 5.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Timeout int32 `json:"timeout,omitempty"`

	// maxRetries is the good checks that bring a member in. The default is 5.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10
	// +optional
	MaxRetries int32 `json:"maxRetries,omitempty"`

	// maxRetriesDown is the failed checks that take a member out. The default is 3.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10
	// +optional
	MaxRetriesDown int32 `json:"maxRetriesDown,omitempty"`
}

// LoadBalancer describes the API's load balancer.
type LoadBalancer struct {
	// id is the load balancer's ID.
	// +optional
	ID string `json:"id,omitempty"`

	// name is the load balancer's name.
	// +optional
	Name string `json:"name,omitempty"`

	// ip is the load balancer's floating IP, if it has one.
	// +optional
	IP string `json:"ip,omitempty"`

	// internalIP is the load balancer's address on its own subnet.
	// +optional
	InternalIP string `json:"internalIP,omitempty"`

	// portID is the Neutron port that has internalIP.
	// +optional
	PortID string `json:"portID,omitempty"`

	// provider is the Octavia provider in use.
	// +optional
	Provider string `json:"provider,omitempty"`

	// allowedCIDRs is the list that was last seen in force on the API's port, in
	// the listener or in the security group. It is absent while anyone may connect. The
	// APIAccessEnforced condition says whether it is current.
	// +listType=atomic
	// +optional
	AllowedCIDRs []string `json:"allowedCIDRs,omitempty"`

	// pools are the pools that control-plane machines join.
	// +listType=atomic
	// +optional
	Pools []LoadBalancerPool `json:"pools,omitempty"`

	// tags are the load balancer's tags.
	// +listType=atomic
	// +optional
	Tags []string `json:"tags,omitempty"`

	// loadBalancerNetwork is the network that the load balancer is on.
	// +optional
	LoadBalancerNetwork *NetworkStatusWithSubnets `json:"loadBalancerNetwork,omitempty"`
}

// LoadBalancerPool is the pool behind one listener.
type LoadBalancerPool struct {
	// id is the pool's ID.
	// +optional
	ID string `json:"id,omitempty"`

	// port is the listener's port, and the members'.
	// +optional
	Port int32 `json:"port,omitempty"`
}
