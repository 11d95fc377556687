package webhooks

import (
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
)

// checkClusterCombinations finds the fields that contradict other fields, or that would be ignored because of them.
func checkClusterCombinations(path *field.Path, spec clusterspec.Spec) field.ErrorList {
	return slices.Concat(
		checkNetworkChoice(path, spec),
		checkExternalNetworkChoice(path, spec),
		checkEndpointChoice(path, spec),
		checkAgainstManagedSubnet(path, spec),
		checkListenerPorts(path, spec),
		checkListedPortsExist(path, spec),
		checkBastionCombinations(path.Child("bastion"), spec),
	)
}

func checkNetworkChoice(path *field.Path, spec clusterspec.Spec) field.ErrorList {
	var faults field.ErrorList
	if spec.ManagesNetwork() {
		const both = "cannot be used with managedSubnets, which asks for a new network; remove one of them"
		if namesNetwork(spec.Network) {
			faults = append(faults, field.Forbidden(path.Child("network"), both))
		}
		if len(spec.Subnets) > 0 {
			faults = append(faults, field.Forbidden(path.Child("subnets"), both))
		}
		return faults
	}

	if spec.Network == nil && len(spec.Subnets) == 0 {
		faults = append(faults, field.Required(path.Child("managedSubnets"),
			"the cluster has no network; write managedSubnets: [{cidr: 10.6.0.0/24}] for a new one, or name an existing one in network or subnets"))
	}
	const unmanaged = "applies only to the network that managedSubnets creates; remove it, and set it on the existing network"
	if ptr.Deref(spec.NetworkMTU, 0) != 0 {
		faults = append(faults, field.Forbidden(path.Child("networkMTU"), unmanaged).WithOrigin(Ignored))
	}
	if ptr.Deref(spec.DisablePortSecurity, false) {
		faults = append(faults, field.Forbidden(path.Child("disablePortSecurity"), unmanaged).WithOrigin(Ignored))
	}
	return faults
}

func checkExternalNetworkChoice(path *field.Path, spec clusterspec.Spec) field.ErrorList {
	var faults field.ErrorList
	if len(spec.ExternalRouterIPs) > 0 && (!spec.ManagesNetwork() || spec.Router != nil || !spec.HasExternalNetwork()) {
		faults = append(faults, field.Forbidden(path.Child("externalRouterIPs"),
			"applies only to the gateway of a router that is created for the cluster; remove it, or use managedSubnets without router and disableExternalNetwork").WithOrigin(Ignored))
	}
	if !spec.HasExternalNetwork() && namesNetwork(spec.ExternalNetwork) {
		faults = append(faults, field.Forbidden(path.Child("externalNetwork"),
			"cannot be used with disableExternalNetwork; remove one of them"))
	}
	if !spec.HasExternalNetwork() && spec.HasFloatingIP() {
		faults = append(faults, field.Forbidden(path.Child("disableExternalNetwork"),
			"leaves no network for the API's floating IP; set disableAPIServerFloatingIP: true as well, or remove it"))
	}
	return faults
}

func checkEndpointChoice(path *field.Path, spec clusterspec.Spec) field.ErrorList {
	var faults field.ErrorList
	endpoint := spec.Endpoint()
	if spec.APIServerFloatingIP != "" && !spec.HasFloatingIP() {
		faults = append(faults, forbidden(path.Child("apiServerFloatingIP"),
			"%q cannot be used with disableAPIServerFloatingIP; remove one of them", spec.APIServerFloatingIP)...)
	}
	if spec.APIServerFixedIP != "" && !spec.HasLoadBalancer() && spec.HasFloatingIP() {
		faults = append(faults, forbidden(path.Child("apiServerFixedIP"),
			"%q would not be used, since the endpoint is a floating IP with no load balancer; remove it, enable apiServerLoadBalancer, or set disableAPIServerFloatingIP: true",
			spec.APIServerFixedIP).WithOrigin(Ignored)...)
	}
	if port := ptr.Deref(spec.APIServerPort, 0); spec.HasLoadBalancer() && port != 0 && endpoint.Port != 0 && port != endpoint.Port {
		faults = append(faults, invalid(path.Child("controlPlaneEndpoint", "port"),
			"%d differs from apiServerPort %d, where the load balancer listens; make them equal, or leave one out", endpoint.Port, port)...)
	}
	floating, hasFloating := address(spec.APIServerFloatingIP)
	if host, ok := address(endpoint.Host); ok && hasFloating && host != floating {
		faults = append(faults, invalid(path.Child("controlPlaneEndpoint", "host"),
			"%s differs from apiServerFloatingIP %s; make them equal, or leave one out", host, floating)...)
	}
	return faults
}

