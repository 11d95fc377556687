package simulator

import (
	"time"

	"github.com/gophercloud/gophercloud/v2"
)

// Clients are for a test's own reads and writes, in the first region. Their
// requests are not logged or delayed, meet no faults, and outlive a change of password.
type Clients struct {
	Network, LoadBalancer, Compute, Image, BlockStorage *gophercloud.ServiceClient
}

// Clients act as an ordinary member of the project, who shares the first user's key pairs.
func (p *Project) Clients() Clients { return p.clients(RoleMember, RoleLoadBalancerMember) }

// AdminClients act as an administrator who is logged in to the project: what they
// make is the project's, and their lists hold what is in every project. An external
// or shared network that they make is seen by all; AddExternalNetwork avoids that.
func (p *Project) AdminClients() Clients { return p.clients(RoleAdmin) }

// AdminClients act as an administrator in the operator's own project.
func (c *Cloud) AdminClients() Clients { return c.operator.AdminClients() }

func (p *Project) clients(roles ...string) Clients {
	defer p.lock()()
	c, id := p.cloud, keystoneID()
	c.tokens[id] = &token{
		user: &user{User: User{ID: p.user.ID, project: p}}, roles: roles, project: p, expires: time.Now().AddDate(1, 0, 0), backstage: true,
	}
	provider := &gophercloud.ProviderClient{HTTPClient: c.client}
	provider.UseTokenLock()
	provider.SetToken(id)
	client := func(service Service, version string) *gophercloud.ServiceClient {
		root := c.url(service) + "/"
		return &gophercloud.ServiceClient{ProviderClient: provider, Type: string(service), Endpoint: root, ResourceBase: root + version}
	}
	return Clients{
		Network: client(Neutron, "v2.0/"), LoadBalancer: client(Octavia, "v2.0/"), Compute: client(Nova, "v2.1/"),
		Image: client(Glance, "v2/"), BlockStorage: client(Cinder, "v3/"+p.ID+"/"),
	}
}
