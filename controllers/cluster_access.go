package controllers

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/cluster/access"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/openstack/connection"
	"github.com/portcullis-capi/portcullis/internal/openstack/loadbalancer"
	"github.com/portcullis-capi/portcullis/internal/openstack/network"
	"github.com/portcullis-capi/portcullis/internal/openstack/securitygroup"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// accessStep makes the writes that the plan asks for, to the listeners or to the
// control plane's group. Whether the lists are then in force is for the verdict to say.
func (s *clusterScope) accessStep() steps.Step {
	return steps.Step{
		Name: "access",
		// With the generation, an edit that is undone before its result was stored is not taken for no change at all.
		State: func() []any { return []any{s.object.Generation, s.plan.Checksum} },
		Needs: func() error {
			switch {
			case s.plan.Invalid != nil, s.plan.Enforcer == "" && (s.plan.Unsupported != nil || !s.spec.HasLoadBalancer()):
				return nil //nolint:nilerr // The step runs, and reports the refusal.
			case s.spec.HasLoadBalancer() && !s.balancerKnown():
				return waitFor("the load balancer")
			case s.reachable():
			case s.spec.HasLoadBalancer() && !s.pass.Settled(s.loadBalancerStep()):
				return waitFor("the load balancer")
			case !s.pass.Settled(s.routerStep()):
				return waitFor("the routers' addresses, without which the nodes would be locked out")
			case s.plan.GroupEnforces() && s.status.ControlPlaneSecurityGroup == nil:
				return waitFor("the control plane's security group")
			}
			return nil
		},
		Run: s.applyLists,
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
		s.replan()
	}
	return s.balancerKnown()
}

func (s *clusterScope) applyLists(ctx context.Context) error {
	if s.plan.Invalid != nil {
		return s.plan.Invalid
	}
	if s.plan.Enforcer == "" && s.plan.Unsupported != nil {
		return s.plan.Unsupported
	}
	// The group comes first: a listener on ovn is open from the moment that it exists.
	if s.plan.GroupEnforces() {
		if err := s.applyToGroup(ctx); err != nil {
			return err
		}
		if err := cmp.Or(s.plan.Unsupported, s.checkNewGroupFilters(ctx)); err != nil {
			return err
		}
	}
	if s.spec.HasLoadBalancer() {
		if err := s.applyToListeners(ctx); err != nil {
			return err
		}
	}
	if s.plan.Unsupported != nil {
		return s.plan.Unsupported
	}

	// The last manager's unanswered writes are known only by the note that it left.
	unanswered := s.mayBeUndone() || s.pass.Late.IsNew() && s.watch.Evidence().Ledger.Unanswered
	s.watch.Note(func(ledger access.Ledger) access.Ledger {
		ledger.Unanswered = unanswered
		return ledger.Applied(s.plan)
	})
	if unanswered {
		return access.ErrEarlierChange
	}
	return nil
}

// mayBeUndone reports whether an older list may yet land.
func (s *clusterScope) mayBeUndone() bool {
	return s.pass.Late.MayUndo(connection.Listeners) || s.plan.GroupEnforces() && s.pass.Late.MayUndo(connection.SecurityGroupRules)
}

// readGroup reads the control plane's group, and takes that as evidence.
func (s *clusterScope) readGroup(ctx context.Context) (group *securitygroup.Group, err error) {
	err = s.watch.ReadGroup(ctx, func() (*securitygroup.Group, error) {
		neutron, err := s.cloud.Connection.Network(ctx)
		if err == nil {
			group, err = securitygroup.ReadControlPlane(ctx, neutron, s.owner(), s.groupIDs()[securitygroup.ControlPlane])
		}
		return group, err
	})
	return group, err
}

func (s *clusterScope) applyToGroup(ctx context.Context) error {
	group, err := s.readGroup(ctx)
	if err != nil {
		return err
	}
	if group == nil {
		s.status.ControlPlaneSecurityGroup = nil
		return errAddressesUnknown
	}
	if err := s.replanFromCloud(); err != nil {
		return err
	}
	change := access.GroupChange(s.plan, group)
	if change.IsEmpty() {
		return nil
	}
	neutron, err := s.cloud.Connection.Network(ctx)
	if err != nil {
		return err
	}
	err = change.Apply(ctx, neutron, s.plan.Discovered, s.witness(s.accessStep()))
	s.watch.Outdate(access.ControlPlaneGroup)
	if s.pass.Unsettle(s.accessStep()); err != nil {
		return err
	}
	_, err = s.readGroup(ctx)
	return err
}

