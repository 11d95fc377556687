package migrate

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/migrate/capo"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// CAPO opens capoAPIPort on the nodes, whatever port the API has.
const (
	capoAPIPort = 6443
	bastionPort = 22
)

const listField = "spec.apiServerLoadBalancer.allowedCIDRs"

var everyIPv4 = netip.PrefixFrom(netip.IPv4Unspecified(), 0)

// AccessChange is a difference in who can connect.
type AccessChange struct {
	// Reason is one word, for scripts.
	Reason string `json:"reason"`
	Who    string `json:"who"`
	To     string `json:"to"`
	Ports  []int  `json:"ports,omitempty"`
	Why    string `json:"why"`
}

// accessPlanner compares what CAPO enforces on a cluster with what Portcullis will.
type accessPlanner struct {
	*ClusterPlan
	key     objectKey
	cluster *infrav1.OpenStackCluster
	owner   *unstructured.Unstructured
}

func (a accessPlanner) spec() clusterspec.Spec { return clusterspec.Of(&a.cluster.Spec) }

func (a accessPlanner) balancer() infrav1.LoadBalancer {
	return ptr.Deref(a.cluster.Status.APIServerLoadBalancer, infrav1.LoadBalancer{})
}

func (a accessPlanner) listed() allowlist.List { return rangesOf(a.spec().LoadBalancer().AllowedCIDRs) }

// rangesOf skips bad entries, as CAPO does.
func rangesOf(texts []string) allowlist.List {
	var prefixes []netip.Prefix
	for _, text := range texts {
		if prefix, err := allowlist.Parse(text); err == nil {
			prefixes = append(prefixes, prefix)
		}
	}
	return allowlist.Only(prefixes...)
}

func outsiders(list allowlist.List) string {
	return "everyone outside " + strings.Join(append(allowlist.Strings(list.Prefixes()), "the cluster's own addresses"), ", ")
}

// ownAddresses returns the addresses that both providers add to a list.
func (a accessPlanner) ownAddresses() []string {
	status := a.cluster.Status
	bastion := ptr.Deref(status.Bastion, infrav1.BastionStatus{})
	texts := append([]string{bastion.IP, bastion.FloatingIP}, ptr.Deref(status.Router, infrav1.Router{}).IPs...)
	return slices.Concat(texts, subnetsOf(status.Network), subnetsOf(a.balancer().LoadBalancerNetwork))
}

func subnetsOf(network *infrav1.NetworkStatusWithSubnets) (cidrs []string) {
	for _, subnet := range ptr.Deref(network, infrav1.NetworkStatusWithSubnets{}).Subnets {
		cidrs = append(cidrs, subnet.CIDR)
	}
	return cidrs
}

func (a accessPlanner) compare() {
	spec := a.spec()
	if spec.ManagedSecurityGroups != nil && !slices.Contains(spec.Ports(), capoAPIPort) {
		a.Loses = append(a.Loses, AccessChange{"UnusedPortCloses", "everyone", "the control-plane nodes", []int{capoAPIPort},
			"CAPO opens this port whatever the API's is, and Portcullis opens the API's"})
	}
	if a.Restricted = spec.Restricted(); !a.Restricted {
		a.compareOpen()
		return
	}
	for _, entry := range spec.LoadBalancer().AllowedCIDRs {
		if _, err := allowlist.Parse(entry); err != nil {
			a.Loses = append(a.Loses, AccessChange{"EntryDropped", fmt.Sprintf("whoever %q was meant for", entry), "the API", spec.Ports(),
				"CAPO drops this entry, so no list admits them; fix it to let them in, or remove it"})
		}
	}
	switch {
	case !spec.HasLoadBalancer():
		a.compareIgnored("there is no load balancer")
	case strings.EqualFold(spec.LoadBalancer().Provider, "ovn"):
		a.compareIgnored("the provider is ovn")
	default:
		a.compareListener()
	}
	if spec.HasBastion() && !a.listed().Covers(everyIPv4) {
		a.Loses = append(a.Loses, AccessChange{"BastionCloses", outsiders(a.listed()), "the bastion", []int{bastionPort},
			"CAPO leaves SSH open to any source, and Portcullis gives it the API's list"})
	}
}

