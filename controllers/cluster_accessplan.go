package controllers

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/cluster/access"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/openstack/securitygroup"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

var errAddressesUnknown = waitFor("the network's addresses, which neither status nor the listeners record")

// replan makes the plan from what the steps have found so far.
func (s *clusterScope) replan() {
	s.plan = s.watch.Plan(access.Inputs{
		Subject: s.subject(), Spec: s.spec, Shared: s.shared.Entries, Discovery: s.discovery(),
		Hosted: s.hosted(), Withheld: s.withheld(), Stored: s.storedAccess,
		ManagementCIDRs: s.options.ManagementCIDRs, FilteringProviders: s.options.FilteringProviders, MaxAge: s.maxEvidenceAge,
	})
}

func (s *clusterScope) subject() access.Subject {
	lb := s.balancer()
	subject := access.Subject{
		Mark: s.mark(), Serving: s.reachable(), Provisioned: s.established(), Deleting: !s.object.DeletionTimestamp.IsZero(),
		Provider: lb.Provider, VIP: addressOf(lb.InternalIP), Groups: s.groupIDs(), Nodes: s.nodes.All,
	}
	if s.balancerKnown() {
		subject.BalancerID = lb.ID
	}
	if s.spec.HasFloatingIP() {
		subject.Endpoint = &access.Endpoint{Address: cmp.Or(s.floatingAddress(), addressOf(lb.IP)), Description: s.owner().Description(apiFloatingIPRole)}
	}
	if bastion := orZero(s.status.Bastion); s.spec.HasBastion() {
		subject.Bastion = &access.Node{}
		for _, port := range orZero(bastion.Resources).Ports {
			subject.Bastion.PortIDs = append(subject.Bastion.PortIDs, port.ID)
		}
		if address := addressOf(bastion.FloatingIP); address.IsValid() {
			subject.Bastion.FloatingIPs = []netip.Addr{address}
		}
	}
	return subject
}

func (s *clusterScope) groupIDs() securitygroup.IDs {
	return securitygroup.IDs{
		securitygroup.ControlPlane: orZero(s.status.ControlPlaneSecurityGroup).ID,
		securitygroup.Worker:       orZero(s.status.WorkerSecurityGroup).ID,
		securitygroup.Bastion:      s.bastionGroupID(),
	}
}

func (s *clusterScope) discovery() access.Discovery {
	found := access.Discovery{
		Subnets: prefixesOf(s.network()), BalancerSubnets: prefixesOf(s.balancerNetwork()), Routers: hostsOf(s.status.DiscoveredRouterIPs),
		Management: hostsOf(s.shared.ManagementIPs), ManagementCluster: s.options.ManagementCluster.String(),
		Incomplete: map[allowlist.Source]bool{
			allowlist.Management: s.options.ManagementCluster.Name != "" && len(s.shared.ManagementIPs) == 0,
			allowlist.Subnet:     !s.subnetsKnown(),
			allowlist.Router:     s.routersUnknown(),
			allowlist.Node:       s.nodes.Incomplete,
		},
	}
	if bastion := orZero(s.status.Bastion); s.spec.HasBastion() {
		found.BastionFixedIP = hostsOf([]string{bastion.IP})
		found.Incomplete[allowlist.Bastion] = bastion.FloatingIP == "" && s.status.Checksums[bastionStepName] == ""
	}
	return found
}

func (s *clusterScope) routersUnknown() bool {
	return len(s.status.DiscoveredRouterIPs) == 0 && !s.pass.Settled(s.routerStep())
}

// replanFromCloud makes the plan again with what the cloud has recorded. It waits if the
// plan could lock the nodes out for want of addresses that discovery has not yet been asked for.
func (s *clusterScope) replanFromCloud() error {
	evidence := s.watch.Evidence()
	untried := func(step steps.Step) bool { return errors.Is(s.pass.Result(step), steps.ErrPending) }
	if s.spec.RestrictsAnyPort() && len(s.plan.Recorded(evidence, allowlist.Subnet)) == 0 &&
		(!s.subnetsKnown() && untried(s.networkStep()) || len(s.status.DiscoveredRouterIPs) == 0 && untried(s.routerStep())) {
		return errAddressesUnknown
	}
	s.replan()
	s.storedAccess = s.storedAccess.With(s.plan) // A write outdates the reading that has the record.
	if s.routersUnknown() {
		for _, entry := range s.plan.Discovered {
			if entry.Source == allowlist.Router {
				s.status.DiscoveredRouterIPs = append(s.status.DiscoveredRouterIPs, entry.Prefix.Addr().String())
			}
		}
	}
	return nil
}

// listsAsText returns the planned lists in a form that can be compared.
func (s *clusterScope) listsAsText() (texts []string) {
	for _, port := range s.plan.Ports {
		texts = append(texts, fmt.Sprint(port.List.IsOpen(), port.List.Prefixes()))
	}
	return texts
}

// hosted reports whether the API may be served somewhere other than on the cluster's nodes.
func (s *clusterScope) hosted() bool {
	if s.spec.HasLoadBalancer() || s.spec.HasFloatingIP() {
		return false
	}
	address := addressOf(cmp.Or(s.spec.APIServerFixedIP, s.spec.Endpoint().Host))
	return s.spec.HostedBy(orZero(s.cluster).Spec.ControlPlaneRef.Kind) ||
		s.subnetsKnown() && !slices.ContainsFunc(prefixesOf(s.network()), func(subnet netip.Prefix) bool { return subnet.Contains(address) })
}

// withheld says why even a list that is in force is not to be claimed.
func (s *clusterScope) withheld() error {
	if !s.object.DeletionTimestamp.IsZero() && len(s.nodes.Holding) == 0 {
		return outcome.Wait(clusterv1.DeletingReason, "the cluster's load balancer is being deleted; until it is gone, the list is still applied")
	}
	return withheldByTopology(s.cluster)
}

// withheldByTopology says why an edit of a Cluster's variables may not have reached its OpenStackCluster.
func withheldByTopology(cluster *clusterv1.Cluster) error {
	if cluster == nil || !cluster.Spec.Topology.IsDefined() {
		return nil
	}
	if !cluster.DeletionTimestamp.IsZero() {
		return outcome.Wait(infrav1.TopologyNotReconciledReason, "the list in this spec is in force, but Cluster %s is being deleted, so an edit of its variables no longer arrives; "+
			"to change the list, patch this OpenStackCluster", cluster.Name)
	}
	topology := orZero(conditions.Get(cluster, clusterv1.ClusterTopologyReconciledCondition))
	if topology.Reason != clusterv1.ClusterTopologyReconciledFailedReason && topology.Reason != clusterv1.ClusterTopologyReconciledClusterClassNotReconciledReason {
		return nil
	}
	return outcome.Wait(infrav1.TopologyNotReconciledReason, "the list in this spec is in force, but Cluster API cannot apply the topology of Cluster %s, "+
		"so an edit of the list there may not have arrived: %s", cluster.Name, topology.Message)
}

func hostsOf(addresses []string) []netip.Prefix {
	var prefixes []netip.Prefix
	for _, text := range addresses {
		if addr := addressOf(text); addr.IsValid() {
			prefixes = append(prefixes, allowlist.Host(addr))
		}
	}
	return prefixes
}
