package contract

import (
	"cmp"
	"net/http"
	"os"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

func bootImage() images.Image {
	GinkgoHelper()
	name := "tiny"
	if project == nil {
		name = cmp.Or(os.Getenv("OPENSTACK_IMAGE_NAME"), name)
	}
	found := all(images.List(need(openstack.NewImageV2), images.ListOpts{Name: name, Status: images.ImageStatusActive}), images.ExtractImages)
	Expect(found).To(HaveLen(1), "set OPENSTACK_IMAGE_NAME to the name of one active image")
	return found[0]
}

// newEmptyImage makes an image with no data, which stays queued.
func newEmptyImage(tags ...string) string {
	GinkgoHelper()
	properties := map[string]string{"os_type": "linux", "architecture": "aarch64"}
	if project != nil {
		id := project.AddImage(simulator.ImageSpec{Name: run, Tags: tags, Status: "queued", Properties: properties})
		DeferCleanup(project.RemoveImage, id)
		return id
	}
	glance := need(openstack.NewImageV2)
	image := must(images.Create(ctx, glance, images.CreateOpts{Name: run, Tags: tags, Properties: properties}).Extract())
	DeferCleanup(func() error { return images.Delete(ctx, glance, image.ID).Err })
	return image.ID
}

var _ = Describe("Glance's images", Ordered, ContinueOnFailure, func() {
	var glance *gophercloud.ServiceClient
	var first, second string

	BeforeAll(func() {
		glance = need(openstack.NewImageV2)
		first, second = newEmptyImage("a", "b"), newEmptyImage("b")
	})

	list := func(options images.ListOpts) []images.Image {
		options.Name = cmp.Or(options.Name, run)
		return all(images.List(glance, options), images.ExtractImages)
	}

	It("may share a name, which a filter must match in full", func() {
		Expect(list(images.ListOpts{})).To(ConsistOf(withID(first), withID(second)))
		Expect(list(images.ListOpts{Name: run[:len(run)-1]})).To(BeEmpty())
	})

	It("are filtered by status, and by all of some tags", func() {
		Expect(list(images.ListOpts{Tags: []string{"a", "b"}})).To(ConsistOf(withID(first)))
		Expect(list(images.ListOpts{Status: images.ImageStatusQueued})).To(HaveLen(2))
		Expect(list(images.ListOpts{Status: images.ImageStatusActive})).To(BeEmpty())
	})

	It("keep their filters from page to page", func() {
		Expect(list(images.ListOpts{Limit: 1})).To(ConsistOf(withID(first), withID(second)))
	})

	It("show their properties among their other fields", func() {
		Expect(must(images.Get(ctx, glance, first).Extract()).Properties).To(And(
			HaveKeyWithValue("os_type", "linux"), HaveKeyWithValue("architecture", "aarch64")))
	})

	It("are fetched by ID, and not by name", func() {
		image := bootImage()
		Expect(images.Get(ctx, glance, image.ID).Extract()).To(HaveField("Name", image.Name))
		Expect(images.Get(ctx, glance, image.Name).Err).To(beRefused(http.StatusNotFound))
	})
})
