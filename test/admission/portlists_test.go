package admission_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

const portLists = "spec.apiServerLoadBalancer.portAllowedCIDRs"

func portAllowing(entries string) string {
	return balancer(`additionalPorts: [8132], portAllowedCIDRs: [{port: 8132, allowedCIDRs: [` + entries + `]}]`)
}

var _ = Describe("A port's own list", func() {
	DescribeTable("is refused", func(text, field, words string) {
		Expect(dryRun(cluster(text))).To(beRefused(field, words))
	},
		Entry("for a bad entry", portAllowing(`192.0.2.7, 10/8`), portLists+"[0].allowedCIDRs[1]", "write it as in 192.0.2.7"),
		Entry("for a port that is not forwarded", balancer(`portAllowedCIDRs: [{port: 8132}]`), portLists+"[0].port", "not among additionalPorts"),
		Entry("for the API's port", balancer(`portAllowedCIDRs: [{port: 6443}]`), portLists+"[0].port", "the API's own port"),
		Entry("for a port that has one", balancer(`additionalPorts: [8132], portAllowedCIDRs: [{port: 8132}, {port: 8132}]`), portLists+"[1].port", "merge the two"),
		Entry("on a peer port, even of an Open cluster", balancer(`additionalPorts: [1025, 1026], portAllowedCIDRs: [{port: 1026}]`),
			"spec.apiServerLoadBalancer.additionalPorts[1]", "cannot be restricted"),
		Entry("past the limit", portAllowing(hosts("10.100.%d.%d", allowlist.Limit-2)), portLists+"[0].allowedCIDRs", "remove 1,"),
	)

	It("is checked in a template, whose ports a ClusterClass may patch", func() {
		Expect(dryRun(template(balancer(`portAllowedCIDRs: [{port: 8132, allowedCIDRs: [10/8]}]`)))).To(beRefused("spec.template." + portLists + "[0].allowedCIDRs[0]"))
	})

	It("can be added and changed, with the usual warnings", func() {
		o := stored(cluster(``))
		Expect(change(o, portAllowing(`192.0.2.7`))).To(Succeed())
		Expect(change(o, portAllowing(`0.0.0.0/0, 198.51.100.7/24`))).To(Succeed())
		Expect(warnings.texts).To(ConsistOf(about(portLists+"[0].allowedCIDRs[0]", "every IPv4"), about(portLists+"[0].allowedCIDRs[1]", "admits all of")))
	})

	It("can lose entries while overfull, but not gain one", func() {
		o := storedByEarlierRelease(cluster(portAllowing(hosts("10.100.%d.%d", 300))))
		Expect(change(o, portAllowing(hosts("10.100.%d.%d", 299)))).To(Succeed())
		Expect(change(o, portAllowing(hosts("10.100.%d.%d", 300)))).To(beRefused(portLists + "[0].allowedCIDRs"))
	})

	It("warns when its removal opens the port", func() {
		Expect(change(stored(cluster(portAllowing(`192.0.2.7`))), balancer(`portAllowedCIDRs: []`))).To(Succeed())
		Expect(warnings.texts).To(ConsistOf(about(portLists, "opens port 8132 to every address")))
	})

	DescribeTable("goes with no warning", func(text string) {
		Expect(change(stored(cluster(portAllowing(`192.0.2.7`))), balancer(text))).To(Succeed())
		Expect(warnings.texts).To(BeEmpty())
	},
		Entry("together with its port", `portAllowedCIDRs: null, additionalPorts: null`),
		Entry("when the cluster's list takes over", `portAllowedCIDRs: [], restricted: true`),
	)
})
