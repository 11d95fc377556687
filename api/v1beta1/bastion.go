package v1beta1

// Bastion describes a server from which the nodes can be reached over SSH. While
// the cluster is Restricted, it admits the same sources as the API.
type Bastion struct {
	// enabled asks for the bastion. Setting it to false, or removing the whole
	// block, deletes the server.
	// +kubebuilder:default=true
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// spec describes the server. A change replaces the server, and the new one keeps the floating IP.
	// +optional
	Spec *OpenStackMachineSpec `json:"spec,omitempty"`

	// availabilityZone is the server's zone. A change replaces the server.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	AvailabilityZone string `json:"availabilityZone,omitempty"`

	// floatingIP is an existing floating IP of the project to use. The provider never deletes it. By default a new one is
	// allocated, if the cluster has an external network.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	FloatingIP string `json:"floatingIP,omitempty"`

	// Refused exists only in the schema. Leave it empty.
	Refused RefusedBastionFields `json:",inline,omitzero"`
}

// BastionStatus describes the bastion.
type BastionStatus struct {
	// id is the server's ID.
	// +optional
	ID string `json:"id,omitempty"`

	// name is the server's name.
	// +optional
	Name string `json:"name,omitempty"`

	// sshKeyName is the server's key pair.
	// +optional
	SSHKeyName string `json:"sshKeyName,omitempty"`

	// state is the server's status in Nova, such as ACTIVE.
	// +optional
	State string `json:"state,omitempty"`

	// ip is the server's fixed address.
	// +optional
	IP string `json:"ip,omitempty"`

	// floatingIP is the address to connect to.
	// +optional
	FloatingIP string `json:"floatingIP,omitempty"`

	// specChecksum is a checksum of the spec that the server was created from.
	// +optional
	SpecChecksum string `json:"specChecksum,omitempty"`

	InstanceStatus `json:",inline"`
}
