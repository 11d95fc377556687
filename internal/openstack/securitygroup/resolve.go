package securitygroup

import (
	"context"
	"fmt"

	"github.com/gophercloud/gophercloud/v2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
)

// Resolve returns the IDs of the existing groups that the list at path names.
func Resolve(ctx context.Context, neutron *gophercloud.ServiceClient, path string, params []infrav1.SecurityGroupParam) ([]string, error) {
	var ids []string
	for i, param := range params {
		at := fmt.Sprintf("%s[%d]", path, i)
		matches, err := list(ctx, neutron, lookup.Neutron(param.ID, param.Filter))
		found, err := lookup.One(at, "security group", matches, err, func(g Group) string { return g.Name + " " + g.ID })
		if err != nil {
			return nil, err
		}
		ids = append(ids, found.ID)
	}
	return ids, nil
}
