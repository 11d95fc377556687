package admission_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const gatewayList = "spec.gateway.allowedCIDRs"

func gateway(entries string) string {
	return `gateway: {enabled: true, allowedCIDRs: [` + entries + `]}, `
}

var _ = Describe("A cluster's gateway", func() {
	DescribeTable("is refused in a cluster and in a template", func(text, field, words string) {
		Expect(dryRun(cluster(text), client.FieldValidation("Ignore"))).To(beRefused("spec.gateway."+field, words))
		Expect(dryRun(template(text), client.FieldValidation("Ignore"))).To(beRefused("spec.template.spec.gateway."+field, words))
	},
		Entry("with no list", `gateway: {enabled: true}`, "allowedCIDRs", "write 0.0.0.0/0 and ::/0 for everyone"),
		Entry("with an empty one", gateway(``), "allowedCIDRs", "needs its own"),
		Entry("with a bad entry", gateway(`192.0.2.7, 192.168.10/24`), "allowedCIDRs[1]", "write it as in 192.0.2.7"),
		Entry("with a bad entry while off", `gateway: {enabled: false, allowedCIDRs: [""]}`, "allowedCIDRs[0]", "write it as in 192.0.2.7"),
		Entry("with a misspelt list", `gateway: {enabled: true, allowedCIDRs: [0.0.0.0/0], allowedCidrs: [192.0.2.7]}`, "allowedCidrs", "write allowedCIDRs"),
	)

	It("may admit everyone, if that is written out", func() {
		Expect(dryRun(cluster(gateway(`0.0.0.0/0, "::/0", 198.51.100.7/24`)))).To(Succeed())
		Expect(warnings.texts).To(ConsistOf(about(gatewayList+"[2]", "admits all of")))
	})

	It("can be turned on, changed, turned off and removed", func() {
		o := stored(cluster(``))
		Expect(change(o, gateway(`192.0.2.0/24`))).To(Succeed())
		Expect(change(o, gateway(`192.0.2.7`))).To(Succeed())
		Expect(change(o, gateway(``))).To(beRefused(gatewayList, "set enabled: false"))
		Expect(change(o, `gateway: {enabled: false, allowedCIDRs: null}`)).To(Succeed())
		Expect(change(o, `gateway: null`)).To(Succeed())
	})
})
