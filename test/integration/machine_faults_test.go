package integration

import (
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

func (n *node) withVolumeAndTrunk() *node {
	n.Spec.RootVolume, n.Spec.Trunk = &infrav1.RootVolume{SizeGiB: 1}, true
	return n
}

var _ = Describe("A machine that cannot be built", func() {
	DescribeTable("gives the cloud's reason, and leaks nothing when it is deleted", func(prepare func(*node), reason string, words ...string) {
		f := newFixture().withoutLoadBalancer().build()
		before := f.Inventory()
		n := f.worker("w").withVolumeAndTrunk()
		prepare(n)
		message := n.create().await(ready, metav1.ConditionFalse, reason).Message
		for _, word := range words {
			Expect(message).To(ContainSubstring(word))
		}
		Expect(message).NotTo(ContainSubstring("c2VjcmV0"), "the bootstrap data is in the condition")
		Expect(n.get().Spec.ProviderID).To(BeEmpty())
		Eventually(f.events).Should(ContainElement(HavePrefix("Warning " + reason)))
		n.delete()
		Expect(f.Inventory()).To(ConsistOf(before))
	},
		Entry("a server in ERROR", func(n *node) { n.f.FailServers("No valid host was found.") }, "InstanceError", "No valid host was found"),
		Entry("a full quota", func(n *node) { n.f.SetQuota(simulator.Server, 0) }, "QuotaExceeded", "Quota exceeded for instances"),
		Entry("a volume in error", func(n *node) { n.f.FailVolumes("Could not find any available weighted backend.") }, "VolumeError", "weighted backend"),
		Entry("an image that matches none", func(n *node) { n.Spec.Image = imageNamed("absent") }, "NoMatch", "spec.image", `"absent"`),
		Entry("an image that matches several", func(n *node) {
			n.f.AddImage(simulator.ImageSpec{Name: "tiny"})
		}, "SeveralMatches", "spec.image", `"tiny"`),
		Entry("an unknown flavor", func(n *node) { n.Spec.Flavor = "m1.absent" }, "NoMatch", "spec.flavor", `"m1.absent"`),
		Entry("an unknown key pair", func(n *node) { n.Spec.SSHKeyName = "absent" }, "InvalidRequest", "key_name"),
		Entry("too much bootstrap data", func(n *node) { n.UserData = strings.Repeat("secret", 10000) }, "InvalidRequest", "65535"),
	)
})

var _ = Describe("A machine's server", func() {
	It("is made once, though the reply to each kind of POST is lost", func() {
		f := newFixture().build()
		before := f.Inventory()
		var faults []*simulator.Injection
		for _, path := range []string{"/volumes$", "/ports$", "/trunks$", "/servers$", "/members$"} {
			faults = append(faults, f.Inject(simulator.Fault{Method: "POST", Path: path, Times: 1, Effect: simulator.LoseReply}))
		}
		n := f.controlPlane("cp").withVolumeAndTrunk().build()
		Expect(faults).To(HaveEach(HaveField("Hits()", 1)))
		Expect(f.Inventory()).To(HaveLen(len(before) + len(faults)))
		n.delete()
		Expect(f.Inventory()).To(ConsistOf(before))
	})

	It("is reported when it stops or goes, and is never made again", func() {
		f := newFixture().withoutLoadBalancer().build()
		before := f.Inventory()
		n := f.worker("w").build()
		id := n.server().ID
		Expect(f.SetServerStatus(id, "SHUTOFF", "")).To(Succeed())
		f.recheck()
		n.await(ready, metav1.ConditionFalse, "InstanceNotRunning")

		Expect(servers.Delete(ctx, f.Clients().Compute, id).Err).To(Succeed())
		n.await(ready, metav1.ConditionFalse, "InstanceNotFound")
		n.eraseStatus()
		n.await(ready, metav1.ConditionFalse, "InstanceNotFound")
		Expect(f.Servers()).To(BeEmpty())
		n.delete()
		Expect(f.Inventory()).To(ConsistOf(before))
	})

	It("is told from a namesake's in another namespace", func() {
		f := newFixture().withoutLoadBalancer().create()
		other := newFixtureIn(f.Project, "").withoutLoadBalancer().create()
		kept, deleted := f.worker("w").withVolumeAndTrunk().create(), other.worker("w").withVolumeAndTrunk().build()
		kept.awaitReady()
		deleted.delete()
		Expect(f.Servers()).To(ConsistOf(And(HaveField("ID", kept.get().Status.InstanceID), HaveField("Ports", HaveLen(1)))))
		Expect(f.Volumes()).To(HaveLen(1))
	})
})
