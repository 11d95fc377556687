package controllers

import (
	"cmp"
	"context"
	"net/netip"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/cluster/access"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/openstack/network"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

const apiFloatingIPRole = "API address"

func (s *clusterScope) endpointStep() steps.Step {
	return s.outdating(steps.Step{
		Name: "endpoint",
		State: func() []any {
			lb := s.balancer()
			return []any{
				s.spec.Endpoint(), s.spec.APIServerFixedIP, s.cluster.Spec.ControlPlaneEndpoint.IsValid() || s.spec.Endpoint().Host != "",
				s.externalNetworkID(), lb.PortID, lb.InternalIP, lb.IP, s.apiAddress(),
			}
		},
		Needs: func() error {
			switch {
			case s.spec.HasLoadBalancer() && s.balancer().PortID == "":
				return waitFor("the load balancer")
			case s.established():
				return nil
			case !s.pass.Settled(s.accessStep()): // No address for an API whose list cannot be enforced.
				return waitFor("access control; see the APIAccessEnforced condition")
			case s.spec.HasFloatingIP() && !s.pass.Settled(s.routerStep()):
				return waitFor("the router")
			}
			return nil
		},
		Run: s.reconcileEndpoint,
	}, access.FloatingIPs)
}

func (s *clusterScope) reconcileEndpoint(ctx context.Context) error {
	host := cmp.Or(s.balancer().InternalIP, s.spec.APIServerFixedIP)
	if s.spec.HasFloatingIP() {
		addr, err := s.ensureFloatingIP(ctx)
		if err != nil {
			return err
		}
		if host = addr.String(); s.spec.HasLoadBalancer() {
			s.editBalancer().IP = host
		}
	}

	endpoint := infrav1.APIEndpoint{Host: cmp.Or(s.spec.Endpoint().Host, host), Port: s.spec.Endpoint().Port}
	if endpoint.Host == "" {
		if s.cluster.Spec.ControlPlaneEndpoint.IsValid() {
			return nil
		}
		return outcome.Wait("WaitingForEndpoint", "with no load balancer and no floating IP, the endpoint comes from a hosted control plane; "+
			"waiting for controlPlaneEndpoint or apiServerFixedIP to be set")
	}
	endpoint.Port = cmp.Or(endpoint.Port, int32(s.spec.APIPort())) //nolint:gosec // A port fits.
	before := s.object.Spec.ControlPlaneEndpoint
	err := s.change(ctx, func() { s.object.Spec.ControlPlaneEndpoint = &endpoint })
	if err != nil {
		s.object.Spec.ControlPlaneEndpoint = before
	}
	return err
}

// floatingAddress is the floating IP that the API must have, if it must have one.
func (s *clusterScope) floatingAddress() netip.Addr {
	return addressOf(cmp.Or(s.spec.APIServerFloatingIP, s.spec.Endpoint().Host))
}

func (s *clusterScope) ensureFloatingIP(ctx context.Context) (netip.Addr, error) {
	if !s.floatingAddress().IsValid() && s.externalNetworkID() == "" {
		return netip.Addr{}, waitFor("the external network")
	}
	neutron, err := s.cloud.Connection.Network(ctx)
	if err != nil {
		return netip.Addr{}, err
	}
	return network.EnsureFloatingIP(ctx, neutron, s.owner(), s.apiAddress())
}

// apiAddress puts the API's floating IP on the load balancer or, without one, on
// a control-plane machine, where it stays for as long as that machine can serve.
func (s *clusterScope) apiAddress() network.Floating {
	want := network.Floating{Role: apiFloatingIPRole, Address: s.floatingAddress(), ExternalNetworkID: s.externalNetworkID(), PortID: s.balancer().PortID}
	if !s.spec.HasLoadBalancer() && len(s.nodes.Serving) > 0 && !s.nodes.Incomplete {
		want.PortID, want.Alternatives, want.Former = s.nodes.Serving[0], s.nodes.Serving, s.nodes.Former
	}
	return want
}
