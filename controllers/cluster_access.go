package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/openstack/connection"
	"github.com/portcullis-capi/portcullis/internal/openstack/loadbalancer"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/internal/steps"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

const (
	reasonUnsupported      = "EnforcementUnsupported"
	reasonEarlierChange    = "EarlierChangeUnanswered"
	reasonListenerDisabled = "ListenerDisabled"
	reasonTooManyEntries   = "TooManyEntries"
)

var (
	errNothingToGoBy = waitFor("the network's addresses, which neither status nor the listeners record")
	errEarlierChange = outcome.Wait(reasonEarlierChange, "the cloud has the list, but did not answer an earlier change, which could still land on it; watching until it no longer can")
)

// accessStep puts the lists in force, in the listeners or in the control plane's group.
func (s *clusterScope) accessStep() steps.Step {
	return steps.Step{
		Name: "access",
		State: func() []any {
			lb, access := s.balancer(), s.access()
			access.ExposedNodeIPs = nil
			// With the generation, an edit that is undone before its result was
			// stored is not taken for no change at all.
			state := []any{s.object.Generation, s.discovered(inPlace{}), lb.ID, lb.InternalIP, lb.AllowedCIDRs, access}
			if s.groupEnforces() {
				state = append(state, s.status.ControlPlaneSecurityGroup)
			}
			return state
		},
		Needs: func() error {
			switch {
			case s.checkSpec() != nil, s.clientsReachNodes() && !s.groupEnforces() && (s.spec.RestrictsAnyPort() || !s.spec.HasLoadBalancer()):
				return nil //nolint:nilerr // The step runs, and reports the refusal.
			case s.spec.HasLoadBalancer() && !s.balancerKnown():
				return waitFor("the load balancer")
			case s.reachable():
			case s.spec.HasLoadBalancer() && !s.pass.Settled(s.loadBalancerStep()):
				return waitFor("the load balancer")
			case !s.pass.Settled(s.routerStep()):
				return waitFor("the routers' addresses, without which the nodes would be locked out")
			case s.groupEnforces() && s.status.ControlPlaneSecurityGroup == nil:
				return waitFor("the control plane's security group")
			}
			return nil
		},
		Run: s.reconcileAccess,
	}
}

// reachable reports whether clients may be connecting, as they can to a cluster
// that something else keeps from being provisioned.
func (s *clusterScope) reachable() bool {
	return s.established() || s.balancer().IP != "" || len(s.balancer().AllowedCIDRs) > 0
}

// locateBalancer reports whether the load balancer is known. If status has lost
// it, Octavia alone is asked; the load balancer's own step reports any failure.
func (s *clusterScope) locateBalancer(ctx context.Context) bool {
	if s.balancerKnown() || !s.spec.HasLoadBalancer() || !errors.Is(s.pass.Result(s.loadBalancerStep()), steps.ErrPending) {
		return s.balancerKnown()
	}
	octavia, err := s.cloud.Connection.LoadBalancer(ctx)
	if err != nil {
		return false
	}
	if lb, err := loadbalancer.Find(ctx, octavia, s.owner(), s.balancer().ID); err == nil && lb != nil {
		status := s.editBalancer()
		status.ID, status.InternalIP, status.Provider = lb.ID, lb.VipAddress, lb.Provider
	}
	return s.balancerKnown()
}

func (s *clusterScope) reconcileAccess(ctx context.Context) error {
	err := s.enforce(ctx)
	switch _, reason := outcome.Of(err); {
	case reason == reasonUnsupported, err == nil && !s.spec.RestrictsAnyPort():
		s.status.APIAccess.EnforcedBy = ""
	case !s.spec.RestrictsAnyPort(), err != nil && s.access().EnforcedBy != "":
	case s.groupEnforces():
		s.status.APIAccess.EnforcedBy = infrav1.EnforcedBySecurityGroup
	default:
		s.status.APIAccess.EnforcedBy = infrav1.EnforcedByListener
	}
	return err
}

