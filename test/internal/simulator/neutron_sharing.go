package simulator

import (
	"net/http"
	"slices"
)

// share is an RBAC policy that lets another project read and use a security group.
type share struct {
	id    string
	group *resource
}

// ShareGroup shares one of the project's security groups with another project. That one
// can read it and put it on ports, but does not find it in a listing by its own project_id.
func (p *Project) ShareGroup(groupID string, with *Project) error {
	defer p.lock()()
	group, err := p.own(SecurityGroup, groupID)
	if err == nil {
		with.receive(group)
	}
	return err
}

// receive returns the ID of the policy.
func (p *Project) receive(group *resource) string {
	id := newID()
	p.neutron.shares = append(p.neutron.shares, share{id: id, group: group})
	return id
}

// sharedGroups lists the groups that other projects share with this one.
func (p *Project) sharedGroups() []*resource {
	var groups []*resource
	for _, s := range p.neutron.shares {
		if p.cloud.byID[s.group.id] != nil && s.group.project != p && !slices.Contains(groups, s.group) {
			groups = append(groups, s.group)
		}
	}
	return groups
}

func (c *Cloud) createShare(r *call) (any, *refusal) {
	policy := r.body.sub("rbac_policy")
	target := c.projects[policy.str("target_tenant")]
	if policy.str("object_type") != string(SecurityGroup) || policy.str("action") != "access_as_shared" || target == nil {
		return nil, invalidInput("rbac_policy", "the simulator shares only a security group, and with one project")
	}
	group, refused := c.neutronFind(r, SecurityGroup, policy.str("object_id"))
	if refused != nil {
		return nil, refused
	}
	if !r.owns(group) {
		return nil, disallowed("create_rbac_policy")
	}
	return doc{"rbac_policy": policy.with(doc{"id": target.receive(group), "project_id": group.project.ID})}, nil
}

func (c *Cloud) deleteShare(r *call) (any, *refusal) {
	for _, project := range c.projects {
		shares := project.neutron.shares
		if at := slices.IndexFunc(shares, func(s share) bool { return s.id == r.id() && r.owns(s.group) }); at >= 0 {
			project.neutron.shares = slices.Delete(shares, at, at+1)
			return nil, nil
		}
	}
	return nil, refuse(http.StatusNotFound, "RbacPolicyNotFound", "RBAC policy %s could not be found.", r.id())
}
