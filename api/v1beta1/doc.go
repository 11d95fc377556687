// Package v1beta1 holds the kinds that describe a cluster's infrastructure on OpenStack. Their specs accept CAPO's v1beta1
// manifests, and their status follows Cluster API's v1beta2 contract.
//
// +kubebuilder:object:generate=true
// +groupName=infrastructure.cluster.x-k8s.io
package v1beta1
