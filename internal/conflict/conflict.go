// Package conflict repeats a write to Kubernetes that lost a race with another writer.
//
// It replaces client-go's retry package, which returns nil for a write that was cancelled or timed out.
package conflict

import (
	"cmp"
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

// backoff outlasts a burst of writes by controllers, or a whole team that writes at once.
var backoff = wait.Backoff{Steps: 12, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 1}

// Retry calls write again while it fails with Conflict or AlreadyExists.
// It returns nil only if write did.
func Retry(ctx context.Context, write func() error) error {
	var last error
	gaveUp := wait.ExponentialBackoffWithContext(ctx, backoff, func(context.Context) (bool, error) {
		last = write()
		return !apierrors.IsConflict(last) && !apierrors.IsAlreadyExists(last), nil
	})
	if gaveUp != nil {
		return cmp.Or(ctx.Err(), last)
	}
	return last
}
