package capo

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"

	"github.com/portcullis-capi/portcullis/internal/migrate/adoption"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// CloudClients reach the simulator or a real cloud. Image is not used.
type CloudClients = simulator.Clients

// CloudSpec describes a cluster whose resources are to be made as CAPO makes them.
type CloudSpec struct {
	// Namespace and Cluster name the Cluster API Cluster.
	Namespace, Cluster string
	ExternalNetworkID  string
	// CIDR is the managed subnet's. NetworkID and SubnetID are the user's, instead.
	CIDR, NetworkID, SubnetID string
	// RouterID and FloatingIP, if set, are the user's router and the user's address for the API.
	RouterID, FloatingIP string

	NoLoadBalancer bool
	// Provider is Octavia's.
	Provider string
	// Ports are the API's, then the additional ones. The default is 6443.
	Ports []int
	// AllowedCIDRs are the spec's. The subnet, the router and the bastion are added to them.
	AllowedCIDRs []string
	Tags         []string

	ImageID, FlavorID string
	// OldBastionPorts gives the bastion's port the namespace as a prefix, as release 0.10 did.
	Bastion, OldBastionPorts bool
	Machines                 []CloudMachine
}

// Made is what Build made. It has no ID of what the user supplied, but for the network's and subnet's.
type Made struct {
	NetworkID, SubnetID, RouterID string
	RouterIPs                     []string
	// SecurityGroups are by role: controlplane, worker or bastion.
	SecurityGroups                 map[string]string
	LoadBalancerID, VIP, VIPPortID string
	// ListenerIDs, PoolIDs and MonitorIDs are by port.
	ListenerIDs, PoolIDs, MonitorIDs map[int]string
	// AllowedCIDRs are the listeners'.
	AllowedCIDRs             []string
	FloatingIPID, FloatingIP string
	Bastion                  *MadeServer
	Machines                 map[string]*MadeServer

	cloud CloudClients
	spec  CloudSpec
	ids   []string
}

// IDs returns those of everything that was made, sorted, but for the groups' rules.
func (m *Made) IDs() []string { return slices.Sorted(slices.Values(m.ids)) }

// Recorded is what CAPO would have in the OpenStackCluster's status.
func (m *Made) Recorded() adoption.Recorded {
	recorded := adoption.Recorded{Router: m.RouterID, LoadBalancer: m.LoadBalancerID, SecurityGroups: maps.Clone(m.SecurityGroups)}
	if m.spec.NetworkID == "" {
		recorded.Network, recorded.Subnet = m.NetworkID, m.SubnetID
	}
	if m.Bastion != nil {
		recorded.Server, recorded.Ports = m.Bastion.ID, m.Bastion.PortIDs
	}
	return recorded
}

// Build makes a cluster's resources, and waits until they are ACTIVE. With an
// error, it returns what it had made by then.
func Build(ctx context.Context, cloud CloudClients, spec CloudSpec) (*Made, error) {
	if len(spec.Ports) == 0 {
		spec.Ports = []int{6443}
	}
	m := &Made{
		NetworkID: spec.NetworkID, SubnetID: spec.SubnetID, SecurityGroups: map[string]string{}, Machines: map[string]*MadeServer{},
		ListenerIDs: map[int]string{}, PoolIDs: map[int]string{}, MonitorIDs: map[int]string{}, cloud: cloud, spec: spec,
	}
	b := &cloudBuilder{Made: m}
	b.network(ctx)
	b.groups(ctx)
	if spec.Bastion {
		b.bastion(ctx)
	}
	if !spec.NoLoadBalancer {
		b.loadBalancer(ctx)
	}
	b.apiAddress(ctx)
	for _, machine := range spec.Machines {
		b.machine(ctx, machine)
	}
	return m, b.err
}

func (m *Made) fullName() string    { return m.spec.Namespace + "-" + m.spec.Cluster }
func (m *Made) networkName() string { return "k8s-clusterapi-cluster-" + m.fullName() }

