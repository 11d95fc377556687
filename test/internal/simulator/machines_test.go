package simulator_test

import (
	"encoding/base64"
	"net/http"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/portsbinding"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

var _ = Describe("A project's machines", func() {
	var (
		cloud                        *simulator.Cloud
		project                      *simulator.Project
		clients                      simulator.Clients
		networkID, flavorID, imageID string
	)

	BeforeEach(func() {
		cloud = start(simulator.Options{})
		project = cloud.NewProject()
		clients = project.Clients()
		networkID = must(networks.Create(ctx, clients.Network, networks.CreateOpts{}).Extract()).ID
		must(subnets.Create(ctx, clients.Network, subnets.CreateOpts{NetworkID: networkID, CIDR: "10.6.0.0/24", IPVersion: 4}).Extract())
		flavorID = must(flavors.ExtractFlavors(must(flavors.ListDetail(clients.Compute, nil).AllPages(ctx))))[0].ID
		imageID = project.AddImage(simulator.ImageSpec{Name: "node"})
	})

	boot := func(devices ...servers.BlockDevice) (*servers.Server, error) {
		port := must(ports.Create(ctx, clients.Network, ports.CreateOpts{NetworkID: networkID}).Extract())
		return servers.Create(ctx, clients.Compute, servers.CreateOpts{
			Name: "node", FlavorRef: flavorID, ImageRef: imageID, Networks: []servers.Network{{Port: port.ID}}, BlockDevice: devices,
			UserData: base64.StdEncoding.AppendEncode(nil, []byte("#cloud-config")),
		}, servers.SchedulerHintOpts{AdditionalProperties: map[string]any{"rack": 7}}).Extract()
	}
	newVolume := func() (*volumes.Volume, error) {
		return volumes.Create(ctx, clients.BlockStorage, volumes.CreateOpts{Size: 3, ImageID: imageID}, nil).Extract()
	}

	It("show what the APIs do not, and are in the inventory", func() {
		volume := must(newVolume())
		Eventually(project.Volumes).Should(ConsistOf(HaveField("Status", "available")))
		server := must(boot(servers.BlockDevice{SourceType: servers.SourceVolume, DestinationType: servers.DestinationVolume, UUID: volume.ID}))
		Eventually(project.Servers).Should(ConsistOf(And(
			HaveField("Status", "ACTIVE"), HaveField("FlavorName", "m1.small"), HaveField("UserData", BeEquivalentTo("#cloud-config")),
			HaveField("Hints", Equal(map[string]any{"rack": 7.0})), HaveField("Ports", ConsistOf(HaveField("DeviceID", server.ID))),
			HaveField("BlockDevices", ConsistOf(simulator.BlockDevice{Source: "volume", Destination: "volume", UUID: volume.ID})))))
		Expect(project.Volumes()).To(ConsistOf(And(HaveField("ServerID", server.ID), HaveField("ImageID", imageID), HaveField("SizeGiB", 3))))
		Expect(project.Inventory()).To(ContainElements(HaveField("Kind", simulator.Server), HaveField("Kind", simulator.Volume)))
	})

	It("are hidden from other projects, and so are its images", func() {
		other := cloud.NewProject().Clients()
		for _, err := range []error{
			servers.Get(ctx, other.Compute, must(boot()).ID).Err,
			volumes.Get(ctx, other.BlockStorage, must(newVolume()).ID).Err,
			images.Get(ctx, other.Image, imageID).Err,
		} {
			Expect(gophercloud.ResponseCodeIs(err, http.StatusNotFound)).To(BeTrue(), "%v", err)
		}
	})

	It("fail only if they were created during a fault", func() {
		stopServers, stopVolumes := project.FailServers("on fire"), project.FailVolumes("")
		_, _ = must(boot()), must(newVolume())
		stopServers()
		stopVolumes()
		_, _ = must(boot()), must(newVolume())
		Eventually(project.Servers).Should(HaveExactElements(HaveField("Fault", "on fire"), HaveField("Status", "ACTIVE")))
		Eventually(project.Volumes).Should(HaveExactElements(HaveField("Status", "error"), HaveField("Status", "available")))
	})

	It("take the status that a test gives them", func() {
		server, volume := must(boot()), must(newVolume())
		Expect(project.SetServerStatus(server.ID, "ERROR", "host lost")).To(Succeed())
		Expect(project.SetVolumeStatus(volume.ID, "error_deleting")).To(Succeed())
		Expect(servers.Get(ctx, clients.Compute, server.ID).Extract()).To(And(HaveField("Status", "ERROR"), HaveField("Fault.Message", "host lost")))
		Expect(volumes.Get(ctx, clients.BlockStorage, volume.ID).Extract()).To(HaveField("Status", "error_deleting"))
	})

	It("meet a full quota with 403 from Nova, and 413 from Cinder", func() {
		project.SetQuota(simulator.Server, 1)
		project.SetQuota(simulator.Volume, 1)
		_, _ = must(boot()), must(newVolume())
		_, err := boot()
		Expect(err).To(And(HaveField("Actual", http.StatusForbidden), HaveField("Body", ContainSubstring("already used 1 of 1 instances"))))
		_, err = newVolume()
		Expect(err).To(And(HaveField("Actual", http.StatusRequestEntityTooLarge), HaveField("Body", ContainSubstring("overLimit"))))
	})

	It("have ports that an administrator can bind", func() {
		must(ports.Create(ctx, project.AdminClients().Network, portsbinding.CreateOptsExt{
			CreateOptsBuilder: ports.CreateOpts{NetworkID: networkID}, HostID: "host-7", Profile: map[string]any{"trusted": true},
		}).Extract())
		Expect(project.Ports()).To(ConsistOf(And(HaveField("HostID", "host-7"), HaveField("Profile", HaveKeyWithValue("trusted", true)))))
	})
})
