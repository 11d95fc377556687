package contract

import (
	"cmp"
	"maps"
	"net/http"
	"os"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servergroups"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var nova *gophercloud.ServiceClient

// site is what the servers of some specs have in common.
type site struct{ networkID, flavorID, imageID string }

func newSite() site {
	GinkgoHelper()
	nova = need(openstack.NewComputeV2)
	nova.Microversion = "2.60"
	flavor := "m1.small"
	if project == nil {
		flavor = cmp.Or(os.Getenv("OPENSTACK_NODE_MACHINE_FLAVOR"), flavor)
	}
	s := site{networkID: newNetwork("").ID, flavorID: flavorNamed(flavor).ID, imageID: bootImage().ID}
	newSubnet(s.networkID, "10.6.0.0/24")
	return s
}

func flavorNamed(name string) flavors.Flavor {
	GinkgoHelper()
	found := slices.DeleteFunc(all(flavors.ListDetail(nova, nil), flavors.ExtractFlavors), func(f flavors.Flavor) bool { return f.Name != name })
	Expect(found).To(HaveLen(1), "no flavor is named %s; set OPENSTACK_NODE_MACHINE_FLAVOR", name)
	return found[0]
}

func (s site) newPort() *ports.Port {
	GinkgoHelper()
	return newPort(ports.CreateOpts{NetworkID: s.networkID})
}

// createServer sends fields over those of a plain server.
func (s site) createServer(portID string, fields, hints object) (id string, err error) {
	server := object{"name": run, "flavorRef": s.flavorID, "imageRef": s.imageID, "networks": []object{{"port": portID}}}
	maps.Copy(server, fields)
	body := object{"server": server}
	if hints != nil {
		body["os:scheduler_hints"] = hints
	}
	reply, err := send(nova, http.MethodPost, "servers", body)
	if err != nil {
		return "", err
	}
	id = reply["server"].(object)["id"].(string)
	DeferCleanup(deleteServer, id)
	return id, nil
}

func getServer(id string) (*servers.Server, error) { return servers.Get(ctx, nova, id).Extract() }

func awaitServer(id, status string) *servers.Server {
	GinkgoHelper()
	Eventually(getServer).WithArguments(id).ShouldNot(HaveField("Status", "BUILD"))
	server := must(getServer(id))
	Expect(server.Status).To(Equal(status), server.Fault.Message)
	return server
}

func deleteServer(id string) {
	GinkgoHelper()
	Expect(servers.Delete(ctx, nova, id).Err).To(Or(Succeed(), beRefused(http.StatusNotFound)))
	Eventually(func() error { return errorOf(getServer(id)) }).Should(beRefused(http.StatusNotFound))
}

func getPort(id string) (*ports.Port, error) { return ports.Get(ctx, neutron, id).Extract() }

func newServerGroup(policy string) string {
	GinkgoHelper()
	group := must(servergroups.Create(ctx, nova, servergroups.CreateOpts{Name: run, Policies: []string{policy}}).Extract())
	DeferCleanup(func() error { return servergroups.Delete(ctx, nova, group.ID).Err })
	return group.ID
}

func volumeDevice(id string, bootIndex int, deleteOnTermination bool) object {
	return object{"source_type": "volume", "destination_type": "volume", "uuid": id, "boot_index": bootIndex, "delete_on_termination": deleteOnTermination}
}

func localDevice(sizeGiB int) object {
	return object{"source_type": "blank", "destination_type": "local", "volume_size": sizeGiB, "boot_index": -1, "tag": "scratch"}
}

func (s site) imageDevice() object {
	return object{"source_type": "image", "destination_type": "local", "uuid": s.imageID, "boot_index": 0, "delete_on_termination": true}
}

func withDevices(devices ...object) object { return object{"block_device_mapping_v2": devices} }
