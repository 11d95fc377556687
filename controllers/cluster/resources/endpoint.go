package resources

import (
	"cmp"
	"context"
	"net/netip"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/openstack/network"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// APIFloatingIPRole is in the description of the API's floating IP.
const APIFloatingIPRole = "API address"

type endpointStep struct {
	*Cluster
	patch func(context.Context, func()) error
}

type endpointInputs struct {
	Endpoint infrav1.APIEndpoint
	FixedIP  string
	// Known says that this object or its Cluster has an endpoint.
	Known             bool
	ExternalNetworkID string
	// These three are the load balancer's.
	PortID, InternalIP, IP string
	Floating               network.Floating
}

// EndpointStep attaches the API's floating IP, and stores spec.controlPlaneEndpoint through patch.
func EndpointStep(c *Cluster, patch func(ctx context.Context, change func()) error) steps.Step {
	return steps.New("endpoint", func() endpointInputs {
		lb := c.Balancer()
		return endpointInputs{
			Endpoint: c.Spec.Endpoint(), FixedIP: c.Spec.APIServerFixedIP, Known: c.Parent.Spec.ControlPlaneEndpoint.IsValid() || c.Spec.Endpoint().Host != "",
			ExternalNetworkID: c.ExternalNetworkID(), PortID: lb.PortID, InternalIP: lb.InternalIP, IP: lb.IP, Floating: apiFloatingIP(c),
		}
	}, endpointStep{c, patch}.reconcile)
}

func (e endpointStep) reconcile(ctx context.Context, in endpointInputs) error {
	host := cmp.Or(in.InternalIP, in.FixedIP)
	if e.Spec.HasFloatingIP() {
		addr, err := e.ensureFloatingIP(ctx, in.Floating)
		if err != nil {
			return err
		}
		if host = addr.String(); e.Spec.HasLoadBalancer() {
			e.editBalancer().IP = host
		}
	}

	endpoint := infrav1.APIEndpoint{Host: cmp.Or(in.Endpoint.Host, host), Port: cmp.Or(in.Endpoint.Port, int32(e.Spec.APIPort()))} //nolint:gosec // A port fits.
	switch {
	case endpoint.Host == "" && in.Known:
		return nil
	case endpoint.Host == "":
		return outcome.Wait(infrav1.WaitingForEndpointReason, "with no load balancer and no floating IP, the endpoint comes from a hosted control plane; "+
			"waiting for controlPlaneEndpoint or apiServerFixedIP to be set")
	}
	before := e.Spec.ControlPlaneEndpoint
	err := e.patch(ctx, func() { e.Spec.ControlPlaneEndpoint = &endpoint })
	if err != nil {
		e.Spec.ControlPlaneEndpoint = before
	}
	return err
}

func (e endpointStep) ensureFloatingIP(ctx context.Context, want network.Floating) (netip.Addr, error) {
	if !want.Address.IsValid() && want.ExternalNetworkID == "" {
		return netip.Addr{}, steps.WaitFor("the external network")
	}
	neutron, err := e.Cloud.Network(ctx)
	if err != nil {
		return netip.Addr{}, err
	}
	return network.EnsureFloatingIP(ctx, neutron, e.Owner(), want)
}

// apiFloatingIP puts the API's floating IP on the load balancer or, without one, on
// a control-plane machine, where it stays for as long as that machine can serve.
func apiFloatingIP(c *Cluster) network.Floating {
	want := network.Floating{Role: APIFloatingIPRole, Address: c.FloatingAddress(), ExternalNetworkID: c.ExternalNetworkID(), PortID: c.Balancer().PortID}
	if !c.Spec.HasLoadBalancer() && len(c.Nodes.Serving) > 0 && !c.Nodes.Incomplete {
		want.PortID, want.Alternatives, want.Former = c.Nodes.Serving[0], c.Nodes.Serving, c.Nodes.NotServing
	}
	return want
}
