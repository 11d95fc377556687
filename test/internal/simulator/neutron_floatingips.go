package simulator

import (
	"cmp"
	"maps"
	"net/http"
)

func (c *Cloud) floatingIPs() *neutronKind {
	return &neutronKind{
		kind: FloatingIP,
		defaults: doc{
			"description": "", "floating_network_id": "", "floating_ip_address": nil, "subnet_id": nil, "port_id": nil, "fixed_ip_address": nil,
		},
		derived:   doc{"status": "DOWN", "router_id": nil},
		mutable:   []string{"port_id", "fixed_ip_address"},
		adminOnly: []string{"floating_ip_address"},
		create:    c.createFloatingIP,
		update: func(r *call, floating *resource, change doc) *refusal {
			// An empty change detaches too.
			if len(change) > 0 && !change.has("port_id") {
				return nil
			}
			if len(floating.docs(forwardings)) > 0 {
				if change.str("port_id") != "" {
					return inUseByForwarding(floating)
				}
				return nil
			}
			attachment, refused := c.attachment(r, floating, change)
			if refused != nil {
				return refused
			}
			c.detach(floating)
			maps.Copy(change, attachment)
			c.attach(floating, attachment)
			return nil
		},
		expand: showForwardings,
		release: func(floating *resource) *refusal {
			if len(floating.docs(forwardings)) > 0 {
				return inUseByForwarding(floating)
			}
			c.detach(floating)
			for _, subnet := range c.byID[floating.str("floating_network_id")].kids(Subnet) {
				delete(subnet.ipam.used, floating.addr("floating_ip_address"))
			}
			return nil
		},
	}
}

func (c *Cloud) createFloatingIP(r *call, floating *resource) *refusal {
	network, refused := c.externalNetwork(r, floating.str("floating_network_id"))
	if refused != nil {
		return refused
	}
	attachment, refused := c.attachment(r, floating, floating.doc)
	if refused != nil {
		return refused
	}
	wanted := oneOfEach(network, 4)
	if len(wanted) == 0 {
		return refuse(http.StatusBadRequest, "BadRequest", "Bad floatingip request: Network %s does not contain any IPv4 subnet.", network.id)
	}
	if floating.str("floating_ip_address") != "" || floating.str("subnet_id") != "" {
		wanted = []doc{{"subnet_id": floating.str("subnet_id"), "ip_address": floating.str("floating_ip_address")}}
	}
	fixed, refused := c.allocate(network, wanted)
	if refused != nil {
		return refused
	}
	delete(floating.doc, "subnet_id")
	floating.doc["floating_ip_address"] = fixed[0]["ip_address"]
	c.attach(floating, attachment)
	return nil
}

// attachment works out the fields that a floating IP has on the port that is wanted.
func (c *Cloud) attachment(r *call, floating *resource, wanted doc) (doc, *refusal) {
	if wanted.str("port_id") == "" {
		return detached(), nil
	}
	port, refused := c.neutronFind(r, Port, wanted.str("port_id"))
	if refused != nil {
		return nil, refused
	}
	candidates := where(port.docs("fixed_ips"), func(ip doc) bool {
		return ip.addr("ip_address").Is4() && cmp.Or(wanted.str("fixed_ip_address"), ip.str("ip_address")) == ip.str("ip_address")
	})
	if len(candidates) != 1 {
		return nil, refuse(http.StatusBadRequest, "BadRequest",
			"Bad floatingip request: Port %s must have exactly one matching fixed IPv4 address.", port.id)
	}
	address, subnetID, networkID := candidates[0].str("ip_address"), candidates[0].str("subnet_id"), floating.str("floating_network_id")
	for _, other := range c.having(FloatingIP, "port_id", port.id) {
		if other != floating && other.str("fixed_ip_address") == address && other.str("floating_network_id") == networkID {
			return nil, refuse(http.StatusConflict, "FloatingIPPortAlreadyAssociated",
				"Cannot associate floating IP %s with port %s using fixed IP %s, as that fixed IP already has a floating IP on external network %s.",
				floating.id, port.id, address, networkID)
		}
	}
	for _, router := range c.routersOf(c.byID[subnetID]) {
		if gatewayOn(router, networkID) != nil {
			return doc{"port_id": port.id, "fixed_ip_address": address, "router_id": router.id, "status": "ACTIVE"}, nil
		}
	}
	return nil, refuse(http.StatusNotFound, "ExternalGatewayForFloatingIPNotFound",
		"External network %s is not reachable from subnet %s.  Therefore, cannot associate Port %s with a Floating IP.",
		networkID, subnetID, port.id)
}

func detached() doc {
	return doc{"port_id": nil, "fixed_ip_address": nil, "router_id": nil, "status": "DOWN"}
}

func (c *Cloud) attach(floating *resource, attachment doc) {
	maps.Copy(floating.doc, attachment)
	for _, lb := range c.having(LoadBalancer, "vip_port_id", floating.str("port_id")) {
		lb.balancer.floating[floating.addr("floating_ip_address")] = true
		c.syncSockets(lb)
	}
}

func (c *Cloud) detach(floating *resource) {
	portID := floating.str("port_id")
	maps.Copy(floating.doc, detached())
	for _, lb := range c.having(LoadBalancer, "vip_port_id", portID) {
		delete(lb.balancer.floating, floating.addr("floating_ip_address"))
		c.syncSockets(lb)
	}
}
