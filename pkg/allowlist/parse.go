package allowlist

import (
	"fmt"
	"net/netip"
)

// Parse reads an address or a CIDR into canonical form: a bare address becomes
// /32 or /128, and host bits are masked. An error quotes the text and shows the
// right form. Nothing is guessed, since a wrong guess would admit a stranger.
func Parse(text string) (netip.Prefix, error) {
	prefix, err := parseUnmasked(text)
	// This check comes before masking, which would turn ::ffff:192.0.2.0/24 into ::/24.
	if prefix.Addr().Is4In6() {
		return netip.Prefix{}, fmt.Errorf("%q is an IPv4 address in IPv6 form, which matches no client; write it as in 192.0.2.7 or 198.51.100.0/24", text)
	}
	return prefix.Masked(), err
}

func parseUnmasked(text string) (netip.Prefix, error) {
	if addr, err := netip.ParseAddr(text); err == nil && addr.Zone() == "" {
		return Host(addr), nil
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return netip.Prefix{}, fmt.Errorf("%q is not an address or CIDR; write it as in 192.0.2.7, 198.51.100.0/24 or 2001:db8::/48", text)
	}
	return prefix, nil
}

// Host returns the prefix that holds only addr.
func Host(addr netip.Addr) netip.Prefix { return netip.PrefixFrom(addr, addr.BitLen()) }

// Strings returns the text of each prefix.
func Strings(prefixes []netip.Prefix) []string {
	var texts []string
	for _, prefix := range prefixes {
		texts = append(texts, prefix.String())
	}
	return texts
}
