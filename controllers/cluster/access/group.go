package access

import (
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/securitygroup"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// GroupChange returns the writes that give the control plane's group the planned rules for the API's ports.
func GroupChange(p Plan, group *securitygroup.Group) securitygroup.Change {
	return p.Rules.APIChange(group)
}

// CheckUsersRules refuses a rule of the spec that admits more than the list, where the group enforces.
func CheckUsersRules(p Plan) error {
	j := newJudge(p, Evidence{})
	for _, rule := range p.Rules.UsersAPIRules() {
		if port, opens := j.opens(rule, rule.Remote()); opens && p.GroupEnforces() {
			return outcome.Block(infrav1.NodeExposedReason, "%s, so the control plane's security group enforces the list, but its rule %s opens port %d to %s; narrow or remove that rule",
				p.WhyNoListener(), rule.ID, port, rule.Remote())
		}
	}
	return nil
}

// judgeEnforcingGroup checks that the group is stateful, and has exactly the planned rules for the API's ports.
func (j *judge) judgeEnforcingGroup() {
	if !j.GroupEnforces() {
		return
	}
	if j.Groups[securitygroup.ControlPlane] == "" {
		j.lack("the control plane's security group has yet to be found")
		return
	}
	switch group, read := use(j, ControlPlaneGroup, j.evidence.Group); {
	case !read:
	case group == nil, !GroupChange(j.Plan, group).IsEmpty():
		j.unapplied(j.evidence.WriteErr, outcome.Wait(infrav1.ApplyingReason, "the control plane's security group has yet to get the list"))
	case group.Stateless() && j.RestrictsAnyPort():
		j.fault(outcome.Block(infrav1.GroupStatelessReason, "security group %s holds the list but is stateless, so the nodes get no replies unless other rules open them up; "+
			"make it stateful, which Neutron allows only while no port is in it", group.ID))
	}
}

// judgeNodePorts checks, for a control plane behind a listener, that no unexpected rule of the managed group opens an API port.
func (j *judge) judgeNodePorts() {
	if !j.ManagesGroups || j.GroupEnforces() || j.Groups[securitygroup.ControlPlane] == "" {
		return
	}
	group, _ := use(j, ControlPlaneGroup, j.evidence.Group)
	if group == nil {
		return
	}
	for _, rule := range GroupChange(j.Plan, group).Unwanted {
		switch port, opens := j.opens(rule, rule.Remote()); {
		case !opens:
		case j.evidence.GroupsErr != nil && !outcome.Is(j.evidence.GroupsErr, outcome.Waiting):
			j.fault(outcome.Block(infrav1.NodePortsOpenReason, "rule %s of security group %s still opens port %d of the control plane to %s: %w",
				rule.ID, group.Name, port, rule.Remote(), j.evidence.GroupsErr))
		default:
			j.fault(outcome.Wait(infrav1.ApplyingReason, "rule %s of security group %s opens port %d of the control plane to %s, and has yet to be deleted",
				rule.ID, group.Name, port, rule.Remote()))
		}
	}
}
