package gateway

import (
	"encoding/base64"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/portcullis-capi/portcullis/internal/gateway/refusal"
	"github.com/portcullis-capi/portcullis/internal/gateway/upstream"
)

// maxHeaderBytes includes the URL, which has the command of an exec.
const maxHeaderBytes = 64 << 10

// sourceOf returns the nearest address that is not a trusted proxy's. The caller could have forged any
// entry of X-Forwarded-For to the left of it.
func sourceOf(r *http.Request, proxies []netip.Prefix) (netip.Addr, *refusal.Refusal) {
	source := parseAddress(r.RemoteAddr)
	trusted := func(p netip.Prefix) bool { return p.Contains(source) }
	hops := strings.Join(r.Header["X-Forwarded-For"], ",")
	for hops != "" && slices.ContainsFunc(proxies, trusted) {
		comma := strings.LastIndexByte(hops, ',')
		next := parseAddress(strings.TrimSpace(hops[comma+1:]))
		if !next.IsValid() {
			return source, refusal.New(refusal.BadRequest, "the proxy in front put something other than an address in X-Forwarded-For")
		}
		source, hops = next, hops[:max(comma, 0)]
	}
	return source, nil
}

// parseAddress accepts an address with or without a port.
func parseAddress(text string) netip.Addr {
	withPort, err := netip.ParseAddrPort(text)
	addr := withPort.Addr()
	if err != nil {
		addr, _ = netip.ParseAddr(text)
	}
	return addr.Unmap().WithZone("")
}

func checkHeaders(r *http.Request) *refusal.Refusal {
	size := len(r.RequestURI)
	for name, values := range r.Header {
		for _, value := range values {
			size += len(name) + len(value)
		}
	}
	if size > maxHeaderBytes {
		return refusal.New(refusal.HeadersTooLarge, "the URL and the headers must fit in %d KiB", maxHeaderBytes>>10)
	}
	// After an upgrade to h2c, say, further requests would pass unseen.
	if to := r.Header.Get("Upgrade"); to != "" && !strings.EqualFold(to, "websocket") && !strings.EqualFold(to, "SPDY/3.1") {
		return refusal.New(refusal.BadRequest, "a connection can be upgraded only to WebSocket or SPDY/3.1")
	}
	return nil
}

func checkImpersonation(r *http.Request) *refusal.Refusal {
	for name := range r.Header {
		if strings.HasPrefix(name, "Impersonate-") {
			return refusal.New(refusal.Impersonation, "impersonation is not possible here; leave out --as and the Impersonate headers")
		}
	}
	return nil
}

// bearerToken returns the request's token: empty if it has none, or two in one place.
func bearerToken(r *http.Request) string {
	if values := r.Header["Authorization"]; len(values) > 0 {
		scheme, token, _ := strings.Cut(values[0], " ")
		if len(values) > 1 || !strings.EqualFold(scheme, "Bearer") {
			return ""
		}
		return strings.TrimSpace(token)
	}
	if tokens, _ := upstream.Subprotocols(r.Header); len(tokens) == 1 && strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		if token, err := base64.RawURLEncoding.DecodeString(tokens[0]); err == nil {
			return string(token)
		}
	}
	return ""
}

// streamKind is the kind of a long-running request, and empty for others. Access does not depend on
// it: every request is tracked and cut in the same way.
type streamKind string

const (
	watchStream   streamKind = "watch"
	followStream  streamKind = "follow"
	upgradeStream streamKind = "upgrade"
)

var legacyWatchPath = regexp.MustCompile(`^/(api|apis/[^/]+)/[^/]+/watch/`)

func streamKindOf(r *http.Request, path string) streamKind {
	query := r.URL.Query()
	isSet := func(name string) bool { // As an API server reads a boolean.
		return query.Has(name) && query.Get(name) != "0" && !strings.EqualFold(query.Get(name), "false")
	}
	switch {
	case r.Header.Get("Upgrade") != "":
		return upgradeStream
	case r.Method != http.MethodGet:
		return ""
	case isSet("watch"), legacyWatchPath.MatchString(path):
		return watchStream
	case isSet("follow"):
		return followStream
	}
	return ""
}
