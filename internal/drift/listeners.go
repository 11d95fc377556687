package drift

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"

	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// Listeners are what a load balancer should have.
type Listeners struct {
	BalancerID string
	Mark       owner.Mark
	// Lists has the list of each port's listener.
	Lists map[int]allowlist.List
	// Exclusive says that there should be no others.
	Exclusive bool
}

type listenersByBalancer map[string][]listeners.Listener

func (Listeners) resource() string { return "listeners" }

func (Listeners) read(ctx context.Context, account Account, into *listing) error {
	if into.listeners != nil {
		return nil
	}
	octavia, err := account.Connection.LoadBalancer(ctx)
	if err != nil {
		return err
	}
	all, err := lookup.All(ctx, listeners.List(octavia, listeners.ListOpts{ProjectID: account.ProjectID}), listeners.ExtractListeners)
	if err != nil {
		return fmt.Errorf("list listeners: %w", err)
	}
	into.listeners = listenersByBalancer{}
	for _, l := range all {
		for _, balancer := range l.Loadbalancers {
			if l.ProvisioningStatus != "DELETED" {
				into.listeners[balancer.ID] = append(into.listeners[balancer.ID], l)
			}
		}
	}
	return nil
}

// compare takes no notice of PENDING_UPDATE, which a listener shows whenever a member of its pool changes.
func (e Listeners) compare(cloud *listing) []Finding {
	var found []Finding
	current := cloud.listeners[e.BalancerID]
	for _, l := range current {
		wanted, isWanted := e.Lists[l.ProtocolPort]
		list, err := allowlist.FromOctavia(l.AllowedCIDRs)
		name := fmt.Sprintf("listener %s on port %d", l.ID, l.ProtocolPort)
		switch ours := e.Mark.On(l.Tags...); {
		case !ours && !isWanted && !e.Exclusive:
		case !ours || !isWanted:
			found = append(found, Finding{Kind: ListenerAdded, Foreign: !ours, Text: name + " was added to the load balancer, and " + admits(l)})
		case err != nil || !list.Equal(wanted):
			found = append(found, Finding{Kind: ListenerChanged, Text: name + " was changed, and " + admits(l)})
		case !l.AdminStateUp:
			found = append(found, Finding{Kind: ListenerChanged, Foreign: true, Text: name + " was disabled"})
		case l.ProvisioningStatus == "ERROR":
			found = append(found, Finding{Kind: ListenerFailed, Text: name + " is in ERROR"})
		}
	}
	for _, port := range slices.Sorted(maps.Keys(e.Lists)) {
		if !slices.ContainsFunc(current, func(l listeners.Listener) bool { return l.ProtocolPort == port }) {
			found = append(found, Finding{Kind: ListenerDeleted, Text: fmt.Sprintf("the listener on port %d was deleted", port)})
		}
	}
	return found
}

func admits(l listeners.Listener) string {
	if len(l.AllowedCIDRs) == 0 {
		return "is open to everyone"
	}
	return "admits " + lookup.Some(slices.Sorted(slices.Values(l.AllowedCIDRs)))
}
