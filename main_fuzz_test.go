package main

import (
	"net/netip"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

var rangeLike = regexp.MustCompile(`[[:xdigit:].:/]+`)

// FuzzManagementCIDRs checks that the flag is refused, or gives just the ranges that were written, and never everyone.
func FuzzManagementCIDRs(f *testing.F) {
	for _, list := range []string{"", "192.0.2.7, 198.51.100.7/24\n2001:db8::1,,192.0.2.7/32", "192.0.2.7,10.0.0.0/0", "::/0", "192.0.2.7;192.0.2.8"} {
		f.Add(list)
	}
	f.Fuzz(func(t *testing.T, list string) {
		g := NewWithT(t)
		got, err := parseManagementCIDRs(list)
		if err != nil {
			g.Expect(got).To(BeEmpty())
			g.Expect(strings.Count(err.Error(), "\n")).To(BeZero())
			return
		}
		var written []netip.Prefix
		for _, text := range rangeLike.FindAllString(list, -1) {
			prefix, err := allowlist.Parse(text)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(prefix.Bits()).NotTo(BeZero())
			written = append(written, prefix)
		}
		g.Expect(got).To(Equal(allowlist.Only(written...).Prefixes()))
	})
}
