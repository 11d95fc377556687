// Package connection logs in to a cloud and hands out gophercloud clients that
// are safe to use from a reconcile: they share one token, time out, never
// repeat a write, and return errors that are ready to become conditions.
package connection

import (
	"context"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/egress"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/pkg/clouds"
)

// Connection is one credential's access to one region. It is safe for concurrent use.
type Connection struct {
	cloud clouds.Cloud
	// federation is zero unless the login is federated.
	federation   Federation
	settingNames settingNames
	view         string
	base         http.RoundTripper
	cache        *Cache
	permitted    egress.Clouds
	userAgent    string
	timeout      time.Duration
	now          func() time.Time

	mu      sync.Mutex
	source  TokenSource
	expiry  *expiryLookup // the latest lookup
	session *session
	login   *login // the one that is due or under way
	failure loginFailure
	// backOffUntil is when each service that answered 429 may be asked again.
	backOffUntil map[service]time.Time
}

// String keeps the credential out of a log that prints the connection.
func (c *Connection) String() string { return "connection to " + c.cloud.Auth.URL }

// View identifies the connection's endpoints and TLS trust. Connections with the same View can share
// listings of a project.
func (c *Connection) View() string { return c.view }

// Network returns a client for Neutron.
func (c *Connection) Network(ctx context.Context) (*gophercloud.ServiceClient, error) {
	return c.client(ctx, neutron, c.cloud.Network)
}

// LoadBalancer returns a client for Octavia.
func (c *Connection) LoadBalancer(ctx context.Context) (*gophercloud.ServiceClient, error) {
	return c.client(ctx, octavia, c.cloud.LoadBalancer)
}

// Compute returns a client for Nova.
func (c *Connection) Compute(ctx context.Context) (*gophercloud.ServiceClient, error) {
	return c.client(ctx, nova, c.cloud.Compute)
}

// Image returns a client for Glance.
func (c *Connection) Image(ctx context.Context) (*gophercloud.ServiceClient, error) {
	return c.client(ctx, glance, c.cloud.Image)
}

// Volume returns a client for Cinder.
func (c *Connection) Volume(ctx context.Context) (*gophercloud.ServiceClient, error) {
	return c.client(ctx, cinder, c.cloud.Volume)
}

// client returns a new client, on which the caller may set a microversion. It sends no request except
// a login. It avoids gophercloud's constructors, which run version discovery and ignore the context
// meanwhile.
func (c *Connection) client(ctx context.Context, svc service, settings clouds.Service) (*gophercloud.ServiceClient, error) {
	session, err := c.currentSession(ctx)
	if err != nil {
		return nil, err
	}
	endpoint, err := session.endpoint(svc, c.cloud, settings)
	if err != nil {
		return nil, err
	}
	root, resources := svc.paths(endpoint)
	return c.newClient(&transport{service: svc, roles: session.roles}, root, resources)
}

// newClient binds a transport to the connection and to the host of root.
func (c *Connection) newClient(t *transport, root, resources string) (*gophercloud.ServiceClient, error) {
	endpoint, err := url.Parse(root)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, newError(outcome.Blocked, infrav1.InvalidEndpointReason, nil,
			"the endpoint of %s is not an http or https URL; %s", t.service.name, c.settingNames.endpointFix(t.service))
	}
	if !c.permitted.Permit(endpoint) {
		return nil, newError(outcome.Blocked, infrav1.CloudNotPermittedReason, nil,
			"%s is at %s, which is not among the manager's --permitted-clouds; use a permitted cloud, or have the management cluster's operator add it",
			t.service.name, truncate(origin(endpoint)))
	}
	t.connection, t.endpoint = c, endpoint
	provider := &gophercloud.ProviderClient{
		HTTPClient: http.Client{
			Transport:     t,
			CheckRedirect: followReadsOnly,
		},
		// An error from RetryFunc replaces the original, and nothing is retried.
		RetryFunc: func(_ context.Context, _, _ string, _ *gophercloud.RequestOpts, err error, _ uint) error {
			return t.translate(err)
		},
	}
	if c.userAgent != "" {
		provider.UserAgent.Prepend(c.userAgent)
	}
	return &gophercloud.ServiceClient{ProviderClient: provider, Type: t.service.kind, Endpoint: root, ResourceBase: resources}, nil
}
