package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// OpenStackMachineTemplateSpec holds the template.
type OpenStackMachineTemplateSpec struct {
	// template is what each OpenStackMachine is made from.
	// +required
	Template OpenStackMachineTemplateResource `json:"template"`
}

// OpenStackMachineTemplateResource is what an OpenStackMachine is made from.
type OpenStackMachineTemplateResource struct {
	// metadata holds labels and annotations for the OpenStackMachine.
	// +optional
	ObjectMeta clusterv1.ObjectMeta `json:"metadata,omitzero"`

	// spec is the OpenStackMachine's spec. Only allowedAddressPairs can be changed, and that affects only new machines. For
	// any other change, create a new template.
	// +required
	Spec OpenStackMachineSpec `json:"spec"`
}

// OpenStackMachineTemplateStatus tells the cluster autoscaler what a machine
// would be like, so that it can scale from zero.
type OpenStackMachineTemplateStatus struct {
	// conditions holds Ready, which says whether capacity could be read.
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// capacity is a machine's cpu, memory and ephemeral-storage.
	// +optional
	Capacity corev1.ResourceList `json:"capacity,omitempty"`

	// nodeInfo describes a machine's platform.
	// +optional
	NodeInfo *NodeInfo `json:"nodeInfo,omitempty"`

	// checksums let the controller skip the steps whose inputs have not changed. They are internal: do not rely on their names
	// or values.
	// +optional
	Checksums map[string]string `json:"checksums,omitempty"`
}

// NodeInfo describes a machine's platform, from its image's properties.
type NodeInfo struct {
	// operatingSystem is the image's os_type, or linux if it has none.
	// +optional
	OperatingSystem string `json:"operatingSystem,omitempty"`

	// architecture is amd64, arm64, ppc64le or s390x. It is absent if the image does not state one.
	// +optional
	Architecture string `json:"architecture,omitempty"`
}

// OpenStackMachineTemplate is what OpenStackMachines are made from.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=openstackmachinetemplates,scope=Namespaced,categories=cluster-api,shortName=osmt
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Flavor",type=string,JSONPath=`.spec.template.spec.flavor`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type OpenStackMachineTemplate struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec holds the template.
	// +required
	Spec OpenStackMachineTemplateSpec `json:"spec"`

	// status says what a machine would be like.
	// +optional
	Status OpenStackMachineTemplateStatus `json:"status,omitzero"`
}

// GetConditions returns the conditions.
func (t *OpenStackMachineTemplate) GetConditions() []metav1.Condition { return t.Status.Conditions }

// SetConditions replaces the conditions.
func (t *OpenStackMachineTemplate) SetConditions(conditions []metav1.Condition) {
	t.Status.Conditions = conditions
}

// OpenStackMachineTemplateList is a list of OpenStackMachineTemplates.
//
// +kubebuilder:object:root=true
type OpenStackMachineTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []OpenStackMachineTemplate `json:"items"`
}