func cloudDescription(name string) string {
	return "Created by cluster-api-provider-openstack cluster " + name
}

func (b *cloudBuilder) network(ctx context.Context) {
	if b.spec.NetworkID != "" {
		b.spec.CIDR = b.call(ctx, b.cloud.Network, "GET", "subnets/"+b.SubnetID, nil).sub("subnet").text("cidr")
		return
	}
	name, description := b.networkName(), cloudDescription(b.fullName())
	b.NetworkID = b.inNeutron(ctx, "network", cloudFields{"name": name}).text("id")
	b.SubnetID = b.inNeutron(ctx, "subnet", cloudFields{
		"name": name, "description": description, "network_id": b.NetworkID, "cidr": b.spec.CIDR, "ip_version": 4,
	}).text("id")
	if b.spec.RouterID == "" {
		b.RouterID = b.inNeutron(ctx, "router", cloudFields{
			"name": name, "description": description, "external_gateway_info": cloudFields{"network_id": b.spec.ExternalNetworkID},
		}).text("id")
	}
	router := "routers/" + cmp.Or(b.spec.RouterID, b.RouterID)
	b.call(ctx, b.cloud.Network, "PUT", router+"/add_router_interface", cloudFields{"subnet_id": b.SubnetID})
	for _, ip := range b.call(ctx, b.cloud.Network, "GET", router, nil).sub("router").sub("external_gateway_info").list("external_fixed_ips") {
		b.RouterIPs = append(b.RouterIPs, ip.text("ip_address"))
	}
}

func (b *cloudBuilder) groups(ctx context.Context) {
	roles := []string{"controlplane", "worker"}
	if b.spec.Bastion {
		roles = append(roles, "bastion")
	}
	var rules []cloudFields
	for _, role := range roles {
		group := b.inNeutron(ctx, "security_group", cloudFields{"name": "k8s-cluster-" + b.fullName() + "-secgroup-" + role, "description": "Cluster API managed group"})
		b.SecurityGroups[role] = group.text("id")
		for _, rule := range group.list("security_group_rules") {
			b.call(ctx, b.cloud.Network, "DELETE", "security-group-rules/"+rule.text("id"), nil)
		}
		for _, family := range []string{"IPv4", "IPv6"} {
			rules = append(rules, cloudFields{"security_group_id": group.text("id"), "description": "Full open", "direction": "egress", "ethertype": family})
		}
	}
	// A source is a role, a range, or "" for anyone.
	admit := func(role, description, protocol string, first, last int, sources ...string) {
		for _, source := range sources {
			rule := cloudFields{
				"security_group_id": b.SecurityGroups[role], "description": description, "direction": "ingress", "ethertype": "IPv4",
				"protocol": protocol, "port_range_min": first, "port_range_max": last,
			}
			if id, isRole := b.SecurityGroups[source]; isRole {
				rule["remote_group_id"] = id
			} else if source != "" {
				rule["remote_ip_prefix"] = source
			}
			rules = append(rules, rule)
		}
	}
	admit("controlplane", "Kubernetes API", "tcp", b.spec.Ports[0], b.spec.Ports[0], "")
	for _, port := range b.spec.Ports[1:] {
		admit("controlplane", "Additional port", "tcp", port, port, "")
	}
	admit("controlplane", "Etcd", "tcp", 2379, 2380, "controlplane")
	for _, protocol := range []string{"tcp", "udp"} {
		admit("worker", "Node Port Services", protocol, 30000, 32767, b.spec.CIDR, "controlplane", "worker")
	}
	for _, role := range roles[:2] {
		admit(role, "Kubelet API", "tcp", 10250, 10250, "controlplane", "worker")
		admit(role, "SSH", "tcp", 22, 22, roles[2:]...)
	}
	if b.spec.Bastion {
		admit("bastion", "SSH", "tcp", 22, 22, "")
	}
	for _, group := range roles { // Neutron takes one group's rules at a time.
		own := slices.DeleteFunc(slices.Clone(rules), func(rule cloudFields) bool { return rule["security_group_id"] != b.SecurityGroups[group] })
		b.call(ctx, b.cloud.Network, "POST", "security-group-rules", cloudFields{"security_group_rules": own})
	}
}

