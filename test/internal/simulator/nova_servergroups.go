package simulator

import (
	"net/http"
	"slices"
)

func (c *Cloud) createServerGroup(r *call) (any, *refusal) {
	wanted := r.body.sub("server_group")
	policies := wanted.strs("policies")
	if r.microversion() >= 64 {
		policies = []string{wanted.str("policy")}
	}
	known := []string{"affinity", "anti-affinity"}
	if r.microversion() >= 15 {
		known = append(known, "soft-affinity", "soft-anti-affinity")
	}
	switch {
	case len(policies) != 1 || !slices.Contains(known, policies[0]):
		return nil, badField("policies", policies, "is not one of the policies")
	case r.token.project.overQuota(ServerGroup, r.at.region, 1):
		return nil, refuse(http.StatusForbidden, "", "Quota exceeded, too many server groups.")
	}
	r.status = http.StatusOK
	return c.serverGroup(r, c.insert(newResource(ServerGroup, r.token.project, r.at.region, doc{"name": wanted.str("name"), "policies": policies})))
}

// listServerGroups has no filter, and no link to a next page.
func (c *Cloud) listServerGroups(r *call) (any, *refusal) {
	return doc{"server_groups": each(where(c.tables[ServerGroup], r.inProject), c.showServerGroup)}, nil
}

// serverGroup shows or deletes a group.
func (c *Cloud) serverGroup(r *call, group *resource) (any, *refusal) {
	if r.Method == http.MethodDelete {
		c.remove(group)
		return nil, nil
	}
	return doc{"server_group": c.showServerGroup(group)}, nil
}

func (c *Cloud) showServerGroup(group *resource) doc {
	members := where(c.tables[Server], func(server *resource) bool { return server.build.hints.str("group") == group.id })
	return group.with(doc{"members": each(members, idOf)})
}

func idOf(res *resource) string { return res.id }
