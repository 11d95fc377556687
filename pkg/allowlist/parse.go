package allowlist

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"go4.org/netipx"
)

// Parse reads an address or a CIDR into canonical form: a bare address becomes
// /32 or /128, and host bits are masked. An error quotes the text and says how
// to mend it. Nothing is guessed, since a wrong guess would admit a stranger.
func Parse(text string) (netip.Prefix, error) {
	prefix, ok := parseUnmasked(text)
	switch {
	case !ok:
		return netip.Prefix{}, fmt.Errorf("%q is not an address or CIDR; %s", text, mend(text))
	case prefix.Addr().Is4In6(): // Before masking, which would turn ::ffff:192.0.2.0/24 into ::/24.
		return netip.Prefix{}, fmt.Errorf("%q is an IPv4 address in IPv6 form, which matches no client; write it as %s", text, unmap(prefix))
	}
	return prefix.Masked(), nil
}

// unmap gives the IPv4 prefix that was most likely meant. Where the length fits
// neither family, it gives the one address.
func unmap(prefix netip.Prefix) netip.Prefix {
	bits := prefix.Bits()
	if bits >= 96 {
		bits -= 96
	}
	return netip.PrefixFrom(prefix.Addr().Unmap(), min(bits, 32))
}

func parse(text string) (netip.Prefix, bool) {
	prefix, ok := parseUnmasked(text)
	return prefix.Masked(), ok
}

func parseUnmasked(text string) (netip.Prefix, bool) {
	if addr, err := netip.ParseAddr(text); err == nil && addr.Zone() == "" {
		return Host(addr), true
	}
	prefix, err := netip.ParsePrefix(text)
	return prefix, err == nil
}

// Host returns the prefix that holds only addr.
func Host(addr netip.Addr) netip.Prefix { return netip.PrefixFrom(addr, addr.BitLen()) }

var (
	shortIPv4   = regexp.MustCompile(`^\d{1,3}(\.\d{1,3}){0,2}$`)
	leadingZero = regexp.MustCompile(`(^|[./])0+(\d)`)
)

// mend recognises the usual ways to get an entry wrong.
func mend(text string) string {
	const general = "write it as in 192.0.2.7, 198.51.100.0/24 or 2001:db8::/48"
	visible := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || !unicode.IsGraphic(r) {
			return -1
		}
		return r
	}, text)
	address, length, hasLength := strings.Cut(text, "/")

	if visible == "" {
		return "remove the empty entry"
	}
	if valid(visible) {
		return "remove the spaces or invisible characters, as in " + visible
	}
	if span, err := netipx.ParseIPRange(visible); err == nil {
		if prefixes := span.Prefixes(); len(prefixes) <= 4 {
			return "write the range as " + strings.Join(Strings(prefixes), " and ")
		}
		return "write the range as CIDRs"
	}
	if strings.ContainsAny(strings.TrimSpace(text), ",; \t\n") {
		return "give each range an entry of its own, with nothing else in it"
	}
	if shortIPv4.MatchString(address) && hasLength {
		if full := address + strings.Repeat(".0", 3-strings.Count(address, ".")) + "/" + length; valid(full) {
			return "write all four octets, as in " + full
		}
	}
	if plain := leadingZero.ReplaceAllString(text, "$1$2"); valid(plain) {
		return "remove the leading zeros, as in " + plain
	}
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		return "leave out the port, as in " + withPort.Addr().WithZone("").Unmap().String()
	}
	if bare := strings.NewReplacer("[", "", "]", "").Replace(text); valid(bare) {
		return "leave out the brackets, as in " + bare
	}
	if addr, err := netip.ParseAddr(address); err == nil {
		if addr.Zone() != "" {
			return "leave out the zone, as in " + addr.WithZone("").Unmap().String()
		}
		// A mask of all zeros is left alone: in a router's ACL it means one address.
		if bits, _ := net.IPMask(net.ParseIP(length).To4()).Size(); bits > 0 && addr.Is4() {
			return "write the mask as a prefix length, as in " + netip.PrefixFrom(addr, bits).String()
		}
		return "after the slash, write a prefix length from 0 to " + strconv.Itoa(addr.BitLen())
	}
	return general
}

func valid(text string) bool {
	prefix, ok := parseUnmasked(text)
	return ok && !prefix.Addr().Is4In6()
}

// Strings returns the text of each prefix.
func Strings(prefixes []netip.Prefix) []string {
	var texts []string
	for _, prefix := range prefixes {
		texts = append(texts, prefix.String())
	}
	return texts
}
