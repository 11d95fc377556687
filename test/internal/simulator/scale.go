package simulator

import (
	"net/netip"
	"time"
)

// SetPace replaces the options Latency and ApplyTime, so that a large fleet can
// be built quickly and then measured at a real cloud's pace.
func (c *Cloud) SetPace(latency, applyTime time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.options.Latency, c.options.ApplyTime = latency, applyTime
}

func (c *Cloud) latency() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.options.Latency
}

// DiscardRequests empties the cloud's log and every project's.
func (c *Cloud) DiscardRequests() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.log = nil
	for _, p := range c.projects {
		p.log = nil
	}
}

// InForce gives a listener's rules if it and its load balancer are ACTIVE. It
// costs the same in a cloud of any size, and so can be polled.
func (p *Project) InForce(listenerID string) (Rules, bool) {
	defer p.lock()()
	listener, err := p.own(Listener, listenerID)
	if err != nil || listener.status() != active || listener.parent.status() != active {
		return Rules{}, false
	}
	return listener.filter.applied().sortedCopy(), true
}

// Crowd stores at once what many servers bring to Neutron: two ports and four rules each, and a group for every
// five. They have the fields that a real Neutron adds, and so its sizes. The ports take no address from a subnet.
func (p *Project) Crowd(servers int) {
	defer p.lock()()
	c, region := p.cloud, p.cloud.options.Regions[0]
	groups, ports := c.securityGroups(), c.ports()
	var group *resource
	for i := range servers {
		if i%5 == 0 {
			group = c.insert(groups.draft(p, region, doc{"name": "crowd-" + newID(), "stateful": true}))
		}
		for port := range 4 {
			rule := c.rules().draft(p, region, doc{
				"security_group_id": group.id, "direction": "ingress", "protocol": "tcp", "port_range_min": 1 + 4*i + port, "port_range_max": 1 + 4*i + port,
				"remote_group_id": group.id, "description": "Traffic between the nodes of a cluster",
				"normalized_cidr": nil, "standard_attr_id": 1_000_000 + i, "belongs_to_default_sg": false,
			})
			rule.parent = group
			c.insert(rule)
		}
		server := newID()
		for nic := range 2 {
			address := netip.AddrFrom4([4]byte{10, byte(200 + nic), byte(i >> 8), byte(i)}).String()
			c.insert(ports.draft(p, region, doc{
				"name": "crowd-" + server, "network_id": group.id, "device_id": server, "device_owner": "compute:nova", "mac_address": "fa:16:3e:00:00:00",
				"fixed_ips": []doc{{"subnet_id": group.id, "ip_address": address}}, "security_groups": []string{group.id}, "port_security_enabled": true,
				"dns_assignment":      []doc{{"ip_address": address, "hostname": "host-" + address, "fqdn": "host-" + address + ".openstacklocal."}},
				"binding:vif_details": doc{"connectivity": "l2", "port_filter": true, "ovs_hybrid_plug": false, "datapath_type": "system", "bridge_name": "br-int"},
				"extra_dhcp_opts":     []doc{}, "qos_policy_id": nil, "qos_network_policy_id": nil, "ip_allocation": "immediate",
			}))
		}
	}
}
