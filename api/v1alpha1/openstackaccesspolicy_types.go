package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CompliantCondition is True when nothing in a policy's namespaces violates it.
const CompliantCondition = "Compliant"

// OpenStackAccessPolicySpec has the operator's rules for some namespaces.
type OpenStackAccessPolicySpec struct {
	// namespaceSelector picks namespaces by their labels. Absent or {}, it picks all.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`

	// alwaysAllow are admitted to every Restricted cluster there, but not to its URL on the gateway.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	// +optional
	AlwaysAllow []DescribedRange `json:"alwaysAllow,omitempty"`

	// requireAllowList refuses a new Open cluster, and the opening of a Restricted one.
	// +optional
	RequireAllowList bool `json:"requireAllowList,omitempty"`

	// shortestPrefix refuses a new range that is wider than this, in any list, an enabled gateway's too.
	// +optional
	ShortestPrefix *ShortestPrefix `json:"shortestPrefix,omitempty"`
}

// ShortestPrefix limits how wide a range may be. Zero is no limit.
type ShortestPrefix struct {
	// ipv4 is the shortest prefix length of an IPv4 range.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=32
	// +optional
	IPv4 int32 `json:"ipv4,omitempty"`

	// ipv6 is the shortest prefix length of an IPv6 range.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=128
	// +optional
	IPv6 int32 `json:"ipv6,omitempty"`
}

// OpenStackAccessPolicyStatus says where alwaysAllow is in force. It also reports what was
// there before the policy, or came with a move, and violates it. Nobody is cut off for that.
type OpenStackAccessPolicyStatus struct {
	// conditions has Compliant, and InForce, which names the clusters where alwaysAllow is not, and why.
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// clusters is how many Restricted clusters the policy's namespaces have.
	// +optional
	Clusters *int32 `json:"clusters,omitempty"`

	// inForce is in how many of them alwaysAllow is in force.
	// +optional
	InForce *int32 `json:"inForce,omitempty"`

	// violationCount is how many violations there are.
	// +optional
	ViolationCount *int32 `json:"violationCount,omitempty"`

	// violations are the first of them.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Violations []PolicyViolation `json:"violations,omitempty"`
}

// PolicyViolation is one way in which an object violates a policy.
type PolicyViolation struct {
	// kind is the object's kind.
	// +optional
	Kind string `json:"kind,omitempty"`

	// namespace is the object's namespace.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// name is the object's name.
	// +optional
	Name string `json:"name,omitempty"`

	// message names the field and the mend.
	// +optional
	Message string `json:"message,omitempty"`
}

// OpenStackAccessPolicy is the operator's rules for the allow-lists in some namespaces.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=openstackaccesspolicies,scope=Cluster,categories=cluster-api,shortName=osap
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io/move="
// +kubebuilder:printcolumn:name="Compliant",type=string,JSONPath=`.status.conditions[?(@.type=="Compliant")].status`
// +kubebuilder:printcolumn:name="Violations",type=integer,JSONPath=`.status.violationCount`
// +kubebuilder:printcolumn:name="Clusters",type=integer,JSONPath=`.status.clusters`
// +kubebuilder:printcolumn:name="In force",type=integer,JSONPath=`.status.inForce`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type OpenStackAccessPolicy struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec has the rules.
	// +required
	Spec OpenStackAccessPolicySpec `json:"spec"`

	// status says where alwaysAllow is in force, and reports violations.
	// +optional
	Status OpenStackAccessPolicyStatus `json:"status,omitzero"`
}

// GetConditions returns the conditions.
func (p *OpenStackAccessPolicy) GetConditions() []metav1.Condition { return p.Status.Conditions }

// SetConditions replaces the conditions.
func (p *OpenStackAccessPolicy) SetConditions(conditions []metav1.Condition) {
	p.Status.Conditions = conditions
}

// OpenStackAccessPolicyList is a list of OpenStackAccessPolicies.
//
// +kubebuilder:object:root=true
type OpenStackAccessPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []OpenStackAccessPolicy `json:"items"`
}
