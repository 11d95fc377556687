package controllers

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/credentials"
)

// clusterIndex finds objects in the cache by their Cluster.
const clusterIndex = "clusterName"

func addIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	byCluster := func(o client.Object) []string { return []string{clusterNameOf(o)} }
	return errors.Join(
		indexer.IndexField(ctx, &infrav1.OpenStackCluster{}, credentials.Index, credentials.IndexValues),
		indexer.IndexField(ctx, &infrav1.OpenStackMachine{}, credentials.Index, credentials.IndexValues),
		indexer.IndexField(ctx, &infrav1.OpenStackMachineTemplate{}, credentials.Index, credentials.IndexValues),
		indexer.IndexField(ctx, &infrav1.OpenStackMachine{}, clusterIndex, byCluster),
		indexer.IndexField(ctx, &infrav1.OpenStackMachineTemplate{}, clusterIndex, byCluster),
		indexer.IndexField(ctx, &infrav1alpha1.ClusterAccessGrant{}, clusterIndex, byCluster),
	)
}

// clusterNameOf returns the name of the Cluster that an object is, or belongs to.
func clusterNameOf(object client.Object) string {
	switch object := object.(type) {
	case *clusterv1.Cluster:
		return object.Name
	case *infrav1alpha1.ClusterAccessGrant:
		return object.Spec.ClusterName
	}
	for _, ref := range object.GetOwnerReferences() {
		if ref.Kind == clusterv1.ClusterKind {
			return ref.Name
		}
	}
	return object.GetLabels()[clusterv1.ClusterNameLabel]
}

// requestsFor returns the objects that an index has under a value.
func (r reconciler) requestsFor(ctx context.Context, list client.ObjectList, namespace, index, value string) []ctrl.Request {
	return r.requestsIn(ctx, list, client.InNamespace(namespace), client.MatchingFields{index: value})
}

// requestsIn fills a list with the cache's own objects, and returns their names.
func (r reconciler) requestsIn(ctx context.Context, list client.ObjectList, options ...client.ListOption) []ctrl.Request {
	var requests []ctrl.Request
	err := r.client.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...)
	if err == nil {
		err = meta.EachListItem(list, func(item runtime.Object) error {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(item.(client.Object))})
			return nil
		})
	}
	if err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot find the objects to wake")
	}
	return requests
}

var notAtStart = predicate.Funcs{CreateFunc: func(e event.CreateEvent) bool { return !e.IsInInitialList }}

// onChangeOf is for the objects that another depends on. It passes over an update that
// changes nothing relevant, and over those found at the start, when everything is reconciled anyway.
func onChangeOf[T client.Object](relevant func(T) []any) builder.Predicates {
	return builder.WithPredicates(changeOf(relevant))
}

func changeOf[T client.Object](relevant func(T) []any) predicate.Predicate {
	return predicate.Funcs{
		CreateFunc: notAtStart.CreateFunc,
		UpdateFunc: func(e event.UpdateEvent) bool {
			return !equality.Semantic.DeepEqual(relevant(e.ObjectOld.(T)), relevant(e.ObjectNew.(T)))
		},
	}
}

// isNews passes over the echo of our own status write.
func isNews[T client.Object](schedule *steps.Schedule, statusOf func(T) any, more ...predicate.Predicate) builder.Predicates {
	metadata := func(o client.Object) []any {
		return []any{o.GetGeneration(), o.GetLabels(), o.GetAnnotations(), o.GetFinalizers(), o.GetOwnerReferences()}
	}
	return builder.WithPredicates(append(more, predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return !equality.Semantic.DeepEqual(metadata(e.ObjectOld), metadata(e.ObjectNew)) || !schedule.Wrote(e.ObjectNew, statusOf(e.ObjectNew.(T)))
	}})...)
}
