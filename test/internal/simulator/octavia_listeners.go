package simulator

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
)

// firstPeerPort is the first of the ports that amphorae open to everyone, one for each listener.
const firstPeerPort = 1025

func (c *Cloud) listeners() *octaviaKind {
	return &octaviaKind{
		kind: Listener, path: "/listeners",
		defaults: doc{
			"name": "", "description": "", "admin_state_up": true, "loadbalancer_id": "", "protocol": "", "protocol_port": nil,
			"allowed_cidrs": nil, "default_pool_id": nil, "connection_limit": -1, "insert_headers": doc{},
			"timeout_client_data": 50000, "timeout_member_connect": 5000, "timeout_member_data": 50000, "timeout_tcp_inspect": 0,
		},
		mutable: []string{
			"description", "allowed_cidrs", "default_pool_id", "connection_limit", "insert_headers",
			"timeout_client_data", "timeout_member_connect", "timeout_member_data", "timeout_tcp_inspect",
		},
		create: c.createListener,
		update: c.updateListener,
		expand: func(listener *resource) doc { return doc{"loadbalancers": []doc{{"id": listener.parent.id}}} },
	}
}

func (c *Cloud) createListener(r *call, listener *resource) *refusal {
	if refused := cmp.Or(
		checkOneOf(listener.doc, "protocol", "TCP", "HTTP", "HTTPS", "UDP", "SCTP"),
		checkBetween(listener.doc, "protocol_port", 1, 65535),
		c.adopt(r, listener, LoadBalancer, listener.str("loadbalancer_id")),
	); refused != nil {
		return refused
	}
	siblings, port := listener.parent.kids(Listener), listener.num("protocol_port")
	for _, other := range siblings {
		if other.num("protocol_port") == port && other.str("protocol") == listener.str("protocol") {
			return refuse(http.StatusConflict, "",
				"Another Listener on this Load Balancer is already using protocol %s and protocol_port %d", other.str("protocol"), port)
		}
	}
	if refused := c.updateListener(r, listener, listener.doc); refused != nil {
		return refused
	}
	peerPort := firstPeerPort
	for slices.ContainsFunc(siblings, func(other *resource) bool { return other.filter.peerPort == peerPort }) {
		peerPort++
	}
	listener.filter = &filterState{peerPort: peerPort}
	listener.project.listeners = append(listener.project.listeners, listener)
	return nil
}

func (c *Cloud) updateListener(r *call, listener *resource, change doc) *refusal {
	lb := listener.parent
	if id := change.str("default_pool_id"); id != "" && (c.byID[id] == nil || c.byID[id].parent != lb) {
		return refuse(http.StatusNotFound, "", "Pool %s not found.", id)
	}
	if !change.has("allowed_cidrs") {
		return nil
	}
	if len(change.strs("allowed_cidrs")) > 0 && len(lb.strs(vipGroups)) > 0 {
		return invalid("Allowed CIDRs are not allowed when using custom VIP Security Groups.")
	}
	var requested []string
	for _, text := range change.strs("allowed_cidrs") {
		prefix, ok := parseRange(text)
		if !ok {
			return invalidField("allowed_cidrs", fmt.Sprintf("Value: '%s'. Value should be IPv4 or IPv6 CIDR format", text))
		}
		if prefix.Addr().Is4() != lb.addr("vip_address").Is4() {
			return invalid("CIDR %s IP version incompatible with VIP %s IP version.", prefix.Masked(), lb.str("vip_address"))
		}
		requested = append(requested, prefix.Masked().String())
	}
	switch unique := sortedSet(requested); {
	case len(unique) == 0:
		change["allowed_cidrs"] = nil
	case lb.str("provider") == "ovn" || lb.str("provider") == "no-cidrs":
		return unsupported(lb, "allowed_cidrs option")
	case len(unique) < len(requested) && r.Method == http.MethodPut:
		return refuse(http.StatusInternalServerError, "", "(pymysql.err.IntegrityError) (1062, \"Duplicate entry for key 'PRIMARY'\")")
	default:
		change["allowed_cidrs"] = unique
	}
	return nil
}
