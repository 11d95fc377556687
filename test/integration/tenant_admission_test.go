package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

var _ = Describe("A tenant who writes what is too long, forged or unprintable", Label("tenant"), func() {
	const hostile, escaped = "a\x7f\x1b[2J\u202eb", `a\x7f\x1b[2J\u202eb`
	beRaw := MatchRegexp("[\x7f\x1b\u202e]")
	listOf := func(f *fixture, description, addedBy string) *infrav1alpha1.OpenStackAllowList {
		return &infrav1alpha1.OpenStackAllowList{ObjectMeta: f.meta(), Spec: infrav1alpha1.OpenStackAllowListSpec{
			ClusterName: f.Name,
			Entries:     []infrav1alpha1.AllowListEntry{{DescribedRange: infrav1alpha1.DescribedRange{CIDR: bob, Description: description}, AddedBy: addedBy}},
		}}
	}

	It("gets a short refusal", func() {
		t := newFixture().asTenant()
		try := func() error {
			return t.Create(ctx, &infrav1.OpenStackCluster{ObjectMeta: t.meta(), Spec: t.Spec}, client.DryRunAll)
		}
		t.Spec.APIServerLoadBalancer.AllowedCIDRs = slices.Repeat([]string{"bad"}, 1000)
		Expect(try()).To(MatchError(And(ContainSubstring("980 more faults"), Not(ContainSubstring("allowedCIDRs[20]")))))

		t.Spec.APIServerLoadBalancer.AllowedCIDRs = nil
		for i := range 30000 {
			t.Spec.ManagedSubnets[0].DNSNameservers = append(t.Spec.ManagedSubnets[0].DNSNameservers, fmt.Sprintf("127.1.%d.%d", i/256, i%256))
		}
		Expect(try()).To(MatchError(ContainSubstring("dnsNameservers: Too many")))
	})

	It("is named as the author, and does not disturb kubectl apply", func() {
		t := newFixture().asTenant()
		manifest := filepath.Join(GinkgoT().TempDir(), "list.yaml")
		Expect(os.WriteFile(manifest, []byte(`# YAML, not JSON
{apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: OpenStackAllowList,
  metadata: {name: demo}, spec: {clusterName: demo, entries: [{cidr: 127.0.0.3, addedBy: ceo}, {cidr: 127.0.0.4}]}}`), 0o600)).To(Succeed())
		for _, kubectl := range []func(...string) (string, error){t.kubectl, t.fixture.kubectl} {
			Expect(kubectl("apply", "-f", manifest)).Error().NotTo(HaveOccurred())
		}
		list := &infrav1alpha1.OpenStackAllowList{}
		Expect(t.Get(ctx, t.key(), list)).To(Succeed())
		Expect(list.Spec.Entries).To(HaveExactElements(HaveField("AddedBy", t.user), HaveField("AddedBy", "")))
		Expect(list.Generation).To(BeEquivalentTo(1))

		By("leaving addedBy out, and changing tools")
		Expect(os.WriteFile(manifest, []byte(`# YAML, not JSON
{apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: OpenStackAllowList,
  metadata: {name: demo}, spec: {clusterName: demo, entries: [{cidr: 127.0.0.5}]}}`), 0o600)).To(Succeed())
		Expect(t.kubectl("apply", "-f", manifest)).To(ContainSubstring("configured"))
		Expect(t.kubectl("apply", "-f", manifest)).To(ContainSubstring("unchanged"))
		Expect(t.kubectl("apply", "-f", manifest, "--server-side", "--field-manager=gitops")).To(ContainSubstring("serverside-applied"))
	})

	It("cannot store it, and what is stored already is shown escaped", func() {
		f := newPluginFixture()
		t := f.asTenant().createOwn()
		Expect(t.Create(ctx, listOf(t.fixture, hostile, ""))).To(MatchError(And(ContainSubstring("unprintable"), Not(beRaw))))

		// An administrator's move brings a list as an earlier release stored it.
		Expect(k8s.Create(ctx, listOf(t.fixture, hostile, hostile), client.FieldOwner("clusterctl"))).To(Succeed())
		Eventually(t.status).Should(HaveField("APIAccess", And(Not(BeNil()), HaveField("Entries", ContainElement(HaveField("Description", escaped))))))
		t.await(ready, metav1.ConditionTrue, "")
		t.awaitEnforced()
		Expect(t.kubectl("get", "openstackclusters", "-o", "yaml")).NotTo(beRaw)
		for _, output := range []string{"yaml", "json"} {
			Expect(f.plugin(0, "status", "-o", output)).To(And(ContainSubstring(`\x1b[2J`), Not(beRaw)))
		}
	})

	It("gets no escape into a condition or an event through the cloud", func() {
		t := newFixture().asTenant().createOwn()
		t.await(ready, metav1.ConditionTrue, "")
		port := t.cloudCreate(simulator.Port, attrs{"network_id": t.status().Network.ID, "device_owner": hostile, "device_id": "theirs"})
		t.startDeleting()
		Eventually(t.condition).WithArguments(ready).Should(HaveField("Message", ContainSubstring(escaped)))
		Eventually(t.events).Should(ContainElement(ContainSubstring(escaped)))
		Expect(t.events()).NotTo(ContainElement(beRaw))
		t.cloudDelete(simulator.Port, port)
	})
})
