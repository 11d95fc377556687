package controllers

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/openstack/instance"
	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// States of a server that are ours rather than Nova's.
const (
	stateDeleting = "DELETING"
	stateDeleted  = "DELETED"
)

type machineReconciler struct{ reconciler }

// machineScope is one reconcile of one OpenStackMachine.
type machineScope struct {
	ownerScope[infrav1.OpenStackMachineStatus]
	object *infrav1.OpenStackMachine
	// These can be nil, except in reconcileNormal.
	machine *clusterv1.Machine
	cluster *clusterv1.Cluster
	infra   *infrav1.OpenStackCluster
}

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=openstackmachines,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=openstackmachines/status,verbs=patch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines,verbs=get;list;watch

func (r *machineReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	object := &infrav1.OpenStackMachine{}
	if ours, err := r.fetch(ctx, req, object); !ours {
		return ctrl.Result{}, err
	}
	s, err := r.newScope(ctx, object)
	if err != nil {
		return ctrl.Result{}, err
	}

	var next time.Duration
	switch {
	case isPaused(s.cluster, object):
		s.notePause()
	case !object.DeletionTimestamp.IsZero():
		next, err = s.finalize(ctx, func() []any { return nil }, s.tearDown)
	case s.machine == nil || s.infra == nil:
		err = s.awaitOwner(ctx, waitFor("the owning Machine, and its cluster's OpenStackCluster"))
	case s.adopting():
		next, err = s.reconcileAdoption(ctx, s.awaitsCluster())
	default:
		next, err = s.reconcileNormal(ctx)
	}
	if err == nil {
		err = s.save(ctx)
	}
	return resultAfter(next, err)
}

func (r *machineReconciler) newScope(ctx context.Context, object *infrav1.OpenStackMachine) (s *machineScope, err error) {
	s = &machineScope{object: object, ownerScope: ownerScope[infrav1.OpenStackMachineStatus]{
		scope:     scope[infrav1.OpenStackMachineStatus]{reconciler: r.reconciler, self: object, status: &object.Status, stored: object.Status.DeepCopy()},
		deed:      deed{holder: object, record: &object.Status.ProvisioningStatus},
		finalizer: infrav1.MachineFinalizer, builtBefore: object.Spec.ProviderID != "",
	}}
	if s.machine, err = util.GetOwnerMachine(ctx, r.client, object.ObjectMeta); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	clusterName := object.Labels[clusterv1.ClusterNameLabel]
	if s.machine != nil {
		clusterName = s.machine.Spec.ClusterName
	}
	if s.cluster, s.infra, err = r.clusterNamed(ctx, object.Namespace, clusterName); err != nil {
		return nil, err
	}
	s.survey = s.surveyMachine
	s.identityRef, s.cloudErr = identityOf(object.Spec, s.infra)
	if s.infra != nil && s.identityRef == s.infra.Spec.IdentityRef {
		s.clusterHome = s.clustersDeed().home()
	}
	return s, nil
}

// clusterNamed returns a Cluster and its OpenStackCluster, or nil for one that
// is not there. They are the cache's own, and must not be changed.
func (r reconciler) clusterNamed(ctx context.Context, namespace, name string) (*clusterv1.Cluster, *infrav1.OpenStackCluster, error) {
	cluster, infra := &clusterv1.Cluster{}, &infrav1.OpenStackCluster{}
	if err := r.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, cluster, client.UnsafeDisableDeepCopy); err != nil {
		return nil, nil, client.IgnoreNotFound(err)
	}
	for _, req := range infrastructureOf(ctx, cluster) {
		if err := r.client.Get(ctx, req.NamespacedName, infra, client.UnsafeDisableDeepCopy); !apierrors.IsNotFound(err) {
			return cluster, infra, err
		}
	}
	return cluster, nil, nil
}

