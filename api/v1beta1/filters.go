package v1beta1

// NeutronFilter has the criteria that every Neutron resource can be found by. Empty fields are ignored.
type NeutronFilter struct {
	// name is the resource's exact name.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	Name string `json:"name,omitempty"`

	// description is the resource's exact description.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	Description string `json:"description,omitempty"`

	// projectID is the project that owns the resource.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	ProjectID string `json:"projectID,omitempty"`

	// tags matches a resource that has all of these tags.
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Tags []NeutronTag `json:"tags,omitempty"`

	// tagsAny matches a resource that has at least one of these tags.
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	// +optional
	TagsAny []NeutronTag `json:"tagsAny,omitempty"`

	// notTags leaves out a resource that has all of these tags.
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	// +optional
	NotTags []NeutronTag `json:"notTags,omitempty"`

	// notTagsAny leaves out a resource that has at least one of these tags.
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	// +optional
	NotTagsAny []NeutronTag `json:"notTagsAny,omitempty"`
}

// NeutronTag is a tag in a filter. It cannot hold a comma.
// +kubebuilder:validation:Pattern=`^[^,]+$`
// +kubebuilder:validation:MaxLength=255
type NeutronTag string

// NetworkParam names one existing network, by id or by filter.
type NetworkParam struct {
	// id is the network's ID.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	ID string `json:"id,omitempty"`

	// filter must match exactly one network.
	// +optional
	Filter *NeutronFilter `json:"filter,omitempty"`
}

// RouterParam names one existing router, by id or by filter.
type RouterParam struct {
	// id is the router's ID.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	ID string `json:"id,omitempty"`

	// filter must match exactly one router.
	// +optional
	Filter *NeutronFilter `json:"filter,omitempty"`
}

// SubnetParam names one existing subnet, by id or by filter.
type SubnetParam struct {
	// id is the subnet's ID.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	ID string `json:"id,omitempty"`

	// filter must match exactly one subnet.
	// +optional
	Filter *SubnetFilter `json:"filter,omitempty"`
}

// SubnetFilter has the criteria that a subnet can be found by.
type SubnetFilter struct {
	NeutronFilter `json:",inline"`

	// ipVersion is 4 or 6.
	// +kubebuilder:validation:Enum=0;4;6
	// +optional
	IPVersion int32 `json:"ipVersion,omitempty"`

	// gatewayIP is the address of the subnet's gateway.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	GatewayIP string `json:"gatewayIP,omitempty"`

	// cidr is the subnet's range.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	CIDR string `json:"cidr,omitempty"`

	// ipv6AddressMode is slaac, dhcpv6-stateful or dhcpv6-stateless.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	IPv6AddressMode string `json:"ipv6AddressMode,omitempty"`

	// ipv6RAMode is slaac, dhcpv6-stateful or dhcpv6-stateless.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	IPv6RAMode string `json:"ipv6RAMode,omitempty"`
}