func (b *cloudBuilder) loadBalancer(ctx context.Context) {
	fields := cloudFields{"name": b.networkName() + "-kubeapi", "description": cloudDescription(b.fullName()), "vip_subnet_id": b.SubnetID}
	if b.spec.Provider != "" {
		fields["provider"] = b.spec.Provider
	}
	lb := b.inOctavia(ctx, "loadbalancers", "loadbalancer", fields)
	b.VIP, b.VIPPortID = lb.text("vip_address"), lb.text("vip_port_id")

	method := "ROUND_ROBIN"
	if b.spec.Provider == "ovn" {
		method = "SOURCE_IP_PORT"
	} else if len(b.spec.AllowedCIDRs) > 0 {
		b.AllowedCIDRs = b.mergedList()
	}
	for _, port := range b.spec.Ports {
		name := b.listenerName(port)
		listener := cloudFields{"name": name, "loadbalancer_id": b.LoadBalancerID, "protocol": "TCP", "protocol_port": port}
		if b.AllowedCIDRs != nil {
			listener["allowed_cidrs"] = b.AllowedCIDRs
		}
		b.ListenerIDs[port] = b.inOctavia(ctx, "listeners", "listener", listener).text("id")
		b.PoolIDs[port] = b.inOctavia(ctx, "pools", "pool", cloudFields{"name": name, "listener_id": b.ListenerIDs[port], "protocol": "TCP", "lb_algorithm": method}).text("id")
		b.MonitorIDs[port] = b.inOctavia(ctx, "healthmonitors", "healthmonitor", cloudFields{
			"name": name, "pool_id": b.PoolIDs[port], "type": "TCP", "delay": 10, "timeout": 5, "max_retries": 5, "max_retries_down": 3,
		}).text("id")
	}
}

// mergedList drops what is not an IPv4 address or range, as CAPO does.
func (m *Made) mergedList() []string {
	entries := slices.Concat(m.spec.AllowedCIDRs, m.RouterIPs, []string{m.spec.CIDR})
	if m.Bastion != nil {
		entries = append(entries, m.Bastion.Address, m.Bastion.FloatingIP)
	}
	var list []string
	for _, entry := range entries {
		if _, err := netip.ParseAddr(entry); err == nil {
			entry += "/32"
		}
		if prefix, err := netip.ParsePrefix(entry); err == nil && prefix.Addr().Is4() {
			list = append(list, prefix.Masked().String())
		}
	}
	slices.Sort(list)
	return slices.Compact(list)
}

func (b *cloudBuilder) apiAddress(ctx context.Context) {
	if b.FloatingIP = b.spec.FloatingIP; b.FloatingIP == "" {
		b.FloatingIPID, b.FloatingIP = b.floatingIP(ctx)
	}
	if b.VIPPortID != "" {
		b.attach(ctx, b.FloatingIP, b.VIPPortID)
	}
}

func (b *cloudBuilder) floatingIP(ctx context.Context) (id, address string) {
	ip := b.inNeutron(ctx, "floatingip", cloudFields{"floating_network_id": b.spec.ExternalNetworkID, "description": cloudDescription(b.fullName())})
	return ip.text("id"), ip.text("floating_ip_address")
}

// attach leaves a floating IP that is already on a port where it is.
func (b *cloudBuilder) attach(ctx context.Context, address, portID string) {
	for _, ip := range b.call(ctx, b.cloud.Network, "GET", "floatingips?floating_ip_address="+address, nil).list("floatingips") {
		if ip.text("port_id") == "" {
			b.call(ctx, b.cloud.Network, "PUT", "floatingips/"+ip.text("id"), cloudFields{"floatingip": cloudFields{"port_id": portID}})
		}
	}
}
