package controllers

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/lanes"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/gateway/route"
	"github.com/portcullis-capi/portcullis/internal/metrics"
)

// caKey is where cert-manager puts the authority in the Secret of a certificate.
const caKey = "ca.crt"

// Of the gateway controller's workers, only some serve the clusters that are failing.
const gatewayWorkers, gatewayWorkersForFailing = 64, 32

func (r *gatewayReconciler) setup(mgr ctrl.Manager) error {
	b := ctrl.NewControllerManagedBy(mgr).Named("gateway").
		WithOptions(controller.Options{
			MaxConcurrentReconciles: gatewayWorkers,
			NewQueue: func(name string, limiter workqueue.TypedRateLimiter[ctrl.Request]) queue {
				prioritized := priorityqueue.New(name, func(o *priorityqueue.Opts[ctrl.Request]) { o.RateLimiter = limiter })
				return lanes.New(prioritized, r.links.laneOf, func(int) int { return gatewayWorkersForFailing }, metrics.Waiting.WithLabelValues(name).Set)
			},
		}).
		// A pass for a cluster with no gateway, grant or route reads the cache, and keeps nothing.
		Watches(&infrav1alpha1.ClusterAccessGrant{}, handler.EnqueueRequestsFromMapFunc(clusterBehind)).
		Watches(&infrav1.OpenStackCluster{}, handler.EnqueueRequestsFromMapFunc(clusterBehind), onChangeOf(gatewayInputs)).
		Watches(&infrav1.OpenStackCluster{}, handler.Funcs{CreateFunc: wakeIfEnabled}).
		Watches(&clusterv1.Cluster{}, handler.EnqueueRequestsFromMapFunc(clusterBehind), onChangeOf(func(c *clusterv1.Cluster) []any {
			return []any{c.UID, c.Generation, c.DeletionTimestamp, c.Labels, c.Status.Initialization}
		})).
		Watches(&infrav1.OpenStackMachine{}, handler.EnqueueRequestsFromMapFunc(r.ifServedByMachines), onChangeOf(func(m *infrav1.OpenStackMachine) []any {
			return []any{m.DeletionTimestamp, m.Status.InstanceState, m.Status.Resources}
		})).
		Watches(&clusterv1.Machine{}, handler.EnqueueRequestsFromMapFunc(r.ifServedByMachines), onChangeOf(func(m *clusterv1.Machine) []any {
			return []any{m.DeletionTimestamp, m.Status.NodeRef}
		})).
		WatchesRawSource(&r.links)
	if r.options.GatewayURL == "" { // A namespace of that name could be a tenant's.
		return b.Complete(r)
	}

	namespace, err := cluster.New(mgr.GetConfig(), func(o *cluster.Options) {
		o.Scheme, o.HTTPClient = mgr.GetScheme(), mgr.GetHTTPClient()
		o.Cache = cache.Options{DefaultNamespaces: map[string]cache.Config{r.options.GatewayNamespace: {}}, DefaultTransform: trimGatewaySecret}
	})
	if err != nil {
		return err
	}
	if err := mgr.Add(namespace); err != nil {
		return err
	}
	r.routes = &reconciler{client: namespace.GetClient(), live: r.live, written: &ownWrites{}}
	return b.WatchesRawSource(source.Kind[client.Object](namespace.GetCache(), &corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(r.behindSecret))).Complete(r)
}

// gatewayInputs is all that the gateway's controller reads of an OpenStackCluster.
func gatewayInputs(c *infrav1.OpenStackCluster) []any {
	address, _ := trustedAddress(c, nodes{})
	return []any{c.UID, c.Generation, c.DeletionTimestamp, c.Labels, c.Annotations, c.OwnerReferences, address}
}

// trimGatewaySecret keeps the gateway's private key out of the manager's cache.
func trimGatewaySecret(object any) (any, error) {
	if secret, ok := object.(*corev1.Secret); ok {
		delete(secret.Data, corev1.TLSPrivateKeyKey)
	}
	return trim(object)
}

func clusterBehind(_ context.Context, object client.Object) []ctrl.Request {
	name := clusterNameOf(object)
	if name == "" {
		return nil
	}
	return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: object.GetNamespace(), Name: name}}}
}

// wakeIfEnabled is for the start, when onChangeOf passes over everything.
func wakeIfEnabled(ctx context.Context, e event.CreateEvent, q queue) {
	if clusterspec.Of(&e.Object.(*infrav1.OpenStackCluster).Spec).HasGateway() {
		for _, req := range clusterBehind(ctx, e.Object) {
			enqueue(q, req, handler.LowPriority)
		}
	}
}

// ifServedByMachines passes over the machines of a cluster that is reached through its load balancer.
func (r *gatewayReconciler) ifServedByMachines(ctx context.Context, machine client.Object) []ctrl.Request {
	return slices.DeleteFunc(clusterBehind(ctx, machine), func(req ctrl.Request) bool {
		s := &gatewayScope{gatewayReconciler: r, key: req.NamespacedName}
		if s.readCluster(ctx) != nil || s.object == nil {
			return true
		}
		spec := clusterspec.Of(&s.object.Spec)
		return !spec.HasGateway() || spec.HasLoadBalancer()
	})
}

// behindSecret also finds, at the start, the routes of clusters that went while no manager ran.
func (r *gatewayReconciler) behindSecret(ctx context.Context, object client.Object) []ctrl.Request {
	if object.GetName() == route.CertificateSecret {
		var clusters infrav1.OpenStackClusterList
		_ = r.client.List(ctx, &clusters, client.UnsafeDisableDeepCopy) // It fails only when the manager is stopping.
		var enabled []ctrl.Request
		for i := range clusters.Items {
			if clusterspec.Of(&clusters.Items[i].Spec).HasGateway() {
				enabled = append(enabled, clusterBehind(ctx, &clusters.Items[i])...)
			}
		}
		return enabled
	}
	stored, err := route.FromSecret(object.(*corev1.Secret))
	if err != nil || r.options.Namespace != "" && stored.Namespace != r.options.Namespace {
		return nil
	}
	return []ctrl.Request{{NamespacedName: stored.Key()}}
}
