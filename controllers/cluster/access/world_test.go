package access

import (
	"net/netip"
	"slices"
	"time"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/openstack/loadbalancer"
	"github.com/portcullis-capi/portcullis/internal/openstack/network"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
	"github.com/portcullis-capi/portcullis/internal/openstack/securitygroup"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

const (
	maxAge  = 90 * time.Second
	apiPort = 6443
	office  = "198.51.100.0/24"
)

var (
	now    = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)
	mark   = owner.NewMark("team", "demo", "id")
	addr   = netip.MustParseAddr
	prefix = netip.MustParsePrefix
)

// world is a cluster and its cloud. The ports' IDs are vip, cp and worker, and so are their groups'.
type world struct {
	Inputs
	balancer  *loadbalancer.Balancer
	listeners []loadbalancer.Listener
	ips       []network.FloatingIP
	ports     []network.Port
	groups    map[string]*securitygroup.Group
	private   map[string]bool
	templates []securitygroup.Rule
	ledger    Ledger
	writeErr  error
	groupsErr error
}

// shapes are the ways in which a list can be enforced.
var shapes = map[string]func(*world){"amphora": func(*world) {}, "ovn": onOVN, "no load balancer": withoutBalancer}

func onOVN(w *world) { w.Provider = loadbalancer.ProviderOVN }

func withoutBalancer(w *world) {
	w.Spec.APIServerLoadBalancer.Enabled = new(false)
	w.BalancerID, w.Provider, w.VIP, w.balancer = "", "", netip.Addr{}, nil
	w.ips[0].PortID = "cp"
}

// newWorld returns a cluster of some shape whose list is in force.
func newWorld(shape ...func(*world)) *world {
	port := func(id, address string) network.Port {
		return network.Port{ID: id, NetworkID: "net", DeviceID: "server-" + id, Groups: []string{id}, FixedIPs: []network.FixedIP{{Address: addr(address)}}}
	}
	w := &world{
		Inputs: Inputs{
			Subject: Subject{
				Mark: mark, Serving: true, Provisioned: true, BalancerID: "lb", Provider: "amphora", VIP: addr("10.6.0.5"),
				Endpoint: &Endpoint{Address: addr("203.0.113.10"), Description: "API address"},
				Groups:   securitygroup.IDs{securitygroup.ControlPlane: "cp", securitygroup.Worker: "worker"},
				Nodes: []Node{
					{Name: "cp", ServerID: "server-cp", PortIDs: []string{"cp"}, ControlPlane: true, Serving: true},
					{Name: "worker", ServerID: "server-worker", PortIDs: []string{"worker"}},
				},
			},
			Spec: clusterspec.Of(&infrav1.OpenStackClusterSpec{
				APIServerLoadBalancer: &infrav1.APIServerLoadBalancer{AllowedCIDRs: []string{office}}, ManagedSecurityGroups: &infrav1.ManagedSecurityGroups{},
			}),
			Discovery: Discovery{Subnets: []netip.Prefix{prefix("10.6.0.0/24")}, Routers: []netip.Prefix{prefix("203.0.113.1/32")}},
			MaxAge:    maxAge,
		},
		balancer: &loadbalancer.Balancer{ID: "lb", Status: "ACTIVE", Enabled: true, PortID: "vip"},
		ips:      []network.FloatingIP{{Address: addr("203.0.113.10"), PortID: "vip"}},
		ports:    []network.Port{port("vip", "10.6.0.5"), port("cp", "10.6.0.10"), port("worker", "10.6.0.20")},
		groups:   map[string]*securitygroup.Group{"cp": {ID: "cp", Name: "control plane"}, "worker": {ID: "worker", Name: "worker"}},
		private:  map[string]bool{"net": true},
	}
	for _, change := range shape {
		change(w)
	}
	return w.apply()
}

// apply gives the cloud all that the plan asks for, and notes that as confirmed.
func (w *world) apply() *world {
	p := w.plan()
	w.listeners, w.ledger = nil, Ledger{}
	for _, port := range p.Ports {
		if list, _ := p.listenerList(port.Port); p.HasBalancer {
			tags := []string{string(mark)}
			for _, entry := range p.Discovered {
				tags = append(tags, "portcullis.found="+string(entry.Source)+":"+entry.Prefix.String())
			}
			id := netip.AddrPortFrom(w.VIP, uint16(port.Port)).String()
			w.listeners = append(w.listeners, loadbalancer.Listener{ID: id, Port: port.Port, List: list, Status: "ACTIVE", Tags: slices.Sorted(slices.Values(tags))})
			w.ledger = w.ledger.with(port.Port, Record{ID: id, List: list, Confirmed: true})
		}
	}
	w.groups["cp"].Rules = GroupChange(p, &securitygroup.Group{ID: "cp"}).Missing
	w.ledger = w.ledger.Applied(p)
	return w
}

func read[T any](value T) Fact[T] { return Fact[T]{Value: value, ReadAt: now.Add(-time.Second)} }

func (w *world) evidence() Evidence {
	return Evidence{
		Balancer: read(w.balancer), Listeners: read(w.listeners), Group: read(w.groups["cp"]), FloatingIPs: read(w.ips),
		Firewall: read(NewFirewall(w.ports, w.groups, w.private)), RuleTemplates: read(w.templates),
		Ledger: w.ledger, WriteErr: w.writeErr, GroupsErr: w.groupsErr,
	}
}

func (w *world) plan() Plan     { return NewPlan(w.Inputs, w.evidence()) }
func (w *world) judge() Verdict { return Judge(w.plan(), w.evidence(), now) }

func (w *world) allow(cidrs ...string) { w.Spec.APIServerLoadBalancer.AllowedCIDRs = cidrs }
func (w *world) cp() *network.Port     { return &w.ports[1] }
func (w *world) worker() *network.Port { return &w.ports[2] }

func (w *world) observe() (findings []Finding) {
	w.ledger, findings = w.ledger.Observe(w.Subject, read(w.listeners))
	return findings
}

func apiRule(from string) securitygroup.Rule {
	rule := securitygroup.Rule{ID: "wide", Direction: "ingress", EtherType: "IPv4", Protocol: "tcp", PortMin: new(int32(apiPort)), PortMax: new(int32(apiPort)), RemotePrefix: from}
	if prefix(from).Addr().Is6() {
		rule.EtherType = "IPv6"
	}
	return rule
}

// withGroup puts the control plane in a further group.
func (w *world) withGroup(rules ...securitygroup.Rule) *world {
	w.groups["extra"] = &securitygroup.Group{ID: "extra", Name: "extra", Rules: rules}
	w.cp().Groups = append(w.cp().Groups, "extra")
	return w
}

func (w *world) withOpenGroup() *world { return w.withGroup(apiRule("0.0.0.0/0")) }

func (w *world) admitMembersOf(group string) *world {
	return w.withGroup(securitygroup.Rule{ID: "members", Direction: "ingress", EtherType: "IPv4", RemoteGroup: group})
}

// attach gives a port a floating IP, and has the list follow.
func (w *world) attach(portID string) {
	w.ips = append(w.ips, network.FloatingIP{Address: addr("203.0.113.77"), PortID: portID})
	w.apply()
}

func only(cidrs ...string) allowlist.List {
	list, _ := allowlist.FromOctavia(cidrs)
	return list
}
