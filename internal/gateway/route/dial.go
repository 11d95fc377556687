package route

import (
	"context"
	"net"
	"time"
)

// Dialer is the only way to a workload cluster's API.
type Dialer interface {
	Dial(ctx context.Context, to *Route) (net.Conn, error)
}

// Direct dials from the management cluster's own network.
type Direct struct{}

// Dial connects to the route's target.
func (Direct) Dial(ctx context.Context, to *Route) (net.Conn, error) {
	return (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, "tcp", to.Target.String())
}
