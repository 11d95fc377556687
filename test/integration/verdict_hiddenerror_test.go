package integration

import (
	"net/http"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// failedRevocation takes alice off a list, and puts bob on it, while Octavia applies no list.
type failedRevocation struct {
	*fixture
	repair, stillReady func()
	versions           func() []*infrav1.OpenStackCluster
	generation         int64
}

func (f *fixture) startFailedRevocation() *failedRevocation {
	GinkgoHelper()
	f.awaitEnforced()
	f.awaitIdleBalancer()
	r := &failedRevocation{fixture: f, repair: sync.OnceFunc(f.FailListenerUpdates()), stillReady: f.keepReady(), versions: f.recordVersions()}
	DeferCleanup(r.repair)
	f.ResetRequests()
	f.allow(bob)
	r.generation = f.get().Generation
	return r
}

// holdListReply lets the next write of a listener land, and keeps its reply from the manager until answer is called.
func (f *fixture) holdListReply() (landed <-chan struct{}, answer func()) {
	arrived, answered := make(chan struct{}), make(chan struct{})
	answer = sync.OnceFunc(func() { close(answered) })
	DeferCleanup(answer)
	f.breakCloud(simulator.Fault{Method: http.MethodPut, Path: "/listeners/", Times: 1, Effect: simulator.Proceed, Landed: func(int) {
		close(arrived)
		<-answered
	}})
	return arrived, answer
}

// hideError updates the pool as another user of the project, which turns the listener ACTIVE and applies no list.
func (r *failedRevocation) hideError() {
	GinkgoHelper()
	Eventually(r.apiListener).WithPolling(10 * time.Millisecond).Should(HaveField("Status", "ERROR"))
	r.cloudUpdate(simulator.Pool, r.Inventory().Of(simulator.Pool)[0].ID, attrs{"description": "Updated by hand"})
	r.awaitIdleBalancer()
	r.ResetRequests()
}

func (r *failedRevocation) expectNeverClaimed() {
	GinkgoHelper()
	for _, version := range r.versions() {
		Expect(version.Generation == r.generation && currentCondition(version, enforced).Status == metav1.ConditionTrue).To(
			BeFalseBecause("%s was True while the revoked address connected", enforced))
	}
}

// awaitSentAgain waits for a further write of the list, and for the report that it has failed too.
func (r *failedRevocation) awaitSentAgain() {
	GinkgoHelper()
	Eventually(func() simulator.Requests {
		r.expectNeverClaimed()
		return r.Requests().Matching(http.MethodPut, "/listeners/")
	}).Should(ContainElement(And(HaveField("Body", ContainSubstring(bob)), HaveField("Status", http.StatusOK))))
	r.awaitVerdict(metav1.ConditionFalse, infrav1.ListenerErrorReason, "6443")
}

func (r *failedRevocation) expectLandsOnceRepaired() {
	GinkgoHelper()
	Expect(r.connects(alice)).To(BeTrue())
	r.expectNeverClaimed()
	r.repair()
	r.awaitEnforced()
	Expect(r.connects(alice)).To(BeFalse())
	Expect(r.connects(bob)).To(BeTrue())
	r.stillReady()
}

var _ = Describe("Verdict: a revocation that Octavia fails to apply", func() {
	It("is sent again, and not claimed, after a pool's update has hidden the ERROR", func() {
		r := newFixture().build().startFailedRevocation()
		r.awaitVerdict(metav1.ConditionFalse, infrav1.ListenerErrorReason)
		// A write that was accepted meanwhile would bring the ERROR back by itself.
		refusal := r.breakCloud(simulator.Fault{Method: http.MethodPut, Path: "/listeners/", Status: http.StatusConflict})
		r.awaitIdleBalancer()
		r.hideError()
		Expect(r.apiListener()).To(And(HaveField("Status", "ACTIVE"), HaveField("Requested.CIDRs()", Not(ContainElement(alice+"/32")))))
		refusal.Remove()
		r.awaitSentAgain()
		r.expectLandsOnceRepaired()
	})

	// Octavia's times are whole seconds.
	DescribeTable("is sent again, and not claimed, when the ERROR comes and goes between two polls,", func(secondsLater int) {
		f := newFixture().build()
		landed, answer := f.holdListReply()
		r := f.startFailedRevocation()
		Eventually(landed).WithPolling(10 * time.Millisecond).Should(BeClosed())
		Eventually(time.Now).Should(BeTemporally(">=", time.Now().Truncate(time.Second).Add(time.Duration(secondsLater)*time.Second)))
		r.hideError()
		answer()
		r.awaitSentAgain()
		r.expectLandsOnceRepaired()
	},
		Entry("in a later second than the write", 1),
		Entry("at once", 0),
	)

	It("holds back the manager's own changes of the pool, which would hide the ERROR", func() {
		f := newFixture().create()
		leaving := f.controlPlane("leaving").build()
		left := leaving.address(6443)
		r := f.startFailedRevocation()
		r.awaitVerdict(metav1.ConditionFalse, infrav1.ListenerErrorReason)

		joining := f.controlPlane("joining").create()
		leaving.startDeleting()
		f.editLoadBalancer(func(lb *infrav1.APIServerLoadBalancer) { lb.Monitor = &infrav1.APIServerLoadBalancerMonitor{Delay: 7} })
		r.generation = f.get().Generation
		joining.await(instanceReady, metav1.ConditionTrue, "")
		Consistently(func() simulator.Requests { return f.Requests().Writes().Matching("", "/pools|/healthmonitors") }).Should(BeEmpty())
		joining.await(infrav1.APIServerIngressReadyCondition, metav1.ConditionFalse, "")
		Expect(f.memberAddresses()).To(ConsistOf(left))

		r.expectLandsOnceRepaired()
		Eventually(f.memberAddresses).Should(ConsistOf(joining.address(6443)))
		Eventually(f.cloudOnly).WithArguments(simulator.HealthMonitor).Should(HaveKeyWithValue("delay", BeEquivalentTo("7")))
	})
})
