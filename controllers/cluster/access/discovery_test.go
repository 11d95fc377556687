package access

import (
	"net/netip"
	"testing"

	. "github.com/onsi/gomega"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/network"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

func TestNodeEntriesFollowTheListing(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	nodes := func(evidence Evidence) []string {
		return allowlist.Strings(prefixesFrom(NewPlan(w.Inputs, evidence).Ports[0].Entries, allowlist.Node))
	}
	w.Nodes[1].FloatingIPs = []netip.Addr{addr("203.0.113.66")}
	g.Expect(nodes(Evidence{})).To(ConsistOf("203.0.113.66/32"), "with nothing else to go by")

	earlier := w.plan()
	w.attach("worker")
	g.Expect(nodes(w.evidence())).To(ConsistOf("203.0.113.77/32"))
	g.Expect(Judge(earlier, w.evidence(), now)).To(And(HaveField("Reason", infrav1.ApplyingReason), HaveField("Repair.Lists", true)))

	unlisted := w.evidence()
	unlisted.FloatingIPs = Fact[[]network.FloatingIP]{}
	g.Expect(nodes(unlisted)).To(ConsistOf("203.0.113.77/32"), "by the listener's record")
	w.restart()
	g.Expect(nodes(Evidence{})).To(ConsistOf("203.0.113.77/32"), "by status")

	w.Nodes[1].OtherProject, w.ips = true, w.ips[:1]
	g.Expect(nodes(w.evidence())).To(ConsistOf("203.0.113.66/32"), "in a project that is not listed")
}

func TestTheEndpointIsAdmittedOnlyWhereTheGroupEnforces(t *testing.T) {
	for name, shape := range shapes {
		plan := newWorld(shape).plan()
		NewWithT(t).Expect(plan.APIList().Covers(prefix("203.0.113.10/32"))).To(Equal(name != "amphora"), name)
	}
}

func TestAReleasedAddressIsWithdrawn(t *testing.T) {
	const address = "203.0.113.77"
	bastion := func(w *world) {
		w.Bastion = &Node{PortIDs: []string{"bastion"}, FloatingIPs: []netip.Addr{addr(address)}}
	}
	for name, test := range map[string]struct {
		port       string
		before     func(*world)
		afterwards func(*world)
	}{
		"the bastion's": {port: "bastion", before: bastion, afterwards: func(*world) {}},
		"the bastion's, when status has lost it": {port: "bastion", before: bastion, afterwards: func(w *world) {
			w.Bastion, w.Incomplete = &Node{}, map[allowlist.Source]bool{allowlist.Bastion: true}
		}},
		"a node's, when status has lost its ports": {port: "worker", before: func(*world) {}, afterwards: func(w *world) {
			w.Nodes[1].PortIDs, w.Incomplete = nil, map[allowlist.Source]bool{allowlist.Node: true}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			g, w := NewWithT(t), newWorld(test.before)
			w.attach(test.port)
			w.restart()
			test.afterwards(w)
			earlier := w.plan()
			g.Expect(earlier.APIList().Prefixes()).To(ContainElement(prefix(address + "/32")))
			g.Expect(Judge(earlier, w.evidence(), now).Cause).NotTo(HaveOccurred())

			w.ips = w.ips[:1]
			g.Expect(Judge(earlier, w.evidence(), now).Reason).To(Equal(infrav1.ApplyingReason))
			g.Expect(w.plan().APIList().Prefixes()).NotTo(ContainElement(prefix(address + "/32")))

			w.apply().restart()
			g.Expect(NewPlan(w.Inputs, Evidence{}).APIList()).To(Equal(w.plan().APIList()), "after a restart")
		})
	}
}
