package controllers

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/credentials"
)

// watchingIdentities wakes a controller's objects when anything between their identityRef and the cloud changes.
func (r reconciler) watchingIdentities(b *builder.Builder, kind client.ObjectList) *builder.Builder {
	newList := func() client.ObjectList { return kind.DeepCopyObject().(client.ObjectList) }
	users := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) (requests []ctrl.Request) {
		identities, err := r.credentials.Through(ctx, credentials.KeyOf(object))
		if err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "Cannot find the identities that a change affects")
		}
		for _, identity := range identities {
			requests = append(requests, r.usersOf(ctx, identity, newList)...)
		}
		return requests
	})
	for _, held := range credentials.Kinds() {
		b.Watches(held, users, onChangeOf(func(o client.Object) []any { return []any{o.GetResourceVersion()} }))
	}
	inNamespace := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, namespace client.Object) []ctrl.Request {
		return r.requestsIn(ctx, newList(), client.InNamespace(namespace.GetName()))
	})
	return b.Watches(&corev1.Namespace{}, inNamespace, builder.OnlyMetadata, onChangeOf(func(o client.Object) []any { return []any{o.GetLabels()} }))
}

// usersOf returns the objects that name an identity, and those in a cluster that does.
func (r reconciler) usersOf(ctx context.Context, identity credentials.Key, newList func() client.ObjectList) []ctrl.Request {
	naming := client.MatchingFields{credentials.Index: identity.String()}
	requests := r.requestsIn(ctx, newList(), naming)
	if _, areClusters := newList().(*infrav1.OpenStackClusterList); areClusters {
		return requests
	}
	clusters := &infrav1.OpenStackClusterList{}
	r.requestsIn(ctx, clusters, naming)
	for _, cluster := range clusters.Items {
		requests = append(requests, r.requestsFor(ctx, newList(), cluster.Namespace, clusterIndex, clusterNameOf(&cluster))...)
	}
	return requests
}
