package connection

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/portcullis-capi/portcullis/internal/access/egress"
)

const (
	proxiedLookupTimeout  = 500 * time.Millisecond
	proxiedLookupLifetime = time.Minute
)

// guardedTransport sends a request only to an address that the guard accepts, or to the operator's proxy.
type guardedTransport struct {
	guard egress.Guard
	// The two have separate sockets, so a URL that names the proxy's own address is judged like any other.
	direct, proxied *http.Transport
	lookUp          func(ctx context.Context, network, host string) ([]netip.Addr, error)
	resolved        *cache.LRUExpireCache
}

// proxyError is the status with which the operator's proxy refused a tunnel.
type proxyError int

func (e proxyError) Error() string {
	return fmt.Sprintf("the manager's proxy answered %d %s", int(e), http.StatusText(int(e)))
}

// guarded takes over a transport that has no dialer and no proxy.
func guarded(direct *http.Transport, guard egress.Guard) *guardedTransport {
	proxied := direct.Clone()
	direct.DialContext = (&net.Dialer{Timeout: requestTimeout, Control: guard.Control}).DialContext
	proxied.DialContext, proxied.Proxy = (&net.Dialer{Timeout: requestTimeout}).DialContext, http.ProxyFromEnvironment
	proxied.OnProxyConnectResponse = func(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
		if response.StatusCode != http.StatusOK {
			return proxyError(response.StatusCode)
		}
		return nil
	}
	return &guardedTransport{guard: guard, direct: direct, proxied: proxied, lookUp: net.DefaultResolver.LookupNetIP, resolved: cache.NewLRUExpireCache(256)}
}

func (t *guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	proxy, err := t.proxied.Proxy(request)
	if err == nil && proxy == nil {
		return t.direct.RoundTrip(request)
	}
	if err = errors.Join(err, t.checkProxied(request.Context(), request.URL.Hostname())); err != nil {
		closeBody(request)
		return nil, err
	}
	return t.proxied.RoundTrip(request)
}

// checkProxied judges a host that the proxy will dial. A name that only the proxy can resolve is left to it.
func (t *guardedTransport) checkProxied(ctx context.Context, host string) error {
	if addr, err := netip.ParseAddr(host); err == nil {
		return t.guard.Check(addr)
	}
	if !egress.IsName(host) {
		return &egress.RefusedError{Kind: "neither a plain address nor a name in ASCII"}
	}
	if strings.HasSuffix("."+strings.TrimSuffix(strings.ToLower(host), "."), ".localhost") {
		return t.guard.Check(netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	}
	addrs, known := t.resolved.Get(host)
	if !known {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), proxiedLookupTimeout)
		defer cancel()
		addrs, _ = t.lookUp(ctx, "ip", host)
		t.resolved.Add(host, addrs, proxiedLookupLifetime)
	}
	for _, addr := range addrs.([]netip.Addr) {
		if err := t.guard.Check(addr); err != nil {
			return err
		}
	}
	return nil
}
