package controllers

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ownWrites has the version that each object was last written at, until the
// cache has caught up. Status decides which steps are skipped, so one that is
// older than our own last write must never be acted on.
type ownWrites struct{ versions sync.Map }

// note records a write. One that failed may have landed, at no known version.
func (w *ownWrites) note(stored client.Object, err error) {
	version := stored.GetResourceVersion()
	if err != nil {
		version = ""
	}
	w.versions.Store(client.ObjectKeyFromObject(stored), version)
}

// noteDeleted records a deletion, which has no version.
func (w *ownWrites) noteDeleted(object client.Object) {
	w.versions.Store(client.ObjectKeyFromObject(object), "")
}

// readFresh reads from the cache, unless that may lack a write of ours.
func (r reconciler) readFresh(ctx context.Context, key client.ObjectKey, into client.Object) error {
	written, pending := r.written.versions.Load(key)
	if !pending {
		return r.client.Get(ctx, key, into)
	}
	cached := into.DeepCopyObject().(client.Object)
	if r.client.Get(ctx, key, cached, client.UnsafeDisableDeepCopy) == nil {
		if order, err := resourceversion.CompareResourceVersion(cached.GetResourceVersion(), written.(string)); err == nil && order >= 0 {
			r.written.versions.Delete(key)
			return r.client.Get(ctx, key, into)
		}
	}
	err := r.live.Get(ctx, key, into)
	switch {
	case err == nil:
		r.written.note(into, nil)
	case client.IgnoreNotFound(err) == nil && cached.GetResourceVersion() == "":
		r.written.versions.Delete(key)
	}
	return err
}
