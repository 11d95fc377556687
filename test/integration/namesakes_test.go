package integration

import (
	"net/netip"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/management"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// startOtherManagement starts a management cluster for one spec. It returns a
// function within which the fixtures speak to that cluster.
func startOtherManagement() (there func(func())) {
	GinkgoHelper()
	other, err := management.Start(ctx, management.Options{ManagementCIDRs: []string{managementCIDR}, SkipKubeadm: true})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(other.Stop)
	api, err := client.NewWithWatch(other.Config, client.Options{Scheme: k8s.Scheme()})
	Expect(err).NotTo(HaveOccurred())
	return func(do func()) {
		defer func(own client.WithWatch) { k8s = own }(k8s)
		k8s = api
		do()
	}
}

var _ = Describe("Two management clusters", func() {
	It("keep apart their clusters and machines of the same namespace and name, in one project", func() {
		there := startOtherManagement()
		ours := newFixture().holdToPromise()
		ours.Spec.Bastion = &infrav1.Bastion{Spec: new(smallServer())}
		build := func(f *fixture) {
			f.create().controlPlane("cp").withVolumeAndTrunk().create()
		}
		awaitBuilt := func(f *fixture) {
			GinkgoHelper()
			f.controlPlane("cp").awaitReady()
			f.await(infrav1.BastionReadyCondition, metav1.ConditionTrue, "")
			f.awaitEnforced()
			Eventually(func(g Gomega) { // The bastion's rules follow the list, which its own addresses have joined.
				status := f.status()
				g.Expect(status.APIServerLoadBalancer.AllowedCIDRs).To(ContainElement(status.Bastion.FloatingIP + "/32"))
				g.Expect(f.GroupRules(status.BastionSecurityGroup.ID, 22).CIDRs()).To(ConsistOf(status.APIServerLoadBalancer.AllowedCIDRs))
			}).Should(Succeed())
		}

		By("building both at once")
		var theirs *fixture
		there(func() {
			theirs = newFixtureIn(ours.Project, ours.Namespace).holdToPromise()
			theirs.Spec = *ours.Spec.DeepCopy()
			theirs.Spec.APIServerLoadBalancer.AllowedCIDRs = []string{bob}
			build(theirs)
		})
		build(ours)
		awaitBuilt(ours)
		there(func() { awaitBuilt(theirs) })
		both := ours.Inventory()
		for kind, each := range map[simulator.Kind]int{
			simulator.Network: 1, simulator.Router: 1, simulator.SecurityGroup: 3, simulator.FloatingIP: 2,
			simulator.LoadBalancer: 1, simulator.Listener: 1, simulator.Member: 1, simulator.Server: 2, simulator.Volume: 1,
		} {
			Expect(both.Of(kind)).To(HaveLen(2*each), "%s", kind)
		}
		Expect(both.Of(simulator.LoadBalancer)).To(HaveEach(HaveField("Name", both.Of(simulator.LoadBalancer)[0].Name)))

		By("changing one, and deleting it, with nothing but the marks to go by")
		ours.patchStatus("null")
		ours.controlPlane("cp").eraseStatus()
		ours.enforce(stranger)
		awaitBuilt(ours)
		Expect(ours.admits(stranger)).To(BeTrue())
		for _, resource := range ours.Inventory() {
			if resource.Kind != simulator.SecurityGroupRule { // The bastion's rules follow the list.
				Expect(both).To(ContainElement(resource))
			}
		}
		ours.ResetRequests()
		ours.delete()
		left := ours.Inventory()
		Expect(left).To(HaveLen(len(both) / 2))
		for _, resource := range left {
			Expect(ours.Requests().Writes()).NotTo(ContainElement(HaveField("String()", ContainSubstring(resource.ID))))
		}

		there(func() {
			Expect(theirs.admits(bob)).To(BeTrue())
			Expect(theirs.everRefused(bob)).To(BeFalse())
			for _, address := range []string{alice, stranger} {
				Expect(theirs.apiListener().History.EverAdmitted(netip.MustParseAddr(address))).To(BeFalse())
			}
			theirs.expectRecheckWritesNothing()
			theirs.expectDeletedWhole()
		})
	})
})
