package contract

import (
	"net/http"

	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/trunks"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// These depend on the lab's flavors, its single host and its Neutron drivers.
var _ = Describe("The lab's Nova", Ordered, ContinueOnFailure, func() {
	var (
		small, large                    site
		hints                           object
		id, plain, spare, trunk, volume string
	)

	BeforeAll(func() {
		needStandIns()
		needCinder()
		small = newSite()
		large = small
		small.flavorID, large.flavorID = flavorNamed("m1.small").ID, flavorNamed("m1.large").ID
		volume = newVolume(volumes.CreateOpts{}).ID
		parent := small.newPort().ID
		plain, spare, trunk = small.newPort().ID, small.newPort().ID, newTrunk(parent).ID
		hints = object{"group": newServerGroup("anti-affinity")}

		fields := withDevices(large.imageDevice(), localDevice(10))
		fields["networks"] = []object{{"port": parent}, {"port": plain}}
		id = must(large.createServer("", fields, hints))
		awaitServer(id, "ACTIVE")
	})

	It("gives local disks up to the size of the flavor's ephemeral disk", func() {
		refused := beRefused(http.StatusBadRequest, "Ephemeral disks requested are larger")
		Expect(errorOf(large.createServer(spare, withDevices(large.imageDevice(), localDevice(11)), nil))).To(refused)
		Expect(errorOf(small.createServer(spare, withDevices(small.imageDevice(), localDevice(1)), nil))).To(refused)
	})

	It("keeps a trunk while its parent is bound, and gives none to a port that is", func() {
		Expect(trunks.Delete(ctx, neutron, trunk).Err).To(beRefused(http.StatusConflict, "TrunkInUse"))
		Expect(trunks.Create(ctx, neutron, trunks.CreateOpts{PortID: plain}).Err).To(beRefused(http.StatusConflict, "ParentPortInUse"))
	})

	It("gives a port the server's name in DNS, and fails a server whose port has another, without saying why", func() {
		Expect(send(neutron, http.MethodGet, "ports/"+plain, nil)).To(HaveKeyWithValue("port", HaveKeyWithValue("dns_name", run)))
		named := must(createPort(small.networkID, object{"dns_name": "other"}))["id"].(string)
		Expect(awaitServer(must(small.createServer(named, nil, nil)), "ERROR").Fault.Message).To(HavePrefix("Exceeded maximum number of retries."))
	})

	It("puts a server that fits no host in ERROR, with its ports free and its volumes reserved", func() {
		if project != nil {
			DeferCleanup(project.FailServers(""))
		}
		awaitVolume(volume, "available")
		second := must(small.createServer(spare, withDevices(small.imageDevice(), volumeDevice(volume, -1, true)), hints))
		Expect(awaitServer(second, "ERROR").Fault).To(And(HaveField("Code", 500), HaveField("Message", HavePrefix("No valid host was found."))))
		Expect(getPort(spare)).To(HaveField("DeviceID", ""))
		Expect(getVolume(volume)).To(HaveField("Status", "reserved"))

		deleteServer(second)
		awaitNoVolume(volume)
	})

	It("stops a server, and changes its name and metadata", func() {
		Expect(servers.Stop(ctx, nova, id).Err).To(Succeed())
		Expect(servers.Update(ctx, nova, id, servers.UpdateOpts{Name: run + "-renamed"}).Err).To(Succeed())
		Eventually(getServer).WithArguments(id).Should(And(HaveField("Status", "SHUTOFF"), HaveField("Name", run+"-renamed")))
		Expect(servers.UpdateMetadata(ctx, nova, id, servers.MetadataOpts{"a": "1", "b": "2"}).Err).To(Succeed())
		Expect(servers.DeleteMetadatum(ctx, nova, id, "a").Err).To(Succeed())
		Expect(getServer(id)).To(HaveField("Metadata", Equal(map[string]string{"b": "2"})))
	})
})
