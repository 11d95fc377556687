package v1beta1

// ProvisioningStatus is the part of status that every owner of cloud resources has.
type ProvisioningStatus struct {
	// initialization tells Cluster API whether the first provisioning has finished.
	// +optional
	Initialization *InitializationStatus `json:"initialization,omitempty"`

	// ready is the same as initialization.provisioned, under the name that CAPO and Cluster API's v1beta1 contract use.
	// +optional
	Ready bool `json:"ready,omitempty"`

	// identity is the project and region that the resources were built in, and the login that is used there.
	// +optional
	Identity *IdentityStatus `json:"identity,omitempty"`

	// ownerID is a copy of the owner-id annotation. If the annotation is lost, it is restored from this field.
	// +optional
	OwnerID string `json:"ownerID,omitempty"`

	// checksums let the controller skip the steps whose inputs have not changed. They are internal: do not rely on their names
	// or values.
	// +optional
	Checksums map[string]string `json:"checksums,omitempty"`
}

// InitializationStatus tells Cluster API whether the first provisioning has finished.
type InitializationStatus struct {
	// provisioned becomes true when the infrastructure is first ready, and then stays true.
	// +optional
	Provisioned *bool `json:"provisioned,omitempty"`
}
