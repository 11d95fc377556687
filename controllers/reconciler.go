package controllers

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/cluster-api/util/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/credentials"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// reconciler is what every controller has.
type reconciler struct {
	options Options
	client  client.Client
	// cache also serves unstructured objects, which client reads from the API server.
	cache client.Reader
	// live reads past the cache.
	live        client.Reader
	written     *ownWrites
	events      events.EventRecorder
	credentials credentials.Source
	schedule    *steps.Schedule
}

func (r reconciler) filteredOut(object client.Object) bool {
	return r.options.WatchFilter != "" && !labels.HasWatchLabel(object, r.options.WatchFilter)
}

// edit stores the difference between two states of an object, if there is one
// and nobody else has changed it meanwhile. It returns the server's copy.
func (r reconciler) edit(ctx context.Context, before, after client.Object) (client.Object, error) {
	if equality.Semantic.DeepEqual(before, after) {
		return after, nil
	}
	stored := after.DeepCopyObject().(client.Object)
	return stored, r.client.Patch(ctx, stored, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

func (r reconciler) inform(object client.Object, reason, note string) {
	r.event(object, corev1.EventTypeNormal, reason, "Reconcile", note)
}

func (r reconciler) warn(object client.Object, reason, note string) {
	r.event(object, corev1.EventTypeWarning, reason, "Reconcile", note)
}

func (r reconciler) event(object client.Object, kind, reason, action, note string) {
	const longestNote = 1024 // The API server drops an event with a longer one.
	r.events.Eventf(object, nil, kind, reason, action, "%s", outcome.Shorten(note, longestNote))
}
