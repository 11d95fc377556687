package integration

import (
	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/volumeattach"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

func haveID(id string) OmegaMatcher { return HaveField("ID", id) }

// onlyVolume waits for the project's one volume to be filled.
func (f *fixture) onlyVolume() simulator.VolumeState {
	GinkgoHelper()
	Eventually(f.Volumes).Should(ConsistOf(HaveField("ImageID", Not(BeEmpty()))))
	return f.Volumes()[0]
}

// restoreVolume makes what restoring a backup does: a volume with the same name, description and metadata.
func (f *fixture) restoreVolume(original simulator.VolumeState) (id string) {
	GinkgoHelper()
	return f.addUsersVolume(volumes.CreateOpts{Name: original.Name, Description: original.Description, Metadata: original.Metadata, ImageID: original.ImageID})
}

func (f *fixture) addUsersVolume(options volumes.CreateOpts) (id string) {
	GinkgoHelper()
	options.Size = 1
	made, err := volumes.Create(ctx, f.Clients().BlockStorage, options, nil).Extract()
	Expect(err).NotTo(HaveOccurred())
	Eventually(f.Volumes).Should(ContainElement(And(haveID(made.ID), HaveField("Status", "available"))))
	return made.ID
}

// reduceToMark leaves a volume as it was made before there were seals.
func (f *fixture) reduceToMark(volume simulator.VolumeState) simulator.VolumeState {
	GinkgoHelper()
	volume.Metadata = map[string]string{"portcullis.v1": volume.Metadata["portcullis.v1"]}
	cinder := f.Clients().BlockStorage
	Expect(cinder.Put(ctx, cinder.ServiceURL("volumes", volume.ID, "metadata"), attrs{"metadata": volume.Metadata}, nil, //nolint:bodyclose // Gophercloud closes it.
		&gophercloud.RequestOpts{OkCodes: []int{200}})).Error().NotTo(HaveOccurred())
	return volume
}

// copyServer makes a server with the same name and metadata, on a network of the user's.
func (f *fixture) copyServer(original simulator.ServerState) (id string) {
	GinkgoHelper()
	port := f.cloudCreate(simulator.Port, attrs{"network_id": f.addUsersNetwork("mine", "10.9.0.0/24").id})
	made, err := servers.Create(ctx, f.Clients().Compute, servers.CreateOpts{
		Name: original.Name, Metadata: original.Metadata, FlavorRef: original.FlavorID, ImageRef: f.AddImage(simulator.ImageSpec{Name: "snapshot"}),
		Networks: []servers.Network{{Port: port}},
	}, nil).Extract()
	Expect(err).NotTo(HaveOccurred())
	Eventually(f.Servers).Should(ContainElement(And(haveID(made.ID), HaveField("Status", "ACTIVE"))))
	return made.ID
}

func (f *fixture) expectCopyReported(id string) {
	GinkgoHelper()
	Eventually(f.events).Should(ContainElement(MatchRegexp("^Warning (Volume|Server)Kept.*" + id)))
}

var _ = Describe("A copy", func() {
	var f *fixture
	BeforeEach(func() { f = newFixture().withoutLoadBalancer().build() })

	DescribeTableSubtree("of a machine's volume", func(age func(*fixture, simulator.VolumeState) simulator.VolumeState) {
		// blocked is a machine that has its volume, and no server.
		blocked := func() (*node, simulator.VolumeState) {
			f.SetQuota(simulator.Server, 0)
			n := f.worker("w").withVolumeAndTrunk().create()
			n.await(ready, metav1.ConditionFalse, "QuotaExceeded")
			f.pause(true)
			n.await("Paused", metav1.ConditionTrue, "")
			return n, age(f, f.onlyVolume())
		}

		It("outlives the machine, even when it is attached, status is lost and Nova leaves the original", func() {
			n := f.worker("w").withVolumeAndTrunk().build()
			original := age(f, f.onlyVolume())
			free, attached := f.restoreVolume(original), f.restoreVolume(original)
			Expect(volumeattach.Create(ctx, f.Clients().Compute, original.ServerID, volumeattach.CreateOpts{VolumeID: attached}).Err).To(Succeed())
			Expect(f.KeepVolumes(original.ServerID)).To(Succeed())
			n.eraseStatus()
			n.delete()
			Expect(f.Volumes()).To(ConsistOf(haveID(free), haveID(attached)))
			f.expectCopyReported(free)
			f.expectCopyReported(attached)
		})

		It("outlives a machine whose server and volume are gone", func() {
			n := f.worker("w").withVolumeAndTrunk().build()
			original := age(f, f.onlyVolume())
			Expect(servers.Delete(ctx, f.Clients().Compute, original.ServerID).Err).To(Succeed())
			Eventually(f.Volumes).Should(BeEmpty())
			restored := f.restoreVolume(original)
			n.delete()
			Expect(f.Volumes()).To(ConsistOf(haveID(restored)))
		})

		It("outlives a machine that never got a server", func() {
			n, original := blocked()
			restored := f.restoreVolume(original)
			n.startDeleting()
			f.pause(false)
			n.awaitGone()
			Expect(f.Volumes()).To(ConsistOf(haveID(restored)))
		})

		It("is not attached, and does not hold the machine up", func() {
			n, original := blocked()
			restored := f.restoreVolume(original)
			f.SetQuota(simulator.Server, -1)
			f.pause(false)
			n.awaitReady()
			Expect(n.server().BlockDevices).To(ConsistOf(HaveField("UUID", original.ID)))
			n.delete()
			Expect(f.Volumes()).To(ConsistOf(haveID(restored)))
		})

		It("does not take the place of an original that is gone, if it is a clone", func() {
			n, original := blocked()
			clones := []any{
				haveID(f.addUsersVolume(volumes.CreateOpts{Name: original.Name, Metadata: original.Metadata, SourceVolID: original.ID})),
				haveID(f.addUsersVolume(volumes.CreateOpts{Name: original.Name, SourceVolID: original.ID})),
			}
			Expect(volumes.Delete(ctx, f.Clients().BlockStorage, original.ID, nil).Err).To(Succeed())
			f.SetQuota(simulator.Server, -1)
			f.pause(false)
			n.awaitReady()
			n.delete()
			Expect(f.Volumes()).To(ConsistOf(clones...))
		})

		It("is neither booted nor deleted when the bastion is replaced and removed", func() {
			spec := smallServer()
			spec.RootVolume = &infrav1.RootVolume{SizeGiB: 1}
			f.edit(func(o *infrav1.OpenStackCluster) { o.Spec.Bastion = &infrav1.Bastion{Spec: &spec} })
			f.await(infrav1.BastionReadyCondition, metav1.ConditionTrue, "")
			original := age(f, f.onlyVolume())
			restored := f.restoreVolume(original)
			Expect(f.KeepVolumes(original.ServerID)).To(Succeed())

			f.edit(func(o *infrav1.OpenStackCluster) { o.Spec.Bastion.Spec.Flavor = "m1.large" })
			f.await(infrav1.BastionReadyCondition, metav1.ConditionTrue, "")
			Expect(f.serverNamed("demo-bastion").BlockDevices).To(ConsistOf(HaveField("UUID", Not(BeElementOf(original.ID, restored)))))
			f.delete()
			Expect(f.Inventory()).To(ConsistOf(haveID(restored)))
			f.expectCopyReported(restored)
		})
	},
		Entry("with a seal", func(_ *fixture, volume simulator.VolumeState) simulator.VolumeState { return volume }),
		Entry("with only the mark", (*fixture).reduceToMark),
	)

	It("of a volume whose create got no reply is told from it", func() {
		unsealed := f.Inject(simulator.Fault{Method: "PUT", Path: "/volumes/.*/metadata/"})
		f.Inject(simulator.Fault{Method: "POST", Path: "/volumes$", Times: 1, Effect: simulator.LoseReply})
		f.SetQuota(simulator.Server, 0)
		n := f.worker("w").withVolumeAndTrunk().create()
		original := f.onlyVolume()
		restored := f.restoreVolume(original)
		unsealed.Remove()
		n.await(ready, metav1.ConditionFalse, "QuotaExceeded")
		n.delete()
		Expect(f.Volumes()).To(ConsistOf(haveID(restored)))
	})

	It("of a machine's server outlives the machine", func() {
		n := f.worker("w").build()
		copied := f.copyServer(n.server())
		n.eraseStatus()
		n.delete()
		Expect(f.Servers()).To(ConsistOf(And(haveID(copied), HaveField("Deleting", false))))
		f.expectCopyReported(copied)
	})

	It("of a server that failed does not become the node", func() {
		stop := f.FailServers("")
		n := f.worker("w").create()
		n.await(ready, metav1.ConditionFalse, "InstanceError")
		stop()
		failed := n.server()
		copied := f.copyServer(failed)
		n.eraseStatus()
		Expect(n.await(ready, metav1.ConditionFalse, "InstanceError").Message).To(ContainSubstring(failed.ID))

		Expect(servers.Delete(ctx, f.Clients().Compute, failed.ID).Err).To(Succeed())
		n.awaitReady()
		Expect(n.get().Status.InstanceID).NotTo(BeElementOf(failed.ID, copied))
		n.delete()
		Expect(f.Servers()).To(ConsistOf(haveID(copied)))
	})

	It("of the bastion is told from it when status is lost, and outlives it", func() {
		f.edit(func(o *infrav1.OpenStackCluster) { o.Spec.Bastion = &infrav1.Bastion{Spec: new(smallServer())} })
		f.await(infrav1.BastionReadyCondition, metav1.ConditionTrue, "")
		original := f.serverNamed("demo-bastion")
		copied := f.copyServer(original)
		f.patchStatus("null")
		f.await(infrav1.BastionReadyCondition, metav1.ConditionTrue, "")
		Expect(f.status().Bastion.ID).To(Equal(original.ID))
		f.delete()
		Expect(f.Servers()).To(ConsistOf(haveID(copied)))
	})
})
