package securitygroup

import (
	"context"

	"github.com/gophercloud/gophercloud/v2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
)

// Adopt finds the group that CAPO made for a role, or returns nil. Its rules need
// no mark: those of an owner's group are the owner's.
func Adopt(ctx context.Context, neutron *gophercloud.ServiceClient, a *owner.Adoption, o owner.Owner, role Role, hint owner.Hint) (*infrav1.SecurityGroupStatus, error) {
	wantedName := o.SecurityGroupName(string(role))
	g, err := groupKind.FindAdoptable(ctx, neutron, a, o, owner.Adoptable[Group]{
		Name: wantedName, Hint: hint,
		// A mistaken ID must not hand over a user's group, whose rules would be deleted.
		Belongs: func(g Group) bool {
			return g.Name == wantedName || g.Description == description(o, role) ||
				g.Description == "Cluster API managed group" && !owner.NamesAnother(g.Name, wantedName)
		},
		Parent: "this cluster",
	})
	if g == nil {
		return nil, err
	}
	a.MarkDescription(neutron, o.Mark, "security_group", g.ID, g.Description, description(o, role))
	return &infrav1.SecurityGroupStatus{ID: g.ID, Name: wantedName}, nil
}
