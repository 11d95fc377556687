package loadbalancer

import (
	"context"
	"fmt"
	"path"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
)

// pageLimit is sent with every listing. Otherwise an Octavia with no default limit links to a next
// page with "limit=None", and then rejects that request.
const pageLimit = "1000"

// list reads a collection, whose key is the last segment of its path.
func list[T any](ctx context.Context, octavia *gophercloud.ServiceClient, collection string, query lookup.Query) ([]T, error) {
	return lookup.List[T](ctx, octavia, "lbaas/"+collection, path.Base(collection), query.With("limit", pageLimit))
}

// Balancer holds the fields of a load balancer that affect who can connect.
type Balancer struct {
	ID      string `json:"id"`
	Status  string `json:"provisioning_status"`
	Enabled bool   `json:"admin_state_up"`
	PortID  string `json:"vip_port_id"`
	// Groups, if there are any, override the listeners' lists.
	Groups []string `json:"vip_sg_ids"`
}

// ProjectBalancers returns a project's load balancers by ID.
func ProjectBalancers(ctx context.Context, octavia *gophercloud.ServiceClient, projectID string) (map[string]*Balancer, error) {
	all, err := list[Balancer](ctx, octavia, "loadbalancers", lookup.Query{"project_id": {projectID}})
	if err != nil {
		return nil, fmt.Errorf("list the load balancers: %w", err)
	}
	byID := map[string]*Balancer{}
	for i, lb := range all {
		if lb.Status != statusDeleted {
			byID[lb.ID] = &all[i]
		}
	}
	return byID, nil
}
