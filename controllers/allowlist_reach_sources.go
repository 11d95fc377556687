package controllers

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/sharedlists"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// stillGivenIn returns a test of whether a list or a policy still gives a cluster
// an entry. It serves one reconcile, and parses each of them once. What cannot be read gives nothing.
func stillGivenIn(ctx context.Context, cache client.Reader, now time.Time) func(*infrav1.OpenStackCluster, sharedlists.Key) bool {
	type giver struct {
		source        allowlist.Source
		object, owner client.ObjectKey
	}
	read := func(key client.ObjectKey, into client.Object) bool {
		return cache.Get(ctx, key, into, client.UnsafeDisableDeepCopy) == nil
	}
	parsed := map[giver]sets.Set[sharedlists.Key]{}
	keysOf := func(g giver, entries func() []allowlist.Entry) sets.Set[sharedlists.Key] {
		g.owner = client.ObjectKey{}
		if parsed[g] == nil {
			live, _ := allowlist.Unexpired(entries(), now)
			parsed[g] = sets.New(sharedlists.Keys(live)...)
		}
		return parsed[g]
	}
	lookUp := func(g giver) sets.Set[sharedlists.Key] {
		if g.source == allowlist.AllowList {
			list, cluster := &infrav1alpha1.OpenStackAllowList{}, &clusterv1.Cluster{}
			if read(g.object, list) && read(g.owner, cluster) && sharedlists.Selects(list, cluster) {
				return keysOf(g, func() []allowlist.Entry { return sharedlists.Entries(list) })
			}
			return nil
		}
		policy, namespace := &infrav1alpha1.OpenStackAccessPolicy{}, &metav1.PartialObjectMetadata{}
		namespace.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Namespace"))
		if read(g.object, policy) && read(g.owner, namespace) && sharedlists.Covers(policy, namespace) {
			return keysOf(g, func() []allowlist.Entry { return sharedlists.AlwaysAllowed(policy) })
		}
		return nil
	}

	given := map[giver]sets.Set[sharedlists.Key]{}
	return func(infra *infrav1.OpenStackCluster, key sharedlists.Key) bool {
		// A policy selects a Namespace, and a list a Cluster.
		g := giver{key.Source, client.ObjectKey{Name: key.Name}, client.ObjectKey{Name: infra.Namespace}}
		if key.Source == allowlist.AllowList {
			g.object.Namespace, g.owner = infra.Namespace, client.ObjectKey{Namespace: infra.Namespace, Name: clusterNameOf(infra)}
		}
		keys, known := given[g]
		if !known {
			keys = lookUp(g)
			given[g] = keys
		}
		return keys.Has(key)
	}
}
