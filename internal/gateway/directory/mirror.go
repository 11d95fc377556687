package directory

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const pageSize = 250

// mirror caches a few fields of each object of one kind.
//
// It is not an informer, because an informer cannot tell a quiet API server from one that hangs. A
// mirror watches in short rounds. A round proves freshness if the server ends it on time, so the watch
// was alive, and a consistent read made meanwhile succeeds, so the server could reach etcd.
type mirror[T any] struct {
	directory *Directory
	newList   func() client.ObjectList
	scope     []client.ListOption
	// trim returns what to keep of an object: nil for nothing.
	trim func(client.Object) *T

	// These are under the directory's lock.
	items byNamespace[T]
	asOf  time.Time // Every change made before this is in items.
}

type byNamespace[T any] map[string]map[string]*T

func (b byNamespace[T]) set(object client.Object, item *T) {
	namespace, name := object.GetNamespace(), object.GetName()
	switch {
	case item == nil:
		if delete(b[namespace], name); len(b[namespace]) == 0 {
			delete(b, namespace)
		}
	case b[namespace] == nil:
		b[namespace] = map[string]*T{name: item}
	default:
		b[namespace][name] = item
	}
}

func (m *mirror[T]) run(ctx context.Context) {
	backoff := wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 10, Cap: m.directory.maxStaleness / 4}
	_ = backoff.DelayWithReset(clock.RealClock{}, time.Minute).Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		version, err := m.list(ctx)
		for err == nil {
			version, err = m.watchRound(ctx, version)
		}
		if ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Lost track of the management cluster; listing again", "list", fmt.Sprintf("%T", m.newList()))
		}
		return false, nil
	})
}

func (m *mirror[T]) options(more ...client.ListOption) []client.ListOption {
	return append(more, m.scope...)
}

// list replaces the items, and returns their resource version.
func (m *mirror[T]) list(ctx context.Context) (version string, err error) {
	ctx, cancel := context.WithTimeout(ctx, m.directory.maxStaleness)
	defer cancel()
	asked, items := time.Now(), byNamespace[T]{}
	for next, more := "", true; more; more = next != "" {
		page := m.newList()
		if err := m.directory.management.List(ctx, page, m.options(client.Limit(pageSize), client.Continue(next))...); err != nil {
			return "", err
		}
		if err := meta.EachListItem(page, func(item runtime.Object) error {
			items.set(item.(client.Object), m.trim(item.(client.Object)))
			return nil
		}); err != nil {
			return "", err
		}
		version, next = page.GetResourceVersion(), page.GetContinue()
	}
	m.directory.change(func() bool {
		m.items, m.asOf = items, asked
		return true
	})
	return version, nil
}

// watchRound applies the changes since a resource version, and returns the next.
func (m *mirror[T]) watchRound(ctx context.Context, version string) (string, error) {
	seconds := int64(m.directory.maxStaleness / 4 / time.Second)
	length := time.Duration(seconds) * time.Second
	ctx, cancel := context.WithTimeout(ctx, 2*length)
	defer cancel()

	began, read := time.Now(), make(chan error, 1)
	go func() { read <- m.directory.management.List(ctx, m.newList(), m.options(client.Limit(1))...) }()
	watcher, err := m.directory.management.Watch(ctx, m.newList(), m.options(&client.ListOptions{
		Raw: &metav1.ListOptions{ResourceVersion: version, TimeoutSeconds: &seconds, AllowWatchBookmarks: true},
	})...)
	if err != nil {
		return "", err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		object, ok := event.Object.(client.Object)
		if !ok {
			return "", apierrors.FromObject(event.Object)
		}
		version = object.GetResourceVersion()
		switch event.Type {
		case watch.Added, watch.Modified:
			m.apply(object, m.trim(object))
		case watch.Deleted:
			m.apply(object, nil)
		}
	}

	// client-go ends a watch in the same way when its connection breaks.
	if time.Since(began) < length*9/10 {
		return "", errors.New("the watch ended early")
	}
	if ctx.Err() != nil {
		return "", errors.New("the watch hangs")
	}
	if err := <-read; err != nil {
		return "", err
	}
	m.directory.change(func() bool {
		m.asOf = began
		return false
	})
	return version, nil
}

func (m *mirror[T]) apply(object client.Object, item *T) {
	m.directory.change(func() bool {
		if reflect.DeepEqual(m.items[object.GetNamespace()][object.GetName()], item) {
			return false
		}
		m.items.set(object, item)
		return true
	})
}
