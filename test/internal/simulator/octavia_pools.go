package simulator

import (
	"cmp"
	"maps"
	"math"
	"net/http"
	"slices"
)

func (c *Cloud) pools() *octaviaKind {
	return &octaviaKind{
		kind: Pool, path: "/pools",
		defaults: doc{
			"name": "", "description": "", "admin_state_up": true, "loadbalancer_id": "", "listener_id": "",
			"protocol": "", "lb_algorithm": "", "session_persistence": nil,
		},
		mutable: []string{"description", "lb_algorithm", "session_persistence"},
		create:  c.createPool,
		update: func(_ *call, pool *resource, change doc) *refusal {
			return checkAlgorithm(pool.parent, pool.with(change))
		},
		expand: func(pool *resource) doc {
			fields := doc{
				"loadbalancers": []doc{{"id": pool.parent.id}}, "listeners": references(listenersOf(pool)),
				"members": references(pool.kids(Member)), "healthmonitor_id": nil,
			}
			for _, monitor := range pool.kids(HealthMonitor) {
				fields["healthmonitor_id"] = monitor.id
			}
			return fields
		},
	}
}

func listenersOf(pool *resource) []*resource {
	return where(pool.parent.kids(Listener), func(listener *resource) bool { return listener.str("default_pool_id") == pool.id })
}

func (c *Cloud) createPool(r *call, pool *resource) *refusal {
	var listener *resource
	if id := pool.str("listener_id"); id != "" {
		var refused *refusal
		if listener, refused = c.octaviaFind(r, Listener, id); refused != nil {
			return refused
		}
		pool.doc["loadbalancer_id"] = listener.parent.id
	}
	if pool.str("loadbalancer_id") == "" {
		return invalid("Must provide at least one of: loadbalancer_id, listener_id")
	}
	if listener != nil && listener.str("default_pool_id") != "" {
		return refuse(http.StatusConflict, "", "This listener already has a default pool")
	}
	if refused := cmp.Or(
		checkOneOf(pool.doc, "protocol", "TCP", "HTTP", "HTTPS", "PROXY", "PROXYV2", "UDP", "SCTP"),
		c.adopt(r, pool, LoadBalancer, pool.str("loadbalancer_id")),
	); refused != nil {
		return refused
	}
	if refused := checkAlgorithm(pool.parent, pool.doc); refused != nil {
		return refused
	}
	delete(pool.doc, "listener_id")
	if listener != nil {
		listener.doc["default_pool_id"] = pool.id
	}
	return nil
}

func checkAlgorithm(lb *resource, pool doc) *refusal {
	if refused := checkOneOf(pool, "lb_algorithm", "ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"); refused != nil {
		return refused
	}
	switch algorithm, ovn := pool.str("lb_algorithm"), lb.str("provider") == "ovn"; {
	case ovn && algorithm != "SOURCE_IP_PORT":
		return unsupported(lb, algorithm+" algorithm")
	case !ovn && algorithm == "SOURCE_IP_PORT":
		return refuse(http.StatusNotImplemented, "",
			"Provider '%s' does not support a requested option: Amphora provider does not support %s algorithm.", lb.str("provider"), algorithm)
	}
	return nil
}

func (c *Cloud) healthMonitors() *octaviaKind {
	check := func(monitor doc) *refusal {
		return cmp.Or(
			checkOneOf(monitor, "type", "TCP", "HTTP", "HTTPS", "PING", "TLS-HELLO", "UDP-CONNECT", "SCTP"),
			checkBetween(monitor, "delay", 0, math.MaxInt32), checkBetween(monitor, "timeout", 0, math.MaxInt32),
			checkBetween(monitor, "max_retries", 1, 10), checkBetween(monitor, "max_retries_down", 1, 10),
		)
	}
	return &octaviaKind{
		kind: HealthMonitor, path: "/healthmonitors",
		defaults: doc{
			"name": "", "admin_state_up": true, "pool_id": "", "type": "", "delay": nil, "timeout": nil,
			"max_retries": nil, "max_retries_down": 3, "http_method": nil, "url_path": nil, "expected_codes": nil,
		},
		mutable: []string{"delay", "timeout", "max_retries", "max_retries_down", "http_method", "url_path", "expected_codes"},
		create: func(r *call, monitor *resource) *refusal {
			if refused := cmp.Or(check(monitor.doc), c.adopt(r, monitor, Pool, monitor.str("pool_id"))); refused != nil {
				return refused
			}
			if len(monitor.parent.kids(HealthMonitor)) > 0 {
				return refuse(http.StatusConflict, "", "This pool already has a health monitor")
			}
			return nil
		},
		update: func(_ *call, monitor *resource, change doc) *refusal { return check(monitor.with(change)) },
		expand: func(monitor *resource) doc { return doc{"pools": []doc{{"id": monitor.parent.id}}} },
	}
}

