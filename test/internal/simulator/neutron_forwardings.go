package simulator

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// forwardings is the field of a floating IP that holds its port forwardings.
const forwardings = "port_forwardings"

// portRange is the ports on one side of a forwarding.
type portRange struct{ first, last int }

func (r portRange) contains(port int) bool { return r.first <= port && port <= r.last }

// rangeOf reads the side "internal" or "external", given as a port or as a range.
func rangeOf(forwarding doc, side string) portRange {
	text := cmp.Or(forwarding.str(side+"_port_range"), strconv.Itoa(forwarding.num(side+"_port")))
	from, to, _ := strings.Cut(text, ":")
	first, _ := strconv.Atoi(from)
	last, _ := strconv.Atoi(cmp.Or(to, from))
	return portRange{first, last}
}

func (c *Cloud) forwardingRoutes() map[string]handler {
	const path = " /v2.0/floatingips/{id}/port_forwardings"
	under := func(handle func(*call, *resource) (any, *refusal)) handler {
		return needing(PortForwarding, c.neutronItem(c.floatingIPs(), func(r *call, _ *neutronKind, floating *resource) (any, *refusal) {
			return handle(r, floating)
		}))
	}
	return map[string]handler{
		"POST" + path: under(c.createForwarding),
		"GET" + path: under(func(r *call, floating *resource) (any, *refusal) {
			listed := where(floating.docs(forwardings), func(forwarding doc) bool { return passes(forwarding, r.filters()) })
			return doc{forwardings: each(listed, func(forwarding doc) doc { return r.trim(forwarding.with(nil)) })}, nil
		}),
		"GET" + path + "/{forwarding}":    under(c.forwardingItem),
		"DELETE" + path + "/{forwarding}": under(c.forwardingItem),
	}
}

func (c *Cloud) forwardingItem(r *call, floating *resource) (any, *refusal) {
	id := r.PathValue("forwarding")
	found := where(floating.docs(forwardings), func(forwarding doc) bool { return forwarding.str("id") == id })
	switch {
	case len(found) == 0:
		return nil, refuse(http.StatusNotFound, "PortForwardingNotFound", "Port Forwarding %s could not be found.", id)
	case r.Method == http.MethodDelete:
		c.dropForwardings(floating, "id", id)
		return nil, nil
	}
	return doc{"port_forwarding": r.trim(found[0].with(nil))}, nil
}

func (c *Cloud) createForwarding(r *call, floating *resource) (any, *refusal) {
	forwarding := doc{"description": "", "protocol": "tcp"}.with(r.body.sub("port_forwarding")).with(doc{"id": newID()})
	portID := forwarding.str("internal_port_id")
	if refused := normaliseForwarding(forwarding, floating.docs(forwardings)); refused != nil {
		return nil, refused
	}
	switch {
	case portID == "":
		return nil, invalidInput("internal_port_id", "it is not a valid UUID")
	case floating.str("port_id") != "":
		return nil, refuse(http.StatusConflict, "FloatingIPPortAlreadyAssociated", "Floating IP %s is already associated with a port.", floating.id)
	case len(c.having(FloatingIP, "port_id", portID)) > 0:
		return nil, refuse(http.StatusConflict, "PortHasBindingFloatingIP",
			"Cannot create port forwarding with port %s, as that port already has a binding floating IP.", portID)
	}
	attachment, refused := c.attachment(r, floating, doc{"port_id": portID, "fixed_ip_address": forwarding.str("internal_ip_address")})
	if refused != nil {
		return nil, refuse(http.StatusBadRequest, "BadRequest", "Bad port_forwarding request: %s", refused.message)
	}
	forwarding["internal_ip_address"] = attachment["fixed_ip_address"]
	// Neutron itself leaves the status DOWN, so that says nothing about who can connect.
	floating.revise(doc{forwardings: append(floating.docs(forwardings), forwarding), "router_id": attachment["router_id"]})
	c.syncSocketsBehind(portID)
	return doc{"port_forwarding": forwarding}, nil
}

// normaliseForwarding gives each side its range, and its port if it is a single one.
func normaliseForwarding(forwarding doc, others []doc) *refusal {
	forwarding["protocol"] = strings.ToLower(forwarding.str("protocol"))
	inside, outside := rangeOf(forwarding, "internal"), rangeOf(forwarding, "external")
	for side, ports := range map[string]portRange{"internal": inside, "external": outside} {
		if ports.first < 1 || ports.last < ports.first || ports.last > 65535 {
			return invalidInput(side+"_port", "it is not between 1 and 65535")
		}
		forwarding[side+"_port_range"], forwarding[side+"_port"] = fmt.Sprintf("%d:%d", ports.first, ports.last), nil
		if ports.first == ports.last {
			forwarding[side+"_port"] = ports.first
		}
	}
	if inside.first != inside.last && inside.last-inside.first != outside.last-outside.first {
		return invalidInput("internal_port_range", "it is neither one port nor as long as the external range")
	}
	if slices.ContainsFunc(others, func(other doc) bool {
		taken := rangeOf(other, "external")
		return other.str("protocol") == forwarding.str("protocol") && (taken.contains(outside.first) || outside.contains(taken.first))
	}) {
		return refuse(http.StatusBadRequest, "BadRequest", "Bad port_forwarding request: A duplicate port forwarding entry with same attributes already exists.")
	}
	return nil
}

// dropForwardings removes those of a floating IP whose field has a value.
func (c *Cloud) dropForwardings(floating *resource, field, value string) {
	before := floating.docs(forwardings)
	kept := where(before, func(forwarding doc) bool { return forwarding.str(field) != value })
	if len(kept) == len(before) {
		return
	}
	floating.revise(doc{forwardings: kept})
	if len(kept) == 0 {
		maps.Copy(floating.doc, detached())
	}
	for _, forwarding := range before {
		c.syncSocketsBehind(forwarding.str("internal_port_id"))
	}
}

func (c *Cloud) syncSocketsBehind(portID string) {
	for _, lb := range c.having(LoadBalancer, "vip_port_id", portID) {
		c.syncSockets(lb)
	}
}

// showForwardings gives the short form that a floating IP's own body has. As in Zed,
// that leaves out ranges, so a side with several ports shows none.
func showForwardings(floating *resource) doc {
	return doc{forwardings: each(floating.docs(forwardings), func(forwarding doc) doc {
		short := forwarding.with(nil)
		maps.DeleteFunc(short, func(key string, value any) bool {
			return value == nil || key == "description" || strings.HasSuffix(key, "_range")
		})
		return short
	})}
}

func inUseByForwarding(floating *resource) *refusal {
	return refuse(http.StatusConflict, "FipInUseByPortForwarding", "Floating IP %s in use by Port Forwarding resources.", floating.id)
}
