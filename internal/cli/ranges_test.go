package cli

import (
	"net/netip"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

func TestFileIsReadAsPeopleKeepIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		gap := rapid.SampledFrom([]string{"\n", "\r\n", "\r", ",", ", ", ";", "\t", " ", "\u00a0", ",\n\n", " # 192.0.2.1, old\n", "\n\ufeff"})
		text := rapid.SampledFrom([]string{"", "\ufeff", "# Offices\n"}).Draw(t, "start")
		var want []netip.Prefix
		for _, octet := range rapid.SliceOfDistinct(rapid.Byte(), rapid.ID).Draw(t, "octets") {
			prefix := netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 0, octet, 0}), 24)
			want = append(want, prefix)
			text += prefix.String() + gap.Draw(t, "gap")
		}
		var set rangeSet
		g := NewWithT(t)
		g.Expect(set.read("f", strings.NewReader(text))).To(Succeed())
		g.Expect(set.prefixes).To(Equal(want))
	})
}

func TestFileInUTF16(t *testing.T) {
	var set rangeSet
	g := NewWithT(t)
	g.Expect(set.read("f", strings.NewReader("\xff\xfe:\x00:\x002\x00\r\x00\n\x00"))).To(Succeed())
	g.Expect(allowlist.Strings(set.prefixes)).To(ConsistOf("::2/128"))
}

func TestBadLineIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"192.0.2.1\r\n\r\n192.168.10/24": `f:3: "192.168.10/24" is not an address or CIDR; write it as in 192.0.2.7`,
		"192.0.2.0 255.255.255.0":        `f:1: "255.255.255.0" is a netmask`,
		"192.0.2.0,0.0.0.255":            `f:1: "0.0.0.255" is a netmask`,
		"192.0.2.0 - 192.0.2.255":        `f:1: "-" is not an address or CIDR`,
		"192.0.2.0 /24":                  `f:1: "/24" is not an address or CIDR`,
		"192.0.2.0,24":                   `f:1: "24"`,
		"192.0.2.1 Office":               "put # before any text",
		"1\x009\x002\x00":                "save it as UTF-8",
		strings.Repeat("x\n", 15):        "and 5 more bad lines",
	} {
		NewWithT(t).Expect(new(rangeSet).read("f", strings.NewReader(text))).To(MatchError(ContainSubstring(want)), "%q", text)
	}
}
