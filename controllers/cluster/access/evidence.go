package access

import (
	"net/netip"
	"time"

	"github.com/portcullis-capi/portcullis/internal/openstack/loadbalancer"
	"github.com/portcullis-capi/portcullis/internal/openstack/network"
	"github.com/portcullis-capi/portcullis/internal/openstack/securitygroup"
)

// Fact is one reading of the cloud. The zero Fact has not been read.
type Fact[T any] struct {
	Value T
	Err   error
	// ReadAt is when the reading began, so the value reflects every earlier change.
	ReadAt time.Time
}

// Known reports whether the fact has a value, however old.
func (f Fact[T]) Known() bool { return f.Err == nil && !f.ReadAt.IsZero() }

// Fresh reports whether the fact has a value that is no older than maxAge.
func (f Fact[T]) Fresh(now time.Time, maxAge time.Duration) bool {
	return f.Known() && now.Sub(f.ReadAt) < maxAge
}

// Kind names a fact in messages.
type Kind string

// The kinds, one for each fact of Evidence.
const (
	Balancers         Kind = "the load balancer"
	Listeners         Kind = "the listeners"
	ControlPlaneGroup Kind = "the control plane's security group"
	FloatingIPs       Kind = "the floating IPs"
	Firewalls         Kind = "the ports and their security groups"
	RuleTemplates     Kind = "the cloud's default security group rules"
	Routers           Kind = "the routers"
)

// Evidence is all that is known of what is in force. Its values are shared between clusters, and must not be changed.
type Evidence struct {
	// Balancer and Group are nil if they do not exist.
	Balancer      Fact[*loadbalancer.Balancer]
	Listeners     Fact[[]loadbalancer.Listener]
	Group         Fact[*securitygroup.Group]
	FloatingIPs   Fact[[]network.FloatingIP]
	Firewall      Fact[*Firewall]
	RuleTemplates Fact[[]securitygroup.Rule]
	// Routers has each router's external addresses. The verdict does not rest on them.
	Routers Fact[map[string][]netip.Addr]

	Ledger Ledger
	// WriteErr is why the last attempt to apply the lists did not finish, and
	// GroupsErr the same for the other rules of the managed groups.
	WriteErr, GroupsErr error
}

// Firewall is a project's ports, and what filters them.
type Firewall struct {
	Groups map[string]*securitygroup.Group

	private           map[string]bool
	ports             map[string]*network.Port
	byServer, byGroup map[string][]*network.Port
	unbound           []*network.Port
}

// NewFirewall indexes a project's ports. privateNetworks has the IDs of the networks that are neither shared nor external.
func NewFirewall(ports []network.Port, groups map[string]*securitygroup.Group, privateNetworks map[string]bool) *Firewall {
	f := &Firewall{
		Groups: groups, private: privateNetworks,
		ports: map[string]*network.Port{}, byServer: map[string][]*network.Port{}, byGroup: map[string][]*network.Port{},
	}
	for i := range ports {
		port := &ports[i]
		f.ports[port.ID] = port
		if port.DeviceID != "" {
			f.byServer[port.DeviceID] = append(f.byServer[port.DeviceID], port)
		} else {
			f.unbound = append(f.unbound, port)
		}
		for _, id := range port.Groups {
			f.byGroup[id] = append(f.byGroup[id], port)
		}
	}
	return f
}
