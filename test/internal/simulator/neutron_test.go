package simulator_test

import (
	"net/http"
	"net/netip"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

func only(address string) netip.Prefix { return netip.MustParsePrefix(address + "/32") }

var _ = Describe("Neutron", func() {
	var s *site

	BeforeEach(func() { s = newSite() })

	get := func(path string) (object, error) { return request(s.neutron, http.MethodGet, path, nil) }

	It("can default to stateless groups", func() {
		s.DefaultToStatelessGroups()
		Expect(s.read("security_group", s.group())).To(HaveKeyWithValue("stateful", false))
		Expect(s.read("security_group", s.create("security_group", object{"stateful": true}))).To(HaveKeyWithValue("stateful", true))
	})

	It("hides and refuses the field of an extension that is off, for that project alone", func() {
		s.SetExtension(simulator.StatefulGroups, false)
		Expect(failure(get("extensions/" + simulator.StatefulGroups))).To(haveStatus(http.StatusNotFound))
		Expect(s.read("security_group", s.group())).NotTo(HaveKey("stateful"))
		body := object{"security_group": object{"stateful": true}}
		Expect(failure(request(s.neutron, http.MethodPost, "security-groups", body))).To(haveStatus(http.StatusBadRequest))
		Expect(request(s.cloud.NewProject().Clients().Network, http.MethodPost, "security-groups", body)).Error().To(Succeed())
	})

	It("lists rule templates once it has them, and gives them to new groups", func() {
		Expect(failure(get("default-security-group-rules"))).To(haveStatus(http.StatusNotFound))
		s.AddRuleTemplate(simulator.RuleTemplate{Protocol: "tcp", Port: sitePort, Remote: only(bob)})
		Expect(get("default-security-group-rules?direction=ingress&used_in_non_default_sg=true")).To(
			HaveKeyWithValue("default_security_group_rules", ConsistOf(HaveKeyWithValue("remote_ip_prefix", bob+"/32"))))
		Expect(s.GroupRules(s.group(), sitePort).CIDRs()).To(ConsistOf(bob + "/32"))
	})

	It("shows a router's further gateway only in external_gateways, and leaves through it", func() {
		Expect(s.read("router", s.routerID)).NotTo(HaveKey("external_gateways"))
		second := must(s.AddExternalNetwork("second"))
		added := must(s.AddRouterGateway(s.routerID, second))
		Expect(s.read("router", s.routerID)).To(And(
			HaveKeyWithValue("external_gateway_info", HaveKeyWithValue("network_id", s.cloud.PublicNetworkID())),
			HaveKeyWithValue("external_gateways", HaveExactElements(
				HaveKeyWithValue("network_id", s.cloud.PublicNetworkID()), HaveKeyWithValue("network_id", second)))))
		Expect(s.SourceOf(s.node("10.6.0.50"), at(added[1].Next().String()))).To(Equal(added[1]))
	})

	It("shows a provider network and its subnet to one project", func() {
		id, subnets, err := s.AddProviderNetwork(simulator.ProviderNetwork{Name: "campus", CIDRs: []string{"10.9.0.0/24"}})
		Expect(err).NotTo(HaveOccurred())
		Expect(get("networks?shared=true&router:external=false")).To(HaveKeyWithValue("networks", ConsistOf(HaveKeyWithValue("id", id))))
		Expect(s.read("subnet", subnets[0])).To(HaveKeyWithValue("cidr", "10.9.0.0/24"))
		for _, path := range []string{"networks/" + id, "subnets/" + subnets[0]} {
			Expect(failure(request(s.cloud.NewProject().Clients().Network, http.MethodGet, path, nil))).To(haveStatus(http.StatusNotFound))
		}
	})
})
