package controllers

import (
	"cmp"
	"context"
	"net/netip"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/cluster/access"
	"github.com/portcullis-capi/portcullis/controllers/internal/drift"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
)

// clusterScope is one reconcile of one OpenStackCluster.
type clusterScope struct {
	ownerScope[infrav1.OpenStackClusterStatus]
	object *infrav1.OpenStackCluster
	spec   clusterspec.Spec
	// cluster is the owner. It can be nil, except in reconcileNormal.
	cluster *clusterv1.Cluster
	nodes   nodes
	shared  shared

	// watch has the evidence, and storedAccess what the last status says of access.
	watch          *drift.Watch
	storedAccess   access.Stored
	maxEvidenceAge time.Duration
	// plan follows what the steps find. verdict is that of the pass's start until its end.
	plan    access.Plan
	verdict access.Verdict
	// lapsed says that the stored verdict claims more than the evidence supports, and suspended that nothing is watched.
	lapsed, suspended bool
	// unconnected is why the cloud cannot be worked on.
	unconnected error

	// routerNote is what discovery, in this pass, could not find out.
	routerNote string
	// priority is that of the next pass, if nothing else wakes it.
	priority int
}

// newScope returns a scope even with an error, so that status can say so.
func (r *clusterReconciler) newScope(ctx context.Context, object *infrav1.OpenStackCluster) (*clusterScope, error) {
	cluster, err := util.GetOwnerCluster(ctx, r.client, object.ObjectMeta)
	s := &clusterScope{object: object, spec: clusterspec.Of(&object.Spec), cluster: cluster, ownerScope: ownerScope[infrav1.OpenStackClusterStatus]{
		scope:     scope[infrav1.OpenStackClusterStatus]{reconciler: r.reconciler, self: object, status: &object.Status, stored: object.Status.DeepCopy()},
		deed:      deed{holder: object, record: &object.Status.ProvisioningStatus},
		finalizer: infrav1.ClusterFinalizer, identityRef: object.Spec.IdentityRef,
		builtBefore: cluster != nil && orZero(cluster.Status.Initialization.InfrastructureProvisioned),
	}}
	var ledger access.Ledger
	s.storedAccess, ledger = access.Parse(s.stored, s.spec.Ports())
	s.watch, s.lapsed = r.drift.Open(drift.Cluster{Object: object, Published: verdictIn(s.stored), Ledger: ledger})
	s.maxEvidenceAge = r.drift.MaxAge()
	s.survey = s.surveyCluster
	s.intent = func() any { return s.listsAsText() }
	// Everything else waits for the network, so a filter that finds none has built nothing.
	if reason := conditions.GetReason(object, infrav1.NetworkReadyCondition); !s.spec.ManagesNetwork() && s.status.Network == nil &&
		s.status.BastionSecurityGroup == nil && s.balancer().ID == "" && (reason == "NoMatch" || reason == "SeveralMatches") {
		s.startOver = func() {
			s.status.ExternalNetwork, s.status.APIServerLoadBalancer, s.status.FailureDomains = nil, nil, nil
		}
	}
	return s, cmp.Or(client.IgnoreNotFound(err), s.readNodes(ctx), s.readShared(ctx))
}

func (s *clusterScope) owner() owner.Owner { return s.ownerIn(s.cluster, s.spec.Tags) }

// Any part of status can be missing. These return the zero value for one that is.

func (s *clusterScope) network() infrav1.NetworkStatusWithSubnets { return orZero(s.status.Network) }
func (s *clusterScope) balancer() infrav1.LoadBalancer            { return orZero(s.status.APIServerLoadBalancer) }
func (s *clusterScope) externalNetworkID() string                 { return orZero(s.status.ExternalNetwork).ID }

func (s *clusterScope) balancerNetwork() infrav1.NetworkStatusWithSubnets {
	return orZero(s.balancer().LoadBalancerNetwork)
}

func (s *clusterScope) balancerKnown() bool {
	return s.spec.HasLoadBalancer() && s.balancer().ID != "" && s.balancer().InternalIP != ""
}

// editBalancer returns the load balancer's status, to write to.
func (s *clusterScope) editBalancer() *infrav1.LoadBalancer {
	if s.status.APIServerLoadBalancer == nil {
		s.status.APIServerLoadBalancer = &infrav1.LoadBalancer{}
	}
	return s.status.APIServerLoadBalancer
}

func prefixesOf(network infrav1.NetworkStatusWithSubnets) []netip.Prefix {
	var prefixes []netip.Prefix
	for _, subnet := range network.Subnets {
		if prefix, err := netip.ParsePrefix(subnet.CIDR); err == nil {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes
}
