package simulator

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

func (c *Cloud) securityGroups() *neutronKind {
	return &neutronKind{
		kind:     SecurityGroup,
		defaults: doc{"name": "", "description": "", "stateful": nil},
		derived:  doc{"shared": false},
		mutable:  []string{"stateful"},
		create: func(_ *call, group *resource) *refusal {
			if strings.EqualFold(group.str("name"), "default") {
				return refuse(http.StatusConflict, "SecurityGroupDefaultAlreadyExists", "Default security group already exists.")
			}
			settings := group.project.neutron
			if group.project.overQuota(SecurityGroupRule, group.region, 2+len(settings.templates)) {
				return overQuota(SecurityGroupRule)
			}
			if group.doc["stateful"] == nil {
				group.doc["stateful"] = !settings.stateless
			}
			c.addRulePair(group, doc{"direction": "egress"})
			c.addTemplateRules(group, settings.templates)
			return nil
		},
		update: func(_ *call, group *resource, change doc) *refusal {
			if change.has("stateful") && change.flag("stateful") != group.flag("stateful") {
				return c.checkUnused(group)
			}
			return nil
		},
		release: c.releaseGroup,
		expand: func(group *resource) doc {
			return doc{"security_group_rules": append(each(group.children, func(rule *resource) doc { return rule.doc }), c.listenerRules(group)...)}
		},
	}
}

// portsIn lists the ports that have a security group, in every project.
func (c *Cloud) portsIn(groupID string) []*resource {
	return where(c.tables[Port], func(port *resource) bool { return slices.Contains(port.strs("security_groups"), groupID) })
}

func (c *Cloud) checkUnused(group *resource) *refusal {
	if len(c.portsIn(group.id)) > 0 {
		return refuse(http.StatusConflict, "SecurityGroupInUse", "Security Group %s in use.", group.id)
	}
	return nil
}

func (c *Cloud) releaseGroup(group *resource) *refusal {
	if refused := c.checkUnused(group); refused != nil {
		return refused
	}
	if group == group.project.defaultGroups[group.region] {
		return refuse(http.StatusConflict, "SecurityGroupCannotRemoveDefault", "Insufficient rights for removing default security group.")
	}
	for _, rule := range c.having(SecurityGroupRule, "remote_group_id", group.id) {
		c.remove(rule)
	}
	return nil
}

func (c *Cloud) addDefaultGroup(project *Project, region string) *resource {
	group := c.insert(c.securityGroups().draft(project, region, doc{"name": "default", "description": "Default security group", "stateful": true}))
	c.addRulePair(group, doc{"direction": "egress"})
	c.addRulePair(group, doc{"direction": "ingress", "remote_group_id": group.id})
	return group
}

// addRulePair adds one of Neutron's own rules, for both families.
func (c *Cloud) addRulePair(group *resource, fields doc) {
	for _, ethertype := range []string{"IPv4", "IPv6"} {
		c.addRule(group, fields.with(doc{"ethertype": ethertype}))
	}
}

func (c *Cloud) addRule(group *resource, fields doc) {
	rule := c.rules().draft(group.project, group.region, fields.with(doc{"security_group_id": group.id, "description": nil}))
	rule.parent = group
	c.insert(rule)
}

func (c *Cloud) rules() *neutronKind {
	return &neutronKind{
		kind: SecurityGroupRule,
		defaults: doc{
			"description": "", "security_group_id": "", "direction": "", "ethertype": "IPv4", "protocol": nil,
			"port_range_min": nil, "port_range_max": nil, "remote_ip_prefix": nil, "remote_group_id": nil, "remote_address_group_id": nil,
		},
		create: c.createRule,
		update: func(*call, *resource, doc) *refusal {
			return refuse(http.StatusBadRequest, "HTTPBadRequest", "A security group rule cannot be updated.")
		},
		release: func(rule *resource) *refusal {
			rule.parent.revise(nil)
			return nil
		},
	}
}

func (c *Cloud) createRule(r *call, rule *resource) *refusal {
	if refused := normaliseRule(rule.doc); refused != nil {
		return refused
	}
	group, refused := c.neutronFind(r, SecurityGroup, rule.str("security_group_id"))
	if refused != nil {
		return refused
	}
	if remote := rule.str("remote_group_id"); remote != "" {
		if _, refused := c.neutronFind(r, SecurityGroup, remote); refused != nil {
			return refused
		}
	}
	key := keyOf(rule.doc)
	for _, other := range group.children {
		if keyOf(other.doc) == key {
			return refuse(http.StatusConflict, "SecurityGroupRuleExists", "Security group rule already exists. Rule id is %s.", other.id)
		}
	}
	rule.parent = group
	group.revise(nil)
	return nil
}

func checkRuleBatch(rules []doc) *refusal {
	seen := map[ruleKey]bool{}
	for _, rule := range rules {
		if rule.str("security_group_id") != rules[0].str("security_group_id") {
			return refuse(http.StatusBadRequest, "SecurityGroupNotSingleGroupRules", "Only allowed to update rules for one security profile at a time")
		}
		if seen[keyOf(rule)] {
			return refuse(http.StatusConflict, "DuplicateSecurityGroupRuleInPost", "Duplicate Security Group Rule in POST.")
		}
		seen[keyOf(rule)] = true
	}
	return nil
}

