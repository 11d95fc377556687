package controllers

import (
	"context"
	"time"

	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/lanes"
	"github.com/portcullis-capi/portcullis/internal/metrics"
)

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// Whatever may take access away goes first, and one cluster's edit before a fleet's.
const (
	// priorityWithdrawal is for a pass that only corrects status, and asks nothing of the cloud.
	priorityWithdrawal = 125
	priorityEdited     = 100
	priorityShared     = 75
	priorityDrifted    = 50
	// priorityApplying is for watching a change of the list into force.
	priorityApplying = 25
	priorityRoutine  = 0
)

// workersInLanes is how many lanes' worth of routine work a controller can do
// at once, and so how many clouds must hang before it has no worker left.
const workersInLanes = 16

// laned gives each cloud a lane with room for so much routine work, as much
// again for changes of access, and as much again for clusters' own edits.
func (r reconciler) laned(width int, credentialsOf func(context.Context, ctrl.Request) infrav1.OpenStackIdentityReference) controller.Options {
	cloudOf := func(req ctrl.Request) string {
		ctx := context.Background() // Only the cache is read.
		return r.credentials.CloudOf(ctx, req.Namespace, credentialsOf(ctx, req))
	}
	widthAt := func(priority int) int {
		switch {
		case priority >= priorityWithdrawal: // Even while the others hang.
			return 4 * width
		case priority >= priorityEdited:
			return 3 * width
		case priority > priorityRoutine:
			return 2 * width
		}
		return width
	}
	return controller.Options{
		MaxConcurrentReconciles: workersInLanes * width,
		NewQueue: func(name string, limiter workqueue.TypedRateLimiter[ctrl.Request]) queue {
			prioritized := priorityqueue.New(name, func(o *priorityqueue.Opts[ctrl.Request]) { o.RateLimiter = limiter })
			return lanes.New(prioritized, cloudOf, widthAt, metrics.Waiting.WithLabelValues(name).Set)
		},
	}
}

func enqueue(q queue, req ctrl.Request, priority int) {
	q.(priorityqueue.PriorityQueue[ctrl.Request]).AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, req)
}

// gathered wakes objects a moment after an event, so that a summary of a
// thousand clusters is not worked out again for each one of them.
func gathered(requestsFor handler.MapFunc) handler.EventHandler {
	const moment = 250 * time.Millisecond
	wake := func(ctx context.Context, object client.Object, q queue) {
		for _, req := range requestsFor(ctx, object) {
			q.AddAfter(req, moment)
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { wake(ctx, e.Object, q) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { wake(ctx, e.ObjectNew, q) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { wake(ctx, e.Object, q) },
	}
}
