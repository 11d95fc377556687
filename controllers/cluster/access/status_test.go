package access

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

func (w *world) render() *infrav1.OpenStackClusterStatus {
	status := &infrav1.OpenStackClusterStatus{}
	Render(status, w.plan(), w.ledger, w.judge())
	return status
}

// restart keeps nothing but status.
func (w *world) restart() {
	w.Stored, w.ledger = Parse(w.render(), w.Spec.Ports())
	w.observe()
}

func TestARestartKeepsWhatIsConfirmed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, w := NewWithT(t), drawWorld(t)
		before, checksum := w.render(), w.plan().Checksum
		w.restart()
		g.Expect(w.judge().Status).To(Equal(metav1.ConditionTrue))
		g.Expect(w.render()).To(Equal(before))
		g.Expect(NewPlan(w.Inputs, Evidence{Ledger: w.ledger}).Checksum).To(Equal(checksum), "before anything is read")
	})
}

func TestARestartKeepsWhatIsOwed(t *testing.T) {
	for name, before := range map[string]func(*world, Gomega){
		"an ERROR": func(w *world, _ Gomega) { w.listeners[0].Status = "ERROR"; w.observe() },
		"a write whose end was not seen": func(w *world, g Gomega) {
			w.allow("192.0.2.7")
			w.send(g, "PENDING_UPDATE")
		},
		"a write that status never heard of": func(w *world, g Gomega) {
			ledger := w.ledger
			w.allow("192.0.2.7")
			w.send(g, "PENDING_UPDATE")
			w.ledger = ledger
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, w := NewWithT(t), newWorld()
			before(w, g)
			w.listeners[0].Status = "ACTIVE"
			w.restart()
			g.Expect(w.judge().Status).To(Equal(metav1.ConditionFalse))
			w.send(g, "ACTIVE")
		})
	}
}

func TestStatusIsBounded(t *testing.T) {
	longest := func(i, j int) netip.Prefix {
		return prefix(fmt.Sprintf("2001:db8:ffff:ffff:ffff:ffff:%x:%x/128", 0x1000+i, 0x1000+j))
	}
	g, w := NewWithT(t), newWorld(func(w *world) {
		w.VIP, w.Subnets = addr("fd00::5"), []netip.Prefix{prefix("fd00::/64")}
		for list := range 100 {
			for entry := range allowlist.Limit {
				w.Shared = append(w.Shared, allowlist.Entry{
					Prefix: longest(list%2, entry), Source: allowlist.AllowList, Name: fmt.Sprintf("%0253d", list), Description: strings.Repeat("é", 255), ExpiresAt: now,
				})
			}
		}
		w.Shared = append(w.Shared, allowlist.Entry{Prefix: longest(0, 0), Source: allowlist.Policy, Name: "fleet"})
		for port := range int32(32) {
			own := infrav1.PortAllowedCIDRs{Port: 9000 + port}
			for entry := range allowlist.Limit {
				own.AllowedCIDRs = append(own.AllowedCIDRs, longest(int(port), entry).String())
			}
			lb := w.Spec.APIServerLoadBalancer
			lb.AdditionalPorts, lb.PortAllowedCIDRs = append(lb.AdditionalPorts, own.Port), append(lb.PortAllowedCIDRs, own)
		}
	})
	status, plan := w.render(), w.plan().Ports[0]
	text, err := json.Marshal(status)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(len(text)).To(BeNumerically("<", 800<<10), "etcd takes 1.5 MiB, and the spec needs room too")

	shown := status.APIAccess
	g.Expect(len(shown.Entries) + len(shown.Skipped) + int(shown.Omitted)).To(Equal(len(plan.Entries) + len(plan.Skipped)))
	var cidrs []string
	for _, entry := range shown.Entries {
		cidrs = append(cidrs, entry.CIDR)
	}
	g.Expect(only(cidrs...)).To(Equal(plan.List))
	g.Expect(shown.Entries).To(ContainElement(HaveField("Name", "fleet")))
	g.Expect(shown.Skipped).To(ContainElements(HaveField("Reason", "Limit"), HaveField("Reason", "AddressFamily")))
	g.Expect(shown.Ports).To(HaveEach(HaveField("Entries", ContainElement(HaveField("Source", "Subnet")))))
}
