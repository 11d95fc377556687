package controllers

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/access/grant"
	"github.com/portcullis-capi/portcullis/internal/gateway/route"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// gatewayReconciler keeps what the gateway needs for a Cluster: its route, its
// account in the workload cluster, and the bindings of all its grants. It has
// a queue of its own, so a workload cluster that hangs delays no allow-list.
type gatewayReconciler struct {
	reconciler
	// routes reads and writes the gateway's namespace. It is nil if there is no gateway.
	routes  *reconciler
	dialer  route.Dialer
	links   links
	reports *gatewayReports
}

// gatewayScope is one reconcile of one Cluster's name. The Cluster need not exist.
type gatewayScope struct {
	*gatewayReconciler
	key client.ObjectKey
	now time.Time
	// cluster and object, its OpenStackCluster, can be nil. They are the cache's own.
	cluster *clusterv1.Cluster
	object  *infrav1.OpenStackCluster
	grants  []*infrav1alpha1.ClusterAccessGrant
	stored  storedRoute
	// faults are those of single grants, by name.
	faults map[string]error
}

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=clusteraccessgrants,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=clusteraccessgrants/status,verbs=patch

func (r *gatewayReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	s := &gatewayScope{gatewayReconciler: r, key: req.NamespacedName, now: time.Now()}
	if err := cmp.Or(s.readRoute(ctx), s.readCluster(ctx), s.readGrants(ctx)); err != nil {
		return ctrl.Result{}, err
	}
	if s.someoneElses() {
		r.links.forget(s.key)
		r.reports.drop(s.key)
		return ctrl.Result{}, nil
	}

	// The time is for the workload cluster. Status is written even when that has run out.
	limited, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	standing, failure := s.act(limited)
	err := failure
	if !lostRace(failure) {
		s.reportCluster(ctx, standing, failure)
		err = s.reportGrants(ctx, standing, failure)
	}
	if lostRace(err) {
		return ctrl.Result{RequeueAfter: 50 * time.Millisecond}, nil
	}
	return resultAfter(s.next(ctx, failure), err)
}

// act returns why the cluster is not to be served, if it is not, and what failed.
func (s *gatewayScope) act(ctx context.Context) (standing, failure error) {
	if standing = s.absence(ctx); standing != nil {
		return standing, s.abandon(ctx)
	}
	if err := s.stampRevoked(ctx); err != nil {
		return nil, err
	}
	if s.stored.Cluster != "" && s.stored.InfrastructureUID != s.object.UID { // An earlier cluster had the name.
		if err := s.deleteRoute(ctx); err != nil {
			return nil, err
		}
	}
	if isPaused(s.cluster, s.object) {
		return outcome.Wait(clusterv1.PausedReason, "while the cluster is paused, its bindings are neither changed nor checked"), s.keepFresh(ctx)
	}
	switch {
	case !clusterspec.Of(&s.object.Spec).HasGateway():
		standing = outcome.Block("GatewayDisabled", "the gateway is off for this cluster; set spec.gateway in OpenStackCluster %s", s.object.Name)
	case s.routes == nil:
		standing = outcome.Block(reasonNotInstalled, "this management cluster has no gateway; its operator can install one, and give the manager --gateway-url")
	default:
		if failure = s.serve(ctx); failure != nil && !lostRace(failure) {
			// A change that cannot be made must not end what is already in place.
			failure = outcome.Worst(failure, s.renewToken(ctx))
		}
		return nil, failure
	}
	return standing, s.tearDown(ctx)
}

