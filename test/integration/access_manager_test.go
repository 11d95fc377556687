package integration

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const uncheckedLabel = "example.com/unchecked"

// admitUnchecked has the webhooks pass over objects with that label, from a moment later until the spec ends.
func admitUnchecked() {
	GinkgoHelper()
	configurations := &admissionv1.ValidatingWebhookConfigurationList{}
	Expect(k8s.List(ctx, configurations, client.MatchingLabels{"cluster.x-k8s.io/provider": "infrastructure-openstack-portcullis"})).To(Succeed())
	Expect(configurations.Items).To(HaveLen(1))
	selectObjects := func(selector metav1.LabelSelector) {
		configuration := &configurations.Items[0]
		Expect(patchObject(configuration, func() {
			for i := range configuration.Webhooks {
				configuration.Webhooks[i].ObjectSelector = &selector
			}
		})).To(Succeed())
	}
	selectObjects(metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: uncheckedLabel, Operator: metav1.LabelSelectorOpDoesNotExist}}})
	DeferCleanup(selectObjects, metav1.LabelSelector{})
}

var _ = Describe("Access control", Serial, func() {
	It("refuses a bad entry at admission, and leaves the listeners alone if one is stored all the same", func() {
		f := newFixture().build()
		storeBadList := func() error {
			object := f.get()
			patch := client.MergeFrom(object.DeepCopy())
			object.Spec.APIServerLoadBalancer.AllowedCIDRs = []string{bob, "192.168.10/24"}
			return k8s.Patch(ctx, object, patch)
		}
		Expect(storeBadList()).To(MatchError(ContainSubstring(`"192.168.10/24" is not an address or CIDR`)))

		admitUnchecked()
		Expect(f.kubectl("label", "openstackcluster", f.Name, uncheckedLabel+"=yes")).To(ContainSubstring("labeled"))

		stillReady := f.keepReady()
		f.ResetRequests()
		Eventually(storeBadList).Should(Succeed())
		Expect(f.await(enforced, metav1.ConditionFalse, "InvalidAllowList").Message).To(ContainSubstring("192.168.10/24"))
		Expect(f.Requests().Writes()).To(BeEmpty())
		Expect(f.admits(alice)).To(BeTrue())
		Expect(f.admits(bob)).To(BeFalse())
		Expect(f.status().APIServerLoadBalancer.AllowedCIDRs).To(ConsistOf(f.appliedCIDRs()))

		f.enforce(bob)
		Expect(f.admits(alice)).To(BeFalse())
		stillReady()
	})

	It("follows the management ranges of a restarted manager", func() {
		f := newFixture().build()
		stillReady := f.keepReady()
		DeferCleanup(func() {
			if CurrentSpecReport().Failed() {
				Expect(mgmt.Manager.Restart(ctx)).To(Succeed())
			}
		})
		Expect(mgmt.Manager.Restart(ctx, "--management-cidrs="+bob)).To(Succeed())
		Eventually(f.status).Should(HaveField("APIServerLoadBalancer.AllowedCIDRs", ContainElement(bob+"/32")))
		Expect(f.status().APIAccess.Entries).To(ContainElement(accessEntry(bob+"/32", "Management")))
		Expect(f.admits(bob)).To(BeTrue())

		Expect(mgmt.Manager.Restart(ctx)).To(Succeed())
		Eventually(f.status).ShouldNot(HaveField("APIServerLoadBalancer.AllowedCIDRs", ContainElement(bob+"/32")))
		Expect(f.admits(bob)).To(BeFalse())
		Expect(f.everRefused(alice)).To(BeFalse())
		Expect(f.events()).NotTo(ContainElement(HavePrefix("Warning")))
		stillReady()
	})
})
