package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

const (
	// ClusterFinalizer holds an OpenStackCluster until its cloud resources are gone.
	ClusterFinalizer = "openstackcluster.infrastructure.cluster.x-k8s.io"

	// OwnerIDAnnotation holds the random ID that the ownership mark on an
	// object's cloud resources is made from. Do not change or remove it.
	OwnerIDAnnotation = "portcullis.infrastructure.cluster.x-k8s.io/owner-id"

	// ProvisionedAnnotation records the project and region in which a cluster
	// was first complete. Unlike status, it survives a move.
	ProvisionedAnnotation = "portcullis.infrastructure.cluster.x-k8s.io/provisioned-in"
)

// OpenStackClusterSpec describes a cluster's infrastructure. A field cannot be
// changed after creation unless it says so, or the cloud has turned its value
// down while the cluster is first built.
type OpenStackClusterSpec struct {
	// identityRef names the cloud credentials. It can be changed, within the
	// same project and region.
	// +required
	IdentityRef OpenStackIdentityReference `json:"identityRef"`

	// managedSubnets asks for a new network with this subnet, and a router
	// unless router names one. Without it, give network or subnets.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1
	// +optional
	ManagedSubnets []SubnetSpec `json:"managedSubnets,omitempty"`

	// networkMTU is the MTU of the managed network. It defaults to the cloud's.
	// +kubebuilder:validation:Minimum=0
	// +optional
	NetworkMTU *int32 `json:"networkMTU,omitempty"`

	// disablePortSecurity turns port security, and with it security groups, off
	// on the managed network.
	// +optional
	DisablePortSecurity *bool `json:"disablePortSecurity,omitempty"`

	// network is an existing network to use. A filter can later be replaced by
	// the ID that it found.
	// +optional
	Network *NetworkParam `json:"network,omitempty"`

	// subnets are the existing subnets to use. They default to all those of
	// network. A filter can later be replaced by the ID that it found.
	// +listType=atomic
	// +optional
	Subnets []SubnetParam `json:"subnets,omitempty"`

	// primarySubnet picks, among the cluster's subnets, the one for the load
	// balancer's address and its members. It defaults to the first IPv4 subnet.
	// It can be changed; an existing load balancer keeps its address.
	// +optional
	PrimarySubnet *SubnetParam `json:"primarySubnet,omitempty"`

	// router is an existing router. A managed subnet is attached to it. On an
	// existing network the routers are found without it.
	// +optional
	Router *RouterParam `json:"router,omitempty"`

	// externalNetwork gives the router its gateway and floating IPs their
	// addresses. It can be left out where the cloud has only one.
	// +optional
	ExternalNetwork *NetworkParam `json:"externalNetwork,omitempty"`

	// disableExternalNetwork builds the cluster with no gateway and no floating
	// IP. It needs disableAPIServerFloatingIP.
	// +optional
	DisableExternalNetwork *bool `json:"disableExternalNetwork,omitempty"`

	// externalRouterIPs chooses the external addresses of the managed router,
	// which most clouds allow only to administrators.
	// +listType=atomic
	// +optional
	ExternalRouterIPs []ExternalRouterIPParam `json:"externalRouterIPs,omitempty"`

	// apiServerLoadBalancer describes the load balancer in front of the API, and
	// who may connect.
	// +optional
	APIServerLoadBalancer *APIServerLoadBalancer `json:"apiServerLoadBalancer,omitempty"`

	// disableAPIServerFloatingIP gives the API no floating IP. Its endpoint is
	// then the load balancer's own address, else apiServerFixedIP, else what a
	// hosted control plane sets.
	// +optional
	DisableAPIServerFloatingIP *bool `json:"disableAPIServerFloatingIP,omitempty"`

	// apiServerFloatingIP is an existing floating IP of the project to use for
	// the API. It is never deleted. It can later be set to the address in use.
	// +optional
	APIServerFloatingIP string `json:"apiServerFloatingIP,omitempty"`

	// apiServerFixedIP is the load balancer's own address or, with no load
	// balancer and no floating IP, the API's. In that case it can be set once,
	// after creation.
	// +optional
	APIServerFixedIP string `json:"apiServerFixedIP,omitempty"`

	// apiServerPort is the API's port. It defaults to the port of
	// controlPlaneEndpoint, else 6443. With no load balancer and no floating IP
	// it can be set once, after creation.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65535
	// +optional
	APIServerPort *int32 `json:"apiServerPort,omitempty"`

	// controlPlaneEndpoint is where clients reach the API. It is filled in if
	// left out, and can be set once. An IP address here is taken as the floating
	// IP to use or, for a private cluster, as the load balancer's address.
	// +optional
	ControlPlaneEndpoint *APIEndpoint `json:"controlPlaneEndpoint,omitempty"`

	// managedSecurityGroups asks for security groups for the nodes; {} gives the
	// defaults. It can be added and changed, but not removed.
	// +optional
	ManagedSecurityGroups *ManagedSecurityGroups `json:"managedSecurityGroups,omitempty"`

	// bastion describes a server from which the nodes can be reached over SSH.
	// It can be added, changed and removed.
	// +optional
	Bastion *Bastion `json:"bastion,omitempty"`

	// gateway lets the holders of grants reach the API through the management
	// cluster. It can be added, changed and removed.
	// +optional
	Gateway *Gateway `json:"gateway,omitempty"`

	// tags are put on every cloud resource of the cluster that takes tags.
	// +listType=set
	// +kubebuilder:validation:MaxItems=50
	// +optional
	Tags []string `json:"tags,omitempty"`

	// controlPlaneAvailabilityZones are the zones that control-plane machines
	// may use. They default to all, and can be changed.
	// +listType=set
	// +kubebuilder:validation:MaxItems=100
	// +optional
	ControlPlaneAvailabilityZones []string `json:"controlPlaneAvailabilityZones,omitempty"`

	// controlPlaneOmitAvailabilityZone leaves the zone of control-plane machines
	// to Nova's scheduler. It can be changed.
	// +optional
	ControlPlaneOmitAvailabilityZone *bool `json:"controlPlaneOmitAvailabilityZone,omitempty"`

	// Refused exists only in the schema. Leave it empty.
	Refused RefusedClusterFields `json:",inline,omitzero"`
}

