package simulator

import (
	"cmp"
	"net"
	"net/http"
	"net/netip"
	"slices"
)

func (c *Cloud) loadBalancers() *octaviaKind {
	return &octaviaKind{
		kind: LoadBalancer, path: "/loadbalancers",
		defaults: doc{
			"name": "", "description": "", "admin_state_up": true, "provider": nil, "flavor_id": nil, "availability_zone": nil,
			"vip_address": nil, "vip_subnet_id": nil, "vip_network_id": nil, "vip_port_id": nil, "vip_qos_policy_id": nil,
			"additional_vips": []doc{}, "listeners": nil, "pools": nil, vipGroups: []string{},
		},
		mutable: []string{"description", vipGroups},
		create:  c.createLoadBalancer,
		update: func(r *call, lb *resource, change doc) *refusal {
			if !change.has(vipGroups) {
				return nil
			}
			change[vipGroups] = change.strs(vipGroups)
			return c.checkVIPGroups(r, lb.with(change))
		},
		expand: func(lb *resource) doc {
			return doc{"listeners": references(lb.kids(Listener)), "pools": references(lb.kids(Pool))}
		},
	}
}

func (c *Cloud) createLoadBalancer(r *call, lb *resource) *refusal {
	lb.doc["provider"] = cmp.Or(lb.str("provider"), lb.project.octavia.defaultProvider, "amphora")
	flavor, zone := lb.str("flavor_id"), lb.str("availability_zone")
	switch {
	case !slices.Contains(providers, lb.str("provider")):
		return refuse(http.StatusBadRequest, "", "Provider '%s' is not enabled.", lb.str("provider"))
	case flavor != "" && !slices.Contains(each(c.options.LoadBalancerFlavors, flavorID), flavor):
		return invalid("Invalid flavor_id.")
	case zone != "" && !slices.Contains(c.options.LoadBalancerZones, zone):
		return invalid("Invalid availability zone.")
	}
	if refused := c.checkVIPGroups(r, lb.doc); refused != nil {
		return refused
	}
	lb.balancer = &balancerState{floating: map[netip.Addr]bool{}, sockets: map[netip.AddrPort]net.Listener{}}
	if refused := c.plumb(r, lb); refused != nil {
		c.removePlumbing(lb)
		return refused
	}
	return c.createGraph(r, lb)
}

// createGraph copies how badly a single-call create goes: its listeners and pools
// stay PENDING_CREATE, and a refusal leaves the VIP port behind.
func (c *Cloud) createGraph(r *call, lb *resource) *refusal {
	var graph []*resource
	add := func(k *octaviaKind, fields doc) *resource {
		res := newResource(k.kind, lb.project, lb.region, k.defaults.with(fields).with(doc{
			"loadbalancer_id": lb.id, "provisioning_status": pendingCreate, "operating_status": "OFFLINE",
		}))
		res.parent, graph = lb, append(graph, res)
		return res
	}
	for _, fields := range lb.docs("listeners") {
		listener := add(c.listeners(), fields)
		listener.filter = &filterState{}
		if refused := c.updateListener(r, listener, listener.doc); refused != nil {
			lb.balancer.plumbing = where(lb.balancer.plumbing, func(res *resource) bool { return res.id != lb.str("vip_port_id") })
			c.removePlumbing(lb)
			return refused
		}
		if pool := fields.sub("default_pool"); pool != nil {
			listener.doc["default_pool_id"] = add(c.pools(), pool).id
			delete(listener.doc, "default_pool")
		}
	}
	for _, fields := range lb.docs("pools") {
		add(c.pools(), fields)
	}
	for _, res := range graph {
		if c.insert(res).kind == Listener {
			lb.project.listeners = append(lb.project.listeners, res)
		}
	}
	return nil
}

