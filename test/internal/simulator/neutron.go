package simulator

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
)

// neutronKind is what sets one of Neutron's collections apart. Its hooks refuse
// before they change anything, and any of them may be nil.
type neutronKind struct {
	kind Kind
	// defaults has every field that a client may send in a POST.
	defaults doc
	// derived has the fields that only Neutron sets, with their first values.
	derived doc
	// mutable lists the fields of a PUT, besides name and description.
	mutable []string
	// adminOnly lists fields that a tenant must leave at their defaults.
	adminOnly []string
	// hidden lists fields that only an administrator sees.
	hidden []string

	// create completes a new resource, which is then stored.
	create func(r *call, res *resource) *refusal
	// update may rewrite the change, which is then copied into the resource.
	update func(r *call, res *resource, change doc) *refusal
	// release lets go of what a resource holds, before it is removed.
	release func(res *resource) *refusal
	// expand gives the fields that come from other resources.
	expand func(res *resource) doc
}

func (c *Cloud) neutron() *api {
	routes := map[string]handler{
		"GET /v2.0/extensions":                           func(r *call) (any, *refusal) { return doc{"extensions": r.token.project.extensions()}, nil },
		"GET /v2.0/extensions/{id}":                      showExtension,
		"PUT /v2.0/routers/{id}/add_router_interface":    c.addRouterInterface,
		"PUT /v2.0/routers/{id}/remove_router_interface": c.removeRouterInterface,
		"POST /v2.0/rbac-policies":                       c.createShare,
		"DELETE /v2.0/rbac-policies/{id}":                c.deleteShare,
		"GET /v2.0/default-security-group-rules":         needing(DefaultRules, listTemplates),
	}
	maps.Copy(routes, c.forwardingRoutes())
	kinds := []*neutronKind{c.networks(), c.subnets(), c.routers(), c.ports(), c.floatingIPs(), c.securityGroups(), c.rules()}
	if !c.options.NoTrunks {
		kinds = append(kinds, c.trunks())
	}
	for _, k := range kinds {
		path := " /v2.0/" + strings.ReplaceAll(string(k.kind), "_", "-") + "s"
		routes["GET"+path] = func(r *call) (any, *refusal) { return c.neutronList(r, k) }
		routes["POST"+path] = func(r *call) (any, *refusal) { return c.neutronPost(r, k) }
		routes["GET"+path+"/{id}"] = c.neutronItem(k, func(r *call, k *neutronKind, res *resource) (any, *refusal) {
			return doc{string(k.kind): k.show(r, res)}, nil
		})
		routes["PUT"+path+"/{id}"] = c.neutronItem(k, neutronPut)
		routes["DELETE"+path+"/{id}"] = c.neutronItem(k, c.neutronDelete)
		if !c.options.NoNeutronTags && k.kind != SecurityGroupRule {
			for _, method := range []string{"GET", "PUT", "DELETE"} {
				routes[method+path+"/{id}/tags"] = c.neutronItem(k, neutronTags)
				routes[method+path+"/{id}/tags/{tag}"] = c.neutronItem(k, neutronTags)
			}
		}
	}
	for pattern, handle := range routes {
		routes[pattern] = authenticated(handle)
	}
	routes["GET /{$}"] = func(r *call) (any, *refusal) {
		return doc{"versions": []doc{{"id": "v2.0", "status": "CURRENT", "links": []doc{{"rel": "self", "href": r.at.url + "/v2.0/"}}}}}, nil
	}
	return &api{service: Neutron, name: "neutron", routes: routes, errorBody: func(r *refusal) any {
		return doc{"NeutronError": doc{"type": r.class, "message": r.message, "detail": ""}}
	}}
}

func (k *neutronKind) show(r *call, res *resource) doc {
	shown := res.with(nil)
	if k.expand != nil {
		maps.Copy(shown, k.expand(res))
	}
	if res.kind == SecurityGroup {
		shown["shared"] = slices.Contains(r.token.project.sharedGroups(), res)
	}
	maps.DeleteFunc(shown, func(key string, _ any) bool {
		return r.token.project.lacksField(key) || slices.Contains(k.hidden, key) && !r.token.admin()
	})
	return r.trim(shown)
}

