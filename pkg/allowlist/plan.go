package allowlist

import (
	"cmp"
	"net/netip"
	"slices"
	"time"
)

// Limit is the most prefixes that a listener is given. Each one is a Neutron
// rule, counted against a quota that all of Octavia's tenants share.
const Limit = 256

// Source says why a prefix is admitted.
type Source string

// The sources of entries. All but the first three are what the cluster itself needs.
const (
	Spec       Source = "Spec"
	AllowList  Source = "AllowList"
	Policy     Source = "Policy"
	Management Source = "Management"
	Subnet     Source = "Subnet"
	Router     Source = "Router"
	Bastion    Source = "Bastion"
	Node       Source = "Node"
	Endpoint   Source = "Endpoint"
)

// IsAutomatic reports whether the source is something that the cluster itself needs.
func (s Source) IsAutomatic() bool { return s != Spec && s != AllowList && s != Policy }

// Entry is a prefix and why it is wanted.
type Entry struct {
	Prefix netip.Prefix
	Source Source
	// Name is the object that the entry comes from, if that is not the cluster.
	Name, Description string
	// ExpiresAt is zero for an entry that does not expire.
	ExpiresAt time.Time
}

// Unexpired returns the entries that have not expired by now, and the time of their
// next expiry, which is zero if there is none.
func Unexpired(entries []Entry, now time.Time) (live []Entry, next time.Time) {
	for _, entry := range entries {
		expires := !entry.ExpiresAt.IsZero()
		if expires && !now.Before(entry.ExpiresAt) {
			continue
		}
		if expires && (next.IsZero() || entry.ExpiresAt.Before(next)) {
			next = entry.ExpiresAt
		}
		live = append(live, entry)
	}
	return live, next
}

// Entries gives each prefix the same source.
func Entries(source Source, prefixes ...netip.Prefix) []Entry {
	entries := make([]Entry, len(prefixes))
	for i, prefix := range prefixes {
		entries[i] = Entry{Prefix: prefix.Masked(), Source: source}
	}
	return entries
}

// SkipReason says why an entry is left out.
type SkipReason string

const (
	// SkipAddressFamily is an entry of a family that the listener has no address in.
	SkipAddressFamily SkipReason = "AddressFamily"
	// SkipLimit is an entry that does not fit within Limit.
	SkipLimit SkipReason = "Limit"
	// SkipPolicy is an entry that a policy forbids.
	SkipPolicy SkipReason = "Policy"
)

// Skipped is an entry that is left out, and why.
type Skipped struct {
	Entry
	Reason SkipReason
}

// Plan is a restricted list, with the entries that it admits and those that it skips.
type Plan struct {
	List    List
	Entries []Entry
	Skipped []Skipped
}

// Restrict works out the list for a listener on the address vip. If vip is not
// yet known, no family is skipped.
//
// Past Limit, what the cluster itself needs is kept first, then the operator's ranges. Of the
// rest, what is already in force is kept, and then what replaces that, so that an overfull
// list neither holds up a removal nor cuts off a client in favour of a new one.
func Restrict(wanted []Entry, vip netip.Addr, inForce List) Plan {
	rank := func(entry Entry) int {
		switch {
		case entry.Source.IsAutomatic():
			return 0
		case entry.Source == Policy && inForce.has(entry.Prefix):
			return 1
		case entry.Source == Policy:
			return 2
		case inForce.has(entry.Prefix):
			return 3
		case slices.ContainsFunc(inForce.prefixes, entry.Prefix.Overlaps):
			return 4
		}
		return 5
	}
	reachable := func(entry Entry) bool { return !vip.IsValid() || entry.Prefix.Addr().Is4() == vip.Is4() }

	kept := map[netip.Prefix]bool{}
	ranks := map[Entry]int{}
	for _, entry := range wanted {
		ranks[entry] = rank(entry)
	}
	byRank := func(a, b Entry) int { return cmp.Compare(ranks[a], ranks[b]) }
	for _, entry := range slices.SortedStableFunc(slices.Values(wanted), byRank) {
		if reachable(entry) && len(kept) < Limit {
			kept[entry.Prefix] = true
		}
	}

	var plan Plan
	var prefixes []netip.Prefix
	seen := map[Entry]bool{}
	for _, entry := range wanted {
		switch {
		case seen[entry]:
		case !reachable(entry):
			plan.Skipped = append(plan.Skipped, Skipped{entry, SkipAddressFamily})
		case !kept[entry.Prefix]:
			plan.Skipped = append(plan.Skipped, Skipped{entry, SkipLimit})
		default:
			plan.Entries = append(plan.Entries, entry)
			prefixes = append(prefixes, entry.Prefix)
		}
		seen[entry] = true
	}
	plan.List = Only(prefixes...)
	return plan
}