func (c *Cloud) members() *octaviaKind {
	return &octaviaKind{
		kind: Member, path: "/pools/{pool}/members",
		defaults: doc{
			"name": "", "admin_state_up": true, "address": "", "protocol_port": nil, "subnet_id": nil,
			"weight": 1, "backup": false, "monitor_address": nil, "monitor_port": nil,
		},
		mutable: []string{"weight", "backup", "monitor_address", "monitor_port"},
		create: func(r *call, member *resource) *refusal {
			if refused := c.checkMember(r, member); refused != nil {
				return refused
			}
			if twin(member.parent.kids(Member), member) != nil {
				return duplicateMember(member)
			}
			return nil
		},
	}
}

func (c *Cloud) checkMember(r *call, member *resource) *refusal {
	if !member.addr("address").IsValid() {
		return invalidField("address", "Value should be IPv4 or IPv6 format")
	}
	if id := member.str("subnet_id"); id != "" {
		if _, refused := c.neutronFind(r, Subnet, id); refused != nil {
			return refuse(http.StatusBadRequest, "", "Subnet %s not found.", id)
		}
	}
	return cmp.Or(checkBetween(member.doc, "protocol_port", 1, 65535), c.adopt(r, member, Pool, r.PathValue("pool")))
}

// twin finds the member that has the same address and port.
func twin(members []*resource, member *resource) *resource {
	for _, other := range members {
		if other.addr("address") == member.addr("address") && other.num("protocol_port") == member.num("protocol_port") {
			return other
		}
	}
	return nil
}

func duplicateMember(member *resource) *refusal {
	return refuse(http.StatusConflict, "",
		"Another member on this pool is already using ip %s on protocol_port %d", member.str("address"), member.num("protocol_port"))
}

// replaceMembers is the batch PUT.
func (c *Cloud) replaceMembers(r *call) (any, *refusal) {
	pool, refused := c.octaviaFind(r, Pool, r.PathValue("pool"))
	if refused != nil {
		return nil, refused
	}
	if refused := checkUnlocked(pool); refused != nil {
		return nil, refused
	}
	var wanted []*resource
	batch, current := r.body.docs("members"), pool.kids(Member)
	for _, fields := range batch {
		member, refused := c.octaviaDraft(r, c.members(), fields)
		if refused == nil {
			refused = c.checkMember(r, member)
		}
		if refused == nil && twin(wanted, member) != nil {
			refused = duplicateMember(member)
		}
		if refused != nil {
			return nil, refused
		}
		wanted = append(wanted, member)
	}
	dropped := where(current, func(member *resource) bool { return twin(wanted, member) == nil && !r.queryFlag("additive_only") })
	added := where(wanted, func(member *resource) bool { return twin(current, member) == nil })
	if pool.project.overQuota(Member, pool.region, len(added)-len(dropped)) {
		return nil, quotaMet(Member)
	}
	for i, member := range wanted {
		if kept := twin(current, member); kept != nil {
			maps.Copy(kept.doc, batch[i])
		} else {
			c.insert(member)
		}
	}
	for _, member := range dropped {
		member.setStatus(pendingDelete)
	}
	c.work(slices.Concat([]*resource{pool}, added, dropped)...)
	r.status = http.StatusAccepted
	return nil, nil
}
