package allowlist_test

import (
	"net/netip"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

var vip4, vip6 = netip.MustParseAddr("10.6.0.5"), netip.MustParseAddr("fd00::5")

func entries(source allowlist.Source, text string) []allowlist.Entry {
	return allowlist.Entries(source, prefixes(text)...)
}

// hosts returns count consecutive addresses, each as a prefix.
func hosts(first string, count int) []netip.Prefix {
	var all []netip.Prefix
	for addr := netip.MustParseAddr(first); len(all) < count; addr = addr.Next() {
		all = append(all, allowlist.Host(addr))
	}
	return all
}

func TestRestrictSkipsTheFamilyThatTheAddressLacks(t *testing.T) {
	four, six := entries(allowlist.Spec, "198.51.100.7/24"), entries(allowlist.Router, "2001:db8::1/128")
	both := slices.Concat(four, six)
	skipped := func(entry allowlist.Entry) []allowlist.Skipped {
		return []allowlist.Skipped{{Entry: entry, Reason: allowlist.SkipAddressFamily}}
	}
	for vip, want := range map[netip.Addr]allowlist.Plan{
		vip4: {List: only("198.51.100.0/24"), Entries: four, Skipped: skipped(six[0])},
		vip6: {List: only("2001:db8::1/128"), Entries: six, Skipped: skipped(four[0])},
		{}:   {List: only("198.51.100.0/24 2001:db8::1/128"), Entries: both},
	} {
		NewWithT(t).Expect(allowlist.Restrict(both, vip, allowlist.List{})).To(Equal(want), "address %s", vip)
	}
}

func TestRestrictWithNothingLeftDoesNotOpen(t *testing.T) {
	plan := allowlist.Restrict(entries(allowlist.Spec, "2001:db8::/48"), vip4, allowlist.Everyone())
	NewWithT(t).Expect(plan.List.ForOctavia()).Error().To(HaveOccurred())
}

func TestRestrictNamesEachSourceOfARangeOnce(t *testing.T) {
	g, subnet := NewWithT(t), entries(allowlist.Subnet, "10.6.0.0/24")
	plan := allowlist.Restrict(slices.Concat(entries(allowlist.Spec, "10.6.0.0/24 10.6.0.9/24"), subnet), vip4, allowlist.List{})
	g.Expect(plan.Entries).To(Equal(slices.Concat(entries(allowlist.Spec, "10.6.0.0/24"), subnet)))
	g.Expect(plan.List).To(Equal(only("10.6.0.0/24")))
}

func TestRestrictPastTheLimitDropsTheNewcomer(t *testing.T) {
	g := NewWithT(t)
	newcomer, router := entries(allowlist.Spec, "192.0.2.7/32"), entries(allowlist.Router, "203.0.113.160/32")
	old := hosts("10.0.0.0", allowlist.Limit-1)
	plan := allowlist.Restrict(slices.Concat(newcomer, allowlist.Entries(allowlist.Spec, old...), router), vip4, allowlist.Only(old...))
	g.Expect(plan.Skipped).To(Equal([]allowlist.Skipped{{Entry: newcomer[0], Reason: allowlist.SkipLimit}}))
	g.Expect(plan.List).To(Equal(allowlist.Only(append(old, router[0].Prefix)...)))
}

func TestRestrictAccountsForEveryEntry(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		size := rapid.OneOf(rapid.IntRange(0, 5), rapid.IntRange(allowlist.Limit-10, allowlist.Limit+10))
		listed := slices.Concat(hosts("192.0.2.0", size.Draw(t, "IPv4 entries")), hosts("2001:db8::", size.Draw(t, "IPv6 entries")))
		needed := allowlist.Entries(allowlist.Management, rapid.SliceOfN(crowdedPrefix, 0, 8).Draw(t, "needed")...)
		wanted := append(allowlist.Entries(allowlist.Spec, listed...), needed...)
		inForce := listed[rapid.IntRange(0, len(listed)).Draw(t, "first in force"):]
		vip := rapid.SampledFrom([]netip.Addr{vip4, vip6}).Draw(t, "address")

		plan := allowlist.Restrict(wanted, vip, allowlist.Only(inForce...))

		distinct, reachable := map[allowlist.Entry]bool{}, map[netip.Prefix]bool{}
		for _, entry := range wanted {
			distinct[entry] = true
			if entry.Prefix.Addr().Is4() == vip.Is4() {
				reachable[entry.Prefix] = true
			}
		}
		admitted := plan.List.Prefixes()
		g.Expect(plan.List.IsOpen()).To(BeFalse())
		g.Expect(admitted).To(HaveLen(min(len(reachable), allowlist.Limit)))
		g.Expect(len(plan.Entries) + len(plan.Skipped)).To(Equal(len(distinct)))

		var accounted []netip.Prefix
		admitsNewcomer := false
		for _, entry := range plan.Entries {
			g.Expect(distinct[entry] && reachable[entry.Prefix]).To(BeTrue(), "%v is admitted", entry)
			accounted = append(accounted, entry.Prefix)
			isNeeded := slices.ContainsFunc(needed, func(other allowlist.Entry) bool { return other.Prefix == entry.Prefix })
			admitsNewcomer = admitsNewcomer || !isNeeded && !slices.Contains(inForce, entry.Prefix)
		}
		g.Expect(allowlist.Only(accounted...).Equal(plan.List)).To(BeTrue())
		for _, skipped := range plan.Skipped {
			g.Expect(slices.Contains(admitted, skipped.Prefix)).To(BeFalse())
			if !reachable[skipped.Prefix] {
				g.Expect(skipped.Reason).To(Equal(allowlist.SkipAddressFamily))
				continue
			}
			g.Expect(skipped.Reason).To(Equal(allowlist.SkipLimit))
			g.Expect(skipped.Source).To(Equal(allowlist.Spec), "what the cluster needs always fits")
			g.Expect(admitsNewcomer && slices.Contains(inForce, skipped.Prefix)).To(BeFalse(), "%v is cut off for a newcomer", skipped)
		}
		g.Expect(allowlist.Restrict(wanted, vip, plan.List).List.Equal(plan.List)).To(BeTrue(), "the plan is at rest once in force")
	})
}

func TestAPolicyComesAfterTheClusterAndBeforeTheTenant(t *testing.T) {
	g, listed, router := NewWithT(t), entries(allowlist.Spec, "192.0.2.7/32"), entries(allowlist.Router, "203.0.113.160/32")
	policy := allowlist.Entries(allowlist.Policy, hosts("10.1.0.0", allowlist.Limit)...)
	last := policy[len(policy)-1]
	plan := allowlist.Restrict(slices.Concat(listed, policy, router), vip4, allowlist.Only(listed[0].Prefix, last.Prefix))
	g.Expect(plan.Entries).To(ContainElements(router[0], last))
	g.Expect(plan.Skipped).To(HaveExactElements(HaveField("Source", allowlist.Spec), HaveField("Source", allowlist.Policy)))
}
