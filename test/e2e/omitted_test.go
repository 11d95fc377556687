package e2e

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A Restricted cluster that is replaced with a manifest that lacks restricted", func() {
	It("stays Restricted until false is written", func() {
		const spec = `
  managedSubnets: [{cidr: 10.63.0.0/24}]
  apiServerLoadBalancer: {enabled: true%s}
`
		u := newUser()
		cluster, infrastructure, _ := strings.Cut(clusterManifest("demo", u.identityRef, cloud.externalNetworkID), "---")
		u.apply(infrastructure + strings.Replace(spec, "%s", ", restricted: true", 1))
		replace := mgmt.Command(ctx, "kubectl", "replace", "--namespace", u.namespace, "--filename=-")
		replace.Stdin = strings.NewReader(infrastructure + strings.Replace(spec, "%s", "", 1))
		output := string(must(replace.CombinedOutput()))
		DeferCleanup(u.deleteClusters)
		u.apply(cluster)

		u.wait("Ready")
		listed := func() []string {
			return cloud.listeners(u.cluster().Status.APIServerLoadBalancer.ID)[6443].AllowedCIDRs
		}
		Expect(listed()).To(ContainElements(managementCIDR, "10.63.0.0/24"))
		u.wait(enforced)
		Expect(output).To(And(ContainSubstring("kept"), ContainSubstring("restricted: false")))

		u.patch(`{"apiServerLoadBalancer": {"restricted": false}}`)
		Eventually(listed).Should(BeEmpty())
	})
})
