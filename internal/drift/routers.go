package drift

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/routers"

	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// Routers are those that a cluster's nodes leave through.
type Routers struct {
	// FirstID is the one that status names. The others are known by their addresses.
	FirstID   string
	Addresses []netip.Addr
}

type addressesByRouter map[string][]netip.Addr

func (Routers) resource() string { return "routers" }

// read does not filter by project: a cluster uses any router that its credentials can see.
func (Routers) read(ctx context.Context, account Account, into *listing) error {
	if into.routers != nil {
		return nil
	}
	neutron, err := account.Connection.Network(ctx)
	if err != nil {
		return err
	}
	all, err := lookup.All(ctx, routers.List(neutron, routers.ListOpts{}), routers.ExtractRouters)
	if err != nil {
		return fmt.Errorf("list routers: %w", err)
	}
	into.routers = addressesByRouter{}
	for _, router := range all {
		for _, ip := range router.GatewayInfo.ExternalFixedIPs {
			if addr, err := netip.ParseAddr(ip.IPAddress); err == nil {
				into.routers[router.ID] = append(into.routers[router.ID], addr)
			}
		}
	}
	return nil
}

func (e Routers) compare(cloud *listing) []Finding {
	var current []netip.Addr
	for id, addresses := range cloud.routers {
		if id == e.FirstID || slices.ContainsFunc(addresses, func(addr netip.Addr) bool { return slices.Contains(e.Addresses, addr) }) {
			current = append(current, addresses...)
		}
	}
	before, after := hosts(e.Addresses), hosts(current)
	if before.Equal(after) {
		return nil
	}
	return []Finding{{Kind: RouterAddress, Text: fmt.Sprintf("the routers' external addresses changed from %s to %s", inWords(before), inWords(after))}}
}

func hosts(addresses []netip.Addr) allowlist.List {
	var prefixes []netip.Prefix
	for _, addr := range addresses {
		prefixes = append(prefixes, allowlist.Host(addr))
	}
	return allowlist.Only(prefixes...)
}

func inWords(hosts allowlist.List) string {
	return cmp.Or(lookup.Some(allowlist.Strings(hosts.Prefixes())), "none that is known")
}
