package webhooks

import (
	"cmp"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

func listPath(spec *field.Path) *field.Path {
	return spec.Child("apiServerLoadBalancer", "allowedCIDRs")
}

func portListPath(spec *field.Path, i int) *field.Path {
	return spec.Child("apiServerLoadBalancer", "portAllowedCIDRs").Index(i)
}

// rangeList is a list of ranges, not yet parsed, with the path for its faults.
type rangeList struct {
	path *field.Path
	// rangeField is the field that holds an entry's range. It is empty if the entries are plain strings.
	rangeField string
	// port is set for a port's own list.
	port  int32
	texts []string
}

func (l rangeList) entryPath(i int) *field.Path {
	if l.rangeField == "" {
		return l.path.Index(i)
	}
	return l.path.Index(i).Child(l.rangeField)
}

// listsOf returns the cluster's list, then the ports' own.
func listsOf(path *field.Path, spec clusterspec.Spec) []rangeList {
	lists := []rangeList{{path: listPath(path), texts: spec.LoadBalancer().AllowedCIDRs}}
	for i, own := range spec.LoadBalancer().PortAllowedCIDRs {
		lists = append(lists, rangeList{path: portListPath(path, i).Child("allowedCIDRs"), port: own.Port, texts: own.AllowedCIDRs})
	}
	return lists
}

func checkEntries(lists ...rangeList) field.ErrorList {
	var faults field.ErrorList
	for _, list := range lists {
		for i, text := range list.texts {
			if _, err := allowlist.Parse(text); err != nil {
				faults = append(faults, invalid(list.entryPath(i), "%v", err)...)
			}
		}
	}
	return faults
}

func checkPortsListedOnce(path *field.Path, spec clusterspec.Spec) field.ErrorList {
	var faults field.ErrorList
	seen := sets.New[int32]()
	for i, own := range spec.LoadBalancer().PortAllowedCIDRs {
		if seen.Has(own.Port) {
			faults = append(faults, invalid(portListPath(path, i).Child("port"), "port %d has a list already; merge the two", own.Port)...)
		}
		seen.Insert(own.Port)
	}
	return faults
}

func checkListedPortsExist(path *field.Path, spec clusterspec.Spec) field.ErrorList {
	var faults field.ErrorList
	for i, own := range spec.LoadBalancer().PortAllowedCIDRs {
		switch path := portListPath(path, i).Child("port"); {
		case int(own.Port) == spec.APIPort():
			faults = append(faults, invalid(path, "%d is the API's own port; write its ranges in apiServerLoadBalancer.allowedCIDRs", own.Port)...)
		case !slices.Contains(spec.LoadBalancer().AdditionalPorts, own.Port):
			faults = append(faults, invalid(path, "%d is not among additionalPorts; add it there, or remove this list", own.Port)...)
		}
	}
	return faults
}

func validRanges(texts []string) []netip.Prefix {
	var prefixes []netip.Prefix
	for _, text := range texts {
		if prefix, err := allowlist.Parse(text); err == nil {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes
}

// addedRanges is what the controller will add to a Restricted list, as far as admission can know.
type addedRanges struct {
	ranges []netip.Prefix
	// routerUnknown reserves one entry for a router that has not been discovered yet.
	routerUnknown bool
	// bastionUnknown is how many entries to reserve for the bastion's IPv4 addresses that are not known yet.
	bastionUnknown int
}

func addedRangesOf(spec clusterspec.Spec, status infrav1.OpenStackClusterStatus, management []netip.Prefix) addedRanges {
	texts := slices.Clone(status.DiscoveredRouterIPs)
	for _, subnet := range spec.ManagedSubnets {
		texts = append(texts, subnet.CIDR)
	}
	lb := ptr.Deref(status.APIServerLoadBalancer, infrav1.LoadBalancer{})
	for _, network := range []*infrav1.NetworkStatusWithSubnets{status.Network, lb.LoadBalancerNetwork} {
		for _, subnet := range ptr.Deref(network, infrav1.NetworkStatusWithSubnets{}).Subnets {
			texts = append(texts, subnet.CIDR)
		}
	}
	for _, entry := range ptr.Deref(status.APIAccess, infrav1.APIAccessStatus{}).Entries {
		if slices.Contains([]allowlist.Source{allowlist.Node, allowlist.Management, allowlist.Endpoint}, allowlist.Source(entry.Source)) {
			texts = append(texts, entry.CIDR)
		}
	}
	bastion := bastionAddresses(spec, status)
	texts = append(texts, bastion...)
	return addedRanges{
		bastionUnknown: len(bastion) - len(validRanges(bastion)),
		ranges:         allowlist.Only(append(validRanges(texts), management...)...).Prefixes(),
		routerUnknown:  len(status.DiscoveredRouterIPs) == 0,
	}
}

// bastionAddresses has one item for each address of the bastion, empty while it is not known.
func bastionAddresses(spec clusterspec.Spec, status infrav1.OpenStackClusterStatus) []string {
	seen := ptr.Deref(status.Bastion, infrav1.BastionStatus{})
	switch {
	case !spec.HasBastion():
		return nil
	case !spec.HasExternalNetwork():
		return []string{seen.IP}
	}
	return []string{seen.IP, cmp.Or(spec.Bastion.FloatingIP, seen.FloatingIP)}
}

// checkLimits judges each list by itself, since each goes on its own listeners.
func checkLimits(path *field.Path, spec clusterspec.Spec, stored []rangeList, automatic addedRanges) field.ErrorList {
	var faults field.ErrorList
	for _, list := range listsOf(path, spec) {
		var before []netip.Prefix
		if i := slices.IndexFunc(stored, func(l rangeList) bool { return l.port == list.port }); i >= 0 {
			before = validRanges(stored[i].texts)
		}
		faults = append(faults, checkLimit(list, before, automatic)...)
	}
	return faults
}

// checkLimit refuses a list that is too long for a listener. It checks only an address family that has gained a range
// since before, so a removal is never refused.
func checkLimit(list rangeList, before []netip.Prefix, automatic addedRanges) field.ErrorList {
	var faults field.ErrorList
	for _, name := range []string{"IPv4", "IPv6"} {
		ofFamily := func(prefixes []netip.Prefix) sets.Set[netip.Prefix] {
			return sets.New(slices.DeleteFunc(slices.Clone(prefixes), func(p netip.Prefix) bool { return family(p.Addr()) != name })...)
		}
		added := ofFamily(automatic.ranges)
		listed := ofFamily(validRanges(list.texts)).Difference(added)
		reserved := added.Len()
		if automatic.routerUnknown {
			reserved++
		}
		if name == "IPv4" {
			reserved += automatic.bastionUnknown
		}
		if excess := listed.Len() + reserved - allowlist.Limit; excess > 0 && !ofFamily(before).IsSuperset(listed) {
			faults = append(faults, invalid(list.path,
				"its %d %s ranges and the %d that are added for the management cluster, subnets, routers, bastion and nodes exceed a listener's limit of %d; remove %d, or merge neighbours into wider ranges",
				listed.Len(), name, reserved, allowlist.Limit, excess)...)
		}
	}
	return faults
}
