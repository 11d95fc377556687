package e2e

import (
	"fmt"
	"net/netip"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

var _ = Describe("Verdict: under a ClusterClass, an edit that removes a range and adds one that a policy forbids", simulated, func() {
	It("leaves the condition Unknown, and fails the plug-in's status, until it is corrected", func() {
		const revoked, forbidden = "127.0.0.2", "198.51.0.0/16"
		t := newTenant("held-back")
		t.apply(fmt.Sprintf(`
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: OpenStackAccessPolicy
metadata: {name: %[1]s}
spec:
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
  shortestPrefix: {ipv4: 24}
`, t.namespace))
		DeferCleanup(func() { t.kubectl("delete", "openstackaccesspolicy", t.namespace) })
		must(mgmt.Apply(ctx, t.generate("topology", "WORKER_MACHINE_COUNT=0", "OPENSTACK_API_SERVER_ALLOWED_CIDRS=["+revoked+", 127.0.0.3]")))
		DeferCleanup(t.deleteCluster)
		Eventually(t.read, tenantPatience).WithArguments("openstackclusters", "{.items[*].metadata.name}").Should(ConsistOf("demo"))
		t.wait("openstackcluster/demo", "condition=Ready")
		endpoint := netip.AddrPortFrom(netip.MustParseAddr(t.infrastructure().Spec.ControlPlaneEndpoint.Host), 6443)
		expectStatusExit := func(code int) {
			GinkgoHelper()
			status := mgmt.Command(ctx, "kubectl-portcullis", "status", "--namespace", t.namespace)
			Eventually(must(gexec.Start(status, GinkgoWriter, GinkgoWriter))).Should(gexec.Exit(code))
		}

		Expect(t.setVariable("allowedCIDRs", `["127.0.0.3", "`+forbidden+`"]`)).To(Succeed())
		t.wait("cluster/demo", "condition=TopologyReconciled=false")
		Expect(t.project.CanConnect(netip.MustParseAddr(revoked), endpoint)).To(BeTrue())
		awaitVerdict(t.infrastructure, metav1.ConditionUnknown, infrav1.TopologyNotReconciledReason, forbidden)
		Expect(t.infrastructure().Status.Conditions).To(ContainElement(And(HaveField("Type", "Ready"), HaveField("Status", metav1.ConditionTrue))))
		expectStatusExit(4)

		t.change("allowedCIDRs", `["127.0.0.3"]`)
		Expect(t.project.CanConnect(netip.MustParseAddr(revoked), endpoint)).To(BeFalse())
		expectStatusExit(0)
	})
})
