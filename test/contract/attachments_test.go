package contract

import (
	"net/http"

	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A volume that is attached to a running server", func() {
	It("is told from those that the server was made with, and outlives it", func() {
		needCinder()
		at, root, later := newSite(), newRootVolume().ID, newVolume(volumes.CreateOpts{}).ID
		awaitVolume(root, "available")
		awaitVolume(later, "available")
		fields := withDevices(volumeDevice(root, 0, true))
		fields["imageRef"] = ""
		id := must(at.createServer(at.newPort().ID, fields, nil))
		awaitServer(id, "ACTIVE")

		must(send(nova, http.MethodPost, "servers/"+id+"/os-volume_attachments", object{"volumeAttachment": object{"volumeId": later}}))
		awaitVolume(later, "in-use")
		Expect(must(send(nova, http.MethodGet, "servers/"+id, nil))["server"]).To(HaveKeyWithValue("os-extended-volumes:volumes_attached", ConsistOf(
			object{"id": root, "delete_on_termination": true}, object{"id": later, "delete_on_termination": false})))

		deleteServer(id)
		awaitNoVolume(root)
		awaitVolume(later, "available")
	})
})

var _ = Describe("One item of a volume's metadata", func() {
	It("can be set beside the others while the volume is being made", func() {
		needCinder()
		id := newVolume(volumes.CreateOpts{Metadata: map[string]string{"kept": "a", "contract.self": "b"}}).ID
		must(send(cinder, http.MethodPut, "volumes/"+id+"/metadata/contract.self", object{"meta": object{"contract.self": id}}))
		Expect(awaitVolume(id, "available").Metadata).To(Equal(map[string]string{"kept": "a", "contract.self": id}))
	})
})
