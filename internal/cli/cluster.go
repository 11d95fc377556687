package cli

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/access/sharedlists"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// cluster is a snapshot of the objects that decide one cluster's access.
type cluster struct {
	infra *infrav1.OpenStackCluster
	// owner is nil until a Cluster names infra.
	owner *clusterv1.Cluster
	// lists are those that select owner.
	lists []*infrav1alpha1.OpenStackAllowList
	// manager is the leader's Lease. Only the commands that report on access read it.
	manager leaseReading
	now     time.Time
}

func (c *cluster) name() string {
	if c.owner == nil {
		return c.infra.Name
	}
	return c.owner.Name
}

func (c *cluster) spec() clusterspec.Spec { return clusterspec.Of(&c.infra.Spec) }

func (c *cluster) access() infrav1.APIAccessStatus {
	return ptr.Deref(c.infra.Status.APIAccess, infrav1.APIAccessStatus{})
}

// paused reads the annotation and the spec, not the Paused condition, since the manager may be down.
func (c *cluster) paused() bool {
	return metav1.HasAnnotation(c.infra.ObjectMeta, clusterv1.PausedAnnotation) || c.owner != nil && ptr.Deref(c.owner.Spec.Paused, false)
}

func (c *cluster) condition() *metav1.Condition {
	return meta.FindStatusCondition(c.infra.Status.Conditions, infrav1.APIAccessEnforcedCondition)
}

func (c *cluster) reportedOn(port int) sharedlists.Reported {
	return sharedlists.ReportedOn(c.access(), port)
}

// lastInForce returns the ranges that were last seen in force on a port.
func (c *cluster) lastInForce(port int) []string {
	for _, own := range c.access().Ports {
		if int(own.Port) == port {
			return own.AllowedCIDRs
		}
	}
	return ptr.Deref(c.infra.Status.APIServerLoadBalancer, infrav1.LoadBalancer{}).AllowedCIDRs
}

// liveEntries are the unexpired entries of the cluster's lists.
func (c *cluster) liveEntries() []allowlist.Entry {
	var entries []allowlist.Entry
	for _, l := range c.lists {
		entries = append(entries, sharedlists.Entries(l)...)
	}
	live, _ := allowlist.Unexpired(entries, c.now)
	return live
}

// entry is an entry of status.apiAccess, with the fields that only its OpenStackAllowList has.
type entry struct {
	infrav1.APIAccessEntry `json:",inline"`
	AddedBy                string `json:"addedBy,omitempty"`
	// Skipped is why the range is not admitted after all.
	Skipped string `json:"skipped,omitempty"`
}

func (e entry) prefix() netip.Prefix { return prefixOf(e.CIDR) }

func (e entry) origin() string {
	if e.Name == "" {
		return e.Source
	}
	return e.Source + "/" + e.Name
}

func (e entry) String() string {
	text := e.CIDR + " from " + e.origin()
	if e.Description != "" {
		text += fmt.Sprintf(" (%q)", e.Description)
	}
	if e.AddedBy != "" {
		text += ", added by " + e.AddedBy
	}
	if e.ExpiresAt != nil {
		text += ", " + until(e.ExpiresAt)
	}
	return text
}

// prefixOf returns the zero Prefix, which holds no address, for a bad range.
func prefixOf(cidr string) netip.Prefix {
	prefix, _ := allowlist.Parse(cidr)
	return prefix
}

// entriesOn returns the entries that status shows for a port, followed by those that it omits for lack of room.
func (c *cluster) entriesOn(port int) []entry {
	reported, asked := c.reportedOn(port), c.askedOn(port)
	byKey := map[sharedlists.Key][]entry{}
	for _, e := range asked {
		key := sharedlists.KeyOf(e.APIAccessEntry)
		byKey[key] = append(byKey[key], e)
	}

	var entries []entry
	shown := sets.New[sharedlists.Key]()
	add := func(e infrav1.APIAccessEntry, skipped string) {
		key, found := sharedlists.KeyOf(e), entry{APIAccessEntry: e}
		// Status drops descriptions too when it is short of room.
		if i := slices.IndexFunc(byKey[key], func(a entry) bool {
			return a.Description == e.Description || e.Description == "" && reported.Omitted > 0
		}); i >= 0 {
			found = byKey[key][i]
		}
		found.Skipped = skipped
		entries = append(entries, found)
		shown.Insert(key)
	}
	for _, e := range reported.Entries {
		add(e, "")
	}
	for _, e := range reported.Skipped {
		add(e.APIAccessEntry, cmp.Or(e.Reason, "Unknown"))
	}
	for _, e := range asked {
		if skipped, implied := reported.InferOmitted(e.CIDR); implied && !shown.Has(sharedlists.KeyOf(e.APIAccessEntry)) &&
			(e.ExpiresAt == nil || c.now.Before(e.ExpiresAt.Time)) {
			add(e.APIAccessEntry, string(skipped))
		}
	}
	return entries
}

// askedOn returns the entries that the spec and the lists ask for on a port, including expired ones.
func (c *cluster) askedOn(port int) []entry {
	lb := c.spec().LoadBalancer()
	texts, lists := lb.AllowedCIDRs, c.lists
	if own := c.portListIndex(port); own >= 0 {
		texts, lists = lb.PortAllowedCIDRs[own].AllowedCIDRs, nil
	}
	var asked []entry
	for _, text := range texts {
		asked = append(asked, entry{APIAccessEntry: infrav1.APIAccessEntry{CIDR: prefixOf(text).String(), Source: string(allowlist.Spec)}})
	}
	for _, l := range lists {
		for _, written := range l.Spec.Entries {
			asked = append(asked, entryOf(l.Name, written))
		}
	}
	return slices.DeleteFunc(asked, func(e entry) bool { return !e.prefix().IsValid() })
}

// written returns the entries of one of the cluster's lists.
func (c *cluster) written(list string) []infrav1alpha1.AllowListEntry {
	for _, l := range c.lists {
		if l.Name == list {
			return l.Spec.Entries
		}
	}
	return nil
}

// portListIndex returns a port's index in portAllowedCIDRs, or -1.
func (c *cluster) portListIndex(port int) int {
	return slices.IndexFunc(c.spec().LoadBalancer().PortAllowedCIDRs, func(p infrav1.PortAllowedCIDRs) bool { return int(p.Port) == port })
}

// portGroups returns the ports that share the cluster's list, then each that has its own.
func (c *cluster) portGroups() [][]int {
	ports := c.spec().Ports()
	groups := [][]int{{ports[0]}}
	for _, port := range ports[1:] {
		if c.portListIndex(port) < 0 {
			groups[0] = append(groups[0], port)
		} else {
			groups = append(groups, []int{port})
		}
	}
	return groups
}

// vip returns the load balancer's address if a listener enforces the list. Only that address's family is served.
func (c *cluster) vip() netip.Addr {
	if c.access().EnforcedBy != infrav1.EnforcedByListener {
		return netip.Addr{}
	}
	vip, _ := netip.ParseAddr(ptr.Deref(c.infra.Status.APIServerLoadBalancer, infrav1.LoadBalancer{}).InternalIP)
	return vip
}
