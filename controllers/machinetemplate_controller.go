package controllers

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/openstack/instance"
)

// templateReconciler tells the cluster autoscaler what a template's machines would be like.
type templateReconciler struct{ reconciler }

type templateScope struct {
	scope[infrav1.OpenStackMachineTemplateStatus]
	object *infrav1.OpenStackMachineTemplate
}

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=openstackmachinetemplates,verbs=get;list;watch
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=openstackmachinetemplates/status,verbs=patch

func (r *templateReconciler) setup(mgr ctrl.Manager) error {
	inCluster := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, o client.Object) []ctrl.Request {
		return r.requestsFor(ctx, &infrav1.OpenStackMachineTemplateList{}, o.GetNamespace(), clusterIndex, clusterNameOf(o))
	})
	return r.watchingIdentities(ctrl.NewControllerManagedBy(mgr), &infrav1.OpenStackMachineTemplateList{}).
		WithOptions(r.laned(1, func(ctx context.Context, req ctrl.Request) infrav1.OpenStackIdentityReference {
			object := &infrav1.OpenStackMachineTemplate{}
			_ = r.client.Get(ctx, req.NamespacedName, object, client.UnsafeDisableDeepCopy) // The reconcile reports any failure.
			return r.credentialsFor(ctx, object, object.Spec.Template.Spec)
		})).
		For(&infrav1.OpenStackMachineTemplate{}, isNews(r.schedule, func(t *infrav1.OpenStackMachineTemplate) any { return t.Status })).
		Watches(&clusterv1.Cluster{}, inCluster, onChangeOf(func(c *clusterv1.Cluster) []any { return []any{c.Spec.Paused, c.Spec.InfrastructureRef} })).
		Watches(&infrav1.OpenStackCluster{}, inCluster, onChangeOf(func(c *infrav1.OpenStackCluster) []any { return []any{c.Spec.IdentityRef, c.Status.Identity} })).
		Complete(r)
}

func (r *templateReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	object := &infrav1.OpenStackMachineTemplate{}
	if ours, err := r.fetch(ctx, req, object); !ours || !object.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, err
	}
	cluster, infra, err := r.clusterNamed(ctx, object.Namespace, clusterNameOf(object))
	if err != nil {
		return ctrl.Result{}, err
	}
	s := &templateScope{object: object, scope: scope[infrav1.OpenStackMachineTemplateStatus]{
		reconciler: r.reconciler, self: object, status: &object.Status, stored: object.Status.DeepCopy(),
	}}

	var next time.Duration
	identityRef, noCredentials := identityOf(object.Spec.Template.Spec, infra)
	switch {
	case isPaused(cluster, object):
		s.notePause()
	case noCredentials != nil || isClassTemplate(object):
		// No machine is made from it as it stands.
	default:
		next = s.reconcileNormal(ctx, identityRef)
	}
	return resultAfter(next, s.save(ctx))
}

// isClassTemplate recognises a template that a ClusterClass copies and patches for each cluster.
func isClassTemplate(template client.Object) bool {
	return slices.ContainsFunc(template.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.Kind == clusterv1.ClusterClassKind })
}

func (s *templateScope) reconcileNormal(ctx context.Context, identityRef infrav1.OpenStackIdentityReference) time.Duration {
	s.cloud, s.cloudErr = s.credentials.Borrow(ctx, s.object.Namespace, identityRef)
	ctx, done := s.start(ctx, &s.status.Checksums)
	defer done()

	step := steps.Step{Name: "capacity", State: func() []any { return []any{identityRef, s.status.Capacity, s.status.NodeInfo} }, Run: s.readCapacity}
	s.report(s.object, conditionFor(clusterv1.ReadyCondition, s.pass.Do(ctx, step)), nil)
	return s.pass.Next(step)
}

func (s *templateScope) readCapacity(ctx context.Context) error {
	if s.cloudErr != nil {
		return s.cloudErr
	}
	spec := s.object.Spec.Template.Spec
	flavor, image, err := instance.Instance{
		Cloud: s.cloud.Connection, Spec: spec, Path: "spec.template.spec", ImageByRef: s.imageByRef(s.object.Namespace),
	}.FlavorAndImage(ctx)
	if flavor.ID != "" { // Worth having even while the image is not there.
		s.status.Capacity = corev1.ResourceList{
			corev1.ResourceCPU:    *resource.NewQuantity(int64(flavor.VCPUs), resource.DecimalSI),
			corev1.ResourceMemory: *resource.NewQuantity(int64(flavor.RAM)<<20, resource.BinarySI),
		}
		// The kubelet's storage is on the root disk.
		if gib := cmp.Or(int64(orZero(spec.RootVolume).SizeGiB), int64(flavor.Disk)); gib > 0 {
			s.status.Capacity[corev1.ResourceEphemeralStorage] = *resource.NewQuantity(gib<<30, resource.BinarySI)
		}
	}
	if err == nil {
		s.status.NodeInfo = &image.Platform
	}
	return err
}