// identityOf returns a machine's credentials, which default to the cluster's.
func identityOf(spec infrav1.OpenStackMachineSpec, infra *infrav1.OpenStackCluster) (infrav1.OpenStackIdentityReference, error) {
	switch {
	case spec.IdentityRef != nil:
		return *spec.IdentityRef, nil
	case infra != nil:
		return infra.Spec.IdentityRef, nil
	}
	return infrav1.OpenStackIdentityReference{}, outcome.Block("NoCredentials", "there is no OpenStackCluster to take the credentials from; set spec.identityRef")
}

// reconcileNormal returns the time until the next pass.
func (s *machineScope) reconcileNormal(ctx context.Context) (time.Duration, error) {
	// With no load balancer, nothing else would move the API's floating IP off a dead server.
	if spec := clusterspec.Of(&s.infra.Spec); !spec.HasLoadBalancer() && spec.HasFloatingIP() && util.IsControlPlaneMachine(s.machine) {
		s.checkEvery = s.options.DriftInterval
	}
	interruptible, done := s.begin(ctx)
	defer done()

	needs := []steps.Step{s.loginStep()}
	if s.pass.Do(interruptible, s.loginStep()) == nil {
		isNew := s.ownerID() == ""
		if err := s.claim(ctx); err != nil {
			return 0, err
		}
		if s.unclaimable == nil {
			if isNew {
				s.instance().NoteMissingCinder(interruptible)
			}
			needs = append(needs, s.serverStep(), s.floatingAddressStep(), s.portsStep(), s.membersStep())
		}
	}
	for _, step := range needs[1:] {
		s.do(interruptible, step)
	}
	next := s.pass.Next(needs...)
	if s.identityRef != s.infra.Spec.IdentityRef {
		next = s.reportExpiry(next)
	} else { // The cluster warns for all who share its credentials.
		conditions.Delete(s.object, infrav1.CredentialsExpiringCondition)
	}
	return next, s.reportSteps(ctx)
}

// reportSteps needs everything for the first provisioning. After that, Ready
// turns False only for a lasting fault of the server itself.
func (s *machineScope) reportSteps(ctx context.Context) error {
	parts := []part{
		{infrav1.OpenStackAuthenticationSucceededCondition, []steps.Step{s.loginStep()}},
		{infrav1.InstanceReadyCondition, []steps.Step{s.serverStep(), s.portsStep()}},
	}
	if s.joinsPools() {
		parts = append(parts, part{infrav1.APIServerIngressReadyCondition, []steps.Step{s.membersStep()}})
	}
	if s.object.Spec.FloatingIPPoolRef != nil {
		parts = append(parts, part{infrav1.FloatingAddressFromPoolReadyCondition, []steps.Step{s.floatingAddressStep()}})
	}
	result := s.reportParts(parts...)
	if s.established() {
		result = s.lastingFault(s.loginStep(), s.serverStep())
	}
	return s.reportReady(ctx, result, s.pass.Settled(s.portsStep()))
}

func (s *machineScope) owner() owner.Owner {
	tags := s.object.Spec.Tags
	if s.infra != nil {
		tags = slices.Concat(tags, s.infra.Spec.Tags)
	}
	return s.ownerIn(s.cluster, slices.Compact(slices.Sorted(slices.Values(tags))))
}

// tearDown takes the machine out of the pools before its server goes.
func (s *machineScope) tearDown(ctx context.Context) error {
	if err := s.leavePools(ctx); err != nil {
		return err
	}
	if s.status.InstanceID != "" && s.status.InstanceState != stateDeleting {
		s.inform(s.object, "ServerDeleting", "Deleting server "+s.status.InstanceID)
		s.status.InstanceState = stateDeleting
	}
	s.report(s.object, conditionFor(infrav1.InstanceReadyCondition, outcome.Wait(clusterv1.DeletingReason, "the machine is being deleted; see Ready")), nil)
	if err := s.instance().Delete(ctx, instance.HasVolumes(s.object.Spec)); err != nil {
		return err
	}
	return s.releaseFloatingAddress(ctx)
}