// vipSubnet finds the subnet that the request names in one of its three ways.
func (c *Cloud) vipSubnet(r *call, lb *resource) (*resource, *refusal) {
	subnetID := lb.str("vip_subnet_id")
	switch portID, networkID := lb.str("vip_port_id"), lb.str("vip_network_id"); {
	case portID != "":
		port, refused := c.neutronFind(r, Port, portID)
		if refused != nil || len(port.docs("fixed_ips")) == 0 {
			return nil, refuse(http.StatusBadRequest, "", "Port %s not found.", portID)
		}
		subnetID = cmp.Or(subnetID, port.docs("fixed_ips")[0].str("subnet_id"))
	case networkID != "":
		network, refused := c.neutronFind(r, Network, networkID)
		if refused != nil {
			return nil, refuse(http.StatusBadRequest, "", "Network %s not found.", networkID)
		}
		usable := where(network.kids(Subnet), func(subnet *resource) bool {
			return cmp.Or(subnetID, subnet.id) == subnet.id && (lb.str("vip_address") == "" || subnet.ipam.prefix.Contains(lb.addr("vip_address")))
		})
		if len(usable) == 0 {
			return nil, invalid("Supplied network does not contain a subnet for the VIP.")
		}
		subnetID = slices.MinFunc(usable, func(a, b *resource) int { return a.num("ip_version") - b.num("ip_version") }).id
	case subnetID == "":
		return nil, invalid("VIP must contain one of: vip_port_id, vip_network_id, vip_subnet_id.")
	}
	subnet, refused := c.neutronFind(r, Subnet, subnetID)
	if refused != nil {
		return nil, refuse(http.StatusBadRequest, "", "Subnet %s not found.", subnetID)
	}
	return subnet, nil
}

// plumb makes the VIP port, which is the tenant's, and the amphora's own port and
// security group, which are Octavia's.
func (c *Cloud) plumb(r *call, lb *resource) *refusal {
	subnet, refused := c.vipSubnet(r, lb)
	if refused != nil {
		return refused
	}
	state, network := lb.balancer, subnet.parent
	if !network.flag("port_security_enabled") {
		return driverError(lb, "Port security must be enabled on the VIP network.")
	}
	group := c.insert(c.securityGroups().draft(c.operator, lb.region, doc{"name": "lb-" + lb.id, "stateful": true}))
	group.guarded, state.group, state.plumbing = lb, group, []*resource{group}
	// Octavia deletes the rules that it did not make, but only those of its listeners' protocols.
	c.addTemplateRules(group, where(lb.project.neutron.templates, func(template RuleTemplate) bool {
		return !slices.Contains([]string{"tcp", "udp", "sctp"}, template.Protocol)
	}))
	plug := func(project *Project, fields doc) (*resource, *refusal) {
		if project.overQuota(Port, lb.region, 1) {
			return nil, driverError(lb, overQuota(Port).message)
		}
		port, refused := c.addPort(project, network, fields.with(doc{"security_groups": []string{group.id}}))
		if refused != nil {
			return nil, driverError(lb, refused.message)
		}
		state.plumbing = append(state.plumbing, port)
		return port, nil
	}
	vip := c.byID[lb.str("vip_port_id")]
	if vip == nil {
		vip, refused = plug(lb.project, doc{
			"name": "octavia-lb-" + lb.id, "device_id": "lb-" + lb.id, "device_owner": "Octavia", "admin_state_up": false,
			"fixed_ips": append([]doc{{"subnet_id": subnet.id, "ip_address": lb.str("vip_address")}}, lb.docs("additional_vips")...),
		})
		if refused != nil {
			return refused
		}
	}
	if state.amphoraPort, refused = plug(c.operator, doc{
		"name": "octavia-lb-vrrp-" + newID(), "device_id": newID(), "device_owner": "Octavia", "fixed_ips": []doc{{"subnet_id": subnet.id}},
	}); refused != nil {
		return refused
	}
	fixed := vip.docs("fixed_ips")
	lb.doc = lb.with(doc{
		"vip_port_id": vip.id, "vip_network_id": network.id, "vip_subnet_id": subnet.id,
		"vip_address": fixed[0]["ip_address"], "additional_vips": fixed[1:],
	})
	for _, floating := range c.having(FloatingIP, "port_id", vip.id) {
		state.floating[floating.addr("floating_ip_address")] = true
	}
	return nil
}

// driverError is how Octavia reports any trouble with the VIP's port, even the tenant's own mistake.
func driverError(lb *resource, cause string) *refusal {
	return refuse(http.StatusInternalServerError, "", "Provider '%s' reports error: %s", lb.str("provider"), cause)
}

func (c *Cloud) removePlumbing(lb *resource) {
	for _, res := range lb.balancer.plumbing {
		// The tenant may have deleted the VIP port.
		if res.kind == Port && c.byID[res.id] != nil {
			c.unplug(res)
		}
		c.remove(res)
	}
}