func (a accessPlanner) compareOpen() {
	spec := a.spec()
	if inForce := a.balancer().AllowedCIDRs; len(inForce) > 0 && !rangesOf(inForce).Covers(everyIPv4) {
		a.block(a.key, listField, "it is empty, but CAPO last reported %s in force, and adoption never opens an API; write the list that you want, or 0.0.0.0/0", strings.Join(inForce, ", "))
	}
	if spec.ManagedSecurityGroups != nil && spec.APIPort() != capoAPIPort && !slices.Contains(spec.LoadBalancer().AdditionalPorts, int32(spec.APIPort())) { //nolint:gosec // Ports fit.
		a.Gains = append(a.Gains, AccessChange{"APIPortOpens", "everyone who can reach them", "the control-plane nodes", []int{spec.APIPort()},
			"the cluster has no list, and Portcullis opens the API's real port"})
	}
	if !slices.ContainsFunc(subnetsOf(a.cluster.Status.Network), func(cidr string) bool { return strings.Contains(cidr, ":") }) {
		return
	}
	const why = "the cluster has no list and an IPv6 subnet, and CAPO's rules are for IPv4 alone"
	if spec.ManagedSecurityGroups != nil {
		a.Gains = append(a.Gains, AccessChange{"IPv6Opens", "every IPv6 address that can reach them", "the control-plane nodes", spec.Ports(), why})
	}
	if spec.HasBastion() {
		a.Gains = append(a.Gains, AccessChange{"IPv6Opens", "every IPv6 address that can reach it", "the bastion", []int{bastionPort}, why})
	}
}

// compareIgnored is for a list that CAPO ignores, and that only the control plane's security group can enforce.
func (a accessPlanner) compareIgnored(because string) {
	const cannot = "CAPO ignores the list since %s, and Portcullis could not enforce it either, since %s"
	switch spec := a.spec(); {
	case a.hosted():
		a.block(a.key, listField, cannot, because, "the control plane is hosted elsewhere; restrict it there, and remove the list")
	case ptr.Deref(spec.DisablePortSecurity, false):
		a.block(a.key, listField, cannot, because, "port security is off; remove the list")
	case spec.ManagedSecurityGroups == nil:
		a.block(a.key, listField, cannot, because, "the security groups are not managed; add managedSecurityGroups and replace the control plane's machines, or remove the list")
	case !a.listed().Covers(everyIPv4):
		a.Loses = append(a.Loses, AccessChange{"ListIgnored", outsiders(a.listed()), "the API", spec.Ports(),
			"CAPO ignores the list since " + because + ", and Portcullis enforces it in the security group"})
	}
}

func (a accessPlanner) hosted() bool {
	return a.owner != nil && a.spec().HostedBy(stringIn(a.owner, "spec", "controlPlaneRef", "kind"))
}

func (a accessPlanner) compareListener() {
	spec, listed := a.spec(), a.listed()
	if reported := a.balancer().AllowedCIDRs; len(reported) > 0 {
		a.compareRanges(rangesOf(reported))
	} else if !listed.Covers(everyIPv4) {
		a.Loses = append(a.Loses, AccessChange{"ListNotInForce", outsiders(listed), "the API", spec.Ports(),
			"CAPO reports no list in force, as where the cloud's default provider is ovn, and Portcullis will enforce it or say that it cannot"})
	}
	if spec.ManagedSecurityGroups != nil {
		a.Loses = append(a.Loses, AccessChange{"NodePortsClose", "whoever bypasses the load balancer from outside the cluster's subnets", "the control-plane nodes", spec.Ports(),
			"CAPO leaves these ports open to any source, and Portcullis closes them while there is a list"})
	}
}

