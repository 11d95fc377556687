package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/access/grant"
	"github.com/portcullis-capi/portcullis/internal/gateway/route"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

const (
	reasonWaitingForCluster  = "WaitingForCluster"
	reasonUnsupportedCluster = "UnsupportedCluster"
	reasonNotInstalled       = "GatewayNotInstalled"
	reasonInvalidKubeconfig  = "InvalidKubeconfig"
)

// accessCondition is Unknown while paused, since nothing is checked then.
func accessCondition(conditionType string, cause error) metav1.Condition {
	condition := conditionFor(conditionType, cause)
	if condition.Reason == clusterv1.PausedReason {
		condition.Status = metav1.ConditionUnknown
	}
	return condition
}

// explain gives a standing its reason, and adds what failed meanwhile. Either can be nil.
func explain(standing, failure error) error {
	if standing == nil || failure == nil {
		return cmp.Or(standing, failure)
	}
	return fmt.Errorf("%w. There is more to do: %s", standing, failure.Error())
}

func (s *gatewayScope) reportGrants(ctx context.Context, standing, failure error) error {
	var errs []error
	for _, g := range s.grants {
		if !g.DeletionTimestamp.IsZero() && !holding(g) {
			continue
		}
		cause := cmp.Or(explain(standing, failure), s.faults[g.Name])
		if !s.isLive(g) && !holding(g) {
			cause = nil
		}
		switch {
		case !g.DeletionTimestamp.IsZero():
			cause = explain(outcome.Wait(clusterv1.DeletingReason, "its holders are refused, and its bindings are being removed"), cause)
		case grant.Revoked(g):
			cause = explain(outcome.Wait("Revoked", "this is a copy of a grant that was deleted, as a move or a restore makes; it gives nothing, so delete it"), cause)
		case grant.Expired(g, s.now):
			cause = explain(outcome.Wait("Expired", "the grant ended at %s", g.Spec.ExpiresAt.UTC().Format(time.RFC3339)), cause)
		}
		after := g.DeepCopy()
		after.Status.Group = grant.Group(g.Name)
		s.report(after, accessCondition(clusterv1.ReadyCondition, cause), cause)
		errs = append(errs, client.IgnoreNotFound(s.publish(ctx, g, after)))
	}
	return errors.Join(errs...)
}

func (s *gatewayScope) reportCluster(ctx context.Context, standing, failure error) {
	if s.object == nil || !clusterspec.Of(&s.object.Spec).HasGateway() {
		s.reports.drop(s.key)
		return
	}
	report := gatewayReport{object: client.ObjectKeyFromObject(s.object), uid: s.object.UID, cause: explain(standing, failure)}
	if s.routes != nil {
		certificate := &corev1.Secret{}
		// From the cache. Without the Secret there is no bundle.
		_ = s.routes.client.Get(ctx, client.ObjectKey{Namespace: s.options.GatewayNamespace, Name: route.CertificateSecret}, certificate, client.UnsafeDisableDeepCopy)
		report.status = &infrav1.GatewayStatus{URL: s.options.GatewayURL + route.Path(s.key), Audience: route.Audience(s.key), CABundle: certificate.Data[caKey]}
	}
	s.reports.post(s.key, report)
}

// gatewayReport is the gateway's part of an OpenStackCluster's status.
type gatewayReport struct {
	object client.ObjectKey
	uid    types.UID
	status *infrav1.GatewayStatus
	cause  error
}

func (r gatewayReport) condition() metav1.Condition {
	return accessCondition(infrav1.GatewayReadyCondition, r.cause)
}

// gatewayReports carries reports to the cluster controller, which alone writes that status.
type gatewayReports struct {
	// byCluster has values of type gatewayReport, by the Cluster's name.
	byCluster sync.Map
	queue     atomic.Pointer[queue]
}

// Start makes the reports a source of the cluster controller's events. That
// controller looks at every cluster afterwards, so it misses no earlier one.
func (r *gatewayReports) Start(_ context.Context, q queue) error {
	r.queue.Store(&q)
	return nil
}

func (r *gatewayReports) post(cluster client.ObjectKey, report gatewayReport) {
	swapped, _ := r.byCluster.Swap(cluster, report)
	last, _ := swapped.(gatewayReport)
	if last.uid == report.uid && last.condition() == report.condition() && equality.Semantic.DeepEqual(last.status, report.status) {
		return
	}
	if q := r.queue.Load(); q != nil {
		enqueue(*q, ctrl.Request{NamespacedName: report.object}, priorityRoutine)
	}
}

func (r *gatewayReports) drop(cluster client.ObjectKey) { r.byCluster.Delete(cluster) }

// reportGateway copies the latest report into status. It has no effect on Ready.
func (s *clusterScope) reportGateway(reports *gatewayReports) {
	if !s.object.DeletionTimestamp.IsZero() && !controllerutil.ContainsFinalizer(s.object, infrav1.ClusterFinalizer) {
		return // There may be no object left to write to.
	}
	if !s.spec.HasGateway() {
		s.status.Gateway = nil
		conditions.Delete(s.object, infrav1.GatewayReadyCondition)
		return
	}
	stored, _ := reports.byCluster.Load(client.ObjectKey{Namespace: s.object.Namespace, Name: clusterNameOf(s.object)})
	switch report, _ := stored.(gatewayReport); {
	case s.cluster == nil:
		s.status.Gateway = nil
		conditions.Set(s.object, conditionFor(infrav1.GatewayReadyCondition, outcome.Wait(reasonWaitingForCluster, "waiting for a Cluster whose spec.infrastructureRef names this object")))
	case report.uid == s.object.UID:
		s.status.Gateway = report.status.DeepCopy()
		s.report(s.object, report.condition(), report.cause)
	case !conditions.Has(s.object, infrav1.GatewayReadyCondition): // After a restart, the last word stands.
		conditions.Set(s.object, metav1.Condition{
			Type: infrav1.GatewayReadyCondition, Status: metav1.ConditionUnknown, Reason: "Pending", Message: "The workload cluster has not been looked at yet",
		})
	}
}
