package simulator

import (
	"net/http"
	"slices"
)

// vipGroups is the field with which a tenant's security groups take the place of the listeners' lists.
const vipGroups = "vip_sg_ids"

func (c *Cloud) checkVIPGroups(r *call, lb doc) *refusal {
	for _, id := range lb.strs(vipGroups) {
		if c.find(r, SecurityGroup, id) == nil {
			return refuse(http.StatusBadRequest, "", "Security Group %s not found.", id)
		}
	}
	return nil
}

// plugVIPGroups applies a change of vip_sg_ids. The listeners keep their status and their lists.
func plugVIPGroups(lb *resource) {
	state, wanted := lb.balancer, lb.strs(vipGroups)
	if slices.Equal(state.vipGroups, wanted) {
		return
	}
	state.vipGroups = wanted
	for _, res := range state.plumbing {
		if res.kind == Port {
			res.revise(doc{"security_groups": append(lb.strs(vipGroups), state.group.id)})
		}
	}
	for _, listener := range lb.kids(Listener) {
		listener.filter.apply(wantedRules(listener))
	}
}

// EnableVIPSecurityGroups gives the project Octavia's API 2.29, which brought vip_sg_ids.
func (p *Project) EnableVIPSecurityGroups() {
	defer p.lock()()
	p.octavia.newerAPI = introducedIn[vipGroups]
}

// SetVIPSecurityGroups calls EnableVIPSecurityGroups, and sets or clears a load
// balancer's vip_sg_ids as a member of the project can, but with no wait.
func (p *Project) SetVIPSecurityGroups(loadBalancerID string, groupIDs ...string) error {
	p.EnableVIPSecurityGroups()
	defer p.lock()()
	lb, err := p.own(LoadBalancer, loadBalancerID)
	if err != nil {
		return err
	}
	for _, id := range groupIDs {
		if _, err := p.own(SecurityGroup, id); err != nil {
			return err
		}
	}
	lb.doc[vipGroups], lb.doc["updated_at"] = append([]string{}, groupIDs...), timestamp()
	plugVIPGroups(lb)
	return nil
}
