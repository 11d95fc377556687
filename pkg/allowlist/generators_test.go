package allowlist_test

import (
	"net/netip"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// prefixes reads a list written with spaces between its entries.
func prefixes(text string) []netip.Prefix {
	var all []netip.Prefix
	for entry := range strings.FieldsSeq(text) {
		all = append(all, netip.MustParsePrefix(entry))
	}
	return all
}

func only(text string) allowlist.List { return allowlist.Only(prefixes(text)...) }

func contains(all []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(all, func(prefix netip.Prefix) bool { return prefix.Contains(addr) })
}

// anyPrefix is of either family, and may have host bits set.
var anyPrefix = rapid.Custom(func(t *rapid.T) netip.Prefix {
	size := rapid.SampledFrom([]int{4, 16}).Draw(t, "size")
	addr, _ := netip.AddrFromSlice(rapid.SliceOfN(rapid.Byte(), size, size).Draw(t, "address"))
	addr = addr.Unmap()
	return netip.PrefixFrom(addr, rapid.IntRange(0, addr.BitLen()).Draw(t, "bits"))
})

// universe is small, so that prefixes overlap often and every address can be tried.
var universe = func() []netip.Addr {
	var all []netip.Addr
	for _, block := range prefixes("192.0.2.0/27 2001:db8::/123") {
		for addr := block.Addr(); block.Contains(addr); addr = addr.Next() {
			all = append(all, addr)
		}
	}
	return all
}()

var crowdedPrefix = rapid.Custom(func(t *rapid.T) netip.Prefix {
	addr := rapid.SampledFrom(universe).Draw(t, "address")
	return netip.PrefixFrom(addr, addr.BitLen()-rapid.IntRange(0, 5).Draw(t, "host bits"))
})

var restrictedList = rapid.Map(rapid.SliceOfN(crowdedPrefix, 1, 8), func(all []netip.Prefix) allowlist.List {
	return allowlist.Only(all...)
})
