package controllers

import (
	"context"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/credentials"
)

// releaseReconciler lets go of an identity, and of what it needs, once nothing uses it.
// It counts users that --watch-filter or --namespace hides too, since another manager serves those.
type releaseReconciler struct{ reconciler }

func (r *releaseReconciler) setup(mgr ctrl.Manager) error {
	b := builder.TypedControllerManagedBy[credentials.Key](mgr).Named("credentials")
	for _, kind := range credentials.Kinds() {
		b.Watches(kind, handler.TypedEnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []credentials.Key {
			if credentials.IsHeld(object) {
				return append(r.behind(ctx, object), credentials.KeyOf(object))
			}
			return r.behind(ctx, object)
		}))
	}
	lettingGo := builder.WithPredicates(predicate.Funcs{
		CreateFunc: func(event.CreateEvent) bool { return false },
		UpdateFunc: func(e event.UpdateEvent) bool {
			return credentials.HeldBy(e.ObjectOld) != credentials.HeldBy(e.ObjectNew)
		},
	})
	return b.
		Watches(&infrav1.OpenStackCluster{}, handler.TypedEnqueueRequestsFromMapFunc(r.behind), lettingGo).
		Watches(&infrav1.OpenStackMachine{}, handler.TypedEnqueueRequestsFromMapFunc(r.behind), lettingGo).
		Complete(r)
}

func (r *releaseReconciler) behind(ctx context.Context, object client.Object) []credentials.Key {
	keys, err := r.credentials.Behind(ctx, object)
	if err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot find the credentials to release")
	}
	return keys
}

func (r *releaseReconciler) Reconcile(ctx context.Context, key credentials.Key) (ctrl.Result, error) {
	const unseenPoll = 10 * time.Second
	waitsUnseen, err := r.credentials.Release(ctx, key)
	if waitsUnseen {
		return resultAfter(unseenPoll, err)
	}
	return resultAfter(0, err)
}
