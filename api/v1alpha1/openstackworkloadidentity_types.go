package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// OpenStackWorkloadIdentitySpec picks a service account and a scope. It needs exactly one of projectID and trustID.
//
// +kubebuilder:validation:XValidation:rule=`has(self.projectID) || has(self.trustID)`,fieldPath=".projectID",reason=FieldValueRequired,message="the identity has no scope; write projectID, or trustID to act under a trust"
// +kubebuilder:validation:XValidation:rule=`!has(self.projectID) || !has(self.trustID)`,fieldPath=".trustID",reason=FieldValueForbidden,message="cannot be used with projectID, since a trust has its own project; remove one of them"
// +kubebuilder:validation:XValidation:rule=`has(self.projectID) == has(oldSelf.projectID)`,fieldPath=".projectID",reason=FieldValueForbidden,message="cannot be changed, added or removed; create another identity, and point identityRef at it"
type OpenStackWorkloadIdentitySpec struct {
	// providerRef is the cloud to log in to. It cannot be changed.
	// +required
	ProviderRef ProviderReference `json:"providerRef"`

	// serviceAccountName is a ServiceAccount in the same namespace. The manager, and whoever creates this object or edits its
	// spec, must be allowed to create the account's tokens.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule=`self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')`,reason=FieldValueForbidden,messageExpression=`strings.quote(self) + ' is not a valid ServiceAccount name; write its bare name, in lower case and with no namespace'`
	// +required
	ServiceAccountName string `json:"serviceAccountName"`

	// projectID is the project to act in, with the roles of the user that Keystone maps the account to. It cannot be changed.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule=`self.matches('^[A-Za-z0-9_][A-Za-z0-9_.-]*$')`,reason=FieldValueForbidden,messageExpression=`strings.quote(self) + ' is not an ID, which has letters, digits and _, and after the first also . and -; write one that "openstack project list" shows'`
	// +kubebuilder:validation:XValidation:rule=`self == oldSelf`,reason=FieldValueForbidden,messageExpression=`'cannot be changed from ' + strings.quote(oldSelf) + ' to ' + strings.quote(self) + '; create another identity, and point identityRef at it'`
	// +optional
	ProjectID string `json:"projectID,omitempty"`

	// trustID is a Keystone trust to act under. Its trustee must be the user that Keystone maps the account to. It can be
	// changed to another trust.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule=`self.matches('^[A-Za-z0-9_][A-Za-z0-9_.-]*$')`,reason=FieldValueForbidden,messageExpression=`strings.quote(self) + ' is not an ID, which has letters, digits and _, and after the first also . and -; write one that "openstack trust list" shows'`
	// +optional
	TrustID string `json:"trustID,omitempty"`
}

// ProviderReference names an OpenStackIdentityProvider.
type ProviderReference struct {
	// name is the provider's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule=`self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')`,reason=FieldValueForbidden,messageExpression=`strings.quote(self) + ' is not a valid OpenStackIdentityProvider name; write its bare name, in lower case and with no namespace'`
	// +kubebuilder:validation:XValidation:rule=`self == oldSelf`,reason=FieldValueForbidden,messageExpression=`'cannot be changed from ' + strings.quote(oldSelf) + ' to ' + strings.quote(self) + '; create another identity, and point identityRef at it'`
	// +required
	Name string `json:"name"`
}

// OpenStackWorkloadIdentity logs in to a cloud as a service account, with no stored secret.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=openstackworkloadidentities,scope=Namespaced,categories=cluster-api,shortName=oswi
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io/move="
// +kubebuilder:printcolumn:name="Provider",type=string,JSONPath=`.spec.providerRef.name`
// +kubebuilder:printcolumn:name="Account",type=string,JSONPath=`.spec.serviceAccountName`
// +kubebuilder:printcolumn:name="Project",type=string,JSONPath=`.spec.projectID`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type OpenStackWorkloadIdentity struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec names the provider, the account and the scope.
	// +required
	Spec OpenStackWorkloadIdentitySpec `json:"spec"`
}

// OpenStackWorkloadIdentityList is a list of OpenStackWorkloadIdentities.
//
// +kubebuilder:object:root=true
type OpenStackWorkloadIdentityList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []OpenStackWorkloadIdentity `json:"items"`
}
