package simulator_test

import (
	"net/http"

	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

var _ = Describe("Octavia", func() {
	var s *site

	BeforeEach(func() { s = newSite() })

	status := func() string { return s.Listeners()[0].Status }

	DescribeTable("hides a failed update, with the revoked range still admitted, after", func(hide func()) {
		s.balance("amphora", alice)
		stop := s.FailListenerUpdates()
		s.setList(bob)
		Expect(status()).To(Equal("ERROR"))
		stop()
		hide()
		Expect(status()).To(Equal("ACTIVE"))
		Expect(s.Listeners()[0].Requested.CIDRs()).To(ConsistOf(bob + "/32"))
		Expect(s.admitted(s.endpoint)).To(ConsistOf(alice))
		s.setList(bob)
		Expect(s.admitted(s.endpoint)).To(ConsistOf(bob))
	},
		Entry("a new member", func() { s.join() }),
		Entry("a pool's update", func() { s.write(http.MethodPut, "pools/"+s.poolID, "pool", object{"name": "renamed"}) }),
		Entry("a new monitor", func() {
			s.write(http.MethodPost, "healthmonitors", "healthmonitor", object{"pool_id": s.poolID, "type": "TCP", "delay": 5, "timeout": 5, "max_retries": 3})
		}),
		Entry("a failover", func() { Expect(s.FailOverAmphora(s.lbID)).To(Succeed()) }),
	)

	It("fails every listener while the amphorae are cut off, and a failed member write hides that for its own", func() {
		s.balance("amphorav2", alice)
		s.listen(sitePort+1, alice)
		s.CutOffAmphorae()
		s.setList(bob)
		Expect(s.Listeners()).To(HaveEach(HaveField("Status", "ERROR")))
		s.join()
		Expect(s.Members()).To(ConsistOf(HaveField("Status", "ERROR")))
		Expect(s.Listeners()).To(HaveExactElements(HaveField("Status", "ACTIVE"), HaveField("Status", "ERROR")))
		Expect(s.admitted(s.endpoint)).To(ConsistOf(alice))
	})

	It("lets the groups of vip_sg_ids decide, while the listener shows its list", func() {
		s.balance("octavia", alice)
		path, change := "loadbalancers/"+s.lbID, object{"vip_sg_ids": []string{s.group(bob)}}
		Expect(failure(request(s.octavia, http.MethodPut, "lbaas/"+path, object{"loadbalancer": change}))).To(haveStatus(http.StatusBadRequest))
		s.EnableVIPSecurityGroups()
		s.write(http.MethodPut, path, "loadbalancer", change)
		Expect(s.admitted(s.endpoint)).To(ConsistOf(bob))
		Expect(s.Listeners()[0]).To(And(HaveField("Status", "ACTIVE"), HaveField("Requested.CIDRs()", ConsistOf(alice+"/32"))))
		Expect(request(s.octavia, http.MethodGet, "lbaas/loadbalancers?project_id="+s.ID, nil)).To(
			HaveKeyWithValue("loadbalancers", ConsistOf(HaveKeyWithValue("vip_sg_ids", HaveLen(1)))))
		list := object{"listener": object{"allowed_cidrs": []string{alice}}}
		Expect(failure(request(s.octavia, http.MethodPut, "lbaas/listeners/"+s.listenerID, list))).To(haveStatus(http.StatusBadRequest))

		Expect(s.SetVIPSecurityGroups(s.lbID)).To(Succeed())
		Expect(s.admitted(s.endpoint)).To(ConsistOf(alice))
	})

	It("admits everyone on a vendor's provider, which shows the list", func() {
		s.SetDefaultProvider(simulator.VendorProvider)
		s.balance("", alice)
		Expect(s.Listeners()[0].Requested.CIDRs()).To(ConsistOf(alice + "/32"))
		Expect(s.admitted(s.endpoint)).To(ConsistOf(alice, bob))
	})

	It("admits nobody to a disabled load balancer or listener", func() {
		s.balance("amphora")
		for kind, id := range map[string]string{"loadbalancer": s.lbID, "listener": s.listenerID} {
			s.write(http.MethodPut, kind+"s/"+id, kind, object{"admin_state_up": false})
			Expect(s.admitted(s.endpoint)).To(BeEmpty())
			s.write(http.MethodPut, kind+"s/"+id, kind, object{"admin_state_up": true})
			Expect(s.admitted(s.endpoint)).To(ConsistOf(alice, bob))
		}
	})

	DescribeTable("keeps a rule template on the VIP", func(protocol string, admitted ...string) {
		s.AddRuleTemplate(simulator.RuleTemplate{Protocol: protocol, Remote: only(bob)})
		s.balance("amphora", alice)
		Expect(s.admitted(s.endpoint)).To(Equal(admitted))
	},
		Entry("if it has no protocol", "", alice, bob),
		Entry("but not if it is for TCP", "tcp", alice),
	)

	It("links to a page that it refuses, when neither it nor the client has a limit", func() {
		s.balance("amphora")
		s.UnlimitOctaviaPages()
		_, err := loadbalancers.List(s.octavia, nil).AllPages(ctx)
		Expect(err).To(haveStatus(http.StatusBadRequest))
		Expect(loadbalancers.ExtractLoadBalancers(must(loadbalancers.List(s.octavia, loadbalancers.ListOpts{Limit: 10}).AllPages(ctx)))).To(HaveLen(1))
	})
})
