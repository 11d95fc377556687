package admission_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

var _ = Describe("The allow-list", func() {
	It("is refused for a bad entry, which is named once, with its fix", func() {
		err := dryRun(cluster(allowing(`192.0.2.7, 198.51.100.0/24, 192.168.10/24`)))
		Expect(err).To(beRefused(list+"[2]", "write it as in 192.0.2.7"))
		Expect(strings.Count(err.Error(), "192.168.10/24")).To(Equal(1))
	})

	It("has all its bad entries named at once, on an update too", func() {
		Expect(change(stored(cluster(``)), allowing(`"", 192.0.2.7, "192.0.2.8:6443", 10.0.0.0/33`))).To(beRefusedFor(
			about(list+"[0]", "write it as in 192.0.2.7"), about(list+"[2]", "write it as in 192.0.2.7"), about(list+"[3]", "write it as in 192.0.2.7")))
	})

	It("is checked with no load balancer, where it still counts", func() {
		Expect(dryRun(cluster(balancer(`enabled: false, allowedCIDRs: [10/8]`)))).To(beRefused(list + "[0]"))
	})

	It("is replaced whole by server-side apply, so a hand-patched range does not linger", func(ctx SpecContext) {
		manifest := cluster(allowing(`192.0.2.7`))
		apply := func() *object {
			applied := manifest.DeepCopy()
			Expect(user.Apply(ctx, client.ApplyConfigurationFromUnstructured(applied), client.FieldOwner("gitops"), client.ForceOwnership)).To(Succeed())
			return applied
		}
		Expect(change(apply(), allowing(`192.0.2.7, 192.0.2.8`))).To(Succeed())
		Expect(apply().Object["spec"]).To(HaveKeyWithValue("apiServerLoadBalancer", HaveKeyWithValue("allowedCIDRs", ConsistOf("192.0.2.7"))))
	})

	DescribeTableSubtree("spelt allowedCidrs", func(validation client.FieldValidation) {
		const misspelt, fix = "apiServerLoadBalancer.allowedCidrs", "write allowedCIDRs"

		It("is refused in a cluster", func() {
			Expect(dryRun(cluster(balancer(`allowedCidrs: [192.0.2.7]`)), validation)).To(beRefused("spec."+misspelt, fix))
			Expect(dryRun(cluster(balancer(`allowedCidrs: []`)), validation)).To(beRefused("spec."+misspelt, fix))
		})
		It("is refused in a template", func() {
			Expect(dryRun(template(balancer(`allowedCidrs: [192.0.2.7]`)), validation)).To(beRefused("spec.template.spec."+misspelt, fix))
		})
		It("is refused in a patch, also while the endpoint is being carried over", func() {
			o := stored(cluster(`controlPlaneEndpoint: {host: 127.0.0.9, port: 6443}`))
			Expect(patch(o, `spec: {controlPlaneEndpoint: null, `+balancer(`allowedCidrs: [192.0.2.7]`)+`}`, validation)).To(beRefused("spec."+misspelt, fix))
		})
	},
		Entry("with strict field validation", client.FieldValidation("Strict")),
		Entry("with field validation that warns", client.FieldValidation("Warn")),
		Entry("with no field validation", client.FieldValidation("Ignore")),
	)

	Describe("at its limit", func() {
		const v4, v6 = "10.100.%d.%d", "2001:db8::%d:%d"
		// The management range, the managed subnet and one router take a place each.
		const room = allowlist.Limit - 3

		It("leaves room for what is added automatically", func() {
			Expect(dryRun(cluster(allowing(hosts(v4, room))))).To(Succeed())
			Expect(dryRun(cluster(allowing(hosts(v4, room+1))))).To(beRefused(list, "254 IPv4 ranges and the 3", "limit of 256", "remove 1,"))
			Expect(dryRun(template(allowing(hosts(v4, room+1))))).To(beRefused("spec.template."+list, "remove 1,"))
		})
		It("counts a range once, however often and by whomever it is wanted", func() {
			Expect(dryRun(cluster(allowing(hosts(v4, room) + `10.100.0.0/32, 127.0.0.1, 10.6.0.7/24`)))).To(Succeed())
		})
		It("counts each family by itself", func() {
			Expect(dryRun(cluster(allowing(hosts(v4, room) + hosts(v6, room))))).To(Succeed())
			Expect(dryRun(cluster(allowing(hosts(v6, allowlist.Limit+1))))).To(beRefused(list, "IPv6"))
		})
		It("counts the routers and subnets that were discovered", func() {
			o := withStatus(stored(cluster(existingNetwork)), `discoveredRouterIPs: [203.0.113.1, 203.0.113.2, "2001:db8::1"],
				network: {subnets: [{cidr: 10.7.0.0/24}]}, apiServerLoadBalancer: {loadBalancerNetwork: {subnets: [{cidr: 10.8.0.0/24}]}}`)
			Expect(change(o, allowing(hosts(v4, allowlist.Limit-4)))).To(beRefused(list, "and the 5", "remove 1,"))
			Expect(change(o, allowing(hosts(v4, allowlist.Limit-5)))).To(Succeed())
		})
		It("lets an overfull list lose entries, but not gain one", func() {
			o := storedByEarlierRelease(cluster(allowing(hosts(v4, 300))))
			Expect(change(o, allowing(hosts(v4, 299)))).To(Succeed())
			Expect(change(o, allowing(hosts(v4, 290)+`192.0.2.7`))).To(beRefused(list))
		})
	})

	Describe("beside a fault that is already stored", func() {
		It("can be changed, with a warning of the fault", func() {
			o := storedByEarlierRelease(cluster(`tags: ["a,b"], apiServerPort: 1025, ` + allowing(`192.0.2.7, 192.0.2.8`)))
			Expect(change(o, allowing(`192.0.2.8, 192.0.2.9`))).To(Succeed())
			Expect(warnings.texts).To(ConsistOf(about("spec.tags[0]", "comma"), about("spec.apiServerPort", "1025")))
		})
		It("can lose an entry that comes before a bad one", func() {
			o := storedByEarlierRelease(cluster(allowing(`192.0.2.7, 10/8`)))
			Expect(change(o, allowing(`10/8`))).To(Succeed())
			Expect(warnings.texts).To(ConsistOf(about(list+"[0]", "taking effect", "write it as in 192.0.2.7")))
		})
		It("cannot gain another bad entry", func() {
			o := storedByEarlierRelease(cluster(allowing(`10/8`)))
			Expect(change(o, allowing(`11/8, 10/8, 10/8`))).To(beRefusedFor(about(list+"[0]"), about(list+"[2]")))
		})
	})

	DescribeTable("cannot be put on a port that Octavia opens to all", func(text, field string) {
		o := stored(cluster(text))
		Expect(change(o, allowing(`192.0.2.7`))).To(beRefused(field, "cannot be restricted", "1025 to 1074"))
		Expect(change(o, balancer(`restricted: true`))).To(beRefused(field))
	},
		Entry(nil, `apiServerPort: 1025`, "spec.apiServerPort"),
		Entry(nil, `controlPlaneEndpoint: {host: api.example.com, port: 1030}`, "spec.controlPlaneEndpoint.port"),
		Entry(nil, balancer(`additionalPorts: [1024, 1074, 1075]`), "spec.apiServerLoadBalancer.additionalPorts[1]"),
	)
})
