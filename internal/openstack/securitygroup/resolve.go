package securitygroup

import (
	"context"
	"fmt"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/pagination"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
)

// Resolve returns the IDs of the existing groups that the list at path names.
func Resolve(ctx context.Context, neutron *gophercloud.ServiceClient, path string, params []infrav1.SecurityGroupParam) ([]string, error) {
	var ids []string
	for i, param := range params {
		at := fmt.Sprintf("%s[%d]", path, i)
		url := neutron.ServiceURL("security-groups") + lookup.Neutron(param.ID, param.Filter).String()
		matches, err := lookup.All(ctx, pagination.NewPager(neutron, url, func(r pagination.PageResult) pagination.Page {
			return groups.SecGroupPage{LinkedPageBase: pagination.LinkedPageBase{PageResult: r}}
		}), groups.ExtractGroups)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", at, err)
		}
		found, err := lookup.One(at, "security group", matches, func(g groups.SecGroup) string { return g.Name + " " + g.ID })
		if err != nil {
			return nil, err
		}
		ids = append(ids, found.ID)
	}
	return ids, nil
}
