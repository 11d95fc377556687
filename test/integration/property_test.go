package integration

import (
	"math/rand/v2"
	"net/http"
	"net/netip"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// mischief makes random edits, expiries and faults on one cluster, and knows who should be admitted.
type mischief struct {
	*rand.Rand
	f            *fixture
	list         *infrav1alpha1.OpenStackAllowList
	spec, shared []string
	// undo ends this round's faults, and waits for its expiries.
	undo []func()
}

// ranges nest, so that most changes swap one for another that overlaps it.
func (m *mischief) ranges() []string {
	var cidrs []string
	for range m.IntN(4) {
		cidrs = append(cidrs, netip.PrefixFrom(probeAddress(m.IntN(probeCount)), 24+m.IntN(4)).Masked().String())
	}
	return cidrs
}

const probeCount = 8

func probeAddress(i int) netip.Addr { return netip.AddrFrom4([4]byte{198, 51, 100, byte(i * 32)}) } //nolint:gosec // Below probeCount.

func (m *mischief) wants(address netip.Addr) bool {
	return slices.ContainsFunc(slices.Concat(m.spec, m.shared), func(cidr string) bool { return netip.MustParsePrefix(cidr).Contains(address) })
}

func (m *mischief) edit() {
	if m.IntN(2) == 0 {
		m.spec = m.ranges()
		GinkgoWriter.Println("spec", m.spec)
		m.f.allow(m.spec...)
		return
	}
	m.shared = m.ranges()
	var entries []infrav1alpha1.AllowListEntry
	for _, cidr := range m.shared {
		entries = append(entries, sharedEntry(cidr))
	}
	expiring := m.ranges()
	for _, cidr := range expiring {
		entry := expiringEntry(cidr, 2*time.Second)
		entries, m.undo = append(entries, entry), append(m.undo, func() { time.Sleep(time.Until(entry.ExpiresAt.Time)) })
	}
	GinkgoWriter.Println("list", m.shared, "expiring", expiring)
	editSharedList(m.list, func(spec *infrav1alpha1.OpenStackAllowListSpec) { spec.Entries = entries })
}

func (m *mischief) fault() {
	faults := []simulator.Fault{
		{Method: "PUT", Status: http.StatusBadGateway}, {Method: "PUT", Status: http.StatusConflict}, {Method: "PUT", Effect: simulator.LoseReply},
		{Method: "GET", Effect: simulator.NotJSON}, {Service: simulator.Neutron}, {Status: http.StatusUnauthorized},
	}
	switch i := m.IntN(len(faults) + 2); {
	case i < len(faults):
		faults[i].Times = 1
		GinkgoWriter.Printf("fault %+v\n", faults[i])
		m.undo = append(m.undo, m.f.Inject(faults[i]).Remove)
	case i == len(faults):
		GinkgoWriter.Println("status erased")
		m.f.patchStatus("null")
	default:
		release, err := m.f.HoldLoadBalancer(m.f.LoadBalancers()[0].ID)
		Expect(err).NotTo(HaveOccurred())
		GinkgoWriter.Println("load balancer held")
		m.undo = append(m.undo, release)
	}
}

// Repeat a failure with ginkgo's --seed.
var _ = DescribeTable("Under random edits, expiries and faults, a Restricted cluster is never open, and shuts out nobody who is wanted throughout", func(stream uint64) {
	f := newFixture()
	f.Spec.APIServerLoadBalancer.AllowedCIDRs, f.Spec.APIServerLoadBalancer.Restricted = nil, new(true)
	m := &mischief{Rand: rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), stream)), f: f, list: f.shareList("shared")} //nolint:gosec // Seeded on purpose.
	router := netip.MustParseAddr(f.build().status().DiscoveredRouterIPs[0])

	for range 8 {
		start := len(f.apiListener().History) - 1
		var throughout []netip.Addr
		for i := range probeCount {
			throughout = append(throughout, probeAddress(i))
		}
		narrow := func() { throughout = slices.DeleteFunc(throughout, func(a netip.Addr) bool { return !m.wants(a) }) }
		narrow()
		m.fault()
		for range 1 + m.IntN(3) {
			m.edit()
			narrow()
			time.Sleep(time.Duration(m.IntN(300)) * time.Millisecond)
		}
		for _, undo := range m.undo {
			undo()
		}
		m.undo = nil

		wanted, err := allowlist.FromOctavia(slices.Concat(m.spec, m.shared, []string{managementCIDR, "10.6.0.0/24", router.String()}))
		Expect(err).NotTo(HaveOccurred())
		Eventually(func(g Gomega) {
			g.Expect(f.condition(enforced).Reason).To(Equal("Enforced"))
			g.Expect(f.status().APIServerLoadBalancer).To(HaveField("AllowedCIDRs", ConsistOf(allowlist.Strings(wanted.Prefixes()))))
			g.Expect(f.appliedCIDRs()).To(ConsistOf(allowlist.Strings(wanted.Prefixes())))
		}).Should(Succeed())

		history := f.apiListener().History
		Expect(history.EverOpen()).To(BeFalse())
		for _, address := range append(throughout, router) {
			Expect(history[start:].AlwaysAdmitted(address)).To(BeTrueBecause("%s was shut out in %v", address, history[start:]))
		}
	}
},
	Entry("first sequence", uint64(1)), Entry("second sequence", uint64(2)), Entry("third sequence", uint64(3)),
)
