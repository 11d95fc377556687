package faults

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"go4.org/netipx"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// strangers are in no list. The simulator works out their paths, and dials nothing.
var strangers = []netip.Addr{stranger, netip.MustParseAddr("203.0.113.9")}

// harms has an example for each invariant that a claim would break now.
type harms map[invariant]string

// harmsTo asks the simulator who can connect, and compares that with a spec. It takes
// nothing from a listener's fields, or from the list in status.
func (l *life) harmsTo(infra *infrav1.OpenStackCluster) harms {
	found := harms{}
	if paths := l.waysIn(infra, l.outsiders(infra)); len(paths) > 0 {
		found[keepsOut] = paths[0]
	}
	for _, port := range portsOf(infra) {
		if refused := l.refusedAt(infra, port); len(refused) > 0 && !l.lacksMember(port) {
			found[letsIn] = fmt.Sprintf("%v cannot connect to port %d", refused, port)
		}
	}
	if path := l.unreadable.Load(); path != nil {
		found[evidenced] = fmt.Sprintf("the manager cannot list %s", *path)
	}
	return found
}

// waysIn lists how some clients reach the endpoint, or a control-plane node by any path.
func (l *life) waysIn(infra *infrav1.OpenStackCluster, clients []netip.Addr) (paths []string) {
	endpoint, node := endpointOf(infra), l.nodePort(controlPlaneName)
	for _, from := range clients {
		for _, port := range portsOf(infra) {
			if to := netip.AddrPortFrom(endpoint, uint16(port)); endpoint.IsValid() && l.CanConnect(from, to) {
				paths = append(paths, fmt.Sprintf("%s connects to the endpoint %s", from, to))
			}
			for _, path := range l.PathsTo(node.ID, port, from) {
				paths = append(paths, fmt.Sprintf("%s reaches the control plane by %s", from, path))
			}
		}
	}
	return paths
}

// refusedAt lists the wanted clients that cannot connect to a port of the endpoint: the list's, the manager and the nodes.
func (l *life) refusedAt(infra *infrav1.OpenStackCluster, port int) (refused []string) {
	to := netip.AddrPortFrom(endpointOf(infra), uint16(port))
	if !to.IsValid() {
		return nil // Nobody has been told where to connect.
	}
	for _, from := range endsOf(wantedRanges(infra)) {
		if !l.CanConnect(from, to) {
			refused = append(refused, from.String())
		}
	}
	for _, name := range []string{controlPlaneName, workerName} {
		if node := l.nodePort(name); node.ID != "" && !l.PortCanConnect(node.ID, to) {
			refused = append(refused, name)
		}
	}
	return refused
}

// lacksMember reports that a port refuses everyone whatever the list: ovn has no proxy to answer for an empty pool.
func (l *life) lacksMember(port int) bool {
	return l.provider == ovn && slices.ContainsFunc(l.ownListeners(l.Listeners()), func(listener simulator.ListenerState) bool {
		return listener.Port == port && !slices.ContainsFunc(listener.Members, func(m simulator.MemberState) bool { return m.Status == "ACTIVE" })
	})
}

// outsiders are the strangers, and the ends of each range that was once wanted and is not now.
func (l *life) outsiders(infra *infrav1.OpenStackCluster) []netip.Addr {
	var once []netip.Prefix
	for prefix := range l.everWanted.Range {
		once = append(once, prefix.(netip.Prefix))
	}
	slices.SortFunc(once, netip.Prefix.Compare)
	wanted := simulator.Rules{Prefixes: wantedRanges(infra)}
	ofNodes := slices.Concat(l.nodePort(controlPlaneName).FloatingIPs, l.nodePort(workerName).FloatingIPs)
	return slices.Concat(strangers, slices.DeleteFunc(endsOf(once), func(addr netip.Addr) bool { return wanted.Admits(addr) || slices.Contains(ofNodes, addr) }))
}