func (s *clusterScope) enforce(ctx context.Context) error {
	if err := s.checkSpec(); err != nil {
		return err
	}
	// The group comes first: a listener on ovn is open from the moment that it exists.
	if s.groupEnforces() {
		if err := s.syncGroupAccess(ctx); err != nil {
			return err
		}
	}
	if s.clientsReachNodes() && s.spec.RestrictsAnyPort() {
		if err := s.checkGroupCanEnforce(ctx); err != nil {
			return err
		}
	}
	var listeners []loadbalancer.Listener
	if s.spec.HasLoadBalancer() {
		var err error
		if listeners, err = s.syncListeners(ctx); err != nil {
			return err
		}
	}

	lists := s.wantedLists()
	if s.spec.Restricted() || s.status.APIServerLoadBalancer != nil {
		s.editBalancer().AllowedCIDRs = allowlist.Strings(lists[s.spec.APIPort()].Prefixes())
	}
	for i, own := range s.access().Ports {
		s.status.APIAccess.Ports[i].AllowedCIDRs = allowlist.Strings(lists[int(own.Port)].Prefixes())
	}
	return cmp.Or(s.checkNothingLate(), s.checkComplete(listeners))
}

// checkNothingLate keeps a list from counting as in force while an older one may yet land on it.
func (s *clusterScope) checkNothingLate() error {
	inherited := s.pass.Late.IsNew() && conditions.GetReason(s.object, infrav1.APIAccessEnforcedCondition) == reasonEarlierChange
	if inherited || s.pass.Late.MayUndo(connection.Listeners) || s.groupEnforces() && s.pass.Late.MayUndo(connection.SecurityGroupRules) {
		return errEarlierChange
	}
	return nil
}

// checkSpec refuses a list that cannot be put in force anywhere. What is in force stays as it is.
func (s *clusterScope) checkSpec() error {
	_, listErr := s.spec.AllowedCIDRs()
	_, portsErr := s.spec.PortAllowedCIDRs()
	if err := cmp.Or(listErr, portsErr); err != nil {
		return outcome.Block("InvalidAllowList", "%w. What is in force is left as it is", err)
	}
	for _, port := range s.spec.Ports() {
		if s.spec.RestrictsPort(port) && !s.clientsReachNodes() && clusterspec.FirstPeerPort <= port && port <= clusterspec.LastPeerPort {
			return outcome.Block(reasonUnsupported, "port %d is among Octavia's peer ports, which are open to everyone; use another", port)
		}
	}
	return nil
}

// syncListeners returns all the listeners, once ours are as wanted.
func (s *clusterScope) syncListeners(ctx context.Context) ([]loadbalancer.Listener, error) {
	unchanged := s.pass.Settled(s.accessStep())
	var current []loadbalancer.Listener
	octavia, err := s.cloud.Connection.LoadBalancer(ctx)
	if err == nil {
		current, err = loadbalancer.Listeners(ctx, octavia, s.owner(), s.balancer().ID)
	}
	if gophercloud.ResponseCodeIs(err, 404) {
		s.pass.Unsettle(s.loadBalancerStep())
	}
	if err != nil {
		return nil, uncheckable(err)
	}

	seen := inPlace{lists: map[int]allowlist.List{}}
	for _, l := range current {
		if l.Ours {
			seen.lists[l.Port], seen.recorded = l.List, append(seen.recorded, l.Found()...)
		}
	}
	if !s.clientsReachNodes() {
		if err := s.replan(seen); err != nil {
			return nil, err
		}
	}
	lists := s.listenerLists()

	err = loadbalancer.SyncListeners(ctx, octavia, s.owner(), loadbalancer.Access{
		BalancerID: s.balancer().ID, Ports: s.spec.Ports(), Lists: lists, Found: s.discovered(seen),
		// A failure is reported before it is retried, which also paces the retries.
		RetryFailed: conditions.GetReason(s.object, infrav1.APIAccessEnforcedCondition) == loadbalancer.ReasonListenerError,
	}, current)
	if err != nil {
		s.noteListenersDiffer(seen.lists, lists, unchanged, err)
		return nil, cmp.Or(s.explainRefusal(ctx, err), err)
	}
	return current, nil
}

