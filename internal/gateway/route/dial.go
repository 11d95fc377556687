package route

import (
	"context"
	"net"
	"time"

	"github.com/portcullis-capi/portcullis/internal/access/egress"
)

// Dialer is the only way to a workload cluster's API.
type Dialer interface {
	Dial(ctx context.Context, to *Route) (net.Conn, error)
}

// Direct dials from the management cluster's own network.
type Direct struct{ Guard egress.Guard }

// Dial connects to the route's target, unless the guard refuses it.
func (d Direct) Dial(ctx context.Context, to *Route) (net.Conn, error) {
	return (&net.Dialer{Timeout: 5 * time.Second, Control: d.Guard.Control}).DialContext(ctx, "tcp", to.Target.String())
}
