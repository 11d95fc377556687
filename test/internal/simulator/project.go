package simulator

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Project is a tenant with its own users, resources, quotas, faults and log.
type Project struct {
	ID, Name string

	cloud                      *Cloud
	user                       *user
	tables                     map[Kind][]*resource // its own resources, and those right below them
	quotas                     map[Kind]int
	log                        []*Request
	injections                 []*Injection
	backends                   map[int]netip.AddrPort
	listeners                  []*resource // deleted ones too
	defaultGroups              map[string]*resource
	presetIDs                  map[Kind][]string // for its next resources, during a replay
	octavia                    octaviaSettings
	neutron                    neutronSettings
	keyPairs                   map[keyPairID]doc
	serverFaults, volumeFaults []*string
}

// NewProject makes a project with one user, who has the roles member and
// load-balancer_member. It has no quotas.
func (c *Cloud) NewProject() *Project {
	id := keystoneID()
	p := &Project{
		ID: id, Name: "project-" + id[:12], cloud: c,
		quotas: map[Kind]int{}, backends: map[int]netip.AddrPort{}, defaultGroups: map[string]*resource{},
		keyPairs: map[keyPairID]doc{}, tables: map[Kind][]*resource{},
	}
	defer p.lock()()
	c.projects[id] = p
	p.user = p.addUser(nil)
	for _, region := range c.options.Regions {
		p.defaultGroups[region] = c.addDefaultGroup(p, region)
	}
	return p
}

// lock takes the cloud's lock, and returns the function that gives it back.
func (p *Project) lock() (unlock func()) {
	p.cloud.mu.Lock()
	return p.cloud.mu.Unlock
}

// AuthURL is the cloud's AuthURL.
func (p *Project) AuthURL() string { return p.cloud.AuthURL() }

// SetQuota limits how many resources of a kind the project may have in a region.
// A negative limit lifts the quota. As in Neutron, the default security group
// and its four rules count.
func (p *Project) SetQuota(kind Kind, limit int) {
	defer p.lock()()
	p.quotas[kind] = limit
}

func (p *Project) overQuota(kind Kind, region string, more int) bool {
	limit, set := p.quotas[kind]
	return set && limit >= 0 && p.used(kind, region)+more > limit
}

func (p *Project) used(kind Kind, region string) int {
	return len(where(p.tables[kind], func(r *resource) bool { return r.project == p && r.region == region }))
}

// Resource is an entry in an Inventory.
type Resource struct {
	Kind                          Kind
	ID, Name, Description, Region string
	Tags                          []string
}

// Inventory is a list of resources, by kind and then by age.
type Inventory []Resource

// Of keeps the resources of one kind.
func (all Inventory) Of(kind Kind) Inventory {
	return where(all, func(r Resource) bool { return r.Kind == kind })
}

// Inventory lists all that the project owns, in every region, but for the default
// security group, which nobody can delete. It is empty when nothing has leaked.
// Key pairs and the images of AddImage are not the project's.
func (p *Project) Inventory() Inventory {
	defer p.lock()()
	var all Inventory
	for _, table := range p.cloud.tables {
		for _, r := range table {
			if r.project == p && cmp.Or(r.parent, r) != p.defaultGroups[r.region] {
				all = append(all, Resource{
					Kind: r.kind, ID: r.id, Name: r.str("name"), Description: r.str("description"), Region: r.region, Tags: r.strs("tags"),
				})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Resource) int { return cmp.Compare(a.Kind, b.Kind) })
	return all
}

// own finds one of the project's resources for a test that names it.
func (p *Project) own(kind Kind, id string) (*resource, error) {
	if r := p.cloud.byID[id]; r != nil && r.kind == kind && r.project == p {
		return r, nil
	}
	return nil, fmt.Errorf("project %s has no %s %q", p.Name, kind, id)
}

func keystoneID() string { return strings.ReplaceAll(newID(), "-", "") }
