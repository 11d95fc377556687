package allowlist_test

import (
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

var canonicalForms = map[string]string{
	"192.0.2.7":          "192.0.2.7/32",
	"198.51.100.0/24":    "198.51.100.0/24",
	"198.51.100.7/24":    "198.51.100.0/24",
	"0.0.0.0":            "0.0.0.0/32",
	"0.0.0.0/0":          "0.0.0.0/0",
	"::/0":               "::/0",
	"2001:db8::1":        "2001:db8::1/128",
	"2001:0DB8:1:0::/48": "2001:db8:1::/48",
	"2001:db8:1::5/48":   "2001:db8:1::/48",
}

const generalMend = "write it as in 192.0.2.7, 198.51.100.0/24 or 2001:db8::/48"

var mends = map[string]string{
	"":                          "remove the empty entry",
	" \t":                       "remove the empty entry",
	"192.168.10/24":             "write all four octets, as in 192.168.10.0/24",
	"10/8":                      "write all four octets, as in 10.0.0.0/8",
	" 192.0.2.7":                "remove the spaces or invisible characters, as in 192.0.2.7",
	"192.0.2.0 / 24":            "remove the spaces or invisible characters, as in 192.0.2.0/24",
	"192.0.2.7\u200b":           "remove the spaces or invisible characters, as in 192.0.2.7",
	"192.0.2.0-192.0.2.127":     "write the range as 192.0.2.0/25",
	"192.0.2.1 - 192.0.2.3":     "write the range as 192.0.2.1/32 and 192.0.2.2/31",
	"192.0.2.1-192.0.2.254":     "write the range as CIDRs",
	"192.0.2.7,192.0.2.8":       "give each range an entry of its own, with nothing else in it",
	"192.0.2.7 # office":        "give each range an entry of its own, with nothing else in it",
	"192.000.002.007":           "remove the leading zeros, as in 192.0.2.7",
	"192.0.2.0/024":             "remove the leading zeros, as in 192.0.2.0/24",
	"192.0.2.7:6443":            "leave out the port, as in 192.0.2.7",
	"[2001:db8::1]:6443":        "leave out the port, as in 2001:db8::1",
	"[2001:db8::1]":             "leave out the brackets, as in 2001:db8::1",
	"[2001:db8::]/48":           "leave out the brackets, as in 2001:db8::/48",
	"fe80::1%eth0":              "leave out the zone, as in fe80::1",
	"192.0.2.0/33":              "after the slash, write a prefix length from 0 to 32",
	"192.0.2.0/":                "after the slash, write a prefix length from 0 to 32",
	"2001:db8::/129":            "after the slash, write a prefix length from 0 to 128",
	"192.0.2.0/255.255.255.128": "write the mask as a prefix length, as in 192.0.2.0/25",
	"192.0.2.0/255.0.255.0":     "after the slash, write a prefix length from 0 to 32",
	"192.0.2.7/0.0.0.0":         "after the slash, write a prefix length from 0 to 32",
	"::ffff:192.0.2.7":          "write it as 192.0.2.7/32",
	"::ffff:192.0.2.0/120":      "write it as 192.0.2.0/24",
	"::ffff:192.0.2.0/24":       "write it as 192.0.2.0/24",
	"::ffff:192.0.2.7/64":       "write it as 192.0.2.7/32",
	"192.0.2.256":               generalMend,
	"192.0.2":                   generalMend,
	"192.0.2.*":                 generalMend,
	"office.example.com":        generalMend,
}

func TestParseGivesCanonicalForm(t *testing.T) {
	for text, want := range canonicalForms {
		t.Run(text, func(t *testing.T) {
			NewWithT(t).Expect(allowlist.Parse(text)).To(Equal(netip.MustParsePrefix(want)))
		})
	}
}

func TestParseQuotesBadTextAndSaysHowToMendIt(t *testing.T) {
	for text, mend := range mends {
		t.Run(text, func(t *testing.T) {
			_, err := allowlist.Parse(text)
			NewWithT(t).Expect(err).To(MatchError(And(HavePrefix(strconv.Quote(text)), HaveSuffix("; "+mend))))
		})
	}
}

func TestParseKeepsTheAddressesThatWereWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, prefix := NewWithT(t), anyPrefix.Draw(t, "prefix")
		g.Expect(allowlist.Parse(prefix.String())).To(Equal(prefix.Masked()))
		g.Expect(allowlist.Parse(prefix.Addr().StringExpanded())).To(Equal(netip.PrefixFrom(prefix.Addr(), prefix.Addr().BitLen())))
	})
}

var suggestion = regexp.MustCompile(`(?:, as in|write it as|write the range as) ([0-9a-fA-F]*[.:].*)`)

// FuzzParse checks that any text gives the range that was written, or a mend that works.
func FuzzParse(f *testing.F) {
	for _, table := range []map[string]string{canonicalForms, mends} {
		for text := range table {
			f.Add(text)
		}
	}
	f.Add(" ::ffff:192.0.2.7")
	f.Add("[fe80::1%eth0]:6443")
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		prefix, err := allowlist.Parse(text)
		if err != nil {
			g.Expect(prefix.IsValid()).To(BeFalse())
			message, quoted := strings.CutPrefix(err.Error(), strconv.Quote(text))
			g.Expect(quoted).To(BeTrue(), err.Error())
			if match := suggestion.FindStringSubmatch(message); match != nil {
				for example := range strings.SplitSeq(match[1], " and ") {
					g.Expect(allowlist.Parse(example)).Error().NotTo(HaveOccurred(), "the mend must itself be accepted")
				}
			}
			return
		}
		written, _, _ := strings.Cut(text, "/")
		g.Expect(prefix.Contains(netip.MustParseAddr(written))).To(BeTrue())
		g.Expect(netip.MustParseAddr(written).Is4In6()).To(BeFalse())
		g.Expect(prefix).To(Equal(prefix.Masked()))
		g.Expect(allowlist.Parse(prefix.String())).To(Equal(prefix))

		// Package net is a second opinion on how wide the range is.
		if _, network, err := net.ParseCIDR(text); err == nil {
			g.Expect(prefix.String()).To(Equal(network.String()))
		} else {
			g.Expect(prefix.IsSingleIP()).To(BeTrue())
			g.Expect(prefix.Addr().String()).To(Equal(net.ParseIP(text).String()))
		}
	})
}

// FuzzFromOctavia checks that no list of Octavia's is read as open unless it is empty, and that it is sent back unchanged.
func FuzzFromOctavia(f *testing.F) {
	for _, cidrs := range []string{"", "192.0.2.7/24 192.0.2.0/24 2001:db8::1", "0.0.0.0/0", "::ffff:192.0.2.0/120", "192.0.2.7 office"} {
		f.Add(cidrs)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g, cidrs := NewWithT(t), strings.Fields(text)
		list, err := allowlist.FromOctavia(cidrs)
		g.Expect(list.IsOpen()).To(Equal(len(cidrs) == 0))
		if err != nil {
			g.Expect(list.ForOctavia()).Error().To(HaveOccurred())
			return
		}
		sent, err := list.ForOctavia()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(allowlist.FromOctavia(sent)).To(Equal(list))
		for _, cidr := range cidrs {
			if prefix, err := allowlist.Parse(cidr); err == nil {
				g.Expect(sent).To(ContainElement(prefix.String()))
			}
		}
	})
}
