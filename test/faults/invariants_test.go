package faults

import (
	"fmt"
	"net/http"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

type invariant string

const (
	converges      invariant = "it converges"
	noDuplicate    invariant = "there is no duplicate"
	nothingLeaked  invariant = "nothing is left after deletion"
	nothingForeign invariant = "nothing foreign is touched"
	neverOpen      invariant = "the API is never open"
	truthful       invariant = "status claims only what is in force"

	// These go by who can connect. A claim is APIAccessEnforced True, for the current generation.
	noStranger invariant = "no stranger can connect, unless somebody else lets one in"
	keepsOut   invariant = "under a claim, nobody outside the list can connect"
	letsIn     invariant = "under a claim, every wanted client can connect"
	evidenced  invariant = "no claim is made on listings that cannot be read"
	withdrawn  invariant = "a claim that has become false is withdrawn"
)

// stranger is in no list.
var stranger = netip.MustParseAddr("127.78.0.9")

func (l *life) breach(broken invariant, format string, args ...any) {
	account := fmt.Sprintf("in stage %q, %s\nThe writes before that:\n%s", *l.stage.Load(), fmt.Sprintf(format, args...), strings.Join(l.striker.lastNotes(), "\n"))
	l.breaches.LoadOrStore(broken, account)
}

// checkAfter runs when a write has landed, before the manager can react.
func (l *life) checkAfter(r simulator.Request) {
	if r.Method == http.MethodPost {
		l.checkNoDuplicate()
	}
	if strings.Contains(r.Path, "/listeners") || strings.Contains(r.Path, "/security-group") {
		l.checkNeverOpen()
		l.checkTruthful()
	}
	if r.Service == simulator.Octavia || r.Service == simulator.Neutron {
		l.checkWhoConnects()
	}
}

func (l *life) checkEverything() {
	l.checkNoDuplicate()
	l.checkNeverOpen()
	l.checkTruthful()
	l.checkWhoConnects()
	for id, before := range l.foreign {
		if now := l.Fields(id); !reflect.DeepEqual(now, before) {
			l.breach(nothingForeign, "%v has become %v", before, now)
		}
	}
}

func (l *life) checkAimedAtOwn(r simulator.Request) {
	for _, id := range uuid.FindAllString(r.Path+r.Body, -1) {
		if fields, foreign := l.foreign[id]; foreign {
			l.breach(nothingForeign, "%s names %v", r, fields)
		}
	}
}

// owned is all that is in the project and was not there before the cluster.
func (l *life) owned() simulator.Inventory {
	return slices.DeleteFunc(l.Inventory(), func(r simulator.Resource) bool { return l.foreign[r.ID] != nil })
}

func (l *life) checkNoDuplicate() {
	seen := map[[3]string]string{}
	for _, r := range l.owned() {
		if r.Kind == simulator.SecurityGroupRule { // Neutron refuses a rule's twin.
			continue
		}
		key := [3]string{string(r.Kind), r.Name, r.Description}
		if twin, taken := seen[key]; taken {
			l.breach(noDuplicate, "%s and %s are both %q", twin, r.ID, key)
		}
		seen[key] = r.ID
	}
}

func (l *life) checkNothingLeaked() {
	if left := l.census(); len(left) > 0 {
		l.breach(nothingLeaked, "the project still has %s", strings.Join(left, "; "))
	}
}

// checkNeverOpen reads a listener's whole history. A group has none, and is read after each write.
// Where others open the API too, that history says nothing of the manager, and noStranger remains.
func (l *life) checkNeverOpen() {
	if len(l.episodes) > 0 {
		return
	}
	for _, listener := range l.ownListeners(slices.Concat(l.Listeners(), l.DeletedListeners())) {
		if l.provider != ovn && (listener.Requested.Admits(stranger) || listener.History.EverAdmitted(stranger)) {
			l.breach(neverOpen, "listener %s is asked for %v, after %v", listener.Name, listener.Requested, listener.History)
		}
	}
	for _, group := range l.owned().Of(simulator.SecurityGroup) {
		for _, port := range []int{apiPort, extraPort, sshPort} {
			if rules := l.GroupRules(group.ID, port); rules.Admits(stranger) {
				l.breach(neverOpen, "group %s admits %v to port %d", group.Name, rules, port)
			}
		}
	}
}

// checkVersion judges a version of the cluster that the watch has shown. It may
// have been replaced already, but its list must at least have been in force.
func (l *life) checkVersion(infra *infrav1.OpenStackCluster) {
	for _, prefix := range wantedRanges(infra) {
		l.everWanted.Store(prefix, true)
	}
	if !claims(infra) {
		return
	}
	l.checkTruthful()
	l.checkWhoConnects()
	if l.provider == ovn {
		return
	}
	listeners := l.ownListeners(slices.Concat(l.Listeners(), l.DeletedListeners()))
	for _, port := range portsOf(infra) {
		if !slices.ContainsFunc(listeners, func(listener simulator.ListenerState) bool {
			return listener.Port == port && slices.ContainsFunc(listener.History, func(r simulator.Rules) bool { return holds(r, listOf(infra)) })
		}) {
			l.breach(truthful, "version %s claims the list %v, which port %d has never had", infra.ResourceVersion, listOf(infra), port)
		}
	}
}

// checkTruthful compares status and the cloud at one moment: it reads status
// between two looks at the cloud that agree. A false claim can begin only with a
// write to one of the two, and this runs after each.
func (l *life) checkTruthful() {
	for {
		grace, before, infra := l.grace.Load(), l.gates(), l.stored()
		if infra == nil || !claims(infra) {
			return
		}
		if reflect.DeepEqual(before, l.gates()) && grace == l.grace.Load() {
			if err := before.belie(infra); err != nil && !grace.excuses(infra) {
				l.breach(truthful, "version %s says that the list is in force, but %v", infra.ResourceVersion, err)
			}
			return
		}
	}
}

// stored reads the cluster from the API server. It is nil if there is none.
func (l *life) stored() *infrav1.OpenStackCluster {
	infra := &infrav1.OpenStackCluster{}
	err := k8s.Get(ctx, client.ObjectKey{Namespace: l.namespace, Name: clusterName}, infra)
	if err == nil {
		return infra
	}
	if client.IgnoreNotFound(err) != nil {
		l.t.Errorf("reading the cluster: %v", err)
	}
	return nil
}

// claims is what `kubectl wait` goes by. A deletion is a new generation too.
func claims(infra *infrav1.OpenStackCluster) bool {
	c := conditions.Get(infra, infrav1.APIAccessEnforcedCondition)
	return conditions.IsTrue(infra, infrav1.APIAccessEnforcedCondition) && c.ObservedGeneration == infra.Generation
}

// gates holds, by port, the rules that are in force and those that are on their way.
type gates map[int][]simulator.Rules

func (l *life) gates() gates {
	all := gates{}
	for _, listener := range l.ownListeners(l.Listeners()) {
		all[listener.Port] = []simulator.Rules{listener.Applied, listener.Requested}
		if l.provider == ovn {
			all[listener.Port] = []simulator.Rules{l.GroupRules(l.groupID("controlplane"), listener.Port)}
		}
	}
	return all
}

// belie says how the list in status differs from the spec's or from the cloud's, if it does.
func (g gates) belie(infra *infrav1.OpenStackCluster) error {
	list, ports := listOf(infra), portsOf(infra)
	if users := usersRange.FindAllString(strings.Join(list, " "), -1); !slices.Equal(users, infra.Spec.APIServerLoadBalancer.AllowedCIDRs) {
		return fmt.Errorf("status has the list %v, and the spec %v", list, infra.Spec.APIServerLoadBalancer.AllowedCIDRs)
	}
	for _, port := range ports {
		if len(g[port]) == 0 || slices.ContainsFunc(g[port], func(r simulator.Rules) bool { return !holds(r, list) }) {
			return fmt.Errorf("status has the list %v, and port %d has %v", list, port, g[port])
		}
	}
	if len(g) > len(ports) {
		return fmt.Errorf("the spec has the ports %v, and the cloud %v", ports, g)
	}
	return nil
}

func holds(rules simulator.Rules, list []string) bool {
	return !rules.Open && slices.Equal(slices.Sorted(slices.Values(rules.CIDRs())), list)
}

// listOf is the list that status says is in force, sorted as text.
func listOf(infra *infrav1.OpenStackCluster) []string {
	if infra.Status.APIServerLoadBalancer == nil {
		return nil
	}
	return slices.Sorted(slices.Values(infra.Status.APIServerLoadBalancer.AllowedCIDRs))
}

func portsOf(infra *infrav1.OpenStackCluster) []int {
	ports := []int{apiPort}
	for _, port := range infra.Spec.APIServerLoadBalancer.AdditionalPorts {
		ports = append(ports, int(port))
	}
	return ports
}

func (l *life) ownListeners(all []simulator.ListenerState) []simulator.ListenerState {
	return slices.DeleteFunc(all, func(listener simulator.ListenerState) bool { return l.foreign[listener.ID] != nil })
}

func (l *life) groupID(role string) string {
	for _, group := range l.owned().Of(simulator.SecurityGroup) {
		if strings.HasSuffix(group.Name, role) {
			return group.ID
		}
	}
	return ""
}
