// Package v1beta1 holds the kinds that describe a cluster's infrastructure on
// OpenStack. Their specs read the v1beta1 manifests of the upstream provider;
// their status follows Cluster API's v1beta2 contract.
//
// +kubebuilder:object:generate=true
// +groupName=infrastructure.cluster.x-k8s.io
package v1beta1
