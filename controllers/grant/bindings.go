package grant

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	"github.com/portcullis-capi/portcullis/controllers/internal/base"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/access/grant"
	"github.com/portcullis-capi/portcullis/internal/gateway/route"
	"github.com/portcullis-capi/portcullis/internal/gateway/workloadaccess"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// serve makes the workload cluster and the route match the live grants. Access
// is taken away before any is given, and at every point the route lists all
// that a group is bound to, and no group that its token may not impersonate.
func (s *scope) serve(ctx context.Context) error {
	wanted, before := s.wanted(), s.before()
	if err := s.withdraw(ctx); err != nil {
		return err
	}
	workload, next, err := s.connect(ctx)
	if err != nil {
		return err
	}
	if err := s.connections.watch(ctx, s.key, workload, wanted); err != nil {
		return s.unlessNew(err)
	}
	// The route and the finalizers are the record that there is something to remove.
	if s.stored.secret == nil {
		if err := s.storeRoute(ctx, next); err != nil {
			return err
		}
	}
	if err := s.setFinalizers(ctx, controllerutil.AddFinalizer, s.isLive); err != nil {
		return err
	}

	pruned, err := workload.Prune(ctx, wanted, before)
	if err != nil {
		return err
	}
	s.faults = maps.Clone(pruned.Faults)
	var groups []string
	next.Grants = nil
	for _, g := range s.grants {
		if s.isLive(g) {
			groups = append(groups, grant.Group(g.Name))
			next.Grants = append(next.Grants, route.Grant{Name: g.Name, UID: g.UID, Bindings: slices.Concat(wanted[g.Name], pruned.Stuck[g.Name])})
		}
	}
	account, err := workload.EnsureAccount(ctx, groups)
	if err != nil {
		return err
	}
	if err := s.storeWithToken(ctx, workload, next, account); err != nil {
		return err
	}
	for _, g := range next.Grants {
		if s.faults[g.Name], err = workload.Bind(ctx, pruned, g.Name, wanted[g.Name]); err != nil {
			return err
		}
	}
	return s.setFinalizers(ctx, controllerutil.RemoveFinalizer, func(g *infrav1alpha1.ClusterAccessGrant) bool {
		return !s.isLive(g) && s.faults[g.Name] == nil
	})
}

// tearDown closes the route, empties the workload cluster of all that is ours,
// and only then deletes the route and the grants' finalizers.
func (s *scope) tearDown(ctx context.Context) error {
	if s.stored.secret == nil && !slices.ContainsFunc(s.grants, hasFinalizer) {
		s.connections.close(s.key)
		return nil
	}
	before := s.before()
	if err := s.closeRoute(ctx); err != nil {
		return err
	}
	workload, _, err := s.connect(ctx)
	if err != nil {
		return err
	}
	pruned, err := workload.Prune(ctx, nil, before)
	if err != nil {
		return err
	}
	if err := workload.RemoveAccount(ctx); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(pruned.Faults)) {
		err = outcome.Worst(err, pruned.Faults[name])
	}
	if err != nil {
		return err
	}
	return s.abandon(ctx)
}

// abandon deletes the route and the grants' finalizers, and sends nothing to the workload cluster.
func (s *scope) abandon(ctx context.Context) error {
	s.connections.close(s.key)
	// A route that cannot be deleted must not keep a namespace from going.
	return outcome.Worst(s.deleteRoute(ctx), s.setFinalizers(ctx, controllerutil.RemoveFinalizer, hasFinalizer))
}

// keepFresh is all that is done for a paused cluster: those who have access keep it.
func (s *scope) keepFresh(ctx context.Context) error {
	defer s.connections.close(s.key)
	if !clusterspec.Of(&s.object.Spec).HasGateway() {
		return s.closeRoute(ctx)
	}
	return s.renewToken(ctx)
}

// renewToken changes nothing in the stored route but a token that is due.
func (s *scope) renewToken(ctx context.Context) error {
	if s.stored.Token == "" || s.now.Before(s.stored.renewal()) {
		return nil
	}
	workload, next, err := s.connect(ctx)
	if err != nil {
		return err
	}
	return s.storeWithToken(ctx, workload, next, next.AccountUID)
}

// storeWithToken stores a route, with a new token if the one that it has is old or void.
func (s *scope) storeWithToken(ctx context.Context, workload *workloadaccess.Cluster, next route.Route, account types.UID) error {
	good := next.Token != "" && next.AccountUID == account && bytes.Equal(next.CA, s.stored.CA) && s.now.Before(s.stored.renewal())
	if good {
		var err error
		if good, err = workload.Accepts(ctx, next.Token); err != nil {
			return err
		}
	}
	if !good {
		token, lifetime, err := workload.Token(ctx)
		if err != nil {
			return err
		}
		issued := s.now.UTC().Truncate(time.Second)
		next.Token, next.AccountUID, next.RenewAt, next.ExpiresAt = token, account, issued.Add(lifetime/2), issued.Add(lifetime)
	}
	return s.storeRoute(ctx, next)
}

func (s *scope) isLive(g *infrav1alpha1.ClusterAccessGrant) bool { return grant.Live(g, s.now) }

func (s *scope) wanted() workloadaccess.Grants {
	wanted := workloadaccess.Grants{}
	for _, g := range s.grants {
		if s.isLive(g) {
			wanted[g.Name] = grant.Bindings(&g.Spec)
		}
	}
	return wanted
}

// before has the bindings that are known to have been made, or may have been.
func (s *scope) before() workloadaccess.Grants {
	before := workloadaccess.Grants{}
	for _, g := range s.grants {
		if hasFinalizer(g) {
			before[g.Name] = grant.Bindings(&g.Spec)
		}
	}
	for _, g := range s.stored.Grants {
		before[g.Name] = append(before[g.Name], g.Bindings...)
	}
	return before
}

// hasFinalizer reports whether a grant has the finalizer, as it does while it may have bindings.
func hasFinalizer(g *infrav1alpha1.ClusterAccessGrant) bool {
	return controllerutil.ContainsFinalizer(g, infrav1alpha1.GrantFinalizer)
}

// annotateRevoked records a deletion where `clusterctl move` will see it.
func (s *scope) annotateRevoked(ctx context.Context) error {
	return s.editGrants(ctx,
		func(g client.Object) {
			annotations.AddAnnotations(g, map[string]string{infrav1alpha1.GrantRevokedAnnotation: ""})
		},
		func(g *infrav1alpha1.ClusterAccessGrant) bool { return !g.DeletionTimestamp.IsZero() })
}

func (s *scope) setFinalizers(ctx context.Context, change func(client.Object, string) bool, of func(*infrav1alpha1.ClusterAccessGrant) bool) error {
	return s.editGrants(ctx, func(g client.Object) { change(g, infrav1alpha1.GrantFinalizer) }, of)
}

func (s *scope) editGrants(ctx context.Context, change func(client.Object), of func(*infrav1alpha1.ClusterAccessGrant) bool) error {
	for i, g := range s.grants {
		if !of(g) {
			continue
		}
		changed := g.DeepCopy()
		change(changed)
		stored, err := base.Patch(ctx, s.Client, g, changed)
		if err != nil {
			return err
		}
		s.grants[i] = stored
	}
	return nil
}
