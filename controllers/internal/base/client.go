package base

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/portcullis-capi/portcullis/internal/printable"
)

// Client is the manager's cached client, plus reads that never miss our own last write. Status decides
// which steps are skipped, so an outdated one must never be acted on. Use one Client for one kind.
type Client struct {
	client.Client
	// Live reads from the API server.
	Live client.Reader

	// written has the resourceVersion of each object's last write, until the cache has caught up.
	written sync.Map
}

// NoteWrite records a write. One that failed may still have landed, at an unknown version.
func (c *Client) NoteWrite(stored client.Object, err error) {
	version := stored.GetResourceVersion()
	if err != nil {
		version = ""
	}
	c.written.Store(client.ObjectKeyFromObject(stored), version)
}

// NoteDeletion records a deletion, which has no version.
func (c *Client) NoteDeletion(object client.Object) {
	c.written.Store(client.ObjectKeyFromObject(object), "")
}

// GetFresh reads from the cache or, if that may lack a recorded write, from the API server.
func (c *Client) GetFresh(ctx context.Context, key client.ObjectKey, into client.Object) error {
	written, pending := c.written.Load(key)
	if !pending {
		return c.Get(ctx, key, into)
	}
	cached := into.DeepCopyObject().(client.Object)
	if c.Get(ctx, key, cached, client.UnsafeDisableDeepCopy) == nil {
		if order, err := resourceversion.CompareResourceVersion(cached.GetResourceVersion(), written.(string)); err == nil && order >= 0 {
			c.written.Delete(key)
			return c.Get(ctx, key, into)
		}
	}
	err := c.Live.Get(ctx, key, into)
	switch {
	case err == nil:
		c.NoteWrite(into, nil)
	case apierrors.IsNotFound(err) && cached.GetResourceVersion() == "":
		c.written.Delete(key)
	}
	return err
}

// Patch stores the difference between two states of an object, if there is any, and
// returns the API server's copy. It fails with a conflict if before is outdated.
func Patch[T client.Object](ctx context.Context, c client.Writer, before, after T) (T, error) {
	if equality.Semantic.DeepEqual(before, after) {
		return after, nil
	}
	stored := after.DeepCopyObject().(T)
	return stored, c.Patch(ctx, stored, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// PatchStatus is Patch for the status subresource.
func PatchStatus(ctx context.Context, c client.StatusClient, before, after client.Object) error {
	if equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	return c.Status().Patch(ctx, printable.Object(after), client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}
