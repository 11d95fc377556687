package integration

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// hideCinder asks for it on an interface that the catalog does not have.
func (f *fixture) hideCinder() (show func()) {
	GinkgoHelper()
	var file map[string]map[string]attrs
	Expect(yaml.Unmarshal(f.CloudsYAML(), &file)).To(Succeed())
	file["clouds"]["openstack"]["block_storage_interface"] = "admin"
	text, err := yaml.Marshal(file)
	Expect(err).NotTo(HaveOccurred())
	f.setSecret(map[string][]byte{"clouds.yaml": text})
	// A machine that is turned away shows that the manager has read the Secret.
	probe := f.worker("probe").withVolumeAndTrunk().create()
	Eventually(func() string { return currentCondition(probe.get(), ready).Message }).Should(ContainSubstring("Cinder"))
	probe.delete()
	return func() { f.setSecret(map[string][]byte{"clouds.yaml": f.CloudsYAML()}) }
}

var _ = Describe("While Cinder is missing from the catalog", func() {
	var f *fixture
	BeforeEach(func() { f = newFixture().withoutLoadBalancer() })
	sayWhy := And(ContainSubstring("Cinder"), ContainSubstring("volumes"))

	It("a machine with volumes is not deleted, with or without a server or a status", func() {
		before := f.build().Inventory()
		running := f.worker("running").withVolumeAndTrunk().build()
		Expect(f.KeepVolumes(running.server().ID)).To(Succeed())
		f.FailVolumes("")
		failed := f.worker("failed").withVolumeAndTrunk().create()
		failed.await(ready, metav1.ConditionFalse, "VolumeError")

		show := f.hideCinder()
		for _, n := range []*node{running, failed} {
			n.eraseStatus()
			n.startDeleting()
			Eventually(func() metav1.Condition { return currentCondition(n.get(), ready) }).Should(And(HaveField("Reason", "WaitingForCinder"), HaveField("Message", sayWhy)))
		}
		show()
		running.awaitGone()
		failed.awaitGone()
		Expect(f.Inventory()).To(ConsistOf(before))
	})

	It("a bastion with volumes is not deleted, though its spec is gone", func() {
		f.Spec.Bastion = &infrav1.Bastion{Spec: new(smallServer())}
		f.Spec.Bastion.Spec.RootVolume = &infrav1.RootVolume{SizeGiB: 1}
		f.build().await(infrav1.BastionReadyCondition, metav1.ConditionTrue, "")
		Expect(f.KeepVolumes(f.serverNamed("demo-bastion").ID)).To(Succeed())

		show := f.hideCinder()
		f.edit(func(o *infrav1.OpenStackCluster) { o.Spec.Bastion = nil })
		Expect(f.await(infrav1.BastionReadyCondition, metav1.ConditionFalse, "WaitingForCinder").Message).To(sayWhy)
		show()
		f.await(infrav1.BastionReadyCondition, metav1.ConditionTrue, "")
		Expect(f.Volumes()).To(BeEmpty())
	})

	It("a bastion that has only a volume is not deleted, though its spec is gone", func() {
		f.FailVolumes("")
		f.Spec.Bastion = &infrav1.Bastion{Spec: new(smallServer())}
		f.Spec.Bastion.Spec.RootVolume = &infrav1.RootVolume{SizeGiB: 1}
		f.build().await(infrav1.BastionReadyCondition, metav1.ConditionFalse, "VolumeError")

		show := f.hideCinder()
		f.edit(func(o *infrav1.OpenStackCluster) { o.Spec.Bastion = nil })
		f.await(infrav1.BastionReadyCondition, metav1.ConditionFalse, "WaitingForCinder")
		show()
		f.await(infrav1.BastionReadyCondition, metav1.ConditionTrue, "")
		Expect(f.Volumes()).To(BeEmpty())
	})

	It("what has never had a volume is deleted, or built once Cinder is there", func() {
		f.Spec.Bastion = &infrav1.Bastion{Spec: new(smallServer())}
		show := f.build().hideCinder()
		f.await(infrav1.BastionReadyCondition, metav1.ConditionTrue, "")
		f.worker("plain").build().delete()
		f.edit(func(o *infrav1.OpenStackCluster) { o.Spec.Bastion = nil })
		f.await(infrav1.BastionReadyCondition, metav1.ConditionTrue, "")
		Expect(f.Servers()).To(BeEmpty())

		late := f.worker("late").withVolumeAndTrunk().create()
		late.await(ready, metav1.ConditionFalse, "ServiceNotFound")
		show()
		late.awaitReady()
		Expect(f.KeepVolumes(late.server().ID)).To(Succeed())
		late.delete()
		Expect(f.Inventory().Of(simulator.Volume)).To(BeEmpty())
	})
})
