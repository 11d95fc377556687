package integration

import (
	"fmt"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// stallRoutineWork has more new clusters hang on the suite's cloud than it has places for routine work.
func stallRoutineWork() {
	GinkgoHelper()
	stalled := newFixture()
	hang := stalled.Inject(simulator.Fault{Service: simulator.Neutron, Effect: simulator.Hang})
	DeferCleanup(func() {
		stalled.Inject(simulator.Fault{Status: http.StatusForbidden}) // They need not be built.
		hang.Remove()
	})
	for i := range 22 {
		sibling := *stalled
		sibling.Name = fmt.Sprint("stalled-", i)
		sibling.create()
	}
	Eventually(hang.Hits).Should(BeNumerically(">=", 20)) // Each asks for two things at once.
}

func (f *fixture) expectRevokedAtOnce(address string) {
	GinkgoHelper()
	Eventually(f.appliedCIDRs).WithTimeout(beforeRequestTimeout).ShouldNot(ContainElement(address + "/32"))
}

var _ = Describe("While routine work on its cloud hangs, a revocation", Serial, func() {
	It("goes through, whether it comes from the spec, a label or an expiry, and after a restart", func() {
		edited, relabelled, expiring, missed := newFixture(), newFixture(), newFixture(), newFixture()
		edited.Spec.APIServerLoadBalancer.AllowedCIDRs = []string{alice, bob}
		editSharedList(relabelled.shareList("office", sharedEntry(bob)), func(spec *infrav1alpha1.OpenStackAllowListSpec) {
			spec.ClusterName, spec.ClusterSelector = "", &metav1.LabelSelector{MatchLabels: map[string]string{"env": "prod"}}
		})
		// Its retries of a blocked bastion come before the expiry.
		expiring.Spec.Bastion = &infrav1.Bastion{Spec: new(smallServer())}
		expiring.Spec.Bastion.Spec.Flavor = "no-such-flavor"
		lists := map[*fixture]*infrav1alpha1.OpenStackAllowList{
			expiring: expiring.shareList("team", sharedEntry(bob)), missed: missed.shareList("team", sharedEntry(bob)),
		}
		expireIn := func(f *fixture, left time.Duration) {
			editSharedList(lists[f], func(spec *infrav1alpha1.OpenStackAllowListSpec) { spec.Entries[0] = expiringEntry(bob, left) })
		}
		all := []*fixture{edited, relabelled, expiring, missed}
		for _, f := range all {
			f.create()
		}
		setLabel(&clusterv1.Cluster{ObjectMeta: relabelled.meta()}, "env", `"prod"`)
		for _, f := range all {
			f.await(ready, metav1.ConditionTrue, "")
			f.awaitAdmits(bob, true)
		}
		stallRoutineWork()

		expireIn(expiring, 5*time.Second)
		edited.allow(alice)
		setLabel(&clusterv1.Cluster{ObjectMeta: relabelled.meta()}, "env", "null")
		for _, f := range all[:3] {
			f.expectRevokedAtOnce(bob)
		}

		expireIn(missed, 2*time.Second)
		Expect(mgmt.Manager.Restart(ctx)).To(Succeed())
		missed.expectRevokedAtOnce(bob)
	})
})
