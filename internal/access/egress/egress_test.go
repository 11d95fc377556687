package egress

import (
	"net"
	"net/url"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// judge opens no socket: it passes the guard the text that a dialer would.
func judge(g Guard, host string) error { return g.Control("tcp", net.JoinHostPort(host, "443"), nil) }

func TestGuard(t *testing.T) {
	g := NewWithT(t)
	for kind, hosts := range map[string]string{
		"an unspecified address":           "0.0.0.0 0.1.2.3 :: ::ffff:0.0.0.0 unresolved.example",
		"a loopback address":               "127.0.0.1 127.255.0.9 ::1 ::ffff:127.0.0.1 ::1%lo",
		"a link-local address":             "169.254.169.254 169.254.0.1 ::ffff:a9fe:a9fe fe80::a9fe:a9fe fe80::1%eth0",
		"a multicast or broadcast address": "224.0.0.1 239.1.1.1 255.255.255.255 ff02::1 ff0e::1",
		"a metadata service's address":     "100.100.100.200 168.63.129.16 192.0.0.192 fd00:ec2::254 fd00:ec2::23%eth0 fd20:ce::254 fd00:c1::a9fe:a9fe",
		"the IPv6 form of a loopback":      "::127.0.0.1 ::ffff:0:127.0.0.1 64:ff9b::7f00:1 2002:7f00:1::1",
		"the IPv6 form of a link-local": "64:ff9b::a9fe:a9fe 64:ff9b:1::a9fe:a9fe 64:ff9b:1:0:a9:fea9:fe00:0 2002:a9fe:a9fe:: " +
			"2001:0:c000:201::5601:5601 2001:db8::5efe:a9fe:a9fe 2001:db8::200:5efe:a9fe:a9fe",
		"the IPv6 form of a metadata": "64:ff9b::100.100.100.200",
	} {
		for host := range strings.FieldsSeq(hosts) {
			g.Expect(judge(Guard{}, host)).To(MatchError(HavePrefix("it is "+kind)), host)
		}
	}
	for host := range strings.FieldsSeq("192.0.2.7 10.0.0.1 172.16.0.1 192.168.0.1 100.64.0.1 240.0.0.1 ::ffff:192.0.2.7 2001:db8::7f00:1 fd00::4 64:ff9b::192.0.2.7 2002:c000:207::1") {
		g.Expect(judge(Guard{}, host)).To(Succeed(), host)
	}
}

func TestGuardAllowsOnlyWhatTheOperatorNames(t *testing.T) {
	g, guard := NewWithT(t), Guard{}
	g.Expect(guard.Set("127.0.0.0/8, 169.254.7.7")).To(Succeed())
	for host, allowed := range map[string]bool{
		"127.3.0.1": true, "::ffff:127.0.0.1": true, "169.254.7.7": true, "169.254.169.254": false, "::1": false, "0.0.0.0": false, "64:ff9b::7f00:1": false,
	} {
		g.Expect(judge(guard, host) == nil).To(Equal(allowed), host)
	}
	g.Expect(guard.Set("")).To(Succeed())
	g.Expect(judge(guard, "127.0.0.1")).NotTo(Succeed())
	g.Expect(guard.Set("localhost")).NotTo(Succeed())
}

func TestClouds(t *testing.T) {
	g := NewWithT(t)
	for _, c := range []struct{ list, permitted, refused string }{
		{"", "https://any.example http://192.0.2.1", ""},
		{
			"Kloud.example.com", "https://kloud.example.com/v3 https://KLOUD.example.com.:9696",
			"http://kloud.example.com https://a.kloud.example.com https://kloud.example.com.evil.example https://kloud.example.com@evil.example https://\u212aloud.example.com",
		},
		{"*.example.com", "https://a.example.com https://a.b.example.com:5000", "https://example.com https://badexample.com https://[::1%25.example.com]"},
		{"https://a.example:443/, http://b.example:5000", "https://a.example http://b.example:5000", "https://a.example:5000 https://b.example:5000 http://b.example"},
		{"192.0.2.0/24,http://2001:db8::/32", "https://192.0.2.9:5000 http://[2001:db8::1]", "https://192.0.3.9 https://192.0.2.9.example http://192.0.2.9 https://3221225993"},
		{"192.0.2.7:5000 [2001:db8::1]:5000", "https://192.0.2.7:5000 https://[2001:db8::1]:5000", "https://192.0.2.7 https://[2001:db8::2]:5000"},
	} {
		var clouds Clouds
		g.Expect(clouds.Set(c.list)).To(Succeed())
		for want, urls := range map[bool]string{true: c.permitted, false: c.refused} {
			for text := range strings.FieldsSeq(urls) {
				endpoint, err := url.Parse(text)
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(clouds.Permit(endpoint)).To(Equal(want), "%s under %q", text, c.list)
			}
		}
	}
	for text := range strings.FieldsSeq("* *example.com a.*.com https://a.example/v3 ftp://a.example me@a.example a.example:x https:// 192.0.2.0/33") {
		g.Expect(new(Clouds).Set(text)).To(MatchError(ContainSubstring("with no path")), text)
	}
}