// compareRanges compares the list that CAPO reports on the listeners with the one that Portcullis will put there.
func (a accessPlanner) compareRanges(inForce allowlist.List) {
	ports, wanted := a.spec().Ports(), rangesOf(append(a.ownAddresses(), a.spec().LoadBalancer().AllowedCIDRs...))
	for _, prefix := range inForce.Prefixes() {
		if !wanted.Covers(prefix) {
			a.Loses = append(a.Loses, AccessChange{"RangeNotInSpec", prefix.String(), "the API", ports,
				"CAPO has it in force, but the spec does not list all of it; add it there to keep it"})
		}
	}
	address, _ := netip.ParseAddr(a.balancer().InternalIP)
	for _, prefix := range a.listed().Prefixes() {
		if prefix.Addr().Is6() == address.Is6() && !inForce.Covers(prefix) {
			a.Gains = append(a.Gains, AccessChange{"EntryNotInForce", prefix.String(), "the API", ports, "the spec lists it, but CAPO does not have it in force"})
		}
	}
	if !inForce.Covers(everyIPv4) {
		a.Gains = append(a.Gains, AccessChange{"AutomaticEntries", "the management ranges, and any floating IPs of the nodes", "the API", ports, "Portcullis adds them to every list"})
	}
}

// addMisspeltLists reports a list that was written as allowedCidrs. CAPO pruned it, so it shows only
// in a ClusterClass's patches and in kubectl's last-applied annotation.
func (p planner) addMisspeltLists(c *ClusterPlan, cluster plannedObject, owner *unstructured.Unstructured) {
	sources := []plannedObject{cluster}
	if class := p.classOf(owner); class.stored != nil {
		if activates := class.findings.Has(capo.ActivatesList); activates && c.Restricted {
			c.block(keyOf(class.stored), "spec.patches", "they write allowedCidrs, which CAPO prunes; once fixed, it would replace the list that this cluster has; correct or remove that patch")
		} else if activates {
			c.Restricted = true
			c.Loses = append(c.Loses, AccessChange{"ListMisspelt", "everyone outside the list that " + keyOf(class.stored).String() + " patches in", "the API, the nodes and any bastion", nil,
				"the class writes allowedCidrs, which CAPO prunes; the move fixes the spelling, so the list comes into force wherever that patch applies"})
		}
		for _, variable := range capo.MisspeltVariables(class.stored, owner) {
			c.block(keyOf(owner), "spec.topology.variables", "variable %s has a field allowedCidrs, which CAPO ignored and Portcullis refuses; remove it, or rename it to allowedCIDRs, which brings the list into force", variable)
		}
		name := cmp.Or(stringIn(class.stored, "spec", "infrastructure", "templateRef", "name"), stringIn(class.stored, "spec", "infrastructure", "ref", "name"))
		sources = append(sources, p.objects[objectKey{capo.ClusterTemplateKind, class.stored.GetNamespace(), name}])
	}
	for _, source := range sources {
		if list := misspeltList(source.stored); len(list) > 0 {
			c.Restricted = true
			c.Loses = append(c.Loses, AccessChange{"ListPruned", outsiders(rangesOf(list)), "the API, the nodes and any bastion", nil,
				"the manifest of " + keyOf(source.stored).String() + " writes allowedCidrs, which CAPO pruned; Portcullis refuses that manifest, and the list comes into force when you apply it converted"})
		}
	}
}

func (p planner) classOf(owner *unstructured.Unstructured) plannedObject {
	if owner == nil {
		return plannedObject{}
	}
	topology := func(fields ...string) string {
		return stringIn(owner, append([]string{"spec", "topology"}, fields...)...)
	}
	return p.objects[objectKey{
		clusterv1.ClusterClassKind,
		cmp.Or(topology("classRef", "namespace"), topology("classNamespace"), owner.GetNamespace()),
		cmp.Or(topology("classRef", "name"), topology("class")),
	}]
}

func misspeltList(stored *unstructured.Unstructured) []string {
	var applied unstructured.Unstructured
	if stored == nil || applied.UnmarshalJSON([]byte(stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation])) != nil {
		return nil
	}
	converted, findings := capo.Convert(&applied)
	if !findings.Has(capo.ActivatesList) {
		return nil
	}
	list, _, _ := unstructured.NestedStringSlice(converted.Object, balancerPath(stored.GetKind(), ownVersion, "allowedCIDRs")...)
	return list
}
