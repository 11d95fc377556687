package integration

import (
	"net/http"

	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

var _ = Describe("A listener whose tags were replaced", func() {
	It("is not said to have a list that it lacks, and is taken back with its mark", func() {
		f := newFixture().build()
		tags := f.apiListener().Tags
		f.updateListener(listeners.UpdateOpts{Tags: &[]string{"billing"}})
		f.allow(bob)
		Expect(f.await(enforced, metav1.ConditionFalse, "ForeignListener").Message).To(ContainSubstring("put the tag portcullis.v1="))
		Expect(f.status().APIServerLoadBalancer.AllowedCIDRs).To(ConsistOf(f.appliedCIDRs()))
		Expect(f.events()).NotTo(ContainElement(ContainSubstring("removed " + alice)))

		f.updateListener(listeners.UpdateOpts{Tags: &tags})
		f.awaitEnforced()
		Expect(f.admits(alice)).To(BeFalse())
	})
})

var _ = Describe("A disabled listener", func() {
	It("is reported and left off, and still gets each change", func() {
		f := newFixture().build()
		f.updateListener(listeners.UpdateOpts{AdminStateUp: new(false)})
		f.allow(bob)
		f.await(enforced, metav1.ConditionFalse, "ListenerDisabled")
		Expect(f.admits(bob)).To(BeFalse())

		f.updateListener(listeners.UpdateOpts{AdminStateUp: new(true)})
		Expect([]bool{f.admits(alice), f.admits(bob)}).To(Equal([]bool{false, true}))
		f.awaitEnforced()
	})
})

var _ = Describe("A disabled load balancer", func() {
	It("is reported by the full check and left off, and still gets each change", func() {
		f := newFixture().build()
		id := f.LoadBalancers()[0].ID
		f.cloudUpdate(simulator.LoadBalancer, id, attrs{"admin_state_up": false})
		f.recheck()
		Expect(f.await(ready, metav1.ConditionFalse, "LoadBalancerDisabled").Message).To(ContainSubstring(id))
		f.allow(bob)
		f.await(enforced, metav1.ConditionFalse, infrav1.LoadBalancerDisabledReason)
		Expect(f.admits(bob)).To(BeFalse())

		f.cloudUpdate(simulator.LoadBalancer, id, attrs{"admin_state_up": true})
		f.recheck()
		f.await(ready, metav1.ConditionTrue, "")
		f.awaitEnforced()
		Expect([]bool{f.admits(alice), f.admits(bob)}).To(Equal([]bool{false, true}))
	})

	It("does not put a revocation's second try behind a service that hangs", func() {
		f := newFixture().build()
		f.cloudUpdate(simulator.LoadBalancer, f.LoadBalancers()[0].ID, attrs{"admin_state_up": false})
		f.recheck()
		f.await(ready, metav1.ConditionFalse, "LoadBalancerDisabled")
		f.hangInFullCheck()

		failure := f.Inject(simulator.Fault{Method: http.MethodPut, Path: "/listeners/", Times: 1})
		f.allow(bob)
		f.expectRevokedAtOnce(alice)
		Expect(failure.Hits()).To(Equal(1))
	})
})
