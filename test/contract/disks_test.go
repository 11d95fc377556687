package contract

import (
	"net/http"

	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A server's disks", Ordered, ContinueOnFailure, func() {
	var at site
	var root, data, spare string

	BeforeAll(func() {
		needCinder()
		at = newSite()
		root, data, spare = newRootVolume().ID, newVolume(volumes.CreateOpts{}).ID, at.newPort().ID
		awaitVolume(root, "available")
		awaitVolume(data, "available")
	})

	refusal := func(fields object) error { return errorOf(at.createServer(spare, fields, nil)) }
	withoutImage := func(fields object) object {
		fields["imageRef"] = ""
		return fields
	}

	It("must include the one to boot from, even when the server names an image", func() {
		Expect(refusal(withDevices(volumeDevice(data, -1, false)))).To(beRefused(http.StatusBadRequest, "Boot sequence"))
	})

	It("must exist, and be bootable if they come first", func() {
		Expect(refusal(withoutImage(withDevices(volumeDevice(absentID, 0, false))))).To(beRefused(http.StatusBadRequest, "failed to get volume"))
		Expect(refusal(withoutImage(withDevices(volumeDevice(data, 0, false))))).To(beRefused(http.StatusBadRequest, "is not bootable"))
	})

	It("are in use until the server goes, and go with it if they say so", func() {
		tagged := volumeDevice(data, -1, false)
		tagged["tag"] = "data"
		id := must(at.createServer(at.newPort().ID, withoutImage(withDevices(volumeDevice(root, 0, true), tagged)), nil))
		Expect(must(getVolume(root)).Status).To(BeElementOf("reserved", "attaching", "in-use"))
		Expect(awaitServer(id, "ACTIVE")).To(And(HaveField("Image", BeEmpty()), HaveField("AttachedVolumes", ConsistOf(withID(root), withID(data)))))
		Expect(awaitVolume(data, "in-use").Attachments).To(ConsistOf(HaveField("ServerID", id)))
		Expect(volumes.Delete(ctx, cinder, data, nil).Err).To(beRefused(http.StatusBadRequest, "must be available"))
		Expect(refusal(withDevices(at.imageDevice(), tagged))).To(beRefused(http.StatusBadRequest, "Invalid volume"))

		deleteServer(id)
		awaitNoVolume(root)
		Expect(awaitVolume(data, "available").Attachments).To(BeEmpty())
	})

})
