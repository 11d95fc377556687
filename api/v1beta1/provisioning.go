package v1beta1

// ProvisioningStatus is the part of status that every owner of cloud resources has.
type ProvisioningStatus struct {
	// initialization tells Cluster API about the first provisioning.
	// +optional
	Initialization *InitializationStatus `json:"initialization,omitempty"`

	// ready is the same as initialization.provisioned, for older tools.
	// +optional
	Ready bool `json:"ready,omitempty"`

	// identity is the project and region that the resources were built in, and the login that is used there.
	// +optional
	Identity *IdentityStatus `json:"identity,omitempty"`

	// ownerID is a copy of the owner-id annotation, which is restored from here.
	// +optional
	OwnerID string `json:"ownerID,omitempty"`

	// checksums let the controller skip the steps whose inputs have not changed.
	// Their names and values mean nothing to other programs.
	// +optional
	Checksums map[string]string `json:"checksums,omitempty"`
}

// InitializationStatus tells Cluster API about the first provisioning.
type InitializationStatus struct {
	// provisioned is true once the infrastructure has been complete. It is never unset.
	// +optional
	Provisioned *bool `json:"provisioned,omitempty"`
}
