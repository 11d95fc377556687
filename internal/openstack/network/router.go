package network

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/routers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
)

// Gateway describes the router to create.
type Gateway struct {
	KnownID           string
	ExternalNetworkID string
	ExternalIPs       []infrav1.ExternalRouterIPParam
}

// EnsureRouter creates the owner's router, or restores its external gateway.
func EnsureRouter(ctx context.Context, neutron *gophercloud.ServiceClient, o owner.Owner, want Gateway) (*infrav1.Router, error) {
	found, err := routerKind.Find(ctx, neutron, o, o.NetworkName(), want.KnownID)
	if err != nil {
		return nil, err
	}
	if found == nil || found.GatewayInfo.NetworkID == "" {
		gateway, err := gatewayInfo(ctx, neutron, want)
		if err != nil {
			return nil, err
		}
		if found == nil {
			found = &router{}
			opts := routers.CreateOpts{Name: o.NetworkName(), Description: o.Description("router"), GatewayInfo: gateway}
			if err := routers.Create(ctx, neutron, opts).ExtractIntoStructPtr(found, "router"); err != nil {
				return nil, fmt.Errorf("create the router: %w", err)
			}
		} else if err := routers.Update(ctx, neutron, found.ID, routers.UpdateOpts{GatewayInfo: gateway}).ExtractIntoStructPtr(found, "router"); err != nil {
			return nil, fmt.Errorf("set the router's gateway: %w", err)
		}
	}
	if found.Tags, err = o.TagNeutron(ctx, neutron, "routers", found.ID, found.Tags); err != nil {
		return nil, err
	}
	return found.status(), nil
}

func gatewayInfo(ctx context.Context, neutron *gophercloud.ServiceClient, want Gateway) (*routers.GatewayInfo, error) {
	info := &routers.GatewayInfo{NetworkID: want.ExternalNetworkID}
	for i, ip := range want.ExternalIPs {
		// An ID is not checked, because a tenant cannot list the external subnets.
		id := ip.Subnet.ID
		if id == "" {
			var err error
			path := fmt.Sprintf("spec.externalRouterIPs[%d].subnet", i)
			if id, err = ResolveSubnet(ctx, neutron, path, ip.Subnet, want.ExternalNetworkID); err != nil {
				return nil, err
			}
		}
		info.ExternalFixedIPs = append(info.ExternalFixedIPs, routers.ExternalFixedIP{SubnetID: id, IPAddress: ip.FixedIP})
	}
	return info, nil
}

// ResolveRouter finds the existing router that a parameter names.
func ResolveRouter(ctx context.Context, neutron *gophercloud.ServiceClient, param infrav1.RouterParam) (*infrav1.Router, error) {
	matches, err := listRouters(ctx, neutron, lookup.Neutron(param.ID, param.Filter))
	found, err := lookup.One("spec.router", "router", matches, err, func(r router) string { return r.Name + " " + r.ID })
	if err != nil {
		return nil, err
	}
	return found.status(), nil
}

// Attach connects the owner's subnet to a router. It goes through a marked port
// of our own, which tells deletion that this interface is ours to remove even
// when the router is not.
func Attach(ctx context.Context, neutron *gophercloud.ServiceClient, o owner.Owner, routerID, networkID, subnetID string) error {
	all, err := listPorts(ctx, neutron, lookup.Where("network_id", networkID))
	if err != nil {
		return err
	}
	var port *ports.Port
	for i, candidate := range all {
		if isRouterInterface(candidate) && candidate.DeviceID == routerID && onSubnets(candidate, subnetID) {
			if !o.Mark.On(candidate.Description) {
				return nil
			}
			_, err := o.TagNeutron(ctx, neutron, "ports", candidate.ID, candidate.Tags)
			return err
		}
		if o.Mark.On(candidate.Description) && candidate.Name == o.NetworkName() {
			port = &all[i]
		}
	}
	if port == nil {
		subnet, err := lookup.Get[subnets.Subnet](ctx, neutron, "subnets/"+subnetID, "subnet")
		if err != nil {
			return fmt.Errorf("read the subnet: %w", err)
		}
		port, err = ports.Create(ctx, neutron, ports.CreateOpts{
			NetworkID: networkID, Name: o.NetworkName(), Description: o.Description("router interface"),
			FixedIPs: []ports.IP{{SubnetID: subnetID, IPAddress: subnet.GatewayIP}}, SecurityGroups: &[]string{},
		}).Extract()
		if err != nil {
			return fmt.Errorf("create the router's port: %w", err)
		}
	}
	if err := routers.AddInterface(ctx, neutron, routerID, routers.AddInterfaceOpts{PortID: port.ID}).Err; err != nil {
		return fmt.Errorf("attach the subnet to router %s: %w", routerID, err)
	}
	_, err = o.TagNeutron(ctx, neutron, "ports", port.ID, port.Tags)
	return err
}

// router has all of a router's gateways. gophercloud's type has only the first.
type router struct {
	ID          string                `json:"id"`
	Name        string                `json:"name"`
	Description string                `json:"description"`
	Tags        []string              `json:"tags"`
	GatewayInfo routers.GatewayInfo   `json:"external_gateway_info"`
	Gateways    []routers.GatewayInfo `json:"external_gateways"`
}

func (r router) addresses() []netip.Addr {
	var all []netip.Addr
	for _, gateway := range append([]routers.GatewayInfo{r.GatewayInfo}, r.Gateways...) {
		for _, ip := range gateway.ExternalFixedIPs {
			if addr, err := netip.ParseAddr(ip.IPAddress); err == nil && !slices.Contains(all, addr) {
				all = append(all, addr)
			}
		}
	}
	return all
}

func (r router) status() *infrav1.Router {
	status := &infrav1.Router{ID: r.ID, Name: r.Name, Tags: sorted(r.Tags)}
	for _, addr := range r.addresses() {
		status.IPs = append(status.IPs, addr.String())
	}
	slices.Sort(status.IPs)
	return status
}
