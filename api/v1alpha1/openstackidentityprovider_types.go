package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// OpenStackIdentityProviderSpec says where service-account tokens are exchanged for Keystone tokens.
// +kubebuilder:pruning:PreserveUnknownFields
type OpenStackIdentityProviderSpec struct {
	// authURL is Keystone's HTTPS address, with or without /v3.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	// +required
	AuthURL string `json:"authURL"`

	// caBundle has the PEM certificates to trust for this cloud. It defaults to the manager's --ca-certs or, without that
	// flag, to the system's certificates.
	// +kubebuilder:validation:MaxLength=262144
	// +optional
	CABundle []byte `json:"caBundle,omitempty"`

	// region is the region to use, unless an identityRef names another. It may be left out if the cloud has only one.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	Region string `json:"region,omitempty"`

	// identityProvider is the ID of the Keystone identity provider that stands for this management cluster.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule=`self.matches('^[A-Za-z0-9_][A-Za-z0-9_.-]*$')`,reason=FieldValueForbidden,messageExpression=`strings.quote(self) + ' is not an ID, which has letters, digits and _, and after the first also . and -; write one that "openstack identity provider list" shows'`
	// +required
	IdentityProvider string `json:"identityProvider"`

	// protocol is the ID of that identity provider's protocol in Keystone.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:default=openid
	// +kubebuilder:validation:XValidation:rule=`self.matches('^[A-Za-z0-9_][A-Za-z0-9_.-]*$')`,reason=FieldValueForbidden,messageExpression=`strings.quote(self) + ' is not an ID, which has letters, digits and _, and after the first also . and -; write one that "openstack federation protocol list" shows'`
	// +optional
	Protocol string `json:"protocol,omitempty"`

	// audience is the audience of the tokens that are sent to the cloud. It must not be one that the management cluster's API
	// server accepts.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule=`self == self.trim()`,reason=FieldValueForbidden,messageExpression=`strings.quote(self) + ' begins or ends with white space; remove it'`
	// +required
	Audience string `json:"audience"`

	// namespaceSelector selects the namespaces that may use the provider. If it is absent or {}, all may.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
}

// OpenStackIdentityProvider is a cloud that trusts this management cluster's service-account tokens.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=openstackidentityproviders,scope=Cluster,categories=cluster-api,shortName=osip
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io/move="
// +kubebuilder:printcolumn:name="URL",type=string,JSONPath=`.spec.authURL`
// +kubebuilder:printcolumn:name="Audience",type=string,JSONPath=`.spec.audience`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type OpenStackIdentityProvider struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec describes the cloud, and says which namespaces may use it.
	// +required
	Spec OpenStackIdentityProviderSpec `json:"spec"`
}

// OpenStackIdentityProviderList is a list of OpenStackIdentityProviders.
//
// +kubebuilder:object:root=true
type OpenStackIdentityProviderList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []OpenStackIdentityProvider `json:"items"`
}
