package simulator

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
)

// octaviaKind is what sets one of Octavia's collections apart. Its hooks refuse
// before they change anything, and any of them may be nil.
type octaviaKind struct {
	kind Kind
	path string
	// defaults has every field that a client may send in a POST.
	defaults doc
	// mutable lists the fields of a PUT, besides name, tags and admin_state_up.
	mutable []string

	// create completes a new resource and sets its parent.
	create func(r *call, res *resource) *refusal
	// update may rewrite the change, which is then copied into the resource.
	update func(r *call, res *resource, change doc) *refusal
	// expand gives the fields that come from other resources.
	expand func(res *resource) doc
}

// The minor API versions that brought the fields which old clouds lack.
var introducedIn = map[string]int{"tags": 5, "flavor_id": 6, "allowed_cidrs": 12, "availability_zone": 14, "additional_vips": 26, vipGroups: 29}

func (c *Cloud) octavia() *api {
	lbaas := map[string]handler{
		"GET /providers":            listOf("providers", providers, 0, c.octaviaAPI),
		"GET /flavors":              listOf("flavors", c.options.LoadBalancerFlavors, introducedIn["flavor_id"], c.octaviaAPI),
		"GET /availabilityzones":    listOf("availability_zones", c.options.LoadBalancerZones, introducedIn["availability_zone"], c.octaviaAPI),
		"PUT /pools/{pool}/members": c.replaceMembers,
	}
	for _, k := range []*octaviaKind{c.loadBalancers(), c.listeners(), c.pools(), c.members(), c.healthMonitors()} {
		lbaas["GET "+k.path] = func(r *call) (any, *refusal) { return c.octaviaList(r, k) }
		lbaas["POST "+k.path] = func(r *call) (any, *refusal) { return c.octaviaCreate(r, k) }
		for _, method := range []string{"GET ", "PUT ", "DELETE "} {
			lbaas[method+k.path+"/{id}"] = func(r *call) (any, *refusal) { return c.octaviaItem(r, k) }
		}
	}
	routes := map[string]handler{"GET /{$}": c.octaviaVersions}
	for pattern, handle := range lbaas {
		for _, root := range []string{" /v2/lbaas", " /v2.0/lbaas"} {
			routes[strings.Replace(pattern, " ", root, 1)] = authenticated(func(r *call) (any, *refusal) {
				if !r.token.admin() && !slices.Contains(r.token.roles, RoleLoadBalancerMember) {
					return nil, forbidden()
				}
				return handle(r)
			})
		}
	}
	return &api{service: Octavia, name: "octavia", routes: routes, errorBody: func(r *refusal) any {
		blame := "Client"
		if r.status >= http.StatusInternalServerError {
			blame = "Server"
		}
		return doc{"faultcode": blame, "faultstring": r.message, "debuginfo": nil}
	}}
}

func (c *Cloud) octaviaVersions(r *call) (any, *refusal) {
	newest := c.octaviaAPI
	if r.token != nil && r.token.project != nil {
		newest = r.token.project.octaviaAPI()
	}
	versions := make([]doc, newest+1)
	for minor := range versions {
		versions[minor] = doc{"id": fmt.Sprintf("v2.%d", minor), "status": "SUPPORTED", "links": []doc{{"rel": "self", "href": r.at.url + "/v2"}}}
	}
	versions[newest]["status"] = "CURRENT"
	return doc{"versions": versions}, nil
}

// listOf serves one of the operator's lists, which appeared in a minor API version.
func listOf(key string, names []string, since, version int) handler {
	return func(r *call) (any, *refusal) {
		if version < since {
			return nil, refuse(http.StatusNotFound, "", "Not Found")
		}
		all := each(names, func(name string) doc {
			return doc{"id": flavorID(name), "name": name, "description": "", "enabled": true}
		})
		return doc{key: append([]doc{}, where(all, func(d doc) bool { return passes(d, r.filters()) })...)}, nil
	}
}

