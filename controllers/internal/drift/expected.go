package drift

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/portcullis-capi/portcullis/controllers/cluster/access"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/openstack/securitygroup"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// Expected is what is watched for changes besides what the verdict rests on. Leave out what is being changed.
type Expected struct {
	Groups securitygroup.Expected
	// RouterID is the router that status names. The others are known by their addresses.
	RouterID        string
	RouterAddresses []netip.Prefix
}

func (e Expected) needs() (kinds []access.Kind) {
	if !e.Groups.IsZero() {
		kinds = append(kinds, access.Firewalls)
	}
	if e.RouterID != "" {
		kinds = append(kinds, access.Routers)
	}
	return kinds
}

// compare uses only listings that began after a time, since an earlier one would show our own work as drift.
func (e Expected) compare(evidence access.Evidence, after time.Time) (found []access.Finding) {
	if firewall := evidence.Firewall; firewall.Known() && firewall.ReadAt.After(after) {
		added, removed := e.Groups.Changes(firewall.Value.Groups)
		found = addedRules(added)
		for _, text := range removed {
			found = append(found, access.Finding{Kind: access.GroupChanged, Text: text})
		}
	}
	if routers := evidence.Routers; e.RouterID != "" && routers.Known() && routers.ReadAt.After(after) {
		found = append(found, e.compareRouters(routers.Value)...)
	}
	return found
}

func addedRules(texts []string) (found []access.Finding) {
	for _, text := range texts {
		found = append(found, access.Finding{Kind: access.GroupChanged, Text: text, Once: true})
	}
	return found
}

func (e Expected) compareRouters(routers map[string][]netip.Addr) []access.Finding {
	known := func(addr netip.Addr) bool { return slices.Contains(e.RouterAddresses, allowlist.Host(addr)) }
	var current []netip.Prefix
	for id, addresses := range routers {
		if id == e.RouterID || slices.ContainsFunc(addresses, known) {
			for _, addr := range addresses {
				current = append(current, allowlist.Host(addr))
			}
		}
	}
	before, after := allowlist.Only(e.RouterAddresses...), allowlist.Only(current...)
	if before.Equal(after) {
		return nil
	}
	inWords := func(hosts allowlist.List) string {
		return cmp.Or(lookup.Some(allowlist.Strings(hosts.Prefixes())), "none that is known")
	}
	return []access.Finding{{Kind: access.RouterAddress, Text: fmt.Sprintf("the routers' external addresses changed from %s to %s", inWords(before), inWords(after))}}
}
