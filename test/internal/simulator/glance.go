package simulator

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
)

// ImageSpec describes an image to add.
type ImageSpec struct {
	Name string
	Tags []string
	// Status defaults to "active". Nothing boots from an image with another.
	Status string
	// Properties are such as os_type and architecture.
	Properties map[string]string
}

// AddImage adds an image that only this project sees, and returns its ID.
func (p *Project) AddImage(spec ImageSpec) string {
	defer p.lock()()
	image := p.cloud.addImage(p.cloud.options.Regions[0], spec)
	image.onlyFor = p
	return image.id
}

// RemoveImage deletes an image that AddImage added. Its servers and volumes stay.
func (p *Project) RemoveImage(id string) {
	defer p.lock()()
	if image := p.cloud.byID[id]; image != nil && image.kind == imageKind && image.onlyFor == p {
		p.cloud.remove(image)
	}
}

func (c *Cloud) addImage(region string, spec ImageSpec) *resource {
	image := newResource(imageKind, c.operator, region, doc{
		"name": spec.Name, "tags": sortedSet(spec.Tags), "status": cmp.Or(spec.Status, "active"), "visibility": "shared",
		"owner": c.operator.ID, "disk_format": "raw", "container_format": "bare", "size": 1024, "min_disk": 0, "min_ram": 0,
	})
	delete(image.doc, "project_id")
	delete(image.doc, "tenant_id")
	for name, value := range spec.Properties {
		image.doc[name] = value
	}
	return c.insert(image)
}

func (c *Cloud) glance() *api {
	return &api{
		service: Glance, name: "glance",
		errorBody: func(r *refusal) any { return doc{"message": r.message, "title": http.StatusText(r.status)} },
		routes: map[string]handler{
			"GET /{$}": func(r *call) (any, *refusal) {
				r.status = http.StatusMultipleChoices
				return doc{"versions": []doc{{"id": "v2.15", "status": "CURRENT", "links": []doc{{"rel": "self", "href": r.at.url + "/v2/"}}}}}, nil
			},
			"GET /v2/images": authenticated(c.listImages),
			"GET /v2/images/{id}": authenticated(func(r *call) (any, *refusal) {
				if image := c.find(r, imageKind, r.id()); image != nil {
					return image.doc, nil
				}
				return nil, refuse(http.StatusNotFound, "", "No image found with ID %s", r.id())
			}),
		},
	}
}

func (c *Cloud) listImages(r *call) (any, *refusal) {
	filters := r.filters()
	tags := filters["tag"]
	filters.Del("tag")
	listed := func(image *resource) bool {
		lacks := func(tag string) bool { return !containsFold(image.strs("tags"), tag) }
		return r.visible(image) && passes(image.doc, filters) && !slices.ContainsFunc(tags, lacks)
	}
	page, refused := c.page(r, imageKind, listed, func(image *resource) doc { return image.doc }, r.URL.Query())
	if refused != nil {
		return nil, refused
	}
	// Glance's link to the next page has no host.
	reply := doc{"images": asDoc(page)["images"]}
	for _, link := range asDoc(page).docs("images_links") {
		reply["next"] = strings.TrimPrefix(link.str("href"), r.at.url)
	}
	return reply, nil
}