func flavorID(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

func (k *octaviaKind) show(r *call, res *resource) doc {
	shown := res.with(doc{
		"created_at": strings.TrimSuffix(res.str("created_at"), "Z"), "updated_at": strings.TrimSuffix(res.str("updated_at"), "Z"),
	})
	if k.expand != nil {
		maps.Copy(shown, k.expand(res))
	}
	maps.DeleteFunc(shown, func(key string, _ any) bool { return introducedIn[key] > res.project.octaviaAPI() })
	return r.trim(shown)
}

// octaviaFind looks up a resource. Unlike Neutron, Octavia owns up to those of other projects.
func (c *Cloud) octaviaFind(r *call, kind Kind, id string) (*resource, *refusal) {
	res := c.byID[id]
	if res == nil || res.kind != kind || res.region != r.at.region || kind == Member && res.parent.id != r.PathValue("pool") {
		return nil, refuse(http.StatusNotFound, "", "%s %s not found.", kind, id)
	}
	if !r.owns(res) {
		return nil, forbidden()
	}
	return res, nil
}

func (c *Cloud) octaviaList(r *call, k *octaviaKind) (any, *refusal) {
	filters := r.filters()
	if ids, ok := filters["load_balancer_id"]; ok {
		filters["loadbalancer_id"] = ids
		delete(filters, "load_balancer_id")
	}
	for key := range filters {
		if !k.defaults.has(key) && !isTagFilter(key) && !slices.Contains([]string{"id", "project_id", "provisioning_status", "operating_status"}, key) {
			return nil, refuse(http.StatusBadRequest, "", "One or more arguments are either duplicate or invalid")
		}
	}
	if project := filters.Get("project_id"); project != "" && project != r.token.project.ID && !r.token.admin() {
		return nil, forbidden()
	}
	var pool *resource
	if k.kind == Member {
		var refused *refusal
		if pool, refused = c.octaviaFind(r, Pool, r.PathValue("pool")); refused != nil {
			return nil, refused
		}
	}
	listed := func(res *resource) bool {
		return r.visible(res) && (pool == nil || res.parent == pool) && passes(res.doc, filters)
	}
	show := func(res *resource) doc { return k.show(r, res) }
	switch limit := r.URL.Query().Get("limit"); {
	case limit == "None":
		return nil, refuse(http.StatusBadRequest, "", "Supplied pagination limit '%s' is not valid.", limit)
	case limit == "" && r.token.project.octavia.unlimitedPages:
		return c.unlimitedPage(r, k.kind, listed, show), nil
	}
	// Octavia's next links drop the filters.
	return c.page(r, k.kind, listed, show, nil)
}

// unlimitedPage has all that is listed, and yet links to a next page, with a limit that Octavia refuses.
func (c *Cloud) unlimitedPage(r *call, kind Kind, listed func(*resource) bool, show func(*resource) doc) doc {
	found, links := where(c.candidates(r, kind), listed), []doc{}
	if len(found) > 0 {
		links = append(links, doc{"rel": "next", "href": r.at.url + r.URL.Path + "?limit=None&marker=" + found[len(found)-1].id})
	}
	return doc{string(kind) + "s": each(found, show), string(kind) + "s_links": links}
}

func octaviaCheck(r *call, fields doc, known func(key string) bool) *refusal {
	if fields == nil {
		return invalidField("body", "Mandatory field missing")
	}
	for key := range fields {
		if !known(key) || introducedIn[key] > r.token.project.octaviaAPI() {
			return refuse(http.StatusBadRequest, "", "Unknown attribute for argument: %s", key)
		}
		if slices.ContainsFunc(append(fields.strs(key), fields.str(key)), func(s string) bool { return utf8.RuneCountInString(s) > 255 }) {
			return invalidField(key, "Value should have a maximum character requirement of 255")
		}
	}
	return nil
}

func (c *Cloud) octaviaDraft(r *call, k *octaviaKind, fields doc) (*resource, *refusal) {
	if refused := octaviaCheck(r, fields, func(key string) bool { return k.defaults.has(key) || key == "tags" || key == "project_id" }); refused != nil {
		return nil, refused
	}
	project := r.token.project
	if id := fields.str("project_id"); id != "" && id != project.ID {
		if project = c.projects[id]; project == nil || !r.token.admin() {
			return nil, forbidden()
		}
	}
	return newResource(k.kind, project, r.at.region, k.defaults.with(fields).with(doc{
		"tags": sortedSet(fields.strs("tags")), "provisioning_status": pendingCreate, "operating_status": "OFFLINE",
	})), nil
}

func (c *Cloud) octaviaCreate(r *call, k *octaviaKind) (any, *refusal) {
	res, refused := c.octaviaDraft(r, k, r.body.sub(string(k.kind)))
	if refused != nil {
		return nil, refused
	}
	if res.project.overQuota(k.kind, res.region, 1) {
		return nil, quotaMet(k.kind)
	}
	if refused := k.create(r, res); refused != nil {
		return nil, refused
	}
	c.insert(res)
	c.work(res)
	return doc{string(k.kind): k.show(r, res)}, nil
}

// adopt puts a new resource below its parent, whose load balancer must not be busy.
func (c *Cloud) adopt(r *call, res *resource, kind Kind, id string) *refusal {
	parent, refused := c.octaviaFind(r, kind, id)
	if refused != nil {
		return refused
	}
	res.parent, res.project = parent, parent.project
	res.doc["project_id"], res.doc["tenant_id"] = parent.project.ID, parent.project.ID
	return checkUnlocked(parent)
}

func (c *Cloud) octaviaItem(r *call, k *octaviaKind) (any, *refusal) {
	res, refused := c.octaviaFind(r, k.kind, r.id())
	switch {
	case refused != nil:
	case r.Method == http.MethodPut:
		refused = c.octaviaUpdate(r, k, res)
	case r.Method == http.MethodDelete:
		return nil, c.octaviaDelete(r, res)
	}
	if refused != nil {
		return nil, refused
	}
	return doc{string(k.kind): k.show(r, res)}, nil
}

func (c *Cloud) octaviaUpdate(r *call, k *octaviaKind, res *resource) *refusal {
	change := r.body.sub(string(k.kind))
	mutable := append([]string{"name", "tags", "admin_state_up"}, k.mutable...)
	if refused := octaviaCheck(r, change, func(key string) bool { return slices.Contains(mutable, key) }); refused != nil {
		return refused
	}
	if refused := checkUnlocked(res); refused != nil {
		return refused
	}
	if k.update != nil {
		if refused := k.update(r, res, change); refused != nil {
			return refused
		}
	}
	if change.has("tags") {
		change["tags"] = sortedSet(change.strs("tags"))
	}
	maps.Copy(res.doc, change)
	res.setStatus(pendingUpdate)
	c.work(res)
	return nil
}

func (c *Cloud) octaviaDelete(r *call, res *resource) *refusal {
	switch status := res.status(); {
	case res.kind != LoadBalancer:
		if refused := checkUnlocked(res); refused != nil {
			return refused
		}
	case len(res.children) > 0 && !r.queryFlag("cascade"):
		return invalid("Cannot delete Load Balancer %s - it has children", res.id)
	case status != active && status != failed:
		return refuse(http.StatusConflict, "", "Invalid state %s of loadbalancer resource %s", status, res.id)
	}
	res.setStatus(pendingDelete)
	c.work(res)
	return nil
}

func references(all []*resource) []doc {
	return each(all, func(res *resource) doc { return doc{"id": res.id} })
}

func forbidden() *refusal {
	return refuse(http.StatusForbidden, "", "Policy does not allow this request to be performed.")
}

func quotaMet(kind Kind) *refusal {
	return refuse(http.StatusForbidden, "", "Quota has been met for resources: %s", kind)
}

func invalid(format string, args ...any) *refusal {
	return refuse(http.StatusBadRequest, "", "Validation failure: "+format, args...)
}

func invalidField(field, reason string) *refusal {
	return refuse(http.StatusBadRequest, "", "Invalid input for field/attribute %s. %s", field, reason)
}

func unsupported(lb *resource, what string) *refusal {
	return refuse(http.StatusNotImplemented, "",
		"Provider '%s' does not support a requested option: OVN provider does not support %s", lb.str("provider"), what)
}

func checkOneOf(fields doc, key string, allowed ...string) *refusal {
	if slices.Contains(allowed, fields.str(key)) {
		return nil
	}
	return invalidField(key, "Value should be one of: "+strings.Join(allowed, ", "))
}

func checkBetween(fields doc, key string, least, most int) *refusal {
	if n := fields.num(key); fields[key] == nil || n < least || n > most {
		return invalidField(key, fmt.Sprintf("Value should be between %d and %d", least, most))
	}
	return nil
}
