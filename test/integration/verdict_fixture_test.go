package integration

import (
	"net/netip"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// Addresses that no list has. They are only put to the simulator's model, and never dialled from.
const (
	outsiderV4 = "203.0.113.9"
	outsiderV6 = "2001:db8:ffff::9"
)

func (f *fixture) apiAddress() netip.AddrPort {
	GinkgoHelper()
	return netip.AddrPortFrom(netip.MustParseAddr(f.get().Spec.ControlPlaneEndpoint.Host), 6443)
}

// connects says whether a client gets through to the API's endpoint, by the rules that the cloud really applies.
func (f *fixture) connects(from string) bool {
	GinkgoHelper()
	return f.CanConnect(netip.MustParseAddr(from), f.apiAddress())
}

// pathsFrom lists the ways by which a client reaches the machine's API server.
func (n *node) pathsFrom(client string) (paths []string) {
	GinkgoHelper()
	for _, port := range n.server().Ports {
		paths = append(paths, n.f.PathsTo(port.ID, 6443, netip.MustParseAddr(client))...)
	}
	return paths
}

func (n *node) firstPortID() string {
	GinkgoHelper()
	return n.server().Ports[0].ID
}

// awaitVerdict waits for APIAccessEnforced to have a status, a reason, and a message with all the words.
func (f *fixture) awaitVerdict(status metav1.ConditionStatus, reason string, words ...string) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		found := f.condition(enforced)
		g.Expect(found.Status == status && found.Reason == reason).To(BeTrueBecause(
			"%s should be %s %s, but is %q %s: %s", enforced, status, reason, found.Status, found.Reason, found.Message))
		for _, word := range words {
			g.Expect(found.Message).To(ContainSubstring(word))
		}
	}).Should(Succeed())
}

func (f *fixture) awaitExposed(words ...string) {
	GinkgoHelper()
	f.awaitVerdict(metav1.ConditionFalse, infrav1.NodeExposedReason, words...)
}

// awaitEnforcedAfresh waits for a True that rests on nothing read before the call.
func (f *fixture) awaitEnforcedAfresh() {
	GinkgoHelper()
	f.recheck()
	f.awaitEnforced()
}

// breakCloud injects a fault until the spec ends, at the latest.
func (f *fixture) breakCloud(fault simulator.Fault) *simulator.Injection {
	injection := f.Inject(fault)
	DeferCleanup(injection.Remove)
	return injection
}

// cloudBorrow makes a resource until the spec ends, or until remove is called.
func (f *fixture) cloudBorrow(kind simulator.Kind, fields attrs) (id string, remove func()) {
	GinkgoHelper()
	id = f.cloudCreate(kind, fields)
	remove = func() {
		GinkgoHelper()
		if f.Fields(id) != nil {
			f.cloudDelete(kind, id)
		}
	}
	DeferCleanup(remove)
	return id, remove
}

// attachFloatingIP gives the machine one by hand, until the spec ends or it is released.
func (n *node) attachFloatingIP() (address string, release func()) {
	GinkgoHelper()
	id, release := n.f.cloudBorrow(simulator.FloatingIP, attrs{"floating_network_id": cloud.PublicNetworkID(), "port_id": n.firstPortID()})
	return n.f.cloudRead(simulator.FloatingIP, id)["floating_ip_address"].(string), release
}

// apiRuleFor is a rule of a group that opens the API's port to a range.
func apiRuleFor(groupID, cidr string) attrs {
	ethertype := "IPv4"
	if netip.MustParsePrefix(cidr).Addr().Is6() {
		ethertype = "IPv6"
	}
	return attrs{
		"security_group_id": groupID, "direction": "ingress", "ethertype": ethertype,
		"protocol": "tcp", "port_range_min": 6443, "port_range_max": 6443, "remote_ip_prefix": cidr,
	}
}
