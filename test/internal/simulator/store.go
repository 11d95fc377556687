package simulator

import (
	"crypto/rand"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"time"
)

// Kind is a type of resource, spelled as the key that wraps it in its API.
type Kind string

// The kinds of resource that a project can own.
const (
	Network           Kind = "network"
	Subnet            Kind = "subnet"
	Router            Kind = "router"
	Port              Kind = "port"
	FloatingIP        Kind = "floatingip"
	SecurityGroup     Kind = "security_group"
	SecurityGroupRule Kind = "security_group_rule"
	LoadBalancer      Kind = "loadbalancer"
	Listener          Kind = "listener"
	Pool              Kind = "pool"
	Member            Kind = "member"
	HealthMonitor     Kind = "healthmonitor"
	Trunk             Kind = "trunk"
	Server            Kind = "server"
	ServerGroup       Kind = "server_group"
	Volume            Kind = "volume"
)

// The kinds of resource that the operator owns.
const (
	flavorKind Kind = "flavor"
	imageKind  Kind = "image"
)

// doc is a JSON object. Its getters give the zero value for what is missing or
// of another type.
type doc map[string]any

func (d doc) has(key string) bool   { _, ok := d[key]; return ok }
func (d doc) str(key string) string { s, _ := d[key].(string); return s }
func (d doc) flag(key string) bool  { b, _ := d[key].(bool); return b }
func (d doc) sub(key string) doc    { return asDoc(d[key]) }

func (d doc) num(key string) int {
	// JSON's numbers print as 1e+06 from a million up.
	if n, ok := d[key].(float64); ok && n == math.Trunc(n) {
		return int(n)
	}
	n, _ := strconv.Atoi(fmt.Sprint(d[key]))
	return n
}

func (d doc) addr(key string) netip.Addr {
	addr, _ := netip.ParseAddr(d.str(key))
	return addr
}

func (d doc) strs(key string) []string {
	all := []string{}
	switch list := d[key].(type) {
	case []string:
		all = append(all, list...)
	case []any:
		for _, item := range list {
			all = append(all, fmt.Sprint(item))
		}
	}
	return all
}

func (d doc) docs(key string) []doc {
	if list, ok := d[key].([]doc); ok {
		return list
	}
	list, _ := d[key].([]any)
	all := make([]doc, len(list))
	for i, item := range list {
		all[i] = asDoc(item)
	}
	return all
}

// with returns a copy of d that has the fields of more too.
func (d doc) with(more doc) doc {
	merged := make(doc, len(d)+len(more))
	maps.Copy(merged, d)
	maps.Copy(merged, more)
	return merged
}

// texts is an object of strings, as metadata is.
func (d doc) texts(key string) map[string]string {
	all := map[string]string{}
	for name := range d.sub(key) {
		all[name] = d.sub(key).str(name)
	}
	return all
}

func asDoc(value any) doc {
	if d, ok := value.(doc); ok {
		return d
	}
	m, _ := value.(map[string]any)
	return m
}

// resource is anything with an ID. Its doc holds the fields that the API shows,
// but for those that are worked out from other resources.
type resource struct {
	doc
	kind     Kind
	id       string
	region   string
	project  *Project
	parent   *resource
	children []*resource

	onlyFor  *Project       // of a network, a subnet or an image that other projects cannot see
	ipam     *ipam          // of a subnet
	balancer *balancerState // of a load balancer
	filter   *filterState   // of a listener
	guarded  *resource      // of the security group that Octavia made for this load balancer
	build    *buildState    // of a server
	failure  string         // of a volume in error
}

func newResource(kind Kind, project *Project, region string, fields doc) *resource {
	id, now := project.nextID(kind), timestamp()
	return &resource{kind: kind, id: id, region: region, project: project, doc: doc{"tags": []string{}}.with(fields).with(doc{
		"id": id, "project_id": project.ID, "tenant_id": project.ID, "created_at": now, "updated_at": now,
	})}
}

// kids lists the children of one kind.
func (r *resource) kids(kind Kind) []*resource {
	return where(r.children, func(child *resource) bool { return child.kind == kind })
}

func (c *Cloud) insert(r *resource) *resource {
	c.byID[r.id] = r
	for _, tables := range c.tablesOf(r) {
		tables[r.kind] = append(tables[r.kind], r)
	}
	if r.parent != nil {
		r.parent.children = append(r.parent.children, r)
	}
	return r
}

// remove forgets a resource and everything below it.
func (c *Cloud) remove(r *resource) {
	for _, child := range slices.Clone(r.children) {
		c.remove(child)
	}
	same := func(other *resource) bool { return other == r }
	delete(c.byID, r.id)
	for _, tables := range c.tablesOf(r) {
		tables[r.kind] = slices.DeleteFunc(tables[r.kind], same)
	}
	if r.parent != nil {
		r.parent.children = slices.DeleteFunc(r.parent.children, same)
	}
}

// tablesOf gives the tables that hold a resource: the cloud's, its project's and its parent's project's.
func (c *Cloud) tablesOf(r *resource) []map[Kind][]*resource {
	all := []map[Kind][]*resource{c.tables, r.project.tables}
	if r.parent != nil && r.parent.project != r.project {
		all = append(all, r.parent.project.tables)
	}
	return all
}

// candidates holds all of a kind that the caller may read, and for most kinds nothing of other projects.
func (c *Cloud) candidates(r *call, kind Kind) []*resource {
	if r.token.admin() || slices.Contains([]Kind{Network, Subnet, flavorKind, imageKind}, kind) {
		return c.tables[kind]
	}
	if kind == SecurityGroup {
		return slices.Concat(r.token.project.tables[kind], r.token.project.sharedGroups())
	}
	return r.token.project.tables[kind]
}

// having lists the resources of a kind, in every project, whose field has a value.
func (c *Cloud) having(kind Kind, field, value string) []*resource {
	return where(c.tables[kind], func(r *resource) bool { return r.str(field) == value })
}

// visible says whether the caller may read a resource.
func (r *call) visible(res *resource) bool {
	switch {
	case res.region != r.at.region:
		return false
	case res.onlyFor != nil:
		return res.onlyFor == r.token.project
	case r.owns(res):
		return true
	case res.kind == flavorKind, res.kind == imageKind:
		return true
	case res.kind == SecurityGroup:
		return slices.Contains(r.token.project.sharedGroups(), res)
	case res.kind == Network:
		return res.flag("shared") || res.flag("router:external")
	case res.kind == Subnet:
		return res.parent.flag("shared") || r.owns(res.parent)
	default:
		return res.kind == Port && r.owns(res.parent)
	}
}

// find looks up a resource. What the caller may not read is nil too.
func (c *Cloud) find(r *call, kind Kind, id string) *resource {
	if res := c.byID[id]; res != nil && res.kind == kind && r.visible(res) {
		return res
	}
	return nil
}

func (r *call) owns(res *resource) bool { return r.token.admin() || res.project == r.token.project }

func where[T any](all []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range all {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// each maps a list to one that is never nil, and so never null in JSON.
func each[T, U any](all []T, convert func(T) U) []U {
	converted := make([]U, len(all))
	for i, item := range all {
		converted[i] = convert(item)
	}
	return converted
}

func newID() string {
	var b [16]byte
	_, _ = rand.Read(b[:])
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func timestamp() string { return time.Now().UTC().Format(time.RFC3339) }
