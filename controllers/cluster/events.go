package cluster

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/cluster/access"
	"github.com/portcullis-capi/portcullis/controllers/internal/base"
	"github.com/portcullis-capi/portcullis/controllers/internal/optional"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// recordListChanges records an event for each list that has come into force between two stored statuses.
func recordListChanges(events base.Events, object *infrav1.OpenStackCluster, old *infrav1.OpenStackClusterStatus) {
	oldBalancer, balancer := optional.Value(old.APIServerLoadBalancer), optional.Value(object.Status.APIServerLoadBalancer)
	switch before, after := inForce(oldBalancer.AllowedCIDRs), inForce(balancer.AllowedCIDRs); {
	case before.Equal(after):
	case !after.IsOpen():
		events.Normal(object, infrav1.APIAccessChangedEvent, "The API's allow-list has been applied: "+describeChange(before, after))
	case !clusterspec.Of(&object.Spec).Restricted():
		events.Warning(object, infrav1.APIAccessOpenedEvent, "The API is no longer Restricted: "+describeChange(before, after))
	}
	if before, after := portsOf(oldBalancer), portsOf(balancer); len(before) > 0 && len(after) > 0 && !slices.Equal(before, after) {
		events.Normal(object, infrav1.APIPortsChangedEvent, fmt.Sprintf("The load balancer's ports are now %v, and were %v", after, before))
	}
	for _, own := range optional.Value(object.Status.APIAccess).Ports {
		before, after := inForce(portStatusOf(optional.Value(old.APIAccess), int(own.Port)).AllowedCIDRs), inForce(own.AllowedCIDRs)
		if !before.Equal(after) && !after.IsOpen() {
			events.Record(object, corev1.EventTypeNormal, infrav1.APIAccessChangedEvent, fmt.Sprintf("Port%d", own.Port),
				fmt.Sprintf("The allow-list of port %d has been applied: %s", own.Port, describeChange(before, after)))
		}
	}
}

// recordOutage warns when a cloud that fails or hangs costs a running cluster its verdict. A cause that needs a person has its own warning.
func (s *scope) recordOutage() {
	verdict := s.enforcer.Verdict
	outage := outcome.Is(verdict.Cause, outcome.Failed) || s.staleClaim && verdict.Undecided() && outcome.Is(verdict.Cause, outcome.Waiting)
	if outage && s.EverProvisioned() && s.infra.Spec.RestrictsAnyPort() && access.ConditionIn(s.stored).Reason != verdict.Reason {
		s.Events.Record(s.Object, corev1.EventTypeWarning, verdict.Reason, infrav1.APIAccessEnforcedCondition, verdict.Message)
	}
}

// recordDrift counts changes that were found in the cloud, and puts them in one event.
func (r *Reconciler) recordDrift(key client.ObjectKey, uid types.UID, findings []access.Finding) {
	var ours, foreign []string
	for _, finding := range findings {
		r.metrics.Drift(key, string(finding.Kind)).Inc()
		if finding.Foreign {
			foreign = append(foreign, finding.Text)
		} else {
			ours = append(ours, finding.Text)
		}
	}
	var sentences []string
	if len(foreign) > 0 {
		sentences = append(sentences, "Found in the cloud, and left for its owner to undo: "+strings.Join(foreign, "; "))
	}
	if len(ours) > 0 {
		sentences = append(sentences, "Found in the cloud, and being repaired: "+strings.Join(ours, "; "))
	}
	note := strings.Join(sentences, ". ")
	object := &infrav1.OpenStackCluster{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, UID: uid}}
	r.Events.Record(object, corev1.EventTypeWarning, infrav1.APIAccessDriftedEvent, "CheckDrift-"+steps.Checksum(note), note)
}

func portsOf(lb infrav1.LoadBalancer) []int32 {
	var ports []int32
	for _, pool := range lb.Pools {
		ports = append(ports, pool.Port)
	}
	return ports
}

// inForce parses a list that status shows as in force.
func inForce(cidrs []string) allowlist.List {
	list, _ := allowlist.FromOctavia(cidrs)
	return list
}

// describeChange puts removals first, since a long note is cut short.
func describeChange(before, after allowlist.List) string {
	var parts []string
	if after.IsOpen() {
		parts = append(parts, "open to everyone")
	}
	for _, part := range []struct {
		verb     string
		prefixes []netip.Prefix
	}{{"removed", before.Without(after)}, {"added", after.Without(before)}} {
		if len(part.prefixes) > 0 {
			parts = append(parts, part.verb+" "+lookup.Some(allowlist.Strings(part.prefixes)))
		}
	}
	return strings.Join(parts, "; ")
}

func portStatusOf(status infrav1.APIAccessStatus, port int) infrav1.PortAccessStatus {
	if i := slices.IndexFunc(status.Ports, func(p infrav1.PortAccessStatus) bool { return int(p.Port) == port }); i >= 0 {
		return status.Ports[i]
	}
	return infrav1.PortAccessStatus{}
}