// neutronFind looks up a resource. What the caller may not read does not exist.
func (c *Cloud) neutronFind(r *call, kind Kind, id string) (*resource, *refusal) {
	if res := c.find(r, kind, id); res != nil {
		return res, nil
	}
	name := map[Kind]string{
		Network: "Network", Subnet: "Subnet", Router: "Router", Port: "Port", FloatingIP: "FloatingIP",
		SecurityGroup: "SecurityGroup", SecurityGroupRule: "SecurityGroupRule", Trunk: "Trunk",
	}[kind]
	return nil, refuse(http.StatusNotFound, name+"NotFound", "%s %s could not be found.", name, id)
}

func (c *Cloud) neutronItem(k *neutronKind, handle func(*call, *neutronKind, *resource) (any, *refusal)) handler {
	return func(r *call) (any, *refusal) {
		res, refused := c.neutronFind(r, k.kind, r.id())
		if refused != nil {
			return nil, refused
		}
		if r.Method != http.MethodGet && !r.owns(res) && (res.kind != Port || !r.owns(res.parent)) {
			return nil, disallowed(strings.ToLower(r.Method) + "_" + string(k.kind))
		}
		return handle(r, k, res)
	}
}

func (c *Cloud) neutronList(r *call, k *neutronKind) (any, *refusal) {
	filters := r.filters()
	for key := range filters {
		known := k.defaults.has(key) || k.derived.has(key) || isTagFilter(key) && !c.options.NoNeutronTags ||
			slices.Contains([]string{"id", "project_id", "tenant_id", "revision_number"}, key)
		if !known || r.token.project.lacksField(key) {
			return nil, refuse(http.StatusBadRequest, "HTTPBadRequest", "['%s'] is invalid attribute for filtering", key)
		}
	}
	show := func(res *resource) doc { return k.show(r, res) }
	return c.page(r, k.kind, func(res *resource) bool { return r.visible(res) && passes(res.doc, filters) }, show, r.URL.Query())
}

// neutronPost makes one resource, or several: all of them or none.
func (c *Cloud) neutronPost(r *call, k *neutronKind) (any, *refusal) {
	one, many := string(k.kind), string(k.kind)+"s"
	wanted := r.body.docs(many)
	if r.body.has(one) {
		wanted = []doc{r.body.sub(one)}
	}
	if len(wanted) == 0 {
		return nil, refuse(http.StatusBadRequest, "HTTPBadRequest", "Unable to find '%s' in request body", one)
	}
	if k.kind == SecurityGroupRule {
		if refused := checkRuleBatch(wanted); refused != nil {
			return nil, refused
		}
	}
	var made []*resource
	for _, fields := range wanted {
		res, refused := c.neutronCreate(r, k, fields)
		if refused != nil {
			for _, undone := range made {
				_, _ = c.neutronDelete(r, k, undone)
			}
			return nil, refused
		}
		made = append(made, res)
	}
	if r.body.has(one) {
		return doc{one: k.show(r, made[0])}, nil
	}
	return doc{many: each(made, func(res *resource) doc { return k.show(r, res) })}, nil
}

func (c *Cloud) neutronCreate(r *call, k *neutronKind, fields doc) (*resource, *refusal) {
	if refused := k.check(r, fields); refused != nil {
		return nil, refused
	}
	project := c.projects[cmp.Or(fields.str("project_id"), fields.str("tenant_id"), r.token.project.ID)]
	if project == nil || project != r.token.project && !r.token.admin() {
		return nil, refuse(http.StatusBadRequest, "HTTPBadRequest",
			"Specifying 'project_id' or 'tenant_id' other than the authenticated project in request requires admin privileges")
	}
	if project.overQuota(k.kind, r.at.region, 1) {
		return nil, overQuota(k.kind)
	}
	res := k.draft(project, r.at.region, fields)
	if k.create != nil {
		if refused := k.create(r, res); refused != nil {
			return nil, refused
		}
	}
	return c.insert(res), nil
}

// draft is a resource with its defaults filled in, which is not yet stored.
func (k *neutronKind) draft(project *Project, region string, fields doc) *resource {
	return newResource(k.kind, project, region, k.defaults.with(k.derived).with(fields).with(doc{"revision_number": 1}))
}

