package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"

	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// plainConcurrency is how many requests the plain client has in flight: as many as the manager may.
const plainConcurrency = 64

// plainClient sets the floors. It is logged in, knows every listener, and reports to nobody.
type plainClient map[*simulator.Project]*gophercloud.ServiceClient

func newPlainClient(ctx context.Context, f *fleet) (plainClient, error) {
	plain, transport := plainClient{}, &http.Transport{MaxIdleConnsPerHost: plainConcurrency}
	for _, project := range f.projects {
		provider, err := openstack.NewClient(project.AuthURL())
		if err != nil {
			return nil, err
		}
		provider.HTTPClient.Transport = transport
		user := project.User()
		if err := openstack.Authenticate(ctx, provider, gophercloud.AuthOptions{UserID: user.ID, Password: user.Password, TenantID: project.ID}); err != nil {
			return nil, err
		}
		if plain[project], err = openstack.NewLoadBalancerV2(provider, gophercloud.EndpointOpts{}); err != nil {
			return nil, err
		}
	}
	return plain, nil
}

// put sends a listener the list that it has. Octavia takes as long over that as
// over any other, and the manager is left nothing to repair.
func (p plainClient) put(ctx context.Context, c *cluster) error {
	rules, active := c.project.InForce(c.listenerID)
	if !active {
		return fmt.Errorf("the load balancer of %s is busy, though the fleet should be at rest", c.name)
	}
	return listeners.Update(ctx, p[c.project], c.listenerID, listeners.UpdateOpts{AllowedCIDRs: new(rules.CIDRs())}).Err
}
