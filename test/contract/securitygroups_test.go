package contract

import (
	"maps"
	"net/http"

	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/rules"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func newGroup() *groups.SecGroup {
	GinkgoHelper()
	group := must(groups.Create(ctx, neutron, groups.CreateOpts{Name: run}).Extract())
	deleteLater("security-groups/" + group.ID)
	return group
}

var _ = Describe("Neutron's security groups", func() {
	var group *groups.SecGroup

	BeforeEach(func() { group = newGroup() })

	ingress := func(fields object) object {
		rule := object{"security_group_id": group.ID, "direction": "ingress"}
		maps.Copy(rule, fields)
		return rule
	}
	add := func(fields object) (object, error) {
		return send(neutron, http.MethodPost, "security-group-rules", object{"security_group_rule": ingress(fields)})
	}
	addAll := func(a, b object) error {
		_, err := send(neutron, http.MethodPost, "security-group-rules", object{"security_group_rules": []object{ingress(a), ingress(b)}})
		return err
	}
	ingressRules := func() []rules.SecGroupRule {
		return all(rules.List(neutron, rules.ListOpts{SecGroupID: group.ID, Direction: "ingress"}), rules.ExtractRules)
	}
	tcp := func(first, last int) object {
		return object{"protocol": "tcp", "port_range_min": first, "port_range_max": last}
	}

	It("start with an egress rule for each family", func() {
		Expect(group.Rules).To(ConsistOf(HaveField("EtherType", "IPv4"), HaveField("EtherType", "IPv6")))
		Expect(group.Rules).To(HaveEach(HaveField("Direction", "egress")))
	})

	DescribeTable("read back", func(sent object, field string, shown any) {
		matcher := BeNil()
		if shown != nil {
			matcher = Equal(shown)
		}
		Expect(add(sent)).To(HaveKeyWithValue("security_group_rule", HaveKeyWithValue(field, matcher)))
	},
		Entry(`protocol "4" as it was sent`, object{"protocol": "4"}, "protocol", "4"),
		Entry(`protocol "6" as it was sent`, object{"protocol": "6"}, "protocol", "6"),
		Entry("a protocol's name in lower case", object{"protocol": "IPIP"}, "protocol", "ipip"),
		Entry("IPv6's icmp as ipv6-icmp", object{"protocol": "icmp", "ethertype": "IPv6"}, "protocol", "ipv6-icmp"),
		Entry(`IPv6's "1" as "58"`, object{"protocol": "1", "ethertype": "IPv6"}, "protocol", "58"),
		Entry("0.0.0.0/0 as it was sent", object{"remote_ip_prefix": "0.0.0.0/0"}, "remote_ip_prefix", "0.0.0.0/0"),
		Entry("no prefix as null", object{}, "remote_ip_prefix", nil),
		Entry("a bare address as /32", object{"remote_ip_prefix": "192.0.2.7"}, "remote_ip_prefix", "192.0.2.7/32"),
		Entry("a prefix with its host bits", object{"remote_ip_prefix": "192.0.2.7/24"}, "remote_ip_prefix", "192.0.2.7/24"),
		Entry("every port as no port", tcp(1, 65535), "port_range_max", nil),
	)

	DescribeTable("count as the same rule", func(first, second object) {
		Expect(add(first)).Error().To(Succeed())
		_, err := add(second)
		Expect(err).To(beRefused(http.StatusConflict, "SecurityGroupRuleExists"))
	},
		Entry("a protocol's name and its number", object{"protocol": "4"}, object{"protocol": "ipip"}),
		Entry("0.0.0.0/0 and no prefix", object{}, object{"remote_ip_prefix": "0.0.0.0/0"}),
		Entry("two that differ in description", object{"description": "a"}, object{"description": "b"}),
		Entry("every port and no port", object{"protocol": "tcp"}, tcp(1, 65535)),
	)

	DescribeTable("refuse a rule with", func(sent object) {
		_, err := add(sent)
		Expect(err).To(beRefused(http.StatusBadRequest))
	},
		Entry("ports and no protocol", object{"port_range_min": 22, "port_range_max": 22}),
		Entry("ports on a protocol that has none", object{"protocol": "4", "port_range_min": 22, "port_range_max": 22}),
		Entry("half a port range", object{"protocol": "tcp", "port_range_min": 22}),
		Entry("a prefix of the other family", object{"remote_ip_prefix": "2001:db8::/64"}),
		Entry("an unknown protocol", object{"protocol": "pigeon"}),
	)

	It("add all the rules of a bulk request, or none", func() {
		Expect(addAll(tcp(22, 22), tcp(22, 22))).To(beRefused(http.StatusConflict, "DuplicateSecurityGroupRuleInPost"))
		Expect(addAll(tcp(22, 22), tcp(80, 80))).To(Succeed())
		Expect(addAll(tcp(443, 443), tcp(22, 22))).To(beRefused(http.StatusConflict, "SecurityGroupRuleExists"))
		Expect(ingressRules()).To(ConsistOf(HaveField("PortRangeMin", 22), HaveField("PortRangeMin", 80)))
	})

	It("lose the rules that name a deleted group", func() {
		remote := newGroup()
		Expect(add(object{"remote_group_id": remote.ID})).Error().To(Succeed())
		Expect(groups.Delete(ctx, neutron, remote.ID).Err).To(Succeed())
		Expect(ingressRules()).To(BeEmpty())
	})

	It("stay while a port uses them, and that port can be found", func() {
		subnet := newSubnet(newNetwork("").ID, "10.6.0.0/24")
		newPort(ports.CreateOpts{NetworkID: subnet.NetworkID})
		port := newPort(ports.CreateOpts{NetworkID: subnet.NetworkID, SecurityGroups: &[]string{group.ID}})
		Expect(groups.Delete(ctx, neutron, group.ID).Err).To(beRefused(http.StatusConflict, "SecurityGroupInUse"))
		Expect(listPorts(ports.ListOpts{SecurityGroups: []string{group.ID}})).To(ConsistOf(withID(port.ID)))
	})
})
