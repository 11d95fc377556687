package access

import (
	"fmt"
	"slices"
	"time"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/loadbalancer"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// Verb is what to do with a listener.
type Verb int

// The verbs. Confirm sends nothing: it checks the result of a write: see Ledger.Ended.
const (
	Nothing Verb = iota
	Confirm
	Update
	Delete
	Create
)

// ListenerWrite is one step toward the planned listeners.
type ListenerWrite struct {
	Verb Verb
	Port int
	List allowlist.List
	// Listener is zero for Create.
	Listener loadbalancer.Listener
	// Receipt is that of the write to Confirm.
	Receipt loadbalancer.Receipt
}

// retryPause keeps a list that has just failed from being sent again before that is reported.
const retryPause = 2 * time.Second

// NextListenerWrite returns the next step, since Octavia takes one write at a time, or why
// none can be taken now. What takes access away comes first, and a listener that
// keeps failing holds up no other. The ledger must have observed the listeners.
func NextListenerWrite(p Plan, listeners []loadbalancer.Listener, ledger Ledger, now time.Time) (ListenerWrite, error) {
	var changed, ended, spare, absent, unconfirmed []ListenerWrite
	var busy, impossible error
	for _, l := range listeners {
		if !l.OwnedBy(p.Mark) {
			continue
		}
		if l.Pending() {
			busy = Applying(l.Port)
		}
		wanted, isWanted := p.listenerList(l.Port)
		write, record := ListenerWrite{Verb: Update, Port: l.Port, List: wanted, Listener: l}, ledger.Listeners[l.Port]
		switch {
		case !isWanted:
			write.Verb = Delete
			spare = append(spare, write)
		case !l.List.Equal(wanted):
			// A failed listener gets no intermediate step: that step may be the one that
			// does not fit the quota, and it would keep a revoked range in force.
			if !record.Failed {
				write.List = l.List.Toward(wanted)
			}
			changed = append(changed, write)
		case record.Sent != nil && record.ID == l.ID && record.List.Equal(wanted) && record.Sent.PoolID == l.PoolID && !l.Failed():
			write.Verb, write.Receipt = Confirm, record.Sent.Receipt
			ended = append(ended, write)
		case !record.confirms(l.ID, wanted), !l.Records(p.Discovered):
			unconfirmed = append(unconfirmed, write)
		}
	}
	for _, port := range p.Ports {
		list, _ := p.listenerList(port.Port)
		switch i := slices.IndexFunc(listeners, func(l loadbalancer.Listener) bool { return l.Port == port.Port }); {
		case p.listenerOn(listeners, port.Port) != nil:
		case i >= 0:
			impossible = p.markLacking(listeners[i])
		case p.Unsupported != nil: // It might admit everyone.
			impossible = p.Unsupported
		case p.Deleting:
			impossible = outcome.Block(infrav1.ListenerMissingReason, "port %d has no listener, and gets none while the cluster is being deleted", port.Port)
		default:
			absent = append(absent, ListenerWrite{Verb: Create, Port: port.Port, List: list})
		}
	}
	slices.SortStableFunc(unconfirmed, func(a, b ListenerWrite) int {
		return ledger.Listeners[a.Port].FailedAt.Compare(ledger.Listeners[b.Port].FailedAt)
	})

	switch urgent := slices.Concat(changed, spare, ended, absent); {
	case len(urgent)+len(unconfirmed) == 0:
		return ListenerWrite{}, impossible
	case busy != nil:
		return ListenerWrite{}, busy
	case len(urgent) > 0:
		return urgent[0], nil
	}
	for _, write := range unconfirmed {
		if record := ledger.Listeners[write.Port]; record.Failed && now.Sub(record.FailedAt) < retryPause && ledger.Listeners[unconfirmed[0].Port].Failed {
			return ListenerWrite{}, listenerError(record.ID, write.Port)
		}
	}
	if now.Before(ledger.Listeners[unconfirmed[0].Port].notBefore) {
		return ListenerWrite{}, Applying(unconfirmed[0].Port)
	}
	return unconfirmed[0], nil
}

// Applying is the wait that follows a write to a listener.
func Applying(port int) error {
	return outcome.Wait(infrav1.ApplyingReason, "Octavia is applying a change to the listener on port %d", port)
}

func listenerError(id string, port int) error {
	return outcome.Block(infrav1.ListenerErrorReason, "Octavia failed to apply the list to listener %s (port %d), so an older list, or only part of this one, may be in force; "+
		"it is sent again. The usual causes are an unreachable amphora, and the security-group-rule quota of Octavia's own project: shorten the list, or ask the cloud's operator", id, port)
}

func (s Subject) markLacking(l loadbalancer.Listener) error {
	return outcome.Block(infrav1.ForeignListenerReason, "listener %s on port %d lacks this cluster's mark, so the list is not applied to it; "+
		"if it is the cluster's own, put the tag %s back on it, and otherwise delete it", l.ID, l.Port, s.Mark)
}

// listenerList returns the list for a port's listener, which is Everyone where a listener cannot filter.
func (p Plan) listenerList(port int) (list allowlist.List, wanted bool) {
	i := slices.IndexFunc(p.Ports, func(planned PortPlan) bool { return planned.Port == port })
	if i >= 0 && p.Enforcer == infrav1.EnforcedByListener {
		return p.Ports[i].List, true
	}
	return allowlist.Everyone(), i >= 0
}

// listenerOn returns our listener on a port, or nil.
func (s Subject) listenerOn(listeners []loadbalancer.Listener, port int) *loadbalancer.Listener {
	if i := slices.IndexFunc(listeners, func(l loadbalancer.Listener) bool { return l.Port == port && l.OwnedBy(s.Mark) }); i >= 0 {
		return &listeners[i]
	}
	return nil
}

// judgeListeners checks that each port has one listener of ours, whose list we saw applied, and that there is no other.
func (j *judge) judgeListeners() {
	if !j.HasBalancer {
		return
	}
	if j.BalancerID == "" {
		j.lack("the load balancer has yet to be found")
		return
	}
	listeners, read := use(j, Listeners, j.evidence.Listeners)
	j.gone = j.Deleting && read && !slices.ContainsFunc(listeners, func(l loadbalancer.Listener) bool { return l.OwnedBy(j.Mark) })
	for _, port := range j.Ports {
		wanted, _ := j.listenerList(port.Port)
		record, known := j.evidence.Ledger.Listeners[port.Port]
		ours := j.listenerOn(listeners, port.Port)
		switch {
		case !read && (!known || record.confirms(record.ID, wanted)):
		case ours != nil && ours.List.Equal(wanted) && !ours.Failed() && record.confirms(ours.ID, wanted):
		case ours == nil && slices.ContainsFunc(listeners, func(l loadbalancer.Listener) bool { return l.Port == port.Port }):
			// It is foreign, which is reported below.
		case record.Failed && record.List.Equal(wanted) && (j.evidence.WriteErr == nil || outcome.Is(j.evidence.WriteErr, outcome.Waiting)):
			j.unapplied(listenerError(record.ID, port.Port))
		default:
			j.unapplied(j.evidence.WriteErr, outcome.Wait(infrav1.ApplyingReason, "the listener on port %d has yet to get the list", port.Port))
		}
	}
	for _, l := range listeners {
		j.judgeListener(l)
	}
}

func (j *judge) judgeListener(l loadbalancer.Listener) {
	name := fmt.Sprintf("listener %s on port %d", l.ID, l.Port)
	_, wanted := j.listenerList(l.Port)
	switch ours := l.OwnedBy(j.Mark); {
	case ours && !wanted:
		j.unapplied(j.evidence.WriteErr, outcome.Wait(infrav1.ApplyingReason, "%s has yet to be deleted", name))
	case ours && l.Disabled: // That may be somebody's emergency stop, so it is not undone.
		j.found(Finding{Kind: ListenerChanged, Foreign: true, Text: name + " was disabled"},
			outcome.Block(infrav1.ListenerDisabledReason, "%s has been disabled, and admits nobody; enable it when that is no longer wanted", name))
	case !ours && wanted:
		j.found(Finding{Kind: ListenerAdded, Foreign: true, Text: name + " lacks the cluster's mark, and " + admits(l.List)},
			j.markLacking(l))
	case !ours && j.Restricted:
		j.found(Finding{Kind: ListenerAdded, Foreign: true, Text: name + " was added to the load balancer, and " + admits(l.List)},
			outcome.Block(infrav1.ForeignListenerReason, "%s of the API's load balancer is not this cluster's, so the list does not cover it; "+
				"delete it, and use additionalPorts instead", name))
	}
}
