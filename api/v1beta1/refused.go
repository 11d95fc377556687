package v1beta1

import "k8s.io/apimachinery/pkg/runtime"

// The API server prunes unknown fields, and only some clients report that. A pruned misspelling of allowedCIDRs would
// leave a cluster open, so the types below add such fields to the schema in order to refuse them. Each type is a named
// field with the inline tag: controller-gen then puts its fields in the schema, while encoding/json does not.
//
// The v1alpha1 kinds keep their unknown keys instead, and admission refuses them all. A cluster must not: some releases of
// Terraform's kubernetes_manifest replace an object when a value under x-kubernetes-preserve-unknown-fields changes.

// RefusedClusterFields are refused in a cluster's spec.
type RefusedClusterFields struct {
	// apiServer belongs to CAPO's v1beta2, and is refused; write apiServerLoadBalancer and the other apiServer fields.
	// +kubebuilder:validation:XValidation:rule="false",reason=FieldValueForbidden,message="this is v1beta2's path and would restrict nothing; write managedLoadBalancer as apiServerLoadBalancer, with the list at apiServerLoadBalancer.allowedCIDRs, and enableFloatingIP: false as disableAPIServerFloatingIP: true; the others are apiServerFloatingIP, apiServerFixedIP and apiServerPort"
	// +optional
	APIServer *runtime.RawExtension `json:"apiServer,omitempty"`

	// enableExternalNetwork belongs to CAPO's v1beta2, and is refused; write disableExternalNetwork.
	// +kubebuilder:validation:XValidation:rule="false",reason=FieldValueForbidden,message="this is v1beta2's field and would have no effect; write disableExternalNetwork, with the opposite value"
	// +optional
	EnableExternalNetwork *bool `json:"enableExternalNetwork,omitempty"`

	// managedNetwork belongs to CAPO's v1beta2, and is refused; write networkMTU and disablePortSecurity.
	// +kubebuilder:validation:XValidation:rule="false",reason=FieldValueForbidden,message="this is v1beta2's path and would have no effect; write networkMTU, and disablePortSecurity with the opposite value of enablePortSecurity"
	// +optional
	ManagedNetwork *runtime.RawExtension `json:"managedNetwork,omitempty"`

	// managedLoadBalancer is refused; write apiServerLoadBalancer.
	// +kubebuilder:validation:XValidation:rule="false",reason=FieldValueForbidden,message="this name would restrict nothing; write apiServerLoadBalancer"
	// +optional
	ManagedLoadBalancer *runtime.RawExtension `json:"managedLoadBalancer,omitempty"`

	// apiServerLoadbalancer is refused; write apiServerLoadBalancer.
	// +kubebuilder:validation:XValidation:rule="false",reason=FieldValueForbidden,message="this spelling would restrict nothing; write apiServerLoadBalancer"
	// +optional
	MisspeltLoadBalancer *runtime.RawExtension `json:"apiServerLoadbalancer,omitempty"`

	// disableApiServerFloatingIP is refused; write disableAPIServerFloatingIP.
	// +kubebuilder:validation:XValidation:rule="false",reason=FieldValueForbidden,message="this spelling would leave the API a floating IP; write disableAPIServerFloatingIP"
	// +optional
	MisspeltDisableFloatingIP *bool `json:"disableApiServerFloatingIP,omitempty"`

	// allowedCIDRs is refused here; it belongs in apiServerLoadBalancer.
	// +kubebuilder:validation:XValidation:rule="false",reason=FieldValueForbidden,message="here it would restrict nothing; write apiServerLoadBalancer.allowedCIDRs"
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	AllowedCIDRs []string `json:"allowedCIDRs,omitempty"`

	// allowedCidrs is refused; write apiServerLoadBalancer.allowedCIDRs.
	// +kubebuilder:validation:XValidation:rule="false",reason=FieldValueForbidden,message="here it would restrict nothing; write apiServerLoadBalancer.allowedCIDRs"
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	MisspeltAllowedCIDRs []string `json:"allowedCidrs,omitempty"`

	// restricted is refused here; it belongs in apiServerLoadBalancer.
	// +kubebuilder:validation:XValidation:rule="false",reason=FieldValueForbidden,message="here it would restrict nothing; write apiServerLoadBalancer.restricted"
	// +optional
	Restricted *bool `json:"restricted,omitempty"`

	// portAllowedCIDRs is refused here; it belongs in apiServerLoadBalancer.
	// +kubebuilder:validation:XValidation:rule="false",reason=FieldValueForbidden,message="here it would restrict nothing; write apiServerLoadBalancer.portAllowedCIDRs"
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +optional
	PortAllowedCIDRs []runtime.RawExtension `json:"portAllowedCIDRs,omitempty"`
}

// RefusedLoadBalancerFields are refused in apiServerLoadBalancer.
type RefusedLoadBalancerFields struct {
	// allowedCIDRS is refused; write allowedCIDRs.
	// +kubebuilder:validation:XValidation:rule="false",reason=FieldValueForbidden,message="this spelling would restrict nothing; write allowedCIDRs"
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	UpperCase []string `json:"allowedCIDRS,omitempty"`

	// allowed_cidrs is Octavia's spelling, and is refused; write allowedCIDRs.
	// +kubebuilder:validation:XValidation:rule="false",reason=FieldValueForbidden,message="this spelling would restrict nothing; write allowedCIDRs"
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	SnakeCase []string `json:"allowed_cidrs,omitempty"`

	// allowedCIDR is refused; write allowedCIDRs, as a list.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Singular *runtime.RawExtension `json:"allowedCIDR,omitempty"`

	// portAllowedCidrs is refused; write portAllowedCIDRs.
	// +kubebuilder:validation:XValidation:rule="false",reason=FieldValueForbidden,message="this spelling would restrict nothing; write portAllowedCIDRs"
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +optional
	MisspeltPortAllowedCIDRs []runtime.RawExtension `json:"portAllowedCidrs,omitempty"`
}

// RefusedBastionFields are refused in bastion.
type RefusedBastionFields struct {
	// allowedCIDRs is refused here; the bastion follows the API's list.
	// +kubebuilder:validation:XValidation:rule="false",reason=FieldValueForbidden,message="here it would restrict nothing; the bastion admits the sources of apiServerLoadBalancer.allowedCIDRs"
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	AllowedCIDRs []string `json:"allowedCIDRs,omitempty"`
}

// RefusedPortFields are refused in a port.
type RefusedPortFields struct {
	// enablePortSecurity belongs to CAPO's v1beta2, and is refused; write disablePortSecurity.
	// +kubebuilder:validation:XValidation:rule="false",reason=FieldValueForbidden,message="this is v1beta2's field and would have no effect; write disablePortSecurity, with the opposite value"
	// +optional
	EnablePortSecurity *bool `json:"enablePortSecurity,omitempty"`
}
