package securitygroup

import (
	"net/netip"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

func TestMatch(t *testing.T) {
	number := func(n int32) *int32 { return &n }
	for name, test := range map[string]struct {
		a, b  Rule
		alike bool
	}{
		"a protocol's name and number": {Rule{Protocol: "IPIP"}, Rule{Protocol: "4"}, true},
		"protocol 0 and none":          {Rule{Protocol: "0"}, Rule{}, true},
		"ICMP's names under IPv6":      {Rule{EtherType: ipv6, Protocol: "icmp"}, Rule{EtherType: ipv6, Protocol: "ipv6-icmp"}, true},
		"every port and no range":      {Rule{PortMin: number(1), PortMax: number(65535)}, Rule{}, true},
		"everyone and no remote":       {Rule{EtherType: ipv6, RemotePrefix: "::/0"}, Rule{EtherType: ipv6}, true},
		"host bits":                    {Rule{RemotePrefix: "192.0.2.7/24"}, Rule{RemotePrefix: "192.0.2.0/24"}, true},
		"descriptions":                 {Rule{Description: "a"}, Rule{Description: "b"}, true},
		"ICMP type 0 and any":          {Rule{Protocol: "icmp", PortMin: number(0)}, Rule{Protocol: "icmp"}, false},
		"a group and everyone":         {Rule{RemoteGroup: "g"}, Rule{}, false},
		"an address group and all":     {Rule{RemoteAddressGroup: "g"}, Rule{}, false},
		"directions":                   {Rule{Direction: ingress}, Rule{Direction: egress}, false},
	} {
		if alike := test.a.match() == test.b.match(); alike != test.alike {
			t.Errorf("%s: alike is %t", name, alike)
		}
	}
}

func TestAdmitsAddressesTo(t *testing.T) {
	for name, test := range map[string]struct {
		Rule Rule
		want bool
	}{
		"the port":         {portRule("", "tcp", 6443, 6443), true},
		"a range round it": {portRule("", "6", 6000, 7000), true},
		"any protocol":     {Rule{Direction: ingress}, true},
		"an address group": {Rule{Direction: ingress, RemoteAddressGroup: "g"}, true},
		"the ports below":  {portRule("", "tcp", 22, 6442), false},
		"the ports above":  {portRule("", "tcp", 6444, 7000), false},
		"UDP":              {portRule("", "udp", 6443, 6443), false},
		"a security group": {Rule{Direction: ingress, RemoteGroup: "g"}, false},
		"egress":           {Rule{Direction: egress}, false},
	} {
		if got := test.Rule.admitsAddressesTo(6443); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestApplyingTheDifferenceLeavesNone(t *testing.T) {
	rules := rapid.SliceOf(rapid.Custom(func(t *rapid.T) Rule {
		return Rule{
			Protocol:     rapid.SampledFrom([]string{"", "0", "tcp", "6", "udp"}).Draw(t, "protocol"),
			RemotePrefix: rapid.SampledFrom([]string{"", "0.0.0.0/0", "192.0.2.0/24"}).Draw(t, "remote"),
		}
	}))
	rapid.Check(t, func(t *rapid.T) {
		existing, wanted := rules.Draw(t, "existing"), rules.Draw(t, "wanted")
		missing, unwanted := difference(existing, wanted)
		for _, r := range missing {
			if slices.ContainsFunc(existing, func(other Rule) bool { return other.match() == r.match() }) {
				t.Fatalf("Neutron would refuse %+v as a duplicate", r)
			}
			existing = append(existing, r)
		}
		existing = slices.DeleteFunc(existing, func(r Rule) bool { return slices.Contains(unwanted, r) })
		if missing, unwanted = difference(existing, wanted); len(missing)+len(unwanted) > 0 {
			t.Fatalf("still missing %+v, still stray %+v", missing, unwanted)
		}
	})
}

func TestRestrictingOnlyDeletesTheRulesThatAdmitEveryone(t *testing.T) {
	g := NewWithT(t)
	ids := IDs{ControlPlane: "c", Worker: "w"}
	policy := Policy{APIPorts: []int{8443, 8132}, Subnets: []netip.Prefix{netip.MustParsePrefix("10.6.0.0/24"), netip.MustParsePrefix("fd00::/64")}}
	open := policy.rulesFor(ControlPlane, ids)
	policy.Restricted = true
	restricted := policy.rulesFor(ControlPlane, ids)

	missing, unwanted := difference(open, restricted)
	g.Expect(missing).To(BeEmpty())
	g.Expect(unwanted).To(HaveLen(4), "one for each port and family")
	for _, r := range restricted {
		if slices.ContainsFunc(policy.APIPorts, r.admitsAddressesTo) {
			g.Expect(r.Remote()).To(BeElementOf(policy.Subnets))
		}
	}
}

func TestUsersRules(t *testing.T) {
	g := NewWithT(t)
	ids := IDs{ControlPlane: "c", Worker: "w"}
	g.Expect(usersRules(infrav1.SecurityGroupRuleSpec{Name: "SSH", Protocol: "TCP", RemoteIPPrefix: "2001:db8::1"}, ids)).To(
		ConsistOf(Rule{Description: "SSH", Protocol: "tcp", EtherType: ipv6, RemotePrefix: "2001:db8::1/128"}))
	g.Expect(usersRules(infrav1.SecurityGroupRuleSpec{RemoteManagedGroups: []infrav1.ManagedSecurityGroupName{"bastion", "worker"}}, ids)).To(
		ConsistOf(Rule{EtherType: ipv4, RemoteGroup: "w"}), "a group that does not exist must not become everyone")
}
