package cli

import (
	"cmp"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/sharedlists"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// cluster is what was read of one cluster at one time.
type cluster struct {
	infra *infrav1.OpenStackCluster
	// owner is nil until a Cluster names infra.
	owner *clusterv1.Cluster
	// lists are those that select owner.
	lists []*infrav1alpha1.OpenStackAllowList
	now   time.Time
}

// state is what may be said of a cluster's API.
type state string

const (
	stateRestricted  state = "Restricted"
	stateOpen        state = "Open"
	stateNotEnforced state = "NotEnforced"
	stateUnknown     state = "Unknown"
)

const reasonOutdated = "Outdated"

// standing starts every report: which cluster, and how far its status can be trusted.
type standing struct {
	Namespace string `json:"namespace"`
	Cluster   string `json:"cluster"`
	State     state  `json:"state"`
	Reason    string `json:"reason"`
	Message   string `json:"message,omitempty"`
	// Outage is why nobody gets through, whatever the list.
	Outage string `json:"outage,omitempty"`
}

func (s standing) confirmed() bool { return s.State == stateRestricted || s.State == stateOpen }

func (s standing) String() string {
	name := s.Namespace + "/" + s.Cluster
	switch s.State {
	case stateRestricted:
		return name + " is Restricted, and its list is in force."
	case stateOpen:
		return name + " is Open: everyone may connect to its API."
	case stateNotEnforced:
		if clusterspec.UnderWay(s.Reason) {
			return fmt.Sprintf("The list of %s is NOT yet in force (%s), so others may get through: %s", name, s.Reason, s.Message)
		}
		return fmt.Sprintf("The list of %s is NOT enforced (%s): %s", name, s.Reason, s.Message)
	}
	return fmt.Sprintf("Whether the list of %s is in force is NOT known (%s): %s", name, s.Reason, s.Message)
}

func (s standing) describeOutage(w io.Writer) {
	if s.Outage != "" {
		say(w, "Nobody gets through to %s/%s: %s", s.Namespace, s.Cluster, s.Outage)
	}
}

func (c *cluster) outage() string {
	balancer := meta.FindStatusCondition(c.infra.Status.Conditions, infrav1.LoadBalancerReadyCondition)
	if balancer == nil || balancer.Reason != clusterspec.ReasonBalancerDisabled || c.paused() {
		return ""
	}
	return balancer.Message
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

// paused does not wait for the controller to say so: it may be stopped too.
func (c *cluster) paused() bool {
	return metav1.HasAnnotation(c.infra.ObjectMeta, clusterv1.PausedAnnotation) || c.owner != nil && ptr.Deref(c.owner.Spec.Paused, false)
}

func (c *cluster) condition() *metav1.Condition {
	return meta.FindStatusCondition(c.infra.Status.Conditions, infrav1.APIAccessEnforcedCondition)
}

// standing is the condition, unless something shows that it speaks of the past.
func (c *cluster) standing() standing {
	is := func(s state, reason, message string) standing {
		return standing{Namespace: c.infra.Namespace, Cluster: c.name(), State: s, Reason: reason, Message: message, Outage: c.outage()}
	}
	condition := c.condition()
	switch {
	case c.paused():
		return is(stateUnknown, clusterv1.PausedReason, "the cluster is paused, so no change is applied, nothing is revoked and nothing expires until it is unpaused")
	case condition == nil:
		return is(stateUnknown, "NotReported", "the manager has not yet reported APIAccessEnforced")
	case condition.ObservedGeneration != c.infra.Generation:
		return is(stateUnknown, reasonOutdated, fmt.Sprintf("APIAccessEnforced speaks of generation %d, and the spec is at %d", condition.ObservedGeneration, c.infra.Generation))
	case condition.Status == metav1.ConditionFalse && condition.Reason == infrav1.OpenReason:
		return is(stateOpen, condition.Reason, condition.Message)
	case condition.Status == metav1.ConditionFalse:
		return is(stateNotEnforced, condition.Reason, condition.Message)
	case condition.Status != metav1.ConditionTrue:
		return is(stateUnknown, condition.Reason, condition.Message)
	}
	if lag := c.lag(); lag != "" {
		return is(stateUnknown, reasonOutdated, lag)
	}
	return is(stateRestricted, condition.Reason, condition.Message)
}

// inForceButOverfull reports whether all of the present lists that fits within the limit is in force.
func (c *cluster) inForceButOverfull() bool {
	return c.standing().Reason == "TooManyEntries" && c.lag() == ""
}

// lag names a difference between the lists and status. Neither an edit of a list
// nor an expiry moves the generation that the condition carries.
func (c *cluster) lag() string {
	type key struct {
		list, cidr string
		expiresAt  int64
	}
	var wanted, shown []key
	for _, l := range c.lists {
		live, _ := allowlist.Unexpired(sharedlists.Entries(l), c.now)
		for _, e := range live {
			wanted = append(wanted, key{e.Name, e.Prefix.String(), e.ExpiresAt.Unix()})
		}
	}
	for _, e := range c.entriesOn(c.spec().APIPort()) {
		if e.Source == string(allowlist.AllowList) {
			shown = append(shown, key{e.Name, e.CIDR, ptr.Deref(e.ExpiresAt, metav1.Time{}).Unix()})
		}
	}
	for _, k := range wanted {
		if !slices.Contains(shown, k) {
			return fmt.Sprintf("the manager has not yet taken up %s from OpenStackAllowList %s", k.cidr, k.list)
		}
	}
	for _, k := range shown {
		if !slices.Contains(wanted, k) {
			return fmt.Sprintf("%s has expired or left OpenStackAllowList %s, and the manager has not yet withdrawn it", k.cidr, k.list)
		}
	}
	return ""
}

// entry is one of status, with what only its list knows.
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

// entriesOn returns what status has for a port, the skipped entries last.
func (c *cluster) entriesOn(port int) []entry {
	access := c.access()
	admitted, _ := clusterspec.EntriesOn(access, port)
	skipped := access.Skipped
	for _, own := range access.Ports {
		if int(own.Port) == port {
			skipped = own.Skipped
		}
	}
	var entries []entry
	for _, e := range admitted {
		entries = append(entries, entry{APIAccessEntry: e, AddedBy: c.addedBy(e)})
	}
	for _, e := range skipped {
		entries = append(entries, entry{APIAccessEntry: e.APIAccessEntry, AddedBy: c.addedBy(e.APIAccessEntry), Skipped: cmp.Or(e.Reason, "Unknown")})
	}
	return entries
}

func (c *cluster) addedBy(e infrav1.APIAccessEntry) string {
	if e.Source == string(allowlist.AllowList) {
		for _, written := range c.written(e.Name) {
			if prefixOf(written.CIDR) == prefixOf(e.CIDR) && written.Description == e.Description && written.ExpiresAt.Equal(e.ExpiresAt) {
				return written.AddedBy
			}
		}
	}
	return ""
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

// ownList returns a port's index in portAllowedCIDRs, or -1.
func (c *cluster) ownList(port int) int {
	return slices.IndexFunc(c.spec().LoadBalancer().PortAllowedCIDRs, func(p infrav1.PortAllowedCIDRs) bool { return int(p.Port) == port })
}

// portGroups returns the ports that share the cluster's list, then each that has its own.
func (c *cluster) portGroups() [][]int {
	ports := c.spec().Ports()
	groups := [][]int{{ports[0]}}
	for _, port := range ports[1:] {
		if c.ownList(port) < 0 {
			groups[0] = append(groups[0], port)
		} else {
			groups = append(groups, []int{port})
		}
	}
	return groups
}

// vip returns the load balancer's own address, whose family is the only one served, if a listener filters.
func (c *cluster) vip() netip.Addr {
	if c.access().EnforcedBy != infrav1.EnforcedByListener {
		return netip.Addr{}
	}
	vip, _ := netip.ParseAddr(ptr.Deref(c.infra.Status.APIServerLoadBalancer, infrav1.LoadBalancer{}).InternalIP)
	return vip
}