// checkNewGroupFilters keeps a new cluster from getting an address if its group would keep nobody out.
func (s *clusterScope) checkNewGroupFilters(ctx context.Context) error {
	if s.reachable() || !s.spec.RestrictsAnyPort() {
		return nil
	}
	if err := access.CheckUsersRules(s.plan); err != nil {
		return err
	}
	neutron, err := s.cloud.Connection.Network(ctx)
	if err != nil {
		return err
	}
	filtered, err := network.Filtered(ctx, neutron, s.network().ID)
	if err == nil && !filtered {
		return outcome.Block(infrav1.EnforcementUnsupportedReason, "%s, and port security is off on network %s, so nothing can enforce the list; "+
			"use a network with port security, or remove allowedCIDRs and restricted", s.plan.WhyNoListener(), s.network().ID)
	}
	return err
}

// applyToListeners makes at most one write, and returns nil once none is left to make.
func (s *clusterScope) applyToListeners(ctx context.Context) error {
	var octavia *gophercloud.ServiceClient
	var listeners []loadbalancer.Listener
	err := s.watch.ReadListeners(ctx, func() (_ []loadbalancer.Listener, err error) {
		if octavia, err = s.cloud.Connection.LoadBalancer(ctx); err == nil {
			listeners, err = loadbalancer.Listeners(ctx, octavia, s.plan.BalancerID)
		}
		return listeners, err
	})
	if err == nil && !s.plan.GroupEnforces() {
		err = s.replanFromCloud()
	}
	for err == nil {
		ledger := s.watch.Evidence().Ledger
		var write access.ListenerWrite
		switch write, err = access.NextListenerWrite(s.plan, listeners, ledger, time.Now()); write.Verb {
		case access.Nothing:
			return err
		case access.Confirm:
			var poolWritten bool
			if poolWritten, err = loadbalancer.PoolWrittenSince(ctx, octavia, write.Listener, write.Receipt); err == nil {
				s.watch.Note(func(ledger access.Ledger) access.Ledger { return ledger.Ended(write.Port, poolWritten, time.Now()) })
			}
		default:
			s.pass.Unsettle(s.accessStep())
			err = s.watch.Send(write, func() (loadbalancer.Receipt, error) { return s.sendToListener(ctx, octavia, write) })
			err = cmp.Or(s.explainRefusal(ctx, err), err, access.Applying(write.Port))
		}
	}
	if gophercloud.ResponseCodeIs(err, 404) {
		s.pass.Unsettle(s.loadBalancerStep())
	}
	return err
}

func (s *clusterScope) sendToListener(ctx context.Context, octavia *gophercloud.ServiceClient, write access.ListenerWrite) (loadbalancer.Receipt, error) {
	switch write.Verb {
	case access.Create:
		s.pass.Unsettle(s.poolsStep()) // A new listener has no pool.
		return loadbalancer.CreateListener(ctx, octavia, s.owner(), s.plan.BalancerID, write.Port, write.List, s.plan.Discovered)
	case access.Delete:
		return loadbalancer.Receipt{}, loadbalancer.DeleteListener(ctx, octavia, s.plan.BalancerID, write.Listener)
	default:
		return loadbalancer.UpdateListener(ctx, octavia, s.plan.BalancerID, write.Listener, write.List, s.plan.Discovered)
	}
}

// explainRefusal returns an error if the cause of err is an Octavia that cannot filter.
func (s *clusterScope) explainRefusal(ctx context.Context, err error) error {
	const fix = "or remove allowedCIDRs and restricted"
	switch {
	case !s.spec.RestrictsAnyPort():
	case gophercloud.ResponseCodeIs(err, 501):
		return outcome.Block(infrav1.EnforcementUnsupportedReason, "provider %s cannot filter by source address; create the cluster with another, %s (%w)", s.plan.Provider, fix, err)
	case gophercloud.ResponseCodeIs(err, 400):
		if recent, versionErr := s.cloud.Connection.LoadBalancerVersionAtLeast(ctx, 2, 12); versionErr == nil && !recent {
			return outcome.Block(infrav1.EnforcementUnsupportedReason, "Octavia before API 2.12 cannot filter by source address; have it upgraded, %s", fix)
		}
	}
	return nil
}
