package simulator

import (
	"fmt"
	"net/netip"
	"strings"
)

// DefaultToStatelessGroups makes the project's new security groups stateless, unless they ask to be stateful.
func (p *Project) DefaultToStatelessGroups() {
	defer p.lock()()
	p.neutron.stateless = true
}

// RuleTemplate is an ingress rule that the operator puts in every new security group.
type RuleTemplate struct {
	// Protocol is empty for any.
	Protocol string
	// Port is 0 for any.
	Port int
	// Remote is zero for all of IPv4.
	Remote netip.Prefix
}

// AddRuleTemplate turns DefaultRules on, and adds a rule to the project's later security groups and
// to Octavia's groups for its later load balancers. Octavia deletes it if it is for tcp, udp or sctp.
func (p *Project) AddRuleTemplate(template RuleTemplate) {
	p.SetExtension(DefaultRules, true)
	defer p.lock()()
	template.Protocol = strings.ToLower(template.Protocol)
	p.neutron.templates = append(p.neutron.templates, template)
}

func (t RuleTemplate) fields() doc {
	fields := doc{"direction": "ingress", "ethertype": "IPv4"}
	if t.Protocol != "" {
		fields["protocol"] = t.Protocol
	}
	if t.Port != 0 {
		fields["port_range_min"], fields["port_range_max"] = t.Port, t.Port
	}
	if t.Remote.IsValid() {
		fields["ethertype"], fields["remote_ip_prefix"] = ethertypeOf(t.Remote.Addr()), t.Remote.String()
	}
	return fields
}

func ethertypeOf(addr netip.Addr) string { return fmt.Sprintf("IPv%d", ipVersion(addr)) }

func (c *Cloud) addTemplateRules(group *resource, templates []RuleTemplate) {
	for _, template := range templates {
		c.addRule(group, template.fields())
	}
}

// listTemplates lists the four templates that Neutron comes with, and the project's.
func listTemplates(r *call) (any, *refusal) {
	var all []doc
	for _, ethertype := range []string{"IPv4", "IPv6"} {
		all = append(all,
			doc{"direction": "egress", "ethertype": ethertype, "used_in_default_sg": true},
			doc{"direction": "ingress", "ethertype": ethertype, "remote_group_id": "PARENT", "used_in_default_sg": true, "used_in_non_default_sg": false})
	}
	all = append(all, each(r.token.project.neutron.templates, RuleTemplate.fields)...)
	listed := []doc{}
	for i, fields := range all {
		template := doc{
			"id": flavorID(fmt.Sprint(r.token.project.ID, i)), "description": "", "protocol": nil, "port_range_min": nil, "port_range_max": nil,
			"remote_ip_prefix": nil, "remote_group_id": nil, "remote_address_group_id": nil, "used_in_default_sg": false, "used_in_non_default_sg": true,
		}.with(fields)
		if passes(template, r.filters()) {
			listed = append(listed, r.trim(template))
		}
	}
	return doc{"default_security_group_rules": listed}, nil
}
