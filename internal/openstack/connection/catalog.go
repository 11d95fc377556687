package connection

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/pkg/clouds"
)

// ErrNoService means that the catalog lacks a service in this region and
// interface. An unknown region is a different error.
var ErrNoService = outcome.Mark(outcome.Blocked, infrav1.ServiceNotFoundReason, errors.New("the catalog lacks the service"))

type service struct {
	name string
	// kind is the type in the catalog, and alias is an older one.
	kind, alias string
	// version is the path of the API below the service's root.
	version string
}

var (
	keystone = service{name: "Keystone", kind: "identity", version: "v3"}
	neutron  = service{name: "Neutron", kind: "network", version: "v2.0"}
	octavia  = service{name: "Octavia", kind: "load-balancer", version: "v2.0"}
	nova     = service{name: "Nova", kind: "compute", version: "v2.1"}
	glance   = service{name: "Glance", kind: "image", version: "v2"}
	cinder   = service{name: "Cinder", kind: "block-storage", alias: "volumev3", version: "v3"}

	// keystoneReads is Keystone for requests other than logins. It counts as a separate service, so that
	// those requests neither use the logins' slots nor make logins back off after a 429.
	keystoneReads = service{name: "Keystone", kind: "identity"}

	services = []service{keystone, keystoneReads, neutron, octavia, nova, glance, cinder}
)

// versionSuffix matches the version that a catalog's URL may end in, and a project after it.
var versionSuffix = regexp.MustCompile(`[^/](/v\d+(\.\d+)?(/[^/]+)?)$`)

// paths returns gophercloud's Endpoint and ResourceBase for a URL from the catalog.
func (s service) paths(endpoint string) (root, resources string) {
	endpoint = strings.TrimRight(endpoint, "/")
	match := versionSuffix.FindStringSubmatch(endpoint)
	switch mayHoldProject := s == nova || s == cinder; {
	case mayHoldProject && match != nil:
		return endpoint + "/", ""
	case mayHoldProject:
		return endpoint + "/" + s.version + "/", ""
	case match != nil:
		endpoint = strings.TrimSuffix(endpoint, match[1])
	}
	return endpoint + "/", endpoint + "/" + s.version + "/"
}

// directory is what a session keeps of the catalog: the region in use or why there is none, and its services' URLs.
type directory struct {
	region    string
	regionErr error
	urls      map[service]string
}

func (c catalog) directory(cloud clouds.Cloud) directory {
	d := directory{urls: map[service]string{}}
	d.region, d.regionErr = c.chooseRegion(cloud.Region)
	for svc, settings := range map[service]clouds.Service{neutron: cloud.Network, octavia: cloud.LoadBalancer, nova: cloud.Compute, glance: cloud.Image, cinder: cloud.Volume} {
		iface := cmp.Or(settings.Interface, cloud.Interface)
		// An endpoint with no region serves them all.
		d.urls[svc] = cmp.Or(c.find(svc, iface, d.region), c.find(svc, iface, ""))
	}
	return d
}

func (s *session) endpoint(svc service, cloud clouds.Cloud, settings clouds.Service) (string, error) {
	if s.regionErr != nil {
		return "", s.regionErr
	}
	if settings.Endpoint != "" {
		return strings.ReplaceAll(settings.Endpoint, clouds.ProjectPlaceholder, s.identity.ProjectID), nil
	}
	if found := s.urls[svc]; found != "" {
		return found, nil
	}
	return "", newError(outcome.Blocked, infrav1.ServiceNotFoundReason, ErrNoService,
		"the catalog has no %s endpoint for %s (%s) in region %q; check the region and interface, or ask the cloud's operator",
		cmp.Or(settings.Interface, cloud.Interface), svc.name, svc.kind, s.region)
}

type catalog []tokens.CatalogEntry

func (c catalog) find(svc service, iface, region string) string {
	// The alias is tried first because its URL names the version. The type's URL may be an unversioned root.
	return cmp.Or(c.findType(svc.alias, iface, region), c.findType(svc.kind, iface, region))
}

func (c catalog) findType(kind, iface, region string) string {
	for _, entry := range c {
		for _, endpoint := range entry.Endpoints {
			if entry.Type == kind && endpoint.Interface == iface && regionOf(endpoint) == region {
				return endpoint.URL
			}
		}
	}
	return ""
}

func (c catalog) chooseRegion(wanted string) (string, error) {
	regions := c.regions()
	switch {
	case len(regions) == 0, slices.Contains(regions, wanted):
		return wanted, nil
	case wanted != "":
		return "", outcome.Block(infrav1.InvalidRegionReason, "the cloud has no region %q; set identityRef.region to one of %s",
			wanted, truncate(strings.Join(regions, ", ")))
	case len(regions) > 1:
		return "", outcome.Block(infrav1.InvalidRegionReason, "the cloud has several regions; set identityRef.region to one of %s",
			truncate(strings.Join(regions, ", ")))
	}
	return regions[0], nil
}

// regions lists the catalog's regions. Keystone is often listed in a region of its own, which counts
// only if there is no other.
func (c catalog) regions() []string {
	var regions, ofKeystone []string
	for _, entry := range c {
		for _, endpoint := range entry.Endpoints {
			switch region := regionOf(endpoint); {
			case region == "":
			case entry.Type == keystone.kind:
				ofKeystone = append(ofKeystone, region)
			default:
				regions = append(regions, region)
			}
		}
	}
	if len(regions) == 0 {
		regions = ofKeystone
	}
	slices.Sort(regions)
	return slices.Compact(regions)
}

func regionOf(endpoint tokens.Endpoint) string { return cmp.Or(endpoint.RegionID, endpoint.Region) }
