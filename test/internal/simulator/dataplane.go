package simulator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"syscall"
	"time"
)

// Greeting is what an admitted peer reads from a listener that has no backend.
const Greeting = "admitted by the simulated load balancer\n"

const patience = 10 * time.Second

// SetBackend pipes the peers that the project's listeners on a port admit to a
// loopback address. The zero address brings the greeting back.
func (p *Project) SetBackend(listenerPort int, backend netip.AddrPort) error {
	if backend.IsValid() && !backend.Addr().IsLoopback() {
		return fmt.Errorf("backend %s is not a loopback address", backend)
	}
	defer p.lock()()
	p.backends[listenerPort] = backend
	return nil
}

// syncSockets gives each listener a socket on each loopback address that leads
// to it, and closes the rest.
func (c *Cloud) syncSockets(lb *resource) {
	if c.options.NoSockets {
		return
	}
	wanted, sockets := map[netip.AddrPort]*resource{}, lb.balancer.sockets
	for _, listener := range lb.kids(Listener) {
		listener.filter.socketError = nil
		for _, way := range entrances(vipOf(listener)) {
			if c.ctx.Err() == nil && listening(listener) && way.at.Addr().IsLoopback() {
				wanted[way.at] = listener
			}
		}
	}
	for at, socket := range sockets {
		if wanted[at] == nil {
			_ = socket.Close()
			delete(sockets, at)
		}
	}
	for at, listener := range wanted {
		if sockets[at] != nil {
			continue
		}
		socket, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(at))
		if err != nil {
			listener.filter.socketError = err
			continue
		}
		sockets[at] = socket
		go c.accept(socket, listener)
	}
}

func (c *Cloud) accept(socket *net.TCPListener, listener *resource) {
	for {
		peer, err := socket.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil {
			go c.admit(peer, listener)
		}
	}
}

func (c *Cloud) admit(peer *net.TCPConn, listener *resource) {
	defer func() { _ = peer.Close() }()
	defer context.AfterFunc(c.ctx, func() { _ = peer.Close() })()
	source, _ := netip.ParseAddrPort(peer.RemoteAddr().String())

	c.mu.Lock()
	port := listener.num("protocol_port")
	admitted := c.accepts(listener, source.Addr())
	backend := listener.project.backends[port]
	pool := c.byID[listener.str("default_pool_id")]
	unserved := c.options.BackendsNeedMembers && (pool == nil || !slices.ContainsFunc(pool.kids(Member), serves))
	c.mu.Unlock()

	switch {
	case !admitted:
		// With no linger, closing sends a reset.
		_ = peer.SetLinger(0)
		return
	case unserved:
	case backend.IsValid():
		pipe(peer, backend)
	default:
		_, _ = io.WriteString(peer, Greeting)
	}
	// Closing with input unread would send a reset too, and look like a refusal.
	_ = peer.CloseWrite()
	_ = peer.SetReadDeadline(time.Now().Add(patience))
	_, _ = io.Copy(io.Discard, peer)
}

func serves(member *resource) bool {
	return member.status() != pendingCreate && member.flag("admin_state_up")
}

func pipe(peer *net.TCPConn, to netip.AddrPort) {
	backend, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(to))
	if err != nil {
		return
	}
	defer func() { _ = backend.Close() }()
	go func() {
		if _, err := io.Copy(backend, peer); err != nil {
			_ = backend.Close()
		}
		_ = backend.CloseWrite()
	}()
	_, _ = io.Copy(peer, backend)
}

// Probe connects from one loopback address to another, and says whether the
// listener there admitted it. Where nothing listens, nobody is admitted.
func Probe(ctx context.Context, from netip.Addr, to netip.AddrPort) (admitted bool, err error) {
	if !from.IsLoopback() || !to.Addr().IsLoopback() {
		return false, fmt.Errorf("probing %s from %s: both must be loopback addresses", to, from)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := new(net.Dialer).DialTCP(ctx, "tcp", netip.AddrPortFrom(from, 0), to)
	if err == nil {
		defer func() { _ = conn.Close() }()
		defer context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })()
		// A backend that waits for the client to speak first hangs up on this.
		_ = conn.CloseWrite()
		_, err = conn.Read(make([]byte, 1))
	}
	switch {
	case err == nil, errors.Is(err, io.EOF):
		return true, nil
	case errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.ECONNREFUSED):
		return false, nil
	}
	return false, fmt.Errorf("probing %s from %s: %w", to, from, err)
}
