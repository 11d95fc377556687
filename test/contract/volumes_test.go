package contract

import (
	"net/http"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumetypes"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var cinder *gophercloud.ServiceClient

func needCinder() { cinder = need(openstack.NewBlockStorageV3) }

func newVolume(options volumes.CreateOpts) *volumes.Volume {
	GinkgoHelper()
	options.Name, options.Size = run+options.Name, max(options.Size, 1)
	volume := must(volumes.Create(ctx, cinder, options, nil).Extract())
	DeferCleanup(func() {
		Eventually(func() error { return volumes.Delete(ctx, cinder, volume.ID, nil).Err }).Should(beRefused(http.StatusNotFound))
	})
	return volume
}

// newRootVolume is as big as the image needs.
func newRootVolume() *volumes.Volume {
	GinkgoHelper()
	image := bootImage()
	return newVolume(volumes.CreateOpts{Name: "-root", ImageID: image.ID, Size: max(image.MinDiskGigabytes, int(max(image.VirtualSize, image.SizeBytes)>>30)+1)})
}

func getVolume(id string) (*volumes.Volume, error) { return volumes.Get(ctx, cinder, id).Extract() }

func awaitVolume(id, status string) *volumes.Volume {
	GinkgoHelper()
	Eventually(getVolume).WithArguments(id).Should(HaveField("Status", status))
	return must(getVolume(id))
}

func awaitNoVolume(id string) {
	GinkgoHelper()
	Eventually(func() error { return volumes.Get(ctx, cinder, id).Err }).Should(beRefused(http.StatusNotFound))
}

var _ = Describe("Cinder's volumes", Ordered, ContinueOnFailure, func() {
	var first, second, root *volumes.Volume

	BeforeAll(func() {
		needCinder()
		first = newVolume(volumes.CreateOpts{Description: "first", Metadata: map[string]string{"contract.run": run, "disk": "a/1"}})
		second = newVolume(volumes.CreateOpts{Metadata: map[string]string{"contract.run": run, "disk": "b"}})
		root = newRootVolume()
	})

	list := func(options volumes.ListOpts) []volumes.Volume {
		return all(volumes.List(cinder, options), volumes.ExtractVolumes)
	}

	It("are creating and then available, with the default type and zone", func() {
		Expect(first.Status).To(Equal("creating"))
		Expect(awaitVolume(first.ID, "available")).To(And(
			HaveField("Size", 1), HaveField("Description", "first"), HaveField("Metadata", HaveKeyWithValue("disk", "a/1")),
			HaveField("Bootable", "false"), HaveField("VolumeType", Not(BeEmpty())), HaveField("AvailabilityZone", Not(BeEmpty()))))
	})

	It("take a type and a zone by name", func() {
		like := awaitVolume(first.ID, "available")
		made := newVolume(volumes.CreateOpts{Name: "-typed", VolumeType: like.VolumeType, AvailabilityZone: like.AvailabilityZone})
		Expect(awaitVolume(made.ID, "available")).To(And(HaveField("VolumeType", like.VolumeType), HaveField("AvailabilityZone", like.AvailabilityZone)))
	})

	It("become bootable once an image has been copied to them", func() {
		Expect(root.Bootable).To(Equal("false"))
		Expect(awaitVolume(root.ID, "available")).To(And(
			HaveField("Bootable", "true"), HaveField("VolumeImageMetadata", HaveKeyWithValue("image_id", bootImage().ID))))
	})

	It("may share a name, which a filter must match in full, from page to page", func() {
		Expect(list(volumes.ListOpts{Name: run, Limit: 1})).To(ConsistOf(withID(first.ID), withID(second.ID)))
		Expect(list(volumes.ListOpts{Name: strings.ToUpper(run)})).To(HaveLen(2))
	})

	It("are filtered by all of some metadata", func() {
		Expect(list(volumes.ListOpts{Metadata: map[string]string{"contract.run": run}})).To(HaveLen(2))
		Expect(list(volumes.ListOpts{Metadata: map[string]string{"contract.run": run, "disk": "a/1"}})).To(ConsistOf(withID(first.ID)))
		Expect(list(volumes.ListOpts{Metadata: map[string]string{"contract.run": run, "disk": "c"}})).To(BeEmpty())
	})

	DescribeTable("refuse", func(options volumes.CreateOpts, status int, text string) {
		options.Name, options.Size = run, 1
		Expect(volumes.Create(ctx, cinder, options, nil).Err).To(beRefused(status, text))
	},
		Entry("an unknown type, with 404", volumes.CreateOpts{VolumeType: "absent"}, http.StatusNotFound, "Volume type with name absent could not be found"),
		Entry("an unknown zone", volumes.CreateOpts{AvailabilityZone: "absent"}, http.StatusBadRequest, "Availability zone 'absent' is invalid"),
		Entry("an unknown image", volumes.CreateOpts{ImageID: absentID}, http.StatusBadRequest, "Invalid image identifier"),
	)

	It("have a type that a tenant can list", func() {
		Expect(all(volumetypes.List(cinder, nil), volumetypes.ExtractVolumeTypes)).To(
			ContainElement(HaveField("Name", newVolume(volumes.CreateOpts{Name: "-typed"}).VolumeType)))
	})

	It("go to error when no storage fits, with the reason only in a list of messages", func() {
		needStandIns()
		if project != nil {
			DeferCleanup(project.FailVolumes(""))
		}
		huge := newVolume(volumes.CreateOpts{Name: "-huge", Size: 1_000_000})
		awaitVolume(huge.ID, "error")

		path := "messages?resource_uuid=" + huge.ID
		_, err := send(cinder, http.MethodGet, path, nil)
		Expect(err).To(beRefused(http.StatusNotFound))
		newer := *cinder
		newer.Microversion = "3.5"
		Eventually(func() (object, error) { return send(&newer, http.MethodGet, path, nil) }).Should(HaveKeyWithValue("messages",
			ConsistOf(HaveKeyWithValue("user_message", ContainSubstring("Could not find any available weighted backend")))))
	})

	It("go some time after they are deleted", func() {
		awaitVolume(second.ID, "available")
		Expect(volumes.Delete(ctx, cinder, second.ID, nil).Err).To(Succeed())
		if lingering, err := getVolume(second.ID); err == nil {
			Expect(lingering.Status).To(Equal("deleting"))
		}
		awaitNoVolume(second.ID)
	})
})