var protocolNumbers = map[string]int{
	"ah": 51, "dccp": 33, "egp": 8, "esp": 50, "gre": 47, "hopopt": 0, "icmp": 1, "icmpv6": 58, "igmp": 2, "ip": 0, "ipip": 4,
	"ipv6-encap": 41, "ipv6-frag": 44, "ipv6-icmp": 58, "ipv6-nonxt": 59, "ipv6-opts": 60, "ipv6-route": 43,
	"ospf": 89, "pgm": 113, "rsvp": 46, "sctp": 132, "tcp": 6, "udp": 17, "udplite": 136, "vrrp": 112,
}

const anyProtocol, badProtocol = -1, -2

func protocolNumber(rule doc) int {
	if rule["protocol"] == nil {
		return anyProtocol
	}
	name := strings.ToLower(fmt.Sprint(rule["protocol"]))
	if number, known := protocolNumbers[name]; known {
		return number
	}
	if number, err := strconv.ParseUint(name, 10, 8); err == nil {
		return int(number)
	}
	return badProtocol
}

// ruleKey is what makes two rules the same to Neutron: a protocol's name equals
// its number, /0 equals no prefix, and the description does not count.
type ruleKey struct {
	direction, ethertype, prefix, group string
	protocol, first, last               int
}

func keyOf(rule doc) ruleKey {
	key := ruleKey{
		direction: rule.str("direction"), ethertype: cmp.Or(rule.str("ethertype"), "IPv4"),
		prefix: rule.str("remote_ip_prefix"), group: rule.str("remote_group_id"),
		protocol: protocolNumber(rule), first: rule.num("port_range_min"), last: rule.num("port_range_max"),
	}
	if strings.HasSuffix(key.prefix, "/0") {
		key.prefix = ""
	}
	return key
}

func normaliseRule(rule doc) *refusal {
	protocol := protocolNumber(rule)
	switch {
	case rule.str("direction") != "ingress" && rule.str("direction") != "egress":
		return invalidInput("direction", "it is not in ['ingress', 'egress']")
	case rule.str("ethertype") != "IPv4" && rule.str("ethertype") != "IPv6":
		return invalidInput("ethertype", "it is not in ['IPv4', 'IPv6']")
	case protocol == badProtocol:
		return refuse(http.StatusBadRequest, "SecurityGroupRuleInvalidProtocol", "Security group rule protocol %v not supported.", rule["protocol"])
	case rule.str("ethertype") == "IPv4" && slices.Contains([]int{41, 43, 44, 58, 59, 60}, protocol):
		return refuse(http.StatusBadRequest, "SecurityGroupEthertypeConflictWithProtocol", "Invalid ethertype IPv4 for protocol %v.", rule["protocol"])
	case rule.str("remote_ip_prefix") != "" && rule.str("remote_group_id") != "":
		return refuse(http.StatusBadRequest, "SecurityGroupMultipleRemoteEntites", "Only one of remote_ip_prefix or remote_group_id may be provided.")
	}
	if protocol != anyProtocol {
		rule["protocol"] = strings.ToLower(fmt.Sprint(rule["protocol"]))
	}
	modern := map[string]string{"icmp": "ipv6-icmp", "icmpv6": "ipv6-icmp", "1": "58"}[rule.str("protocol")]
	if modern != "" && rule.str("ethertype") == "IPv6" {
		rule["protocol"] = modern
	}
	if text := rule.str("remote_ip_prefix"); text != "" {
		prefix, ok := parseRange(text)
		if !ok {
			return refuse(http.StatusBadRequest, "InvalidCIDR", "Invalid CIDR %s given as IP prefix.", text)
		}
		if rule.str("ethertype") != fmt.Sprintf("IPv%d", ipVersion(prefix.Addr())) {
			return refuse(http.StatusBadRequest, "SecurityGroupRuleParameterConflict",
				"Conflicting value ethertype %s for CIDR %s", rule.str("ethertype"), text)
		}
		// Unlike Octavia, Neutron keeps the host bits.
		rule["remote_ip_prefix"] = prefix.String()
	}
	return normalisePorts(rule, protocol)
}

func normalisePorts(rule doc, protocol int) *refusal {
	first, last := rule.num("port_range_min"), rule.num("port_range_max")
	switch {
	case rule["port_range_min"] == nil && rule["port_range_max"] == nil:
	case protocol == anyProtocol:
		return refuse(http.StatusBadRequest, "SecurityGroupProtocolRequiredWithPorts", "Must also specify protocol if port range is given.")
	case protocol == 1 || protocol == 58:
		if max(first, last) > 255 || rule["port_range_min"] == nil {
			return refuse(http.StatusBadRequest, "SecurityGroupInvalidIcmpValue", "Invalid value for ICMP type or code. It must be 0 to 255.")
		}
	case !slices.Contains([]int{6, 17, 33, 132, 136}, protocol):
		return refuse(http.StatusBadRequest, "SecurityGroupInvalidProtocolForPort", "Ports cannot be specified for protocol %d.", protocol)
	case first < 1 || first > last || last > 65535:
		return refuse(http.StatusBadRequest, "SecurityGroupInvalidPortRange", "For TCP/UDP protocols, port_range_min must be <= port_range_max")
	case first == 1 && last == 65535:
		rule["port_range_min"], rule["port_range_max"] = nil, nil
	}
	return nil
}

// parseRange reads a CIDR or a bare address, and keeps its host bits.
func parseRange(text string) (netip.Prefix, bool) {
	if addr, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(addr, addr.BitLen()), true
	}
	prefix, err := netip.ParsePrefix(text)
	return prefix, err == nil
}
