package workloadaccess

import (
	"net/netip"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/internal/access/egress"
)

func TestTarget(t *testing.T) {
	g := NewWithT(t)
	for address, want := range map[string]string{
		"192.0.2.7": "192.0.2.7:6443", "10.6.0.4": "10.6.0.4:6443", "fd00::4": "[fd00::4]:6443", "::ffff:192.0.2.7": "192.0.2.7:6443",
	} {
		g.Expect(Target(egress.Guard{}, address, 6443)).To(Equal(netip.MustParseAddrPort(want)))
	}
	for _, address := range []string{
		"", "api.example.com", "127.0.0.1", "::1", "100.100.100.200", "169.254.0.7", "::ffff:169.254.0.7", "fe80::1", "2001:db8::1%eth0", "0.0.0.0", "::", "::ffff:0.0.0.0", "224.0.0.1", "ff02::1", "255.255.255.255",
	} {
		g.Expect(Target(egress.Guard{}, address, 6443)).Error().To(HaveOccurred(), address)
	}
	g.Expect(Target(egress.Guard{}, "192.0.2.7", 0)).Error().To(HaveOccurred())
	g.Expect(Target(egress.Guard{}, "192.0.2.7", 65536+22)).Error().To(HaveOccurred())
}