// balancerOnManagedNetwork reports whether the load balancer's address is on the network that we create.
func balancerOnManagedNetwork(spec clusterspec.Spec) bool {
	lb := spec.LoadBalancer()
	return spec.ManagesNetwork() && spec.HasLoadBalancer() && lb.Network == nil && len(lb.Subnets) == 0
}

func checkAgainstManagedSubnet(path *field.Path, spec clusterspec.Spec) field.ErrorList {
	hostsBalancer := balancerOnManagedNetwork(spec)

	var faults field.ErrorList
	for i, subnet := range spec.ManagedSubnets {
		prefix, err := netip.ParsePrefix(subnet.CIDR)
		if err != nil {
			continue
		}
		subnetPath := path.Child("managedSubnets").Index(i)
		for j, pool := range subnet.AllocationPools {
			path := subnetPath.Child("allocationPools").Index(j)
			faults = append(faults, slices.Concat(checkWithin(path.Child("start"), pool.Start, prefix), checkWithin(path.Child("end"), pool.End, prefix))...)
		}
		if hostsBalancer {
			faults = append(faults, checkWithin(path.Child("apiServerFixedIP"), spec.APIServerFixedIP, prefix)...)
		}
		if hostsBalancer && spec.HasFloatingIP() && prefix.Addr().Is6() {
			faults = append(faults, forbidden(subnetPath.Child("cidr"),
				"%q gives the load balancer an IPv6 address, which cannot have a floating IP; use an IPv4 range, or set disableAPIServerFloatingIP: true", subnet.CIDR)...)
		}
	}
	return faults
}

func checkWithin(path *field.Path, text string, subnet netip.Prefix) field.ErrorList {
	if addr, ok := address(text); ok && !subnet.Contains(addr) {
		return invalid(path, "%q is outside the managed subnet; choose an address in %s", text, subnet.Masked())
	}
	return nil
}

func checkListenerPorts(path *field.Path, spec clusterspec.Spec) field.ErrorList {
	if !spec.HasLoadBalancer() {
		return nil
	}
	checkPeerPort := func(path *field.Path, port int) field.ErrorList {
		if spec.RestrictsPort(port) && port >= clusterspec.FirstPeerPort && port <= clusterspec.LastPeerPort {
			return forbidden(path, "port %d cannot be restricted, since Octavia opens ports from %d to %d to everyone for its own use; choose a port outside them",
				port, clusterspec.FirstPeerPort, clusterspec.LastPeerPort)
		}
		return nil
	}

	apiPortPath := path.Child("apiServerPort")
	if ptr.Deref(spec.APIServerPort, 0) == 0 {
		apiPortPath = path.Child("controlPlaneEndpoint", "port")
	}
	faults := checkPeerPort(apiPortPath, spec.APIPort())
	for i, port := range spec.LoadBalancer().AdditionalPorts {
		path := path.Child("apiServerLoadBalancer", "additionalPorts").Index(i)
		if int(port) == spec.APIPort() {
			faults = append(faults, invalid(path, "%d is the API's own port, which always has a listener; remove it", port).WithOrigin(Ignored)...)
			continue
		}
		faults = append(faults, checkPeerPort(path, int(port))...)
	}
	return faults
}