func (k *neutronKind) check(r *call, fields doc) *refusal {
	for key, value := range fields {
		switch {
		case !k.defaults.has(key) && key != "project_id" && key != "tenant_id", r.token.project.lacksField(key):
			return refuse(http.StatusBadRequest, "HTTPBadRequest", "Unrecognized attribute(s) '%s'", key)
		case utf8.RuneCountInString(fields.str(key)) > 255:
			return invalidInput(key, "'"+fields.str(key)+"' exceeds maximum length of 255")
		case slices.Contains(k.adminOnly, key) && value != k.defaults[key] && !r.token.admin():
			return disallowed("create_" + string(k.kind) + ":" + key)
		}
	}
	return nil
}

func neutronPut(r *call, k *neutronKind, res *resource) (any, *refusal) {
	change := r.body.sub(string(k.kind))
	if change == nil {
		return nil, refuse(http.StatusBadRequest, "HTTPBadRequest", "Unable to find '%s' in request body", k.kind)
	}
	if refused := k.check(r, change); refused != nil {
		return nil, refused
	}
	for key := range change {
		if key != "name" && key != "description" && !slices.Contains(k.mutable, key) {
			return nil, refuse(http.StatusBadRequest, "HTTPBadRequest", "Cannot update read-only attribute %s", key)
		}
	}
	if k.update != nil {
		if refused := k.update(r, res, change); refused != nil {
			return nil, refused
		}
	}
	res.revise(change)
	return doc{string(k.kind): k.show(r, res)}, nil
}

// revise changes a Neutron resource and counts the revision.
func (r *resource) revise(change doc) {
	maps.Copy(r.doc, change)
	r.doc["revision_number"], r.doc["updated_at"] = r.num("revision_number")+1, timestamp()
}

func (c *Cloud) neutronDelete(_ *call, k *neutronKind, res *resource) (any, *refusal) {
	if k.release != nil {
		if refused := k.release(res); refused != nil {
			return nil, refused
		}
	}
	c.remove(res)
	return nil, nil
}

func neutronTags(r *call, _ *neutronKind, res *resource) (any, *refusal) {
	tag, tags := r.PathValue("tag"), res.strs("tags")
	switch {
	case tag != "" && r.Method == http.MethodPut:
		r.status, tags = http.StatusCreated, append(tags, tag)
	case tag != "" && !slices.Contains(tags, tag):
		return nil, refuse(http.StatusNotFound, "TagNotFound", "Tag %s could not be found.", tag)
	case tag != "" && r.Method == http.MethodGet:
		r.status = http.StatusNoContent
		return nil, nil
	case r.Method == http.MethodGet:
		return doc{"tags": tags}, nil
	case r.Method == http.MethodDelete:
		tags = where(tags, func(other string) bool { return tag != "" && other != tag })
	default:
		tags = r.body.strs("tags")
		if r.body["tags"] == nil || len(sortedSet(tags)) < len(tags) {
			return nil, invalidInput("tags", "it is not a list of unique strings")
		}
	}
	if slices.ContainsFunc(tags, func(tag string) bool { return utf8.RuneCountInString(tag) > 255 }) {
		return nil, invalidInput("tags", "a tag exceeds maximum length of 255")
	}
	res.revise(doc{"tags": sortedSet(tags)})
	if tag != "" || r.Method == http.MethodDelete {
		return nil, nil
	}
	return doc{"tags": res.doc["tags"]}, nil
}

func sortedSet(all []string) []string {
	set := append([]string{}, all...)
	slices.Sort(set)
	return slices.Compact(set)
}

func invalidInput(field, reason string) *refusal {
	return refuse(http.StatusBadRequest, "HTTPBadRequest", "Invalid input for %s. Reason: %s.", field, reason)
}

func disallowed(rule string) *refusal {
	return refuse(http.StatusForbidden, "PolicyNotAuthorized", "rule:%s is disallowed by policy", rule)
}

func overQuota(kind Kind) *refusal {
	return refuse(http.StatusConflict, "OverQuota", "Quota exceeded for resources: ['%s'].", kind)
}
