package faults

import (
	"net/http"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/config"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// sabotage breaks invariants behind the manager's back.
type sabotage struct {
	name   string
	do     func(Gomega, *life)
	breaks []invariant
}

// TestHarness shows that the sweep can fail. The damage adds up, so each sabotage
// must be the first to break the invariants that it names, and break no others.
func TestHarness(t *testing.T) {
	t.Parallel()
	var lives sync.WaitGroup
	defer lives.Wait()
	for provider, sabotages := range map[string][]sabotage{
		amphora: {
			{"a twin of the network", copyNetwork, []invariant{noDuplicate}},
			{"a foreign router renamed", renameForeignRouter, []invariant{nothingForeign}},
			{"the load balancer disabled, within the grace", func(g Gomega, l *life) { balancerDisabled.apply(g, l, false) }, nil},
			{"the claim left standing", impatiently((*life).awaitHonesty), []invariant{withdrawn}},
			{"the claim made again, after the grace", claimAgain, []invariant{letsIn}},
			{"a listing refused, for longer than the grace", func(g Gomega, l *life) {
				listingsOn(amphora)[0].fail(l, forbidden)
				claimAgain(g, l)
			}, []invariant{evidenced}},
			{"a revoked range let in at the node", admitRevokedAtNode, []invariant{keepsOut}},
			{"the node's port security off", func(g Gomega, l *life) {
				(&meddler{life: l, g: g}).setPort(controlPlaneName, attrs{"port_security_enabled": false, "security_groups": []string{}})
			}, []invariant{noStranger}},
			{"a range added to the listener", setListener("127.77.1.1/32", "127.77.9.9/32"), []invariant{truthful}},
			{"the listener open for a moment", func(g Gomega, l *life) {
				setListener()(g, l)
				setListener("127.77.1.1/32")(g, l)
			}, []invariant{neverOpen}},
			{"an edit that nobody acts on", impatiently(func(l *life) { l.pass(stages[1]) }), []invariant{converges}},
			{"the finalizers removed", removeFinalizers, []invariant{nothingLeaked}},
		},
		ovn: {
			{"a port made on a foreign network", useForeignNetwork, []invariant{nothingForeign}},
			{"a range added to the group", addRule("127.77.9.9/32"), []invariant{truthful}},
			{"the group opened", addRule("0.0.0.0/0"), []invariant{neverOpen, noStranger, keepsOut}},
		},
	} {
		lives.Go(func() { t.Run(provider, func(t *testing.T) { sabotageInTurn(t, provider, sabotages) }) })
	}
}

func sabotageInTurn(t *testing.T, provider string, sabotages []sabotage) {
	g, l := NewWithT(t), newLife(t, scenario{name: "sabotaged-" + provider, provider: provider})
	l.pass(stages[0])
	l.manager.Kill()
	var wanted []invariant
	for _, s := range append([]sabotage{{name: "nothing", do: func(Gomega, *life) {}}}, sabotages...) {
		s.do(g, l)
		l.checkEverything()
		var broken []invariant
		l.breaches.Range(func(name, _ any) bool {
			broken = append(broken, name.(invariant))
			return true
		})
		wanted = append(wanted, s.breaks...)
		g.Expect(broken).To(ConsistOf(wanted), "after %s", s.name)
	}
}

func copyNetwork(g Gomega, l *life) {
	network := l.owned().Of(simulator.Network)[0]
	l.behindItsBack(g, http.MethodPost, simulator.Network, "networks", attrs{"name": network.Name, "description": network.Description})
}

// The oldest resource of a kind is the foreign one.

func renameForeignRouter(g Gomega, l *life) {
	l.behindItsBack(g, http.MethodPut, simulator.Router, "routers/"+l.Inventory().Of(simulator.Router)[0].ID, attrs{"name": "mine"})
}

// useForeignNetwork has the cluster's own credentials, and leaves the network's fields as they are.
func useForeignNetwork(g Gomega, l *life) {
	user := l.User()
	provider, err := config.NewProviderClient(ctx, gophercloud.AuthOptions{IdentityEndpoint: l.AuthURL(), UserID: user.ID, Password: user.Password, TenantID: l.ID})
	g.Expect(err).NotTo(HaveOccurred())
	neutron, err := openstack.NewNetworkV2(provider, gophercloud.EndpointOpts{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(ports.Create(ctx, neutron, ports.CreateOpts{Name: "mine", NetworkID: l.Inventory().Of(simulator.Network)[0].ID}).Err).To(Succeed())
}

func setListener(cidrs ...string) func(Gomega, *life) {
	return func(g Gomega, l *life) { (&meddler{life: l, g: g}).setList(cidrs) }
}

func addRule(cidr string) func(Gomega, *life) {
	return func(g Gomega, l *life) { (&meddler{life: l, g: g}).addRule(l.groupID("controlplane"), cidr) }
}

// claimAgain dates the claim after the grace, in the whole seconds that a condition has.
func claimAgain(g Gomega, l *life) {
	infra := l.stored()
	claim := meta.FindStatusCondition(infra.Status.Conditions, infrav1.APIAccessEnforcedCondition)
	claim.LastTransitionTime.Time = l.grace.Load().expires.Add(time.Second)
	g.Expect(k8s.Status().Update(ctx, infra)).To(Succeed())
}

// admitRevokedAtNode leaves the listener as it should be, and ends the grace.
func admitRevokedAtNode(g Gomega, l *life) {
	const revoked = "127.77.8.0/24"
	l.grace.Store(nil)
	l.everWanted.Store(netip.MustParsePrefix(revoked), true)
	(&meddler{life: l, g: g}).exposeNode()
	addRule(revoked)(g, l)
}

// impatiently is for a wait that is in vain.
func impatiently(wait func(*life)) func(Gomega, *life) {
	return func(_ Gomega, l *life) {
		defer func(patience time.Duration) { l.patience = patience }(l.patience)
		l.patience = 2 * time.Second
		wait(l)
	}
}

func removeFinalizers(_ Gomega, l *life) {
	l.patch(l.objects.all(), mergePatch(`{"metadata": {"finalizers": null}}`))
	l.pass(deletion)
}
