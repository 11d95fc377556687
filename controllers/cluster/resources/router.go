package resources

import (
	"context"
	"fmt"
	"net/netip"
	"strings"

	"github.com/gophercloud/gophercloud/v2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/optional"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/openstack/network"
)

type routerStep struct{ *Cluster }

type routerInputs struct {
	Network           *infrav1.NetworkStatusWithSubnets
	ExternalNetworkID string
	Found             *infrav1.Router
	Addresses         []string
}

// RouterStep creates or finds the router, and discovers the addresses that the nodes connect from.
// When it fails, the last known addresses stay in status.
func RouterStep(c *Cluster) steps.Step {
	return steps.New("router", func() routerInputs {
		return routerInputs{c.Status.Network, c.ExternalNetworkID(), c.Status.Router, c.Status.DiscoveredRouterIPs}
	}, withNeutron(c, routerStep{c}.reconcile))
}

func (r routerStep) reconcile(ctx context.Context, neutron *gophercloud.ServiceClient, in routerInputs) error {
	router, err := r.ensure(ctx, neutron)
	if err != nil {
		return err
	}
	if router != nil && r.Spec.ManagesNetwork() {
		if err := network.Attach(ctx, neutron, r.Owner(), router.ID, in.Network.ID, in.Network.Subnets[0].ID); err != nil {
			return err
		}
	}
	found, err := network.Discover(ctx, neutron, *in.Network, router)
	if err != nil {
		return fmt.Errorf("discover the routers: %w", err)
	}
	if len(found.Hidden) > 0 && len(in.Addresses) > 0 && len(found.Addresses) == 0 {
		return fmt.Errorf("discover the routers: router %s can no longer be read; its last known addresses are kept", found.Hidden[0])
	}

	r.Status.Router, r.Status.DiscoveredRouterIPs = found.First, addressTexts(found.Addresses)
	const fix = "if the API is Restricted, list the address that the nodes leave from in allowedCIDRs"
	switch {
	case len(found.Hidden) > 0:
		r.RouterNote = fmt.Sprintf("Router %s belongs to another project, so its address is not known; %s", strings.Join(found.Hidden, ", "), fix)
	case len(found.Addresses) == 0 && r.Spec.HasFloatingIP():
		r.RouterNote = "No router with an external address was found on the cluster's subnets; " + fix
	}
	return nil
}

// ensure returns the router that the spec asks for or names, if any.
func (r routerStep) ensure(ctx context.Context, neutron *gophercloud.ServiceClient) (*infrav1.Router, error) {
	knownID := optional.Value(r.Status.Router).ID
	switch {
	case r.Spec.Router != nil && knownID != "":
		return network.ResolveRouter(ctx, neutron, infrav1.RouterParam{ID: knownID})
	case r.Spec.Router != nil:
		return network.ResolveRouter(ctx, neutron, *r.Spec.Router)
	case !r.ManagesRouter():
		return nil, nil //nolint:nilnil // Discovery finds whatever routers there are.
	}
	return network.EnsureRouter(ctx, neutron, r.Owner(), network.Gateway{
		KnownID: knownID, ExternalNetworkID: r.ExternalNetworkID(), ExternalIPs: r.Spec.ExternalRouterIPs,
	})
}

func addressTexts(addresses []netip.Addr) (texts []string) {
	for _, addr := range addresses {
		texts = append(texts, addr.String())
	}
	return texts
}
