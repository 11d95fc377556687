package workloadaccess

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// The debounce delays between an event and the reconcile. One reconcile then handles a burst, and a
// cluster that never stops changing cannot keep a worker busy.
const (
	afterChange = 100 * time.Millisecond
	afterEnd    = time.Second
)

// Watch calls wake whenever an object that these grants depend on changes. It caches nothing: the
// caller reads the cluster after this call, and after each wake. When one watch ends they all do, with
// a last wake, and the next call starts them again. ctx bounds the start, and lifetime the watches.
func (c *Cluster) Watch(ctx, lifetime context.Context, wanted Grants, wake func(after time.Duration)) error {
	named := sets.New(accountRole.name)
	for _, bindings := range wanted {
		for _, b := range bindings {
			named.Insert(b.ClusterRole, b.Namespace)
		}
	}
	c.named.Store(&named)
	if c.watching != nil && c.watching.Err() == nil {
		return nil
	}

	watching, unwatch := context.WithCancel(lifetime)
	c.watching, c.unwatch, c.mayHaveRestarted = watching, unwatch, true
	defer context.AfterFunc(ctx, unwatch)()
	labelled := "&labelSelector=" + url.QueryEscape(Label)
	for _, watch := range []struct {
		of       objectRef
		selector string
	}{
		{objectRef{kind: serviceAccounts, namespace: account.namespace}, "&fieldSelector=" + url.QueryEscape("metadata.name="+account.name)},
		{objectRef{kind: clusterRoleBindings}, labelled},
		{objectRef{kind: roleBindings}, labelled},
		{objectRef{kind: clusterRoles}, ""},
		{objectRef{kind: namespaces}, ""},
	} {
		events, err := c.openWatch(ctx, watch.of, watch.selector)
		if err != nil {
			unwatch()
			return err
		}
		go func() {
			defer unwatch()
			follow(events, func(name string) {
				if watch.selector != "" || c.named.Load().Has(name) {
					wake(afterChange)
				}
			})
		}()
	}
	context.AfterFunc(watching, func() { wake(afterEnd) })
	return nil
}

// openWatch starts from now, so that what exists already is not sent.
func (c *Cluster) openWatch(ctx context.Context, of objectRef, selector string) (io.ReadCloser, error) {
	purpose := "watch " + of.kind.name + "s"
	list, err := c.do(ctx, request{purpose: purpose, method: http.MethodGet, path: of.collection() + "?limit=1"})
	if err != nil {
		return nil, err
	}
	return c.send(c.watching, request{
		purpose: purpose, method: http.MethodGet, onlyMetadata: true,
		path: of.collection() + "?watch=true&resourceVersion=" + url.QueryEscape(list.Metadata.ResourceVersion) + selector,
	})
}

func follow(events io.ReadCloser, changed func(name string)) {
	defer events.Close()
	for body := newReply(events); ; {
		var event struct {
			Type   string
			Object struct{ Metadata struct{ Name string } }
		}
		if body.next(&event) != nil || event.Type == "ERROR" {
			return
		}
		changed(event.Object.Metadata.Name)
	}
}
