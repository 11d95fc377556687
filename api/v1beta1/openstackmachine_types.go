package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// MachineFinalizer keeps an OpenStackMachine until its cloud resources are deleted.
const MachineFinalizer = "openstackmachine.infrastructure.cluster.x-k8s.io"

// OpenStackMachineSpec describes a server. A field cannot be changed after creation unless its description says so.
type OpenStackMachineSpec struct {
	// providerID identifies the server, and matches its Node's spec.providerID. The provider sets it.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	ProviderID string `json:"providerID,omitempty"`

	// identityRef names the cloud credentials. It defaults to the cluster's, and
	// can be changed, within the same project and region.
	// +optional
	IdentityRef *OpenStackIdentityReference `json:"identityRef,omitempty"`

	// flavor is the name of a Nova flavor. Give it or flavorID.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	Flavor string `json:"flavor,omitempty"`

	// flavorID is the ID of a Nova flavor. If it is set, flavor is ignored.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	FlavorID string `json:"flavorID,omitempty"`

	// image is what the server boots from. It is required, except for a disabled bastion.
	// +optional
	Image ImageParam `json:"image,omitzero"`

	// sshKeyName is a Nova key pair that belongs to the user of the credentials.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	SSHKeyName string `json:"sshKeyName,omitempty"`

	// ports are the server's network interfaces, in order. The default is one on
	// the cluster's network.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Ports []PortOpts `json:"ports,omitempty"`

	// securityGroups are applied, together with the cluster's managed group, to each port that has no securityGroups of its
	// own.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	// +optional
	SecurityGroups []SecurityGroupParam `json:"securityGroups,omitempty"`

	// trunk makes each port the parent of a trunk, unless the port says otherwise.
	// +optional
	Trunk bool `json:"trunk,omitempty"`

	// floatingIPPoolRef names an IPAM pool of floating IPs. An IPAddressClaim is
	// made from it, and the address is attached to the server.
	// +optional
	FloatingIPPoolRef *corev1.TypedLocalObjectReference `json:"floatingIPPoolRef,omitempty"`

	// rootVolume boots the server from a new Cinder volume instead of local disk.
	// +optional
	RootVolume *RootVolume `json:"rootVolume,omitempty"`

	// additionalBlockDevices are further disks, which are deleted with the server.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=256
	// +optional
	AdditionalBlockDevices []AdditionalBlockDevice `json:"additionalBlockDevices,omitempty"`

	// serverGroup is an existing Nova server group to join.
	// +optional
	ServerGroup *ServerGroupParam `json:"serverGroup,omitempty"`

	// schedulerHintAdditionalProperties are further hints for Nova's scheduler.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	// +optional
	SchedulerHintAdditionalProperties []SchedulerHintAdditionalProperty `json:"schedulerHintAdditionalProperties,omitempty"`

	// serverMetadata is put in the server's metadata.
	// +listType=map
	// +listMapKey=key
	// +kubebuilder:validation:MaxItems=1024
	// +optional
	ServerMetadata []ServerMetadata `json:"serverMetadata,omitempty"`

	// tags are put on the server and its ports, in addition to the cluster's tags.
	// +listType=set
	// +kubebuilder:validation:MaxItems=50
	// +kubebuilder:validation:items:MaxLength=1024
	// +optional
	Tags []string `json:"tags,omitempty"`

	// configDrive gives the server its metadata and user data on a disk.
	// +optional
	ConfigDrive bool `json:"configDrive,omitempty"`
}

// OpenStackMachineStatus is what was last seen in the cloud.
type OpenStackMachineStatus struct {
	// conditions say what is ready, what is in progress and what you need to fix.
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	ProvisioningStatus `json:",inline"`

	// instanceID is the server's ID.
	// +optional
	InstanceID string `json:"instanceID,omitempty"`

	// instanceState is the server's status in Nova, such as ACTIVE, or else
	// DELETING or DELETED.
	// +optional
	InstanceState string `json:"instanceState,omitempty"`

	// addresses are the server's fixed addresses, its floating IPs and its name.
	// +listType=atomic
	// +optional
	Addresses []clusterv1.MachineAddress `json:"addresses,omitempty"`

	// failureDomain is the server's availability zone.
	// +optional
	FailureDomain string `json:"failureDomain,omitempty"`

	InstanceStatus `json:",inline"`
}

// InstanceStatus has the IDs that a server was created from, and the resources that were created for it.
type InstanceStatus struct {
	// resolved holds the IDs that the spec's names and filters resolved to when the server was created. It is not rebuilt
	// after clusterctl move.
	// +optional
	Resolved *ResolvedMachineSpec `json:"resolved,omitempty"`

	// resources are the cloud resources that were created for the server.
	// +optional
	Resources *MachineResources `json:"resources,omitempty"`

	// volumesRequested is true once the provider has asked Cinder for a volume. It is false if the cloud has had no Cinder
	// since the object was created. Deletion waits for Cinder if this is true, or if it is absent and the spec has volumes.
	// +optional
	VolumesRequested *bool `json:"volumesRequested,omitempty"`

	// copies are the IDs of servers and volumes that have this object's ownership mark but may be copies, such as a clone of a
	// volume. The provider neither uses nor deletes them.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Copies []string `json:"copies,omitempty"`
}

// ResolvedMachineSpec holds the IDs that a spec's names and filters resolved to.
type ResolvedMachineSpec struct {
	// flavorID is the flavor.
	// +optional
	FlavorID string `json:"flavorID,omitempty"`

	// imageID is the image.
	// +optional
	ImageID string `json:"imageID,omitempty"`

	// serverGroupID is the server group.
	// +optional
	ServerGroupID string `json:"serverGroupID,omitempty"`

	// ports are the ports to create.
	// +listType=atomic
	// +optional
	Ports []ResolvedPortSpec `json:"ports,omitempty"`
}

// MachineResources are the cloud resources that were created for a server.
type MachineResources struct {
	// ports are the server's ports, in order.
	// +listType=atomic
	// +optional
	Ports []PortStatus `json:"ports,omitempty"`
}

// OpenStackMachine is a Nova server, with its ports and volumes.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=openstackmachines,scope=Namespaced,categories=cluster-api,shortName=osm
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels.cluster\.x-k8s\.io/cluster-name`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.instanceState`
// +kubebuilder:printcolumn:name="Address",type=string,JSONPath=`.status.addresses[?(@.type=="InternalIP")].address`
// +kubebuilder:printcolumn:name="Zone",type=string,priority=1,JSONPath=`.status.failureDomain`
// +kubebuilder:printcolumn:name="ProviderID",type=string,priority=1,JSONPath=`.spec.providerID`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type OpenStackMachine struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the desired state.
	// +required
	Spec OpenStackMachineSpec `json:"spec"`

	// status is what was last seen in the cloud. Only the provider writes it, always as a whole.
	// +structType=atomic
	// +optional
	Status OpenStackMachineStatus `json:"status,omitzero"`
}

// GetConditions returns the conditions.
func (m *OpenStackMachine) GetConditions() []metav1.Condition { return m.Status.Conditions }

// SetConditions replaces the conditions.
func (m *OpenStackMachine) SetConditions(conditions []metav1.Condition) {
	m.Status.Conditions = conditions
}

// OpenStackMachineList is a list of OpenStackMachines.
//
// +kubebuilder:object:root=true
type OpenStackMachineList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []OpenStackMachine `json:"items"`
}
