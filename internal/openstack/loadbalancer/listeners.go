package loadbalancer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"

	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// Reasons that the controller acts on.
const (
	// ReasonApplying is a change that Octavia has taken and not yet finished.
	ReasonApplying = "Applying"
	// ReasonListenerError is a list that Octavia took and failed to apply.
	ReasonListenerError = "ListenerError"
	// ReasonForeignListener is a listener that lacks our mark.
	ReasonForeignListener = "ForeignListener"
)

// foundTag starts a listener's tags of the form portcullis.found=Router:203.0.113.7/32.
// They are the last known addresses that the cluster needs, for when status is
// lost and discovery fails. The list alone would not tell them from the user's.
const foundTag = "portcullis.found="

// Listener is a listener as it was read.
type Listener struct {
	ID, PoolID string
	Port       int
	Ours       bool
	// Disabled says that somebody has turned it off, so that it admits nobody.
	Disabled bool
	// List is what was last requested. It is in force only if the listener is ACTIVE.
	List   allowlist.List
	status string
	tags   []string
}

// Found returns the discovered entries that were recorded on the listener.
func (l Listener) Found() []allowlist.Entry {
	var entries []allowlist.Entry
	for _, tag := range l.tags {
		entry, isFound := strings.CutPrefix(tag, foundTag)
		source, cidr, _ := strings.Cut(entry, ":")
		if prefix, err := allowlist.Parse(cidr); isFound && err == nil {
			entries = append(entries, allowlist.Entry{Prefix: prefix, Source: allowlist.Source(source)})
		}
	}
	return entries
}

// Listeners returns all the listeners of a load balancer, by port.
func Listeners(ctx context.Context, octavia *gophercloud.ServiceClient, o owner.Owner, balancerID string) ([]Listener, error) {
	all, err := lookup.All(ctx, listeners.List(octavia, listeners.ListOpts{LoadbalancerID: balancerID}), listeners.ExtractListeners)
	if err != nil {
		return nil, fmt.Errorf("list the listeners: %w", err)
	}
	var found []Listener
	for _, l := range all {
		if l.ProvisioningStatus == statusDeleted || !slices.Contains(l.Loadbalancers, listeners.LoadBalancerID{ID: balancerID}) {
			continue
		}
		list, err := allowlist.FromOctavia(l.AllowedCIDRs)
		if err != nil {
			return nil, fmt.Errorf("read the list of listener %s: %w", l.ID, err)
		}
		found = append(found, Listener{
			ID: l.ID, PoolID: l.DefaultPoolID, Port: l.ProtocolPort, Ours: o.Mark.On(l.Tags...), Disabled: !l.AdminStateUp,
			List: list, status: l.ProvisioningStatus, tags: slices.Sorted(slices.Values(l.Tags)),
		})
	}
	slices.SortFunc(found, func(a, b Listener) int { return a.Port - b.Port })
	return found, nil
}

// Access describes the listeners that a load balancer should have.
type Access struct {
	BalancerID string
	Ports      []int
	Lists      map[int]allowlist.List
	// Found are the discovered entries, to record on each listener.
	Found []allowlist.Entry
	// RetryFailed sends the list again to a listener that failed to apply it.
	RetryFailed bool
}

// SyncListeners takes one step from the listeners as they are toward the wanted
// ones, and returns nil once all of ours are ACTIVE with the wanted list. What
// takes access away comes first, and a failed listener holds up no other.
func SyncListeners(ctx context.Context, octavia *gophercloud.ServiceClient, o owner.Owner, want Access, current []Listener) error {
	ours := slices.DeleteFunc(slices.Clone(current), func(l Listener) bool { return !l.Ours })
	for _, l := range ours {
		if pending(l.status) {
			return applying(l.Port)
		}
	}
	for _, l := range ours {
		if slices.Contains(want.Ports, l.Port) && !l.List.Equal(want.Lists[l.Port]) {
			return update(ctx, octavia, want, l)
		}
	}
	for _, l := range ours {
		if !slices.Contains(want.Ports, l.Port) {
			err := lookup.IgnoreGone(listeners.Delete(ctx, octavia, l.ID).Err)
			return wrote(ctx, octavia, want, l.Port, "delete", err)
		}
	}
	for _, port := range want.Ports {
		if !slices.ContainsFunc(current, func(l Listener) bool { return l.Port == port }) {
			return create(ctx, octavia, o, want, port)
		}
	}
	for _, l := range ours {
		if l.status != statusActive && !want.RetryFailed {
			return outcome.Block(ReasonListenerError, "Octavia failed to apply the list to listener %s (port %d), so only part of it may be in force; "+
				"the usual cause is the security-group-rule quota of Octavia's own project: shorten the list, or ask the cloud's operator", l.ID, l.Port)
		}
		if l.status != statusActive || !slices.Equal(l.tags, withFound(l.tags, want.Found)) {
			return update(ctx, octavia, want, l)
		}
	}
	for _, l := range current {
		if !l.Ours && slices.Contains(want.Ports, l.Port) {
			return outcome.Block(ReasonForeignListener, "listener %s on port %d lacks this cluster's mark, so the list is not applied to it; "+
				"if it is the cluster's own, put the tag %s back on it, and otherwise delete it", l.ID, l.Port, o.Mark)
		}
	}
	return nil
}

// create makes a listener with its list, so that it is never open for a moment.
func create(ctx context.Context, octavia *gophercloud.ServiceClient, o owner.Owner, want Access, port int) error {
	cidrs, err := want.Lists[port].ForOctavia()
	if err != nil {
		return err
	}
	err = listeners.Create(ctx, octavia, listeners.CreateOpts{
		LoadbalancerID: want.BalancerID, Name: o.ListenerName(port), Protocol: listeners.ProtocolTCP, ProtocolPort: port,
		AllowedCIDRs: cidrs, Tags: withFound(o.MarkedTags(), want.Found),
	}).Err
	return wrote(ctx, octavia, want, port, "create", err)
}

func update(ctx context.Context, octavia *gophercloud.ServiceClient, want Access, l Listener) error {
	opts := listeners.UpdateOpts{Tags: new(withFound(l.tags, want.Found))}
	// A failed listener gets no intermediate step: that step may be the one that
	// does not fit the quota, and it would keep a revoked range in force.
	next := want.Lists[l.Port]
	if l.status == statusActive {
		next = l.List.Toward(next)
	}
	if !next.IsOpen() || !l.List.IsOpen() { // An Octavia that cannot filter may not know the field.
		cidrs, err := next.ForOctavia()
		if err != nil {
			return err
		}
		opts.AllowedCIDRs = &cidrs
	}
	return wrote(ctx, octavia, want, l.Port, "update", listeners.Update(ctx, octavia, l.ID, opts).Err)
}

// wrote turns the answer to a write into an outcome.
func wrote(ctx context.Context, octavia *gophercloud.ServiceClient, want Access, port int, verb string, err error) error {
	if err == nil {
		return applying(port)
	}
	return fmt.Errorf("%s the listener on port %d: %w", verb, port, explainBusy(ctx, octavia, want.BalancerID, err))
}

func applying(port int) error {
	return outcome.Wait(ReasonApplying, "Octavia is applying a change to the listener on port %d", port)
}

// withFound replaces the record of discovered entries among some tags, and sorts them.
func withFound(tags []string, found []allowlist.Entry) []string {
	tags = slices.DeleteFunc(slices.Clone(tags), func(tag string) bool { return strings.HasPrefix(tag, foundTag) })
	for _, entry := range found {
		tags = append(tags, fmt.Sprintf("%s%s:%s", foundTag, entry.Source, entry.Prefix))
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}
