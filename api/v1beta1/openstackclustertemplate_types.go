package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// OpenStackClusterTemplateSpec holds the template.
type OpenStackClusterTemplateSpec struct {
	// template is what each OpenStackCluster is made from.
	// +required
	Template OpenStackClusterTemplateResource `json:"template"`
}

// OpenStackClusterTemplateResource is what an OpenStackCluster is made from.
type OpenStackClusterTemplateResource struct {
	// metadata holds labels and annotations for the OpenStackCluster.
	// +optional
	ObjectMeta clusterv1.ObjectMeta `json:"metadata,omitzero"`

	// spec is the OpenStackCluster's spec, before a ClusterClass patches it. It
	// cannot be changed: make a new template, and point the class at it.
	// +required
	Spec OpenStackClusterSpec `json:"spec"`
}

// OpenStackClusterTemplate is what a ClusterClass makes OpenStackClusters from.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=openstackclustertemplates,scope=Namespaced,categories=cluster-api,shortName=osct
type OpenStackClusterTemplate struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec holds the template.
	// +required
	Spec OpenStackClusterTemplateSpec `json:"spec"`
}

// OpenStackClusterTemplateList is a list of OpenStackClusterTemplates.
//
// +kubebuilder:object:root=true
type OpenStackClusterTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []OpenStackClusterTemplate `json:"items"`
}