func (s *gatewayScope) readGrants(ctx context.Context) error {
	var grants infrav1alpha1.ClusterAccessGrantList
	if err := s.client.List(ctx, &grants, client.InNamespace(s.key.Namespace), client.MatchingFields{clusterIndex: s.key.Name}); err != nil {
		return err
	}
	for i := range grants.Items {
		s.grants = append(s.grants, &grants.Items[i])
	}
	slices.SortFunc(s.grants, func(a, b *infrav1alpha1.ClusterAccessGrant) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

func (s *gatewayScope) readCluster(ctx context.Context) error {
	cluster, object := &clusterv1.Cluster{}, &infrav1.OpenStackCluster{}
	if err := s.client.Get(ctx, s.key, cluster, client.UnsafeDisableDeepCopy); err != nil {
		return client.IgnoreNotFound(err)
	}
	s.cluster = cluster
	for _, req := range infrastructureOf(ctx, cluster) {
		if err := s.client.Get(ctx, req.NamespacedName, object, client.UnsafeDisableDeepCopy); err != nil {
			return client.IgnoreNotFound(err)
		}
		// Any Cluster can name another's. But kubectl replace drops the owner for a moment.
		if owner := clusterNameOf(object); owner == cluster.Name || owner == "" && object.UID == s.stored.InfrastructureUID {
			s.object = object
		}
	}
	return nil
}

// someoneElses applies --watch-filter. A cluster's grants are kept together, so they follow its label.
func (s *gatewayScope) someoneElses() bool {
	if s.object != nil {
		return s.filteredOut(s.object)
	}
	// What is left of a cluster is anyone's to remove. The rest is new, and is for the manager that it names.
	s.grants = slices.DeleteFunc(s.grants, func(g *infrav1alpha1.ClusterAccessGrant) bool {
		return s.filteredOut(g) && (s.cluster == nil || s.filteredOut(s.cluster)) && !holding(g) && g.Status.Group == ""
	})
	return false
}

// absence says why there is no workload cluster to go to, if there is none.
// It comes before pause: nothing in that cluster is touched, so a move is safe.
func (s *gatewayScope) absence(ctx context.Context) error {
	switch {
	case s.cluster == nil:
		return outcome.Wait(reasonWaitingForCluster, "waiting for a Cluster named %s in this namespace", s.key.Name)
	case !s.cluster.DeletionTimestamp.IsZero(), s.object != nil && !s.object.DeletionTimestamp.IsZero():
		return outcome.Wait("ClusterDeleting", "the cluster is being deleted")
	case s.cluster.Spec.InfrastructureRef.IsDefined() && infrastructureOf(ctx, s.cluster) == nil:
		return outcome.Block(reasonUnsupportedCluster, "the gateway serves only a Cluster whose infrastructure is an OpenStackCluster")
	case s.object == nil:
		return outcome.Wait(reasonWaitingForCluster, "waiting for Cluster %s to have an OpenStackCluster of its own", s.key.Name)
	case annotations.IsExternallyManaged(s.object):
		return outcome.Block(reasonUnsupportedCluster, "OpenStackCluster %s is externally managed, so the provider does not know its address", s.object.Name)
	}
	return nil
}

// next is the time until something is due: a retry, an expiry or the token's renewal.
func (s *gatewayScope) next(ctx context.Context, failure error) time.Duration {
	var due []time.Time
	retry := failure
	for _, fault := range s.faults {
		if !outcome.Is(fault, outcome.Waiting) { // A watch sees that end.
			retry = outcome.Worst(retry, fault)
		}
	}
	retries := s.links.count(s.key, failure != nil, retry)
	switch {
	case retry != nil:
		ctrl.LoggerFrom(ctx).V(2).Info("The gateway's access is not yet as asked", "cause", retry.Error())
		// Nothing watches the kubeconfig, or tells of a server that is back.
		due = append(due, time.Now().Add(outcome.Delay(outcome.Pace(retry, 0, 20*time.Second), retries)))
	case s.stored.Token != "":
		due = append(due, s.stored.renewal())
	}
	for _, g := range s.grants {
		if g.Spec.ExpiresAt != nil && !grant.Expired(g, s.now) {
			due = append(due, g.Spec.ExpiresAt.Time)
		}
	}
	if len(due) == 0 {
		return 0
	}
	return max(timeUntil(slices.MinFunc(due, time.Time.Compare), time.Now()), time.Millisecond)
}