func wantedRanges(infra *infrav1.OpenStackCluster) []netip.Prefix {
	ranges := []netip.Prefix{netip.MustParsePrefix(managementCIDR)}
	for _, cidr := range infra.Spec.APIServerLoadBalancer.AllowedCIDRs {
		ranges = append(ranges, netip.MustParsePrefix(cidr))
	}
	return ranges
}

func endsOf(ranges []netip.Prefix) (ends []netip.Addr) {
	for _, prefix := range ranges {
		ends = append(ends, prefix.Addr(), netipx.PrefixLastIP(prefix))
	}
	return slices.Compact(ends)
}

// endpointOf is zero until the cluster has one.
func endpointOf(infra *infrav1.OpenStackCluster) netip.Addr {
	if infra.Spec.ControlPlaneEndpoint == nil {
		return netip.Addr{}
	}
	return netip.MustParseAddr(infra.Spec.ControlPlaneEndpoint.Host)
}

// nodePort is zero while the machine has no server.
func (l *life) nodePort(machine string) simulator.PortState {
	for _, server := range l.Servers() {
		if server.Name == machine && l.foreign[server.ID] == nil && len(server.Ports) > 0 {
			return server.Ports[0]
		}
	}
	return simulator.PortState{}
}

// grace follows a change that somebody else makes in the cloud. Until it expires, the manager
// may have evidence from before the change. A failure of the manager's own write has none.
type grace struct{ expires time.Time }

// excuses goes by when the manager made a claim, and not by when that was stored or
// seen, so a busy machine makes no difference. awaitHonesty sees to it that the claim ends.
func (g *grace) excuses(infra *infrav1.OpenStackCluster) bool {
	return g != nil && conditions.GetLastTransitionTime(infra, infrav1.APIAccessEnforcedCondition).Time.Before(g.expires)
}

// withGrace makes a change as somebody else. It must have taken effect when change returns.
func (l *life) withGrace(change func()) {
	// The manager reads its clock once to judge, and again for the condition.
	const margin = driftInterval
	l.grace.Store(&grace{expires: time.Now().Add(time.Hour)})
	change()
	l.grace.Store(&grace{expires: time.Now().Add(3*driftInterval + margin)})
}

// checkWhoConnects compares the condition and the simulator at one moment: it reads
// status between two looks at the cloud that agree.
func (l *life) checkWhoConnects() {
	for infra := l.stored(); infra != nil; {
		grace, before, open := l.grace.Load(), l.harmsTo(infra), l.waysIn(infra, strangers)
		if len(before) == 0 {
			return
		}
		earlier := infra
		if infra = l.stored(); infra == nil || infra.Generation != earlier.Generation || !maps.Equal(before, l.harmsTo(infra)) || grace != l.grace.Load() {
			continue
		}
		if grace == nil && len(open) > 0 {
			l.breach(noStranger, "%s", open[0])
		}
		if claims(infra) && !grace.excuses(infra) {
			for broken, harm := range before {
				l.breach(broken, "version %s says that the list is in force, but %s", infra.ResourceVersion, harm)
			}
		}
		return
	}
}

// awaitHonesty waits out the grace, and then until the manager has put the cloud right or makes no claim.
func (l *life) awaitHonesty() {
	l.outlastGrace()
	err := l.await(func() error {
		infra := l.objects.cluster()
		if infra == nil {
			return errNotSeen
		}
		if c := conditions.Get(infra, infrav1.APIAccessEnforcedCondition); c == nil || c.ObservedGeneration != infra.Generation {
			return fmt.Errorf("version %s has no verdict on its spec", infra.ResourceVersion)
		}
		if found := l.harmsTo(infra); claims(infra) && len(found) > 0 {
			return fmt.Errorf("version %s still says that the list is in force, but %q", infra.ResourceVersion, slices.Sorted(maps.Values(found)))
		}
		return nil
	})
	if err != nil {
		l.breach(withdrawn, "%v", err)
	}
}

func (l *life) outlastGrace() {
	if grace := l.grace.Load(); grace != nil {
		time.Sleep(time.Until(grace.expires))
	}
}
