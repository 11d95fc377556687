package egress

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// Clouds are the endpoints that the operator permits. The zero value permits all. It is a pflag.Value.
type Clouds struct {
	text     string
	patterns []pattern
}

// pattern is [http[s]://]host[:port], where host is a name, *.domain, an address or a CIDR.
type pattern struct {
	scheme string
	// port is empty for any, and name is empty if the host is given as addresses.
	port, name string
	addresses  netip.Prefix
}

// hostName matches ASCII names that no resolver reads as a number, as some do 2130706433 and 0x7f.1.
var hostName = regexp.MustCompile(`^([a-z0-9_-]+\.)*[a-z][a-z0-9_-]*$`)

func normalHost(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

// IsName reports whether a URL's host is a plain DNS name.
func IsName(host string) bool {
	// strings.ToLower turns a few other letters into ASCII ones.
	return !strings.ContainsFunc(host, func(r rune) bool { return r > 127 }) && hostName.MatchString(normalHost(host))
}

// Permit reports whether requests may go to an endpoint. It goes by the URL as written, since whoever owns a name chooses its addresses.
func (c Clouds) Permit(endpoint *url.URL) bool {
	host, port := endpoint.Hostname(), cmp.Or(endpoint.Port(), map[string]string{"http": "80", "https": "443"}[endpoint.Scheme])
	return len(c.patterns) == 0 || slices.ContainsFunc(c.patterns, func(p pattern) bool {
		return p.scheme == endpoint.Scheme && cmp.Or(p.port, port) == port && p.matches(host)
	})
}

func (p pattern) matches(host string) bool {
	if !IsName(host) {
		addr, err := netip.ParseAddr(host)
		return err == nil && p.addresses.Contains(addr)
	}
	if domain, wild := strings.CutPrefix(p.name, "*"); wild {
		return strings.HasSuffix(normalHost(host), domain)
	}
	return normalHost(host) == p.name
}

func parsePattern(text string) (p pattern, _ error) {
	scheme, rest, hasScheme := strings.Cut(strings.TrimSuffix(text, "/"), "://")
	if !hasScheme {
		scheme, rest = "https", scheme
	}
	invalid := fmt.Errorf("write %q with no path, as in cloud.example.com, *.example.com:5000, 192.0.2.0/24 or http://192.0.2.7:5000", text)
	if p.scheme = scheme; scheme != "http" && scheme != "https" {
		return p, invalid
	}
	var err error
	if p.addresses, err = allowlist.Parse(rest); err == nil {
		return p, nil
	}
	parsed, err := url.Parse("//" + rest)
	if err != nil || parsed.Host != rest {
		return p, invalid
	}
	if p.port = parsed.Port(); IsName(strings.TrimPrefix(parsed.Hostname(), "*.")) {
		p.name = normalHost(parsed.Hostname())
	} else if p.addresses, err = allowlist.Parse(parsed.Hostname()); err != nil {
		return p, invalid
	}
	return p, nil
}

// Set replaces the endpoints with a comma-separated list.
func (c *Clouds) Set(list string) (err error) {
	c.text = list
	c.patterns, err = parseList(list, parsePattern)
	return err
}

func (c *Clouds) String() string { return c.text }

// Type names the flag's value in its help.
func (*Clouds) Type() string { return "hosts" }
