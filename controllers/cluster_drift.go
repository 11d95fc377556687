package controllers

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/drift"
	"github.com/portcullis-capi/portcullis/internal/openstack/loadbalancer"
	"github.com/portcullis-capi/portcullis/internal/openstack/securitygroup"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/internal/steps"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// driftSource runs the watcher with the controller. Only the leader gives it anything to watch.
// A cluster that drifted goes after those that were edited, and before the rest.
func (r *clusterReconciler) driftSource() source.Source {
	return source.Func(func(ctx context.Context, q queue) error {
		if r.options.DriftInterval == 0 {
			return nil
		}
		go r.drift.Run(ctx, r.options.DriftInterval, func(key client.ObjectKey) {
			r.schedule.Recheck(key)
			enqueue(q, ctrl.Request{NamespacedName: key}, priorityDrifted)
		})
		return nil
	})
}

// watchForDrift ends a reconcile by saying what should now be in the cloud. What
// is still being worked on is left out: its own step is looking at it.
func (r *clusterReconciler) watchForDrift(s *clusterScope) {
	key := client.ObjectKeyFromObject(s.object)
	if len(s.strays) > 0 {
		r.driftReporter(s)(s.strays)
	}
	if s.pass == nil || !s.object.DeletionTimestamp.IsZero() || s.cloud.Connection == nil || s.unclaimable != nil || !s.pass.Settled(s.loginStep()) {
		r.drift.Forget(key)
		return
	}
	for _, kind := range drift.Kinds() {
		r.metrics.Drift(key, string(kind))
	}
	watches := slices.Concat(s.watchListeners(), s.watchGroups(), s.watchRouters(), s.watchFloatingIPs())
	report := r.driftReporter(s)
	for i := range watches {
		watches[i].Report = report
	}
	r.drift.Expect(key, drift.Account{Connection: s.cloud.Connection, View: s.cloud.Connection.View(), ProjectID: s.home().ProjectID}, watches...)
}

// witness notes the rules that a step is about to remove, which no listing may have shown.
// Unless the step is settled they may be its own, from an earlier spec.
func (s *clusterScope) witness(step steps.Step) securitygroup.Witness {
	if !s.pass.Settled(step) {
		return func([]string) {}
	}
	return func(additions []string) { s.strays = append(s.strays, drift.AddedRules(additions)...) }
}

// listsInPlace reports whether the cloud was last seen to have the lists that are in status.
func (s *clusterScope) listsInPlace() bool {
	result := s.pass.Result(s.accessStep())
	_, reason := outcome.Of(result)
	return result == nil || reason == loadbalancer.ReasonForeignListener || reason == reasonTooManyEntries || reason == reasonListenerDisabled
}

func (s *clusterScope) watchListeners() []drift.Watch {
	if !s.balancerKnown() || !s.listsInPlace() {
		return nil
	}
	expected := drift.Listeners{BalancerID: s.balancer().ID, Mark: s.mark(), Lists: s.listenerLists(), Exclusive: s.spec.Restricted()}
	return []drift.Watch{{Expectation: expected, JustChecked: s.pass.Ran(s.accessStep())}}
}

func (s *clusterScope) watchGroups() []drift.Watch {
	var expected drift.Groups
	nodes, bastion := s.securityGroupsStep(), s.bastionGroupStep()
	if s.spec.ManagedSecurityGroups != nil && s.pass.Result(nodes) == nil && (!s.groupEnforces() || s.listsInPlace()) {
		controlPlane := orZero(s.status.ControlPlaneSecurityGroup).ID
		expected.Rules.AddNodes(s.groupPolicy(), securitygroup.IDs{
			securitygroup.ControlPlane: controlPlane, securitygroup.Worker: orZero(s.status.WorkerSecurityGroup).ID, securitygroup.Bastion: s.bastionGroupID(),
		})
		if access := s.access(); access.EnforcedBy == infrav1.EnforcedBySecurityGroup {
			expected.ControlPlane = &drift.ControlPlane{GroupID: controlPlane, PortIDs: s.nodes.ControlPlanePorts, Lists: map[int]allowlist.List{}}
			for _, port := range s.spec.Ports() {
				if list := clusterspec.ListOn(access, port); !list.IsOpen() {
					expected.ControlPlane.Lists[port] = list
				}
			}
		}
	}
	if s.spec.HasBastion() && s.pass.Result(bastion) == nil {
		expected.Rules.AddBastion(s.sshSources(), s.bastionGroupID())
	}
	if expected.Rules.IsZero() {
		return nil
	}
	succeeded := func(step steps.Step) bool { return s.pass.Ran(step) && s.pass.Result(step) == nil }
	return []drift.Watch{{Expectation: expected, JustChecked: succeeded(nodes) || succeeded(bastion)}}
}

func (s *clusterScope) watchRouters() []drift.Watch {
	step := s.routerStep()
	if s.status.Router == nil || s.pass.Result(step) != nil {
		return nil
	}
	expected := drift.Routers{FirstID: s.status.Router.ID}
	for _, text := range s.status.DiscoveredRouterIPs {
		expected.Addresses = append(expected.Addresses, addressOf(text))
	}
	return []drift.Watch{{Expectation: expected, JustChecked: s.pass.Ran(step)}}
}

func (s *clusterScope) watchFloatingIPs() []drift.Watch {
	step := s.wayRoundStep()
	if !s.spec.RestrictsAnyPort() || s.clientsReachNodes() || len(s.nodes.ControlPlanePorts) == 0 || s.pass.Result(step) != nil {
		return nil
	}
	expected := drift.FloatingIPs{PortIDs: s.nodes.ControlPlanePorts, Known: slices.Concat(s.access().ExposedNodeIPs, s.nodes.ControlPlaneIPs)}
	return []drift.Watch{{Expectation: expected, JustChecked: s.pass.Ran(step)}}
}

// driftReporter returns a function that counts findings and puts them in one event. It outlives the scope.
func (r *clusterReconciler) driftReporter(s *clusterScope) func([]drift.Finding) {
	key, uid := client.ObjectKeyFromObject(s.object), s.object.UID
	// A settled access step gives its own warning as it puts a listener back.
	stepWarns := s.pass.Settled(s.accessStep())
	return func(findings []drift.Finding) {
		var ours, foreign []string
		for _, finding := range r.news.Among(findings) {
			r.metrics.Drift(key, string(finding.Kind)).Inc()
			switch {
			case finding.Foreign:
				foreign = append(foreign, finding.Text)
			case !stepWarns || finding.Kind != drift.ListenerChanged && finding.Kind != drift.ListenerDeleted:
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
		if len(sentences) > 0 {
			// The recorder folds events that differ only in their notes into the first, so the action differs too.
			note := strings.Join(sentences, ". ")
			object := &infrav1.OpenStackCluster{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, UID: uid}}
			r.event(object, corev1.EventTypeWarning, "APIAccessDrifted", "CheckDrift-"+steps.Checksum(note), note)
		}
	}
}
