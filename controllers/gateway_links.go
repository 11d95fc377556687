package controllers

import (
	"context"
	"sync"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/portcullis-capi/portcullis/internal/gateway/route"
	"github.com/portcullis-capi/portcullis/internal/gateway/workloadaccess"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// links has what is kept between passes, for the clusters that are connected or failing and no others.
type links struct {
	// lifetime and queue are the controller's, and are set before its first pass.
	lifetime context.Context
	queue    queue

	// byCluster has values of type link. Only a cluster's own pass stores one.
	byCluster sync.Map
}

type link struct {
	workload *workloadaccess.Cluster
	// failing says that the last pass failed as a whole.
	failing bool
	// retries is how many passes in a row have left work for this reason.
	retries int
	reason  string
}

// Start makes links a source of the controller's events.
func (l *links) Start(ctx context.Context, q queue) error {
	l.lifetime, l.queue = ctx, q
	return nil
}

func (l *links) get(key client.ObjectKey) link {
	stored, _ := l.byCluster.Load(key)
	found, _ := stored.(link)
	return found
}

func (l *links) set(key client.ObjectKey, to link) {
	if to == (link{}) {
		l.byCluster.Delete(key)
		return
	}
	l.byCluster.Store(key, to)
}

// open keeps a cluster's connection for as long as its address and its kubeconfig stay the same.
func (l *links) open(key client.ObjectKey, dialer route.Dialer, to route.Route, admin workloadaccess.Admin) (_ *workloadaccess.Cluster, err error) {
	if known := l.get(key).workload; known != nil && known.Is(to.Target, admin) {
		return known, nil
	}
	l.close(key)
	opened := l.get(key)
	opened.workload, err = workloadaccess.Connect(dialer, to, admin)
	l.set(key, opened)
	return opened.workload, err
}

func (l *links) watch(ctx context.Context, key client.ObjectKey, workload *workloadaccess.Cluster, wanted workloadaccess.Grants) error {
	return workload.Watch(ctx, l.lifetime, wanted, func(after time.Duration) { l.queue.AddAfter(ctrl.Request{NamespacedName: key}, after) })
}

func (l *links) close(key client.ObjectKey) {
	if known := l.get(key); known.workload != nil {
		known.workload.Close()
		known.workload = nil
		l.set(key, known)
	}
}

func (l *links) forget(key client.ObjectKey) {
	l.close(key)
	l.set(key, link{})
}

// count records why a pass has left work, if it has, and returns how many before it ended the same way.
func (l *links) count(key client.ObjectKey, failing bool, unfinished error) (earlier int) {
	last := l.get(key)
	next := link{workload: last.workload, failing: failing}
	if unfinished != nil {
		if _, next.reason = outcome.Of(unfinished); next.reason == last.reason {
			earlier = last.retries
		}
		next.retries = earlier + 1
	}
	l.set(key, next)
	return earlier
}

// laneOf puts the clusters that are failing in one lane, so that however many
// there are, they leave workers for the rest.
func (l *links) laneOf(req ctrl.Request) string {
	if l.get(req.NamespacedName).failing {
		return "failing"
	}
	return req.String()
}
