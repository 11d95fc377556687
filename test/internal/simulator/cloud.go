// Package simulator is a stateful OpenStack on loopback: Keystone, Neutron,
// Octavia, Nova, Glance and Cinder, with fault injection and a request log.
//
// Its floating IPs are loopback addresses and its listeners are real TCP
// sockets that filter by source address, so a test can connect and see itself
// refused. The suite in test/contract holds it to the behaviour of a real cloud.
//
// Start one Cloud for a suite and give each spec a Project of its own.
// Everything is safe for concurrent use.
package simulator

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// Options shape a Cloud. The zero value is a fast cloud with one region.
type Options struct {
	// Latency is added to every request but those of Clients.
	Latency time.Duration
	// ApplyTime is how long a load balancer stays PENDING_* after a write.
	// Old rules go halfway through it, and new ones come at its end. Default 20 ms.
	ApplyTime time.Duration
	// BuildTime is how long a server or a volume takes to come, and to go. Default 20 ms.
	BuildTime time.Duration
	// TLS serves every API over HTTPS, under the authority in Cloud.CACert.
	TLS bool
	// OctaviaVersion is the newest API version that Octavia offers. Default "2.26".
	OctaviaVersion string
	// PageSize is the most that a service lists at once. Default 1000.
	PageSize int
	// Regions each have their own resources and their own network "public".
	// Methods that take no region use the first. Default "RegionOne".
	Regions []string
	// Zones are Nova's availability zones. Default "nova".
	Zones []string
	// VolumeZones are Cinder's availability zones. Default: the same as Zones.
	VolumeZones []string
	// VolumeTypes are Cinder's volume types, besides "__DEFAULT__".
	VolumeTypes []string
	// LoadBalancerZones are Octavia's availability zones. Default none.
	LoadBalancerZones []string
	// LoadBalancerFlavors are the names of Octavia's flavors. Default none.
	LoadBalancerFlavors []string
	// TokenLifetime is how long a token is good for. Default one hour.
	TokenLifetime time.Duration
	// NoNeutronTags leaves out Neutron's optional tag extension.
	NoNeutronTags bool
	// NoOctavia leaves Octavia out of the catalog.
	NoOctavia bool
	// NoCinder leaves Cinder out of the catalog.
	NoCinder bool
	// NoTrunks leaves out Neutron's optional trunk extension.
	NoTrunks bool
	// BackendsNeedMembers makes a listener hang up on the peers that it admits, as
	// a real one does, unless its pool has a member. Otherwise SetBackend is enough.
	BackendsNeedMembers bool
	// NoSockets leaves the listeners without sockets, for a fleet that nobody connects to.
	NoSockets bool
	// OnRequest is told of each logged request as it arrives, before Latency.
	// What it returns is called when the request has been answered or dropped.
	OnRequest func(Request) (ended func())
}

// Service is a service's type in the catalog.
type Service string

// The simulated services.
const (
	Keystone Service = "identity"
	Neutron  Service = "network"
	Octavia  Service = "load-balancer"
	Nova     Service = "compute"
	Glance   Service = "image"
	Cinder   Service = "volumev3"
)

// api is all that the rest of the simulator knows of a service. To add a
// service, write one and list it in Cloud.listen.
type api struct {
	service Service
	name    string
	// suffix follows the host in the catalog's URL, with the token's project for {project}.
	suffix string
	routes map[string]handler
	// errorBody words a refusal as the service does.
	errorBody func(*refusal) any
}

// endpoint is one catalog entry. Each has a port of its own, so that paths are
// those of the real service.
type endpoint struct {
	*api
	region, visibility, url string
}

// Cloud is a running simulator.
type Cloud struct {
	options     Options
	octaviaAPI  int // the minor number of OctaviaVersion
	caCert      []byte
	endpoints   []*endpoint
	client      http.Client
	publicRange netip.Prefix
	ctx         context.Context // ends at Close
	cancel      context.CancelFunc

	// mu guards all that follows, and everything in projects and resources.
	mu       sync.Mutex
	closers  []io.Closer
	tables   map[Kind][]*resource
	byID     map[string]*resource
	projects map[string]*Project
	users    []*user
	secrets  map[string]*applicationCredential
	trusts   map[string]*trust
	issuers  map[string][]Issuer
	subjects map[string]*user
	tokens   map[string]*token
	log      []*Request
	// operator owns the public networks, flavors and images, and Octavia's own ports and groups.
	operator *Project
}

