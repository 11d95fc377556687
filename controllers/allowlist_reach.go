package controllers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/sharedlists"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// obstacle is one way in which a list is not in force.
type obstacle struct{ reason, text string }

var (
	obstacleBadEntry    = obstacle{"InvalidEntry", "Admits nobody until it is mended"}
	obstacleLimit       = obstacle{"TooManyEntries", "Over the limit of entries, so merge or remove some (see status.apiAccess.skipped)"}
	obstacleOpen        = obstacle{"ClusterOpen", "Open to everyone, so the list has no effect until restricted is true"}
	obstacleNotEnforced = obstacle{"NotEnforced", "Not enforced (see the APIAccessEnforced condition)"}
	obstaclePaused      = obstacle{"ClusterPaused", "Paused, so nothing is added, revoked or expired"}
	obstacleApplying    = obstacle{"Applying", "Still applying"}
	obstacleLeftover    = obstacle{"Withdrawing", "No longer selected, but still admitting its entries"}

	// obstacles has those that need a person first. The first that holds gives the reason.
	obstacles = []obstacle{obstacleBadEntry, obstacleLimit, obstacleOpen, obstacleNotEnforced, obstaclePaused, obstacleApplying, obstacleLeftover}
)

const clauseSeparator = "\n"

// listReach is how far a list has got.
type listReach struct {
	selected, inForce int32
	// behind names the clusters, or the entries, behind each obstacle.
	behind map[obstacle][]string
}

// listedRange is what a list and a cluster's status must agree on.
type listedRange struct {
	cidr      string
	expiresAt int64
}

func reachOf(ctx context.Context, list *infrav1alpha1.OpenStackAllowList, live []allowlist.Entry, clusters []clusterv1.Cluster, infras []infrav1.OpenStackCluster) listReach {
	reach := listReach{behind: map[obstacle][]string{}}
	note := func(o obstacle, name string) { reach.behind[o] = append(reach.behind[o], name) }
	for i, entry := range list.Spec.Entries {
		if _, err := allowlist.Parse(entry.CIDR); err != nil {
			note(obstacleBadEntry, fmt.Sprintf("spec.entries[%d] (%v)", i, err))
		}
	}
	wanted := sets.New[listedRange]()
	for _, entry := range live {
		wanted.Insert(listedRange{entry.Prefix.String(), entry.ExpiresAt.Unix()})
	}

	unselected := map[string]*infrav1.OpenStackCluster{}
	for i := range infras {
		unselected[infras[i].Name] = &infras[i]
	}
	for i := range clusters {
		ours := infrastructureOf(ctx, &clusters[i])
		if len(ours) == 0 || !sharedlists.Selects(list, &clusters[i]) {
			continue
		}
		reach.selected++
		if o, found := obstacleIn(unselected[ours[0].Name], list.Name, wanted); found {
			note(o, clusters[i].Name)
		} else {
			reach.inForce++
		}
		delete(unselected, ours[0].Name)
	}
	for _, infra := range unselected {
		if stillAdmits(infra, list) {
			note(obstacleLeftover, cmp.Or(clusterNameOf(infra), infra.Name))
		}
	}
	return reach
}

// obstacleIn judges a selected cluster, which is nil if it has yet to be created.
func obstacleIn(infra *infrav1.OpenStackCluster, list string, wanted sets.Set[listedRange]) (obstacle, bool) {
	if infra == nil {
		return obstacleApplying, true
	}
	access, enforced := orZero(infra.Status.APIAccess), orZero(conditions.Get(infra, infrav1.APIAccessEnforcedCondition))
	switch {
	case enforced.Reason == clusterv1.PausedReason:
		return obstaclePaused, true
	case enforced.ObservedGeneration != infra.Generation:
		return obstacleApplying, true
	case access.Mode == infrav1.APIAccessOpen:
		return obstacleOpen, true
	case enforced.Reason == obstacleLimit.reason:
		return obstacleLimit, true
	case enforced.Status != metav1.ConditionTrue && !clusterspec.UnderWay(enforced.Reason):
		return obstacleNotEnforced, true
	}
	shown := slices.Clone(access.Entries)
	for _, skipped := range access.Skipped {
		if skipped.Reason == string(allowlist.SkipAddressFamily) {
			shown = append(shown, skipped.APIAccessEntry)
		}
	}
	return obstacleApplying, enforced.Status != metav1.ConditionTrue || !rangesFromList(list, shown).Equal(wanted)
}

func rangesFromList(list string, entries []infrav1.APIAccessEntry) sets.Set[listedRange] {
	ranges := sets.New[listedRange]()
	for _, entry := range entries {
		if entry.Source == string(allowlist.AllowList) && entry.Name == list {
			ranges.Insert(listedRange{entry.CIDR, orZero(entry.ExpiresAt).Unix()})
		}
	}
	return ranges
}

// stillAdmits judges a cluster that is not selected. Its entries say what it
// wants, so a range that has left them may yet be in force in the cloud.
func stillAdmits(infra *infrav1.OpenStackCluster, list *infrav1alpha1.OpenStackAllowList) bool {
	entries := orZero(infra.Status.APIAccess).Entries
	if rangesFromList(list.Name, entries).Len() > 0 {
		return true
	}
	if conditions.IsTrue(infra, infrav1.APIAccessEnforcedCondition) {
		return false
	}
	unwanted := sets.New(lastSeenInForce(infra)...)
	for _, entry := range entries {
		unwanted.Delete(entry.CIDR)
	}
	return slices.ContainsFunc(sharedlists.Entries(list), func(entry allowlist.Entry) bool { return unwanted.Has(entry.Prefix.String()) })
}

func lastSeenInForce(infra *infrav1.OpenStackCluster) []string {
	return orZero(infra.Status.APIServerLoadBalancer).AllowedCIDRs
}

// clause names what is behind an obstacle, and is empty if nothing is.
func (r listReach) clause(o obstacle) string {
	const mostNames = 10
	names := slices.Sorted(slices.Values(r.behind[o]))
	switch {
	case len(names) == 0:
		return ""
	case len(names) > mostNames:
		return fmt.Sprintf("%s: %s and %d more", o.text, strings.Join(names[:mostNames], ", "), len(names)-mostNames)
	}
	return o.text + ": " + strings.Join(names, ", ")
}

func (r listReach) condition() metav1.Condition {
	condition := metav1.Condition{Type: infrav1alpha1.InForceCondition, Status: metav1.ConditionFalse}
	var clauses []string
	for _, o := range obstacles {
		if clause := r.clause(o); clause != "" {
			condition.Reason, clauses = cmp.Or(condition.Reason, o.reason), append(clauses, clause)
		}
	}
	switch {
	case len(clauses) > 0:
		condition.Message = strings.Join(clauses, clauseSeparator)
	case r.selected == 0: // A wait on a mistyped name must not succeed.
		condition.Reason, condition.Message = "NoClusters", "The list selects no OpenStack Cluster of its namespace; check clusterName or clusterSelector"
	default:
		condition.Status, condition.Reason = metav1.ConditionTrue, infrav1alpha1.InForceCondition
	}
	return condition
}
