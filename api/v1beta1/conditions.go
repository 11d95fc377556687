package v1beta1

// Conditions of an OpenStackCluster, besides Cluster API's Ready and Paused.
const (
	// APIAccessEnforcedCondition is True only while every listener is ACTIVE with
	// the wanted list and no way round it is known. It is False with reason Open
	// for an Open cluster, and Unknown while paused.
	APIAccessEnforcedCondition = "APIAccessEnforced"

	// OpenStackAuthenticationSucceededCondition is True when the credentials log in.
	OpenStackAuthenticationSucceededCondition = "OpenStackAuthenticationSucceeded"

	// CredentialsExpiringCondition is True while the credentials are near their
	// end, and is absent otherwise. It has no effect on Ready.
	CredentialsExpiringCondition = "CredentialsExpiring" //nolint:gosec // A name, not a secret.

	// NetworkReadyCondition is True when the networks and subnets exist.
	NetworkReadyCondition = "NetworkReady"

	// RouterReadyCondition is True when the routers and their addresses are known.
	RouterReadyCondition = "RouterReady"

	// SecurityGroupsReadyCondition is True when the managed groups have their rules.
	SecurityGroupsReadyCondition = "SecurityGroupsReady"

	// LoadBalancerReadyCondition is True when the load balancer, its pools and its monitors exist.
	LoadBalancerReadyCondition = "LoadBalancerReady"

	// FailureDomainsReadyCondition is True when the availability zones are known.
	FailureDomainsReadyCondition = "FailureDomainsReady"

	// APIEndpointReadyCondition is True when the API has its address.
	APIEndpointReadyCondition = "APIEndpointReady"

	// BastionReadyCondition is True when the bastion is as the spec asks. It has no effect on Ready.
	BastionReadyCondition = "BastionReady"

	// APIReachableCondition is False while Cluster API's own probe cannot reach a
	// Restricted cluster, and is absent otherwise. It has no effect on Ready.
	APIReachableCondition = "APIReachable"
)

// Conditions of an OpenStackMachine, besides Ready, Paused and OpenStackAuthenticationSucceeded.
const (
	// InstanceReadyCondition is True when the server is ACTIVE and its ports are as the spec asks.
	InstanceReadyCondition = "InstanceReady"

	// APIServerIngressReadyCondition is True when a control-plane machine is in every pool of the load balancer.
	APIServerIngressReadyCondition = "APIServerIngressReady"

	// FloatingAddressFromPoolReadyCondition is True when the address claimed from floatingIPPoolRef is attached.
	FloatingAddressFromPoolReadyCondition = "FloatingAddressFromPoolReady"
)

// Reasons of the APIAccessEnforced condition that mean that all is as asked.
// Any other reason is a change under way, or a fault.
const (
	// EnforcedReason goes with True.
	EnforcedReason = "Enforced"

	// OpenReason goes with False: nobody asked for a restriction.
	OpenReason = "Open"
)
