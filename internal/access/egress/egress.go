// Package egress decides where the manager and the gateway may connect on a tenant's behalf.
package egress

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// Flag is the name of the flag, in both programs, that sets a Guard.
const Flag = "allow-dial-cidrs"

// FlagUsage is that flag's help.
const FlagUsage = "Comma-separated addresses or CIDRs that may be dialled for a tenant although they are loopback, link-local or a metadata service's."

// Guard refuses the addresses that lead to the management cluster's own pod or node. It is a pflag.Value.
type Guard struct {
	// Allowed are the operator's exceptions.
	Allowed []netip.Prefix
}

// RefusedError says why an address is not dialled.
type RefusedError struct {
	// Kind completes the words "it is".
	Kind string
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("it is %s, which is not dialled; use another, or have the management cluster's operator add it to --%s", e.Kind, Flag)
}

var (
	thisNetwork = netip.MustParsePrefix("0.0.0.0/8")
	// metadata has the metadata and host services that are not link-local.
	metadata = []netip.Prefix{
		netip.MustParsePrefix("100.100.100.200/32"),     // Alibaba Cloud
		netip.MustParsePrefix("168.63.129.16/32"),       // Azure
		netip.MustParsePrefix("192.0.0.192/32"),         // Oracle Cloud
		netip.MustParsePrefix("fd00:c1::a9fe:a9fe/128"), // Oracle Cloud
		netip.MustParsePrefix("fd00:ec2::/32"),          // AWS
		netip.MustParsePrefix("fd20:ce::254/128"),       // Google Cloud
	}

	// IPv4-compatible, IPv4-translated, and NAT64's well-known and local prefixes.
	endInIPv4 = []netip.Prefix{
		netip.MustParsePrefix("::/96"), netip.MustParsePrefix("::ffff:0:0:0/96"), netip.MustParsePrefix("64:ff9b::/96"), localNAT64,
	}
	localNAT64 = netip.MustParsePrefix("64:ff9b:1::/48")
	sixToFour  = netip.MustParsePrefix("2002::/16")
	teredo     = netip.MustParsePrefix("2001::/32")
)

// Check returns a *RefusedError for an address that must not be dialled.
func (g Guard) Check(addr netip.Addr) error {
	addr = addr.WithZone("").Unmap()
	if within(g.Allowed, addr) {
		return nil
	}
	if kind := kindOf(addr); kind != "" {
		return &RefusedError{kind}
	}
	if inner, embeds := embedded(addr); embeds && kindOf(inner) != "" {
		return &RefusedError{"the IPv6 form of " + kindOf(inner)}
	}
	return nil
}

// Control is for a net.Dialer, which calls it with each address that a name has resolved to, before it connects.
func (g Guard) Control(_, address string, _ syscall.RawConn) error {
	target, _ := netip.ParseAddrPort(address) // What cannot be parsed is refused as unspecified.
	return g.Check(target.Addr())
}

func kindOf(addr netip.Addr) string {
	switch {
	case !addr.IsValid(), addr.IsUnspecified(), thisNetwork.Contains(addr):
		return "an unspecified address"
	case addr.IsLoopback():
		return "a loopback address"
	case addr.IsLinkLocalUnicast():
		return "a link-local address"
	case !addr.IsGlobalUnicast():
		return "a multicast or broadcast address"
	case within(metadata, addr):
		return "a metadata service's address"
	}
	return ""
}

// embedded returns the IPv4 address to which a translator or a tunnel would deliver.
func embedded(addr netip.Addr) (_ netip.Addr, found bool) {
	b := addr.As16()
	at := func(i int) netip.Addr { return netip.AddrFrom4([4]byte(b[i:])) }
	switch isISATAP := b[8]&^2 == 0 && [3]byte(b[9:]) == [3]byte{0, 0x5e, 0xfe}; {
	case localNAT64.Contains(addr) && [3]byte(b[13:]) == [3]byte{}: // RFC 6052's layout for a /64.
		return at(9), true
	case within(endInIPv4, addr), isISATAP:
		return at(12), true
	case sixToFour.Contains(addr):
		return at(2), true
	case teredo.Contains(addr):
		return netip.AddrFrom4([4]byte{^b[12], ^b[13], ^b[14], ^b[15]}), true
	}
	return netip.Addr{}, false
}

func within(ranges []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return r.Contains(addr) })
}

// Set replaces the exceptions with a comma-separated list.
func (g *Guard) Set(list string) (err error) {
	g.Allowed, err = parseList(list, allowlist.Parse)
	return err
}

func (g *Guard) String() string { return strings.Join(allowlist.Strings(g.Allowed), ",") }

// Type names the flag's value in its help.
func (*Guard) Type() string { return "cidrs" }

func parseList[T any](list string, parse func(string) (T, error)) (all []T, _ error) {
	for text := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		one, err := parse(text)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, nil
}
