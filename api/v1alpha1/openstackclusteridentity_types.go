package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// OpenStackClusterIdentitySpec names a Secret, and the namespaces that may use it.
// +kubebuilder:pruning:PreserveUnknownFields
type OpenStackClusterIdentitySpec struct {
	// secretRef is a Secret with the key clouds.yaml and, for a private certificate authority, the key cacert.
	// +required
	SecretRef SecretReference `json:"secretRef"`

	// namespaceSelector selects the namespaces that may use the identity. If it is absent or {}, all may.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
}

// SecretReference names a Secret in any namespace.
type SecretReference struct {
	// name is the Secret's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule=`self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')`,reason=FieldValueForbidden,messageExpression=`strings.quote(self) + ' is not a valid Secret name; write its bare name, in lower case and with no namespace'`
	// +required
	Name string `json:"name"`

	// namespace is the Secret's namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule=`self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')`,reason=FieldValueForbidden,messageExpression=`strings.quote(self) + ' cannot be a namespace; write the one that the Secret is in'`
	// +required
	Namespace string `json:"namespace"`
}

// OpenStackClusterIdentity lets clusters in other namespaces use a credentials Secret without being able to read it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=openstackclusteridentities,scope=Cluster,categories=cluster-api,shortName=osci
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io/move="
// +kubebuilder:printcolumn:name="Namespace",type=string,JSONPath=`.spec.secretRef.namespace`
// +kubebuilder:printcolumn:name="Secret",type=string,JSONPath=`.spec.secretRef.name`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type OpenStackClusterIdentity struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec names the Secret, and who may use it.
	// +required
	Spec OpenStackClusterIdentitySpec `json:"spec"`
}

// OpenStackClusterIdentityList is a list of OpenStackClusterIdentities.
//
// +kubebuilder:object:root=true
type OpenStackClusterIdentityList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []OpenStackClusterIdentity `json:"items"`
}
