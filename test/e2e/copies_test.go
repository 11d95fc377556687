package e2e

import (
	"net/http"

	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// restore makes what restoring a backup does: a volume with the same name, description and metadata.
func (c *openStack) restore(original volumes.Volume) (id string) {
	GinkgoHelper()
	id = must(volumes.Create(ctx, c.cinder, volumes.CreateOpts{
		Name: original.Name, Description: original.Description, Metadata: original.Metadata, Size: original.Size,
	}, nil).Extract()).ID
	DeferCleanup(func() { _ = volumes.Delete(ctx, c.cinder, id, nil) }) // A failed spec has lost it already.
	Eventually(func() (*volumes.Volume, error) { return volumes.Get(ctx, c.cinder, id).Extract() }).Should(HaveField("Status", "available"))
	return id
}

var _ = Describe("A restored backup of a machine's volume", func() {
	It("outlives the Machine, whether or not the original has a seal", func() {
		u := newUser()
		u.createCluster(`
  managedSubnets: [{cidr: 10.6.0.0/24}]
`)
		u.wait("Ready")
		name := u.namespace + "-w"
		u.createMachine(name, ``, flavorAndImage()+`,
  additionalBlockDevices: [{name: sealed, sizeGiB: 1, storage: {type: Volume}}, {name: marked, sizeGiB: 1, storage: {type: Volume}}]`)
		u.readyMachine(name)
		disk := func(suffix string) volumes.Volume {
			return must(volumes.ExtractVolumes(must(volumes.List(cloud.cinder, volumes.ListOpts{Name: name + suffix}).AllPages(ctx))))[0]
		}
		marked := disk("-marked")
		call(cloud.cinder, http.MethodPut, "volumes/"+marked.ID+"/metadata", resource{"metadata": resource{"portcullis.v1": marked.Metadata["portcullis.v1"]}})
		first, second := cloud.restore(disk("-sealed")), cloud.restore(disk("-marked"))

		u.kubectl("patch", "openstackmachine", name, "--subresource=status", "--type=merge", "--patch", `{"status": null}`)
		u.kubectl("delete", "machine", name, "--timeout=10m")
		Expect(cloud.mentioning(name)).To(ConsistOf(HaveKeyWithValue("id", first), HaveKeyWithValue("id", second)))
		Eventually(u.kubectl).WithArguments("get", "events", "--field-selector=reason=VolumeKept").Should(And(ContainSubstring(first), ContainSubstring(second)))
	})
})
