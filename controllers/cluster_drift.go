package controllers

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/cluster/access"
	"github.com/portcullis-capi/portcullis/controllers/internal/drift"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/openstack/securitygroup"
)

// driftSource runs the tracker with the controller. Only the leader gives it anything to watch.
func (r *clusterReconciler) driftSource() source.Source {
	return source.Func(func(ctx context.Context, q queue) error {
		r.drift.Start(ctx, drift.Hooks{Report: r.reportDrift, Wake: func(key client.ObjectKey, need drift.Need) {
			priority := priorityDrifted
			switch need {
			case drift.FullCheck:
				r.schedule.Recheck(key)
			case drift.Withdrawal:
				r.schedule.Cancel(key)
				priority = priorityWithdrawal
			case drift.Reconcile:
			}
			enqueue(q, ctrl.Request{NamespacedName: key}, priority)
		}})
		return nil
	})
}

// closeWatch ends a reconcile by saying what else should now be in the cloud. What
// is still being worked on is left out: its own step is looking at it.
func (s *clusterScope) closeWatch() {
	var expected drift.Expected
	nodes, bastion, router := s.securityGroupsStep(), s.bastionGroupStep(), s.routerStep()
	succeeded := func(step steps.Step) bool {
		return !s.plan.Deleting && s.unconnected == nil && s.pass.Result(step) == nil
	}
	if s.plan.ManagesGroups && succeeded(nodes) && (!s.plan.GroupEnforces() || succeeded(s.accessStep())) {
		expected.Groups.AddNodes(s.plan.Rules, s.groupIDs())
	}
	if s.spec.HasBastion() && succeeded(bastion) {
		expected.Groups.AddBastion(s.plan.APIList(), s.bastionGroupID())
	}
	if s.status.Router != nil && succeeded(router) {
		expected.RouterID, expected.RouterAddresses = s.status.Router.ID, hostsOf(s.status.DiscoveredRouterIPs)
	}
	checked := s.pass.Ran(nodes) || s.pass.Ran(bastion) || s.pass.Ran(router) || s.plan.GroupEnforces() && s.pass.Ran(s.accessStep())
	s.watch.Close(verdictIn(s.status), expected, checked)
}

// witness reports the rules that a step is about to remove, which no listing may have shown.
// Unless the step is settled they may be its own, from an earlier spec.
func (s *clusterScope) witness(step steps.Step) securitygroup.Witness {
	if !s.pass.Settled(step) {
		return func([]string) {}
	}
	return s.watch.ReportAddedRules
}

// reportDrift counts findings, and puts them in one event.
func (r *clusterReconciler) reportDrift(key client.ObjectKey, uid types.UID, findings []access.Finding) {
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
		sentences = append(sentences, "Found in the cloud, and being put right: "+strings.Join(ours, "; "))
	}
	// The recorder folds events that differ only in their notes into the first, so the action differs too.
	note := strings.Join(sentences, ". ")
	object := &infrav1.OpenStackCluster{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, UID: uid}}
	r.event(object, corev1.EventTypeWarning, "APIAccessDrifted", "CheckDrift-"+steps.Checksum(note), note)
}