// listenerLists are the wanted lists, or none where a listener cannot filter.
func (s *clusterScope) listenerLists() map[int]allowlist.List {
	lists := s.wantedLists()
	if s.clientsReachNodes() {
		for port := range lists {
			lists[port] = allowlist.Everyone()
		}
	}
	return lists
}

// uncheckable marks a failed read as a check that could not be made, whatever
// the cause: it has learnt nothing about what is in force.
func uncheckable(err error) error {
	_, reason := outcome.Of(err)
	return outcome.Mark(outcome.Failed, reason, err)
}

// noteListenersDiffer tells the other steps what has turned out not to be so,
// and warns of a change that did not come from the spec.
func (s *clusterScope) noteListenersDiffer(current, wanted map[int]allowlist.List, specUnchanged bool, err error) {
	wasEnforced := conditions.IsTrue(s.object, infrav1.APIAccessEnforcedCondition)
	s.pass.Unsettle(s.accessStep())
	if gophercloud.ResponseCodeIs(err, 404) {
		s.pass.Unsettle(s.loadBalancerStep())
	}
	for _, port := range s.spec.Ports() {
		var drift string
		list, exists := current[port]
		if !exists {
			s.pass.Unsettle(s.poolsStep())
			drift = "it was gone"
		} else if !list.Equal(wanted[port]) {
			drift = describeChange(wanted[port], list)
		}
		// An edit can come before the next check does, and must not hide what that would have found.
		wasLost := port == s.spec.APIPort() && wasEnforced && (!exists || list.IsOpen() && !wanted[port].IsOpen())
		if drift != "" && (specUnchanged || wasLost) {
			s.warn(s.object, "APIAccessDrifted", fmt.Sprintf("The listener on port %d was changed in the cloud, and is being put back: %s", port, drift))
		}
	}
}

// explainRefusal returns an error if the cause of err is an Octavia that cannot filter.
func (s *clusterScope) explainRefusal(ctx context.Context, err error) error {
	const mend = "or remove allowedCIDRs and restricted"
	switch {
	case !s.spec.RestrictsAnyPort():
	case gophercloud.ResponseCodeIs(err, 501):
		return outcome.Block(reasonUnsupported, "provider %s cannot filter by source address; create the cluster with another, %s (%w)", s.balancer().Provider, mend, err)
	case gophercloud.ResponseCodeIs(err, 400):
		if recent, versionErr := s.cloud.Connection.LoadBalancerVersionAtLeast(ctx, 2, 12); versionErr == nil && !recent {
			return outcome.Block(reasonUnsupported, "Octavia before API 2.12 cannot filter by source address; have it upgraded, %s", mend)
		}
	}
	return nil
}

// checkComplete says why the planned lists, now in force, still fall short of the spec.
func (s *clusterScope) checkComplete(current []loadbalancer.Listener) error {
	for _, l := range current {
		if l.Ours && l.Disabled { // That may be somebody's emergency stop, so it is not undone.
			return outcome.Block(reasonListenerDisabled, "listener %s on port %d has been disabled, and admits nobody; enable it when that is no longer wanted", l.ID, l.Port)
		}
		if !l.Ours && s.spec.Restricted() {
			return outcome.Block(loadbalancer.ReasonForeignListener, "listener %s on port %d of the API's load balancer is not this cluster's, so the list does not cover it; "+
				"delete it, and use additionalPorts instead", l.ID, l.Port)
		}
	}
	skipped := s.access().Skipped
	for _, own := range s.access().Ports {
		skipped = slices.Concat(skipped, own.Skipped)
	}
	for _, entry := range skipped {
		if entry.Reason == string(allowlist.SkipLimit) {
			return outcome.Block(reasonTooManyEntries, "with what the cluster itself needs, the list has more than %d entries, so %s of %s is not admitted; "+
				"see status.apiAccess.skipped, and merge or remove entries", allowlist.Limit, entry.CIDR, strings.TrimSpace(entry.Source+" "+entry.Name))
		}
	}
	return nil
}
