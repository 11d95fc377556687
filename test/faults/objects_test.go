package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

var errNotSeen = errors.New("the objects have not been seen as they were last written")

type object interface {
	client.Object
	conditions.Getter
}

// objects are the OpenStackCluster and the OpenStackMachines, as a watch last showed them.
type objects struct {
	mutex  sync.Mutex
	byName map[string]object
	// generation is the cluster's, after the latest edit.
	generation int64
}

// watch follows the objects until the test ends, and checks every version of the cluster.
func (l *life) watch(g Gomega) {
	l.objects.byName = map[string]object{}
	watching, stop := context.WithCancel(ctx)
	var watchers sync.WaitGroup
	l.t.Cleanup(func() {
		stop()
		watchers.Wait()
	})
	for _, list := range []client.ObjectList{&infrav1.OpenStackClusterList{}, &infrav1.OpenStackMachineList{}} {
		// With no version, the API server would wait for its cache to catch up with etcd.
		events, err := k8s.Watch(watching, list, client.InNamespace(l.namespace), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
		g.Expect(err).NotTo(HaveOccurred())
		watchers.Go(func() {
			for event := range events.ResultChan() {
				if infra, ok := event.Object.(*infrav1.OpenStackCluster); ok {
					l.checkVersion(infra)
				}
				if seen, ok := event.Object.(object); ok {
					l.eraseAgain(seen)
					l.objects.note(seen, event.Type)
				}
			}
			if watching.Err() == nil {
				l.t.Errorf("the watch of %T ended early", list)
			}
		})
	}
}

func (o *objects) note(seen object, event watch.EventType) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if event == watch.Deleted {
		delete(o.byName, seen.GetName())
	} else {
		o.byName[seen.GetName()] = seen
	}
}

func (o *objects) expect(generation int64) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.generation = generation
}

func (o *objects) all() []object {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return slices.Collect(maps.Values(o.byName))
}

// cluster is nil until the latest edit has been seen.
func (o *objects) cluster() *infrav1.OpenStackCluster {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if infra, ok := o.byName[clusterName].(*infrav1.OpenStackCluster); ok && infra.Generation >= o.generation {
		return infra
	}
	return nil
}

func (o *objects) unprovisioned() error {
	if infra := o.cluster(); infra == nil || !infra.Status.Ready {
		return errors.New("the cluster is not provisioned")
	}
	return nil
}

func (o *objects) unready() error {
	all := o.all()
	if o.cluster() == nil || len(all) < 3 {
		return errNotSeen
	}
	for _, seen := range all {
		if err := amiss(seen); err != nil {
			return err
		}
	}
	return nil
}

// amiss names a condition that is not as it should be, or is about an earlier spec.
func amiss(seen object) error {
	if !conditions.Has(seen, clusterv1.ReadyCondition) {
		return fmt.Errorf("%s has no Ready condition", seen.GetName())
	}
	for _, c := range seen.GetConditions() {
		if c.ObservedGeneration != seen.GetGeneration() || (c.Status == metav1.ConditionTrue) == (c.Type == clusterv1.PausedCondition) {
			return fmt.Errorf("%s of %s is %s, at generation %d of %d", c.Type, seen.GetName(), c.Status, c.ObservedGeneration, seen.GetGeneration())
		}
	}
	return nil
}

func (o *objects) conditions() map[string][]string {
	all := map[string][]string{}
	for _, seen := range o.all() {
		for _, c := range seen.GetConditions() {
			all[seen.GetName()] = append(all[seen.GetName()], fmt.Sprintf("%s %s %s %s", c.Type, c.Status, c.Reason, c.Message))
		}
	}
	return all
}

// eraseStatus strikes twice: now, under a pass that has read status, and again
// once that pass has written it.
func (l *life) eraseStatus() {
	for _, seen := range l.objects.all() {
		if erased := l.erase(seen); erased != nil {
			l.toErase.Store(seen.GetName(), erased.GetResourceVersion())
		}
	}
}

func (l *life) eraseAgain(seen object) {
	erasedAt, due := l.toErase.Load(seen.GetName())
	if !due || len(seen.GetConditions()) == 0 {
		return
	}
	if order, _ := resourceversion.CompareResourceVersion(seen.GetResourceVersion(), erasedAt.(string)); order > 0 {
		l.toErase.Delete(seen.GetName())
		l.erase(seen)
	}
}

// erase returns nil for an object that has gone.
func (l *life) erase(seen object) client.Object {
	erased := seen.DeepCopyObject().(client.Object)
	err := k8s.Status().Patch(ctx, erased, mergePatch(`{"status": null}`))
	if err == nil {
		return erased
	}
	if client.IgnoreNotFound(err) != nil {
		l.t.Errorf("erasing the status of %s: %v", seen.GetName(), err)
	}
	return nil
}

// hurry ends any back-off, as a change of the annotations does.
func (l *life) hurry() {
	l.striker.note("hurried")
	healthy := func(seen object) bool { return amiss(seen) == nil }
	l.patch(slices.DeleteFunc(l.objects.all(), healthy), mergePatch(`{"metadata": {"annotations": {"hurried": %q}}}`, time.Now().Format(time.RFC3339Nano)))
}

func (l *life) patch(some []object, patch client.Patch) {
	for _, seen := range some {
		if err := k8s.Patch(ctx, seen.DeepCopyObject().(client.Object), patch); client.IgnoreNotFound(err) != nil {
			l.t.Errorf("patching %s: %v", seen.GetName(), err)
		}
	}
}
