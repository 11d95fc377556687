package simulator

import (
	"maps"
	"net/netip"
	"slices"
)

// Rules say whom a listener admits. The zero value admits nobody.
type Rules struct {
	// Open is what Octavia makes of an empty list: everyone.
	Open bool
	// Prefixes are sorted.
	Prefixes []netip.Prefix
}

// Admits says whether the rules let a source address in.
func (r Rules) Admits(source netip.Addr) bool {
	return r.Open || slices.ContainsFunc(r.Prefixes, func(prefix netip.Prefix) bool { return prefix.Contains(source) })
}

// CIDRs are the prefixes as text.
func (r Rules) CIDRs() []string { return each(r.Prefixes, netip.Prefix.String) }

func (r Rules) sortedCopy() Rules {
	return Rules{Open: r.Open, Prefixes: slices.SortedFunc(slices.Values(r.Prefixes), netip.Prefix.Compare)}
}

// History is every state that a listener's rules have been in, oldest first. It
// starts with the first rules that were applied, and no state repeats the one before.
type History []Rules

// EverOpen says whether the listener was at any time open to everyone.
func (h History) EverOpen() bool {
	return slices.ContainsFunc(h, func(r Rules) bool {
		return r.Open || slices.ContainsFunc(r.Prefixes, func(prefix netip.Prefix) bool { return prefix.Bits() == 0 })
	})
}

// EverAdmitted says whether a source was let in at any time.
func (h History) EverAdmitted(source netip.Addr) bool {
	return slices.ContainsFunc(h, func(r Rules) bool { return r.Admits(source) })
}

// AlwaysAdmitted says whether a source was let in with no gap. It is false for an empty history.
func (h History) AlwaysAdmitted(source netip.Addr) bool {
	return len(h) > 0 && !slices.ContainsFunc(h, func(r Rules) bool { return !r.Admits(source) })
}

// filterState is what a listener has beyond its API fields.
type filterState struct {
	history     History
	peerPort    int
	socketError error
}

func (f *filterState) applied() Rules {
	if len(f.history) == 0 {
		return Rules{}
	}
	return f.history[len(f.history)-1]
}

func (f *filterState) apply(rules Rules) {
	rules = rules.sortedCopy()
	if applied := f.applied(); applied.Open != rules.Open || !slices.Equal(applied.Prefixes, rules.Prefixes) {
		f.history = append(f.history, rules)
	}
}

// ListenerState is a copy of a listener, with what the API does not show.
type ListenerState struct {
	ID, Name, LoadBalancerID string
	Port                     int
	Tags                     []string
	// Status is its provisioning_status.
	Status string
	// Requested is what the API shows, and Applied is what the provider has made of it.
	// Security groups can admit more or fewer: CanConnect has the whole answer.
	Requested, Applied Rules
	History            History
	// Members are those of its default pool.
	Members []MemberState
	// Endpoints are where it has sockets.
	Endpoints []netip.AddrPort
	// SocketError says why a socket is missing, as when two projects have the same loopback VIP.
	SocketError error
}

// MemberState is a copy of a pool's member.
type MemberState struct {
	ID, Name, PoolID, SubnetID string
	Address                    netip.AddrPort
	Tags                       []string
	// Status is its provisioning_status.
	Status string
}

// Members lists the members of all the project's pools, oldest first.
func (p *Project) Members() []MemberState {
	defer p.lock()()
	return each(p.cloud.having(Member, "project_id", p.ID), memberState)
}

func memberState(member *resource) MemberState {
	return MemberState{
		ID: member.id, Name: member.str("name"), PoolID: member.parent.id, SubnetID: member.str("subnet_id"),
		Address: netip.AddrPortFrom(member.addr("address"), uint16(member.num("protocol_port"))),
		Tags:    member.strs("tags"), Status: member.status(),
	}
}

// LoadBalancerState is a copy of a load balancer.
type LoadBalancerState struct {
	ID, Name, Provider, VIPPortID string
	Tags                          []string
	// Status is its provisioning_status.
	Status      string
	VIP         netip.Addr
	FloatingIPs []netip.Addr
	Listeners   []ListenerState
}

// LoadBalancers lists the project's load balancers, oldest first.
func (p *Project) LoadBalancers() []LoadBalancerState {
	defer p.lock()()
	return each(p.cloud.having(LoadBalancer, "project_id", p.ID), func(lb *resource) LoadBalancerState {
		return LoadBalancerState{
			ID: lb.id, Name: lb.str("name"), Provider: lb.str("provider"), VIPPortID: lb.str("vip_port_id"),
			Tags: lb.strs("tags"), Status: lb.status(), VIP: lb.addr("vip_address"),
			FloatingIPs: slices.SortedFunc(maps.Keys(lb.balancer.floating), netip.Addr.Compare),
			Listeners:   each(lb.kids(Listener), listenerState),
		}
	})
}

// Listeners lists the project's listeners, oldest first.
func (p *Project) Listeners() []ListenerState {
	defer p.lock()()
	return each(p.cloud.having(Listener, "project_id", p.ID), listenerState)
}

// DeletedListeners lists those that the project once had, for their histories.
func (p *Project) DeletedListeners() []ListenerState {
	defer p.lock()()
	return each(where(p.listeners, func(listener *resource) bool { return p.cloud.byID[listener.id] == nil }), listenerState)
}

func listenerState(listener *resource) ListenerState {
	port := listener.num("protocol_port")
	endpoints := slices.SortedFunc(maps.Keys(listener.parent.balancer.sockets), netip.AddrPort.Compare)
	var members []MemberState
	if pool := listener.project.cloud.byID[listener.str("default_pool_id")]; pool != nil {
		members = each(pool.kids(Member), memberState)
	}
	return ListenerState{
		ID: listener.id, Name: listener.str("name"), LoadBalancerID: listener.parent.id, Port: port,
		Tags: listener.strs("tags"), Status: listener.status(), Members: members,
		Requested: requestedRules(listener).sortedCopy(), Applied: listener.filter.applied().sortedCopy(),
		History:     each(listener.filter.history, Rules.sortedCopy),
		Endpoints:   where(endpoints, func(at netip.AddrPort) bool { return int(at.Port()) == port }),
		SocketError: listener.filter.socketError,
	}
}

// Fields is a copy of what is stored of one of the project's resources, or nil.
func (p *Project) Fields(id string) map[string]any {
	defer p.lock()()
	if r := p.cloud.byID[id]; r != nil && r.project == p {
		return deepCopy(r.doc)
	}
	return nil
}

// GroupRules says whom a security group admits to a TCP port over IPv4. It leaves
// out the rules that name another group.
func (p *Project) GroupRules(groupID string, port int) Rules {
	defer p.lock()()
	group, err := p.own(SecurityGroup, groupID)
	if err != nil {
		return Rules{}
	}
	var rules Rules
	for _, rule := range group.children {
		switch key := keyOf(rule.doc); {
		case key.direction != "ingress", key.group != "", !key.coversTCP("IPv4", port):
		case key.prefix == "":
			rules.Open = true
		default:
			rules.Prefixes = append(rules.Prefixes, netip.MustParsePrefix(key.prefix))
		}
	}
	return rules.sortedCopy()
}
