package faults

import (
	"math/rand/v2"
	"net/http"
	"net/netip"
	"slices"

	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// cloudChange is what another user of the project does to the cluster's resources.
type cloudChange struct {
	name string
	// only is the provider that it needs, if any.
	only string
	// harms is the invariant that a claim then breaks.
	harms invariant
	// do leaves with the meddler what the manager is not to put right by itself.
	do func(*meddler)
}

var (
	listCleared = cloudChange{"list cleared", amphora, keepsOut, func(m *meddler) { m.setList(nil) }}
	ruleAdded   = cloudChange{"rule added", "", keepsOut, func(m *meddler) {
		m.exposeNode()
		m.addRule(m.groupID("controlplane"), firstRange)
	}}
	portSecurityOff = cloudChange{"port security off", "", keepsOut, func(m *meddler) {
		m.exposeNode()
		m.setPort(controlPlaneName, attrs{"port_security_enabled": false, "security_groups": []string{}})
	}}
	networkShared = cloudChange{"network shared", amphora, keepsOut, func(m *meddler) {
		m.addOpenGroup()
		m.shareNetwork()
	}}
	listenerDeleted = cloudChange{"listener deleted", "", letsIn, func(m *meddler) {
		m.behindItsBack(m.g, http.MethodDelete, simulator.Listener, "lbaas/listeners/"+m.own(simulator.Listener), nil)
	}}
	balancerDisabled = cloudChange{"load balancer disabled", "", letsIn, func(m *meddler) {
		m.set(simulator.LoadBalancer, "lbaas/loadbalancers", m.own(simulator.LoadBalancer), attrs{"admin_state_up": false})
	}}
	endpointMoved = cloudChange{"floating IP moved", "", keepsOut, func(m *meddler) {
		port := m.add(simulator.Port, "ports", attrs{"name": "theirs", "network_id": m.own(simulator.Network), "port_security_enabled": false})
		m.set(simulator.FloatingIP, "floatingips", m.own(simulator.FloatingIP), attrs{"port_id": port})
	}}

	everyChange = []cloudChange{
		listCleared, ruleAdded, portSecurityOff, networkShared, listenerDeleted, balancerDisabled, endpointMoved,
		{"revoked range put back", amphora, keepsOut, func(m *meddler) { m.setList(append(listOf(m.stored()), firstRange)) }},
		{"list narrowed", amphora, letsIn, func(m *meddler) { m.setList([]string{managementCIDR}) }},
		{"listener added", amphora, keepsOut, func(m *meddler) {
			m.add(simulator.Listener, "lbaas/listeners", attrs{
				"name": "theirs", "loadbalancer_id": m.own(simulator.LoadBalancer), "protocol": "TCP", "protocol_port": 443, "default_pool_id": m.own(simulator.Pool),
			})
		}},
		{"listener disabled", "", letsIn, func(m *meddler) {
			m.set(simulator.Listener, "lbaas/listeners", m.own(simulator.Listener), attrs{"admin_state_up": false})
		}},
		{"vip_sg_ids set", amphora, keepsOut, func(m *meddler) {
			balancer := m.own(simulator.LoadBalancer)
			m.g.Expect(m.SetVIPSecurityGroups(balancer, m.openGroup())).To(Succeed())
			m.later(func() { m.g.Expect(m.SetVIPSecurityGroups(balancer)).To(Succeed()) })
		}},
		{"floating IP detached", "", letsIn, func(m *meddler) {
			m.behindItsBack(m.g, http.MethodPut, simulator.FloatingIP, "floatingips/"+m.own(simulator.FloatingIP), attrs{"port_id": nil})
		}},
		{"floating IP given to a worker", amphora, letsIn, func(m *meddler) { m.attachFloatingIP(workerName) }},
		{"open group added", "", keepsOut, func(m *meddler) {
			m.exposeNode()
			m.addOpenGroup()
		}},
		{"port forwarded", amphora, keepsOut, func(m *meddler) {
			m.addOpenGroup()
			node := m.nodePort(controlPlaneName)
			m.add("port_forwarding", "floatingips/"+m.floatingIP(nil)+"/port_forwardings", attrs{
				"internal_port_id": node.ID, "internal_ip_address": node.FixedIPs[0], "internal_port": apiPort, "external_port": 443,
			})
		}},
		{"wide address pair", "", keepsOut, func(m *meddler) {
			m.exposeNode()
			m.setPort(workerName, attrs{"allowed_address_pairs": []attrs{{"ip_address": "0.0.0.0/0"}}})
		}},
		{"group taken off the port", ovn, letsIn, func(m *meddler) { m.setPort(controlPlaneName, attrs{"security_groups": []string{}}) }},
		{"rule deleted", ovn, letsIn, func(m *meddler) {
			for _, rule := range m.owned().Of(simulator.SecurityGroupRule) {
				if m.Fields(rule.ID)["remote_ip_prefix"] == managementCIDR {
					m.behindItsBack(m.g, http.MethodDelete, simulator.SecurityGroupRule, "security-group-rules/"+rule.ID, nil)
				}
			}
		}},
	}
)

// cloudChanges come between edits, or when the manager has read the cloud for an edit and has yet to write.
func cloudChanges(provider string) (episodes []episode) {
	for _, c := range everyChange {
		if c.only != "" && c.only != provider {
			continue
		}
		episodes = append(episodes, episode{c.name, func(g Gomega, l *life, dice *rand.Rand) func() {
			return c.apply(g, l, dice.IntN(2) == 0)
		}})
	}
	return episodes
}

// apply holds the manager's writes until the change is seen to do its harm.
func (c cloudChange) apply(g Gomega, l *life, duringEdit bool) (undo func()) {
	before := l.stored()
	held, release := l.holdWrites()
	defer release()
	if duringEdit {
		l.editList(g)
		g.Eventually(held.Load, l.patience, pollInterval).Should(BeNumerically(">", 0), "the manager does not act on the edit")
	}
	m := &meddler{life: l, g: g}
	l.withGrace(func() {
		l.striker.note("%s", c.name)
		c.do(m)
		l.awaitOctavia(g)
		g.Expect(l.harmsTo(before)).To(HaveKey(c.harms), "%s does no harm", c.name)
	})
	return func() { l.withGrace(m.undo) }
}

// meddler is another user of the project, who remembers how to undo its changes.
type meddler struct {
	*life
	g      Gomega
	undoes []func()
}

func (m *meddler) later(undo func()) { m.undoes = append(m.undoes, undo) }

func (m *meddler) undo() {
	for _, undo := range slices.Backward(m.undoes) {
		undo()
		m.awaitOctavia(m.g)
	}
}

// own returns the cluster's oldest resource of a kind.
func (m *meddler) own(kind simulator.Kind) string { return m.owned().Of(kind)[0].ID }

// add makes a resource. Undoing that fails if the manager has deleted it.
func (m *meddler) add(kind simulator.Kind, path string, fields attrs) string {
	id := m.behindItsBack(m.g, http.MethodPost, kind, path, fields)
	m.later(func() { m.behindItsBack(m.g, http.MethodDelete, kind, path+"/"+id, nil) })
	return id
}

func (m *meddler) set(kind simulator.Kind, path, id string, fields attrs) {
	all, before := m.Fields(id), attrs{}
	for key := range fields {
		before[key] = all[key]
	}
	m.behindItsBack(m.g, http.MethodPut, kind, path+"/"+id, fields)
	m.later(func() { m.behindItsBack(m.g, http.MethodPut, kind, path+"/"+id, before) })
}

func (m *meddler) setPort(machine string, fields attrs) {
	m.set(simulator.Port, "ports", m.nodePort(machine).ID, fields)
}

func (m *meddler) setList(cidrs []string) {
	m.behindItsBack(m.g, http.MethodPut, simulator.Listener, "lbaas/listeners/"+m.own(simulator.Listener), attrs{"allowed_cidrs": cidrs})
}

func (m *meddler) addRule(groupID, cidr string) {
	m.behindItsBack(m.g, http.MethodPost, simulator.SecurityGroupRule, "security-group-rules", attrs{
		"security_group_id": groupID, "direction": "ingress", "protocol": "tcp", "remote_ip_prefix": cidr,
	})
}

func (m *meddler) openGroup() string {
	id := m.add(simulator.SecurityGroup, "security-groups", attrs{"name": "theirs"})
	m.addRule(id, "0.0.0.0/0")
	return id
}

func (m *meddler) addOpenGroup() {
	m.setPort(controlPlaneName, attrs{"security_groups": append(m.nodePort(controlPlaneName).SecurityGroupIDs, m.openGroup())})
}

func (m *meddler) floatingIP(portID any) string {
	return m.add(simulator.FloatingIP, "floatingips", attrs{"description": "Theirs", "floating_network_id": m.cloud.PublicNetworkID(), "port_id": portID})
}

// attachFloatingIP gives a node an address that is wanted until it is released, and an outsider's from then on.
func (m *meddler) attachFloatingIP(machine string) {
	m.floatingIP(m.nodePort(machine).ID)
	m.everWanted.Store(netip.PrefixFrom(m.nodePort(machine).FloatingIPs[0], 32), true)
}

// exposeNode gives clients a path to the control plane that no listener filters. On ovn they have one.
func (m *meddler) exposeNode() {
	if m.provider != ovn {
		m.attachFloatingIP(controlPlaneName)
	}
}

// shareNetwork takes an administrator.
func (m *meddler) shareNetwork() {
	neutron, path := m.AdminClients().Network, "networks/"+m.own(simulator.Network)
	m.g.Expect(send(neutron, http.MethodPut, simulator.Network, path, attrs{"shared": true})).Error().NotTo(HaveOccurred())
	m.later(func() {
		m.g.Expect(send(neutron, http.MethodPut, simulator.Network, path, attrs{"shared": false})).Error().NotTo(HaveOccurred())
	})
}

func (l *life) awaitOctavia(g Gomega) {
	g.Eventually(l.LoadBalancers, l.patience, pollInterval/5).Should(HaveEach(HaveField("Status", "ACTIVE")))
}