// Start starts a cloud on free loopback ports. Close it when done.
func Start(options Options) (*Cloud, error) {
	options.ApplyTime = cmp.Or(options.ApplyTime, 20*time.Millisecond)
	options.BuildTime = cmp.Or(options.BuildTime, 20*time.Millisecond)
	options.OctaviaVersion = cmp.Or(options.OctaviaVersion, "2.26")
	options.PageSize = cmp.Or(options.PageSize, 1000)
	options.TokenLifetime = cmp.Or(options.TokenLifetime, time.Hour)
	if len(options.Regions) == 0 {
		options.Regions = []string{"RegionOne"}
	}
	if len(options.Zones) == 0 {
		options.Zones = []string{"nova"}
	}
	if len(options.VolumeZones) == 0 {
		options.VolumeZones = options.Zones
	}
	c := &Cloud{
		options:  options,
		tables:   map[Kind][]*resource{},
		byID:     map[string]*resource{},
		projects: map[string]*Project{},
		secrets:  map[string]*applicationCredential{},
		trusts:   map[string]*trust{},
		issuers:  map[string][]Issuer{},
		subjects: map[string]*user{},
		tokens:   map[string]*token{},
	}
	if _, err := fmt.Sscanf(options.OctaviaVersion, "2.%d", &c.octaviaAPI); err != nil {
		return nil, fmt.Errorf("option OctaviaVersion: %q is not a version such as 2.26", options.OctaviaVersion)
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	if err := c.start(); err != nil {
		c.Close()
		return nil, fmt.Errorf("starting the simulator: %w", err)
	}
	return c, nil
}

func (c *Cloud) start() error {
	c.operator = c.NewProject()
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, region := range c.options.Regions {
		_, prefix, err := c.addExternalNetwork(region, "public", nil)
		if err != nil {
			return err
		}
		c.addFlavors(region)
		c.addImage(region, ImageSpec{Name: "tiny"}).doc["visibility"] = "public"
		if i == 0 {
			c.publicRange = prefix
		}
	}
	return c.listen()
}

func (c *Cloud) listen() error {
	transport := &http.Transport{}
	c.client.Transport = transport
	var serving *tls.Config
	if c.options.TLS {
		var err error
		if serving, transport.TLSClientConfig, c.caCert, err = newAuthority(); err != nil {
			return err
		}
	}
	apis := []*api{c.keystone(), c.neutron(), c.nova(), c.glance()}
	if !c.options.NoCinder {
		apis = append(apis, c.cinder())
	}
	if !c.options.NoOctavia {
		apis = append(apis, c.octavia())
	}
	for _, service := range apis {
		for _, region := range c.options.Regions {
			for _, visibility := range []string{"public", "internal"} {
				socket, err := new(net.ListenConfig).Listen(c.ctx, "tcp", "127.0.0.1:0")
				if err != nil {
					return err
				}
				at := &endpoint{api: service, region: region, visibility: visibility, url: "http://" + socket.Addr().String()}
				if serving != nil {
					socket, at.url = tls.NewListener(socket, serving), "https://"+socket.Addr().String()
				}
				server := &http.Server{
					Handler:           c.serve(at),
					ReadHeaderTimeout: time.Minute,
					// Tests provoke failed handshakes on purpose.
					ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
				}
				c.endpoints = append(c.endpoints, at)
				c.closers = append(c.closers, server, socket)
				go func() { _ = server.Serve(socket) }()
			}
		}
	}
	return nil
}

// Close stops the APIs, Octavia's work and every listener's socket.
func (c *Cloud) Close() {
	c.cancel()
	c.client.CloseIdleConnections()
	c.mu.Lock()
	closers := c.closers
	c.closers = nil
	for _, lb := range c.tables[LoadBalancer] {
		c.syncSockets(lb)
	}
	c.mu.Unlock()
	for _, closer := range closers {
		_ = closer.Close()
	}
}

// AuthURL is Keystone's URL, ending in /v3. Keystone also answers with that
// ending left out or replaced by /identity.
func (c *Cloud) AuthURL() string { return c.url(Keystone) + "/v3" }

// CACert is the PEM certificate of the cloud's authority, or nil without TLS.
func (c *Cloud) CACert() []byte { return slices.Clone(c.caCert) }

// PublicRange is the IPv4 range of the network "public".
func (c *Cloud) PublicRange() netip.Prefix { return c.publicRange }

// PublicNetworkID is the ID of the external network "public".
func (c *Cloud) PublicNetworkID() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.tables[Network][0].id
}

// url is a service's public URL in the first region.
func (c *Cloud) url(service Service) string {
	for _, at := range c.endpoints {
		if at.service == service {
			return at.url
		}
	}
	return ""
}

// after runs step under the lock once delay has passed, unless the cloud has closed.
func (c *Cloud) after(delay time.Duration, step func()) {
	time.AfterFunc(delay, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.ctx.Err() == nil {
			step()
		}
	})
}
