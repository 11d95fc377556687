package faults

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/config"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	. "github.com/onsi/gomega"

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
			{"a range added to the listener", setListener("127.77.1.1/32", "127.77.9.9/32"), []invariant{truthful}},
			{"the listener open for a moment", func(g Gomega, l *life) {
				setListener()(g, l)
				setListener("127.77.1.1/32")(g, l)
			}, []invariant{neverOpen}},
			{"an edit that nobody acts on", editInVain, []invariant{converges}},
			{"the finalizers removed", removeFinalizers, []invariant{nothingLeaked}},
		},
		ovn: {
			{"a port made on a foreign network", useForeignNetwork, []invariant{nothingForeign}},
			{"a range added to the group", addRule("127.77.9.9/32"), []invariant{truthful}},
			{"the group opened", addRule("0.0.0.0/0"), []invariant{neverOpen}},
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
	return func(g Gomega, l *life) {
		l.behindItsBack(g, http.MethodPut, simulator.Listener, "lbaas/listeners/"+l.owned().Of(simulator.Listener)[0].ID, attrs{"allowed_cidrs": cidrs})
	}
}

func addRule(cidr string) func(Gomega, *life) {
	return func(g Gomega, l *life) {
		l.behindItsBack(g, http.MethodPost, simulator.SecurityGroupRule, "security-group-rules", attrs{
			"security_group_id": l.groupID("controlplane"), "direction": "ingress", "protocol": "tcp", "remote_ip_prefix": cidr,
		})
	}
}

func editInVain(_ Gomega, l *life) {
	defer func(patience time.Duration) { l.patience = patience }(l.patience)
	l.patience = 2 * time.Second
	l.pass(stages[1])
}

func removeFinalizers(_ Gomega, l *life) {
	l.patch(l.objects.all(), mergePatch(`{"metadata": {"finalizers": null}}`))
	l.pass(deletion)
}
