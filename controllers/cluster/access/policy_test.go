package access

import (
	"fmt"
	"net/netip"
	"testing"

	. "github.com/onsi/gomega"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	"github.com/portcullis-capi/portcullis/internal/openstack/securitygroup"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

func TestAPolicyKeepsOutOnlyWhatAClusterDoesNotYetAdmit(t *testing.T) {
	wide := prefix("128.0.0.0/2")
	sources := map[string]func(*world){
		"a list's entry":  func(w *world) { w.Shared = []allowlist.Entry{{Prefix: wide, Source: allowlist.AllowList, Name: "old"}} },
		"a public subnet": func(w *world) { w.Subnets = append(w.Subnets, wide) },
	}
	keepStatus := func(w *world) { w.Stored, _ = Parse(w.render(), []int{apiPort}) }
	for history, c := range map[string]struct {
		before   func(w *world, add func(*world))
		admitted bool
	}{
		"is new":                                 {func(w *world, add func(*world)) { keepStatus(w); add(w) }, false},
		"was admitted":                           {func(w *world, add func(*world)) { add(w); keepStatus(w.apply()) }, true},
		"was admitted, before status was erased": {func(w *world, add func(*world)) { add(w); w.apply() }, true},
		"is new, after a move":                   {func(w *world, add func(*world)) { add(w); w.ledger = Ledger{} }, false},
		"was admitted, before a move":            {func(w *world, add func(*world)) { add(w); w.apply().ledger = Ledger{} }, true},
		"was only within the operator's range": {func(w *world, add func(*world)) {
			w.Shared = []allowlist.Entry{{Prefix: wide, Source: allowlist.Policy, Name: "old"}}
			keepStatus(w.apply())
			w.Shared = nil
			add(w)
		}, false},
	} {
		for source, add := range sources {
			for shapeName, shape := range shapes {
				g, w := NewWithT(t), newWorld(shape)
				c.before(w, add)
				w.Policies = []*infrav1alpha1.OpenStackAccessPolicy{{Spec: infrav1alpha1.OpenStackAccessPolicySpec{ShortestPrefix: &infrav1alpha1.ShortestPrefix{IPv4: 24}}}}
				plan, name := w.plan(), fmt.Sprintf("%s that %s, with %s", source, history, shapeName)
				g.Expect(plan.APIList().Covers(wide)).To(Equal(c.admitted), name)
				g.Expect(plan.Ports[0].Skipped).To(HaveLen(map[bool]int{false: 1}[c.admitted]), name)
				if !c.admitted {
					g.Expect(GroupChange(plan, &securitygroup.Group{}).Missing).NotTo(ContainElement(HaveField("RemotePrefix", wide.String())), name)
				}
			}
		}
	}
}

func TestNoRuleIsDroppedForASubnetUntilTheListInForceIsKnown(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	g.Expect(NewPlan(w.Inputs, Evidence{}).SubnetsUndecided).To(BeFalse())
	w.Subnets, w.Unused = append(w.Subnets, prefix("10.7.0.0/24")), []netip.Prefix{prefix("10.7.0.0/24")}
	g.Expect(NewPlan(w.Inputs, Evidence{}).SubnetsUndecided).To(BeTrue())
	g.Expect(w.plan()).To(And(HaveField("SubnetsUndecided", false), HaveField("Rules.NotAdmitted", w.Unused)))
}

func TestASubnetThatCAPOAdmittedStaysUntilItIsKnownToBeUnused(t *testing.T) {
	g, second := NewWithT(t), prefix("10.7.0.0/24")
	w := newWorld(func(w *world) { w.Subnets = append(w.Subnets, second) })
	w.listeners[0].Tags, w.ledger, w.Unused = []string{string(mark)}, Ledger{}, []netip.Prefix{second}
	g.Expect(w.plan().APIList().Covers(second)).To(BeFalse())
	w.Incomplete = map[allowlist.Source]bool{allowlist.Subnet: true}
	g.Expect(w.plan().APIList().Covers(second)).To(BeTrue())
}