// APIEndpoint is where clients reach the API. An empty host means not yet known.
type APIEndpoint struct {
	// host is an IP address or a DNS name.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Host string `json:"host,omitempty"`

	// port is a TCP port.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port int32 `json:"port,omitempty"`
}

// OpenStackClusterStatus is what was last seen in the cloud. All of it can be
// rebuilt from there.
type OpenStackClusterStatus struct {
	// conditions say what is done, what is under way and what needs a person.
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	ProvisioningStatus `json:",inline"`

	// apiAccess says who may connect to the API, and why.
	// +optional
	APIAccess *APIAccessStatus `json:"apiAccess,omitempty"`

	// discoveredRouterIPs are the external addresses of the routers on the
	// cluster's subnets, of every family, sorted. Nodes reach the API from them.
	// +listType=atomic
	// +optional
	DiscoveredRouterIPs []string `json:"discoveredRouterIPs,omitempty"`

	// apiServerLoadBalancer is the API's load balancer.
	// +optional
	APIServerLoadBalancer *LoadBalancer `json:"apiServerLoadBalancer,omitempty"`

	// network is the cluster's network.
	// +optional
	Network *NetworkStatusWithSubnets `json:"network,omitempty"`

	// primarySubnetID is the subnet, among those of network, that the load
	// balancer reaches its members on.
	// +optional
	PrimarySubnetID string `json:"primarySubnetID,omitempty"`

	// externalNetwork is the network of the router's gateway and the floating IPs.
	// +optional
	ExternalNetwork *NetworkStatus `json:"externalNetwork,omitempty"`

	// router is the managed or named router, else the first that was discovered.
	// +optional
	Router *Router `json:"router,omitempty"`

	// controlPlaneSecurityGroup is the managed group of the control plane.
	// +optional
	ControlPlaneSecurityGroup *SecurityGroupStatus `json:"controlPlaneSecurityGroup,omitempty"`

	// workerSecurityGroup is the managed group of the workers.
	// +optional
	WorkerSecurityGroup *SecurityGroupStatus `json:"workerSecurityGroup,omitempty"`

	// bastionSecurityGroup is the managed group of the bastion.
	// +optional
	BastionSecurityGroup *SecurityGroupStatus `json:"bastionSecurityGroup,omitempty"`

	// bastion is the bastion.
	// +optional
	Bastion *BastionStatus `json:"bastion,omitempty"`

	// gateway says where the gateway serves this cluster.
	// +optional
	Gateway *GatewayStatus `json:"gateway,omitempty"`

	// failureDomains are Nova's availability zones.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	// +optional
	FailureDomains []clusterv1.FailureDomain `json:"failureDomains,omitempty"`
}

// OpenStackCluster is the network, security groups and API endpoint of a
// cluster, and the list of who may connect to that endpoint.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=openstackclusters,scope=Namespaced,categories=cluster-api,shortName=osc
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels.cluster\.x-k8s\.io/cluster-name`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Endpoint",type=string,JSONPath=`.spec.controlPlaneEndpoint.host`
// +kubebuilder:printcolumn:name="Access",type=string,JSONPath=`.status.apiAccess.mode`
// +kubebuilder:printcolumn:name="Enforced",type=string,JSONPath=`.status.conditions[?(@.type=="APIAccessEnforced")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="APIAccessEnforced")].reason`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Network",type=string,priority=1,JSONPath=`.status.network.id`
// +kubebuilder:printcolumn:name="Routers",type=string,priority=1,JSONPath=`.status.discoveredRouterIPs`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type OpenStackCluster struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is what is wanted.
	// +required
	Spec OpenStackClusterSpec `json:"spec"`

	// status is what was last seen in the cloud. It is written whole, by the provider alone.
	// +structType=atomic
	// +optional
	Status OpenStackClusterStatus `json:"status,omitzero"`
}

// GetConditions returns the conditions.
func (c *OpenStackCluster) GetConditions() []metav1.Condition { return c.Status.Conditions }

// SetConditions replaces the conditions.
func (c *OpenStackCluster) SetConditions(conditions []metav1.Condition) {
	c.Status.Conditions = conditions
}

// OpenStackClusterList is a list of OpenStackClusters.
//
// +kubebuilder:object:root=true
type OpenStackClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []OpenStackCluster `json:"items"`
}
