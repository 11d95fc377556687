package migrate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/credentials"
	"github.com/portcullis-capi/portcullis/internal/migrate/capo"
)

// dependent is an object whose owner is about to be deleted, or to lose the API version that the owner reference
// names. The garbage collector would then delete it. The backup holds only these fields of it.
type dependent struct {
	Group      string                  `json:"group"`
	Version    string                  `json:"version"`
	Resource   string                  `json:"resource"`
	Namespace  string                  `json:"namespace,omitempty"`
	Name       string                  `json:"name"`
	Owners     []metav1.OwnerReference `json:"owners"`
	Finalizers []string                `json:"finalizers,omitempty"`
}

func (d dependent) resource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: d.Group, Version: d.Version, Resource: d.Resource}
}

func isInfra(apiVersion string) bool { return strings.HasPrefix(apiVersion, capo.Group+"/") }

func isCAPOFinalizer(finalizer string) bool {
	return strings.HasPrefix(finalizer, "openstack") && strings.Contains(finalizer, "."+capo.Group)
}

func isServer(owner metav1.OwnerReference) bool {
	return isInfra(owner.APIVersion) && owner.Kind == capo.ServerKind
}

func breaksInMigration(owner metav1.OwnerReference) bool {
	return isServer(owner) || isInfra(owner.APIVersion) && owner.APIVersion != capo.V1beta1 && slices.Contains(capo.Kinds, owner.Kind)
}

// findDependents reads the metadata of every kind that the garbage collector watches.
func (m *Migration) findDependents(ctx context.Context) ([]dependent, error) {
	lists, err := discovery.ServerPreferredResources(m.discovery)
	if failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err); partial {
		for version, cause := range failed {
			if !slices.Contains(m.record.Unchecked, version.Version+"."+version.Group) {
				return nil, fmt.Errorf("%s does not answer, so the owners of its objects cannot be checked; "+
					"bring it back or delete its APIService, and run this again: %w", version, cause)
			}
			m.Progress.Note("%s does not answer, so the owners of its objects are not checked.", version)
		}
	} else if err != nil {
		return nil, err
	}
	all, err := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "watch", "delete"}}, lists))
	if err != nil {
		return nil, err
	}
	skipped := []string{"events", "events.events.k8s.io", crdName(capo.ServerKind)}
	for _, kind := range capo.Kinds { // Their owners are converted with them.
		skipped = append(skipped, crdName(kind))
	}
	var resources []schema.GroupVersionResource
	for resource := range all {
		if !slices.Contains(skipped, resource.GroupResource().String()) {
			resources = append(resources, resource)
		}
	}

	var (
		mu    sync.Mutex
		found []dependent
	)
	err = each(ctx, resources, func(ctx context.Context, resource schema.GroupVersionResource) error {
		return m.eachMetadata(ctx, resource, "", func(object metav1.Object) error {
			if slices.ContainsFunc(object.GetOwnerReferences(), breaksInMigration) {
				mu.Lock()
				defer mu.Unlock()
				found = append(found, dependent{
					Group: resource.Group, Version: resource.Version, Resource: resource.Resource, Namespace: object.GetNamespace(), Name: object.GetName(),
					Owners: object.GetOwnerReferences(), Finalizers: object.GetFinalizers(),
				})
			}
			return nil
		})
	})
	return found, err
}

func (m *Migration) eachMetadata(ctx context.Context, resource schema.GroupVersionResource, selector string, visit func(metav1.Object) error) error {
	err := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return m.metadata.Resource(resource).List(ctx, options)
	}).EachListItem(ctx, metav1.ListOptions{LabelSelector: selector}, func(item runtime.Object) error {
		object, err := meta.Accessor(item)
		if err != nil {
			return err
		}
		return visit(object)
	})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("list the metadata of %s: %w", resource.GroupResource(), err)
	}
	return nil
}

// serverOwner finds the machine, or the cluster, that an OpenStackServer stands for.
func serverOwner(server metav1.Object) (metav1.OwnerReference, bool) {
	for _, owner := range server.GetOwnerReferences() {
		if isInfra(owner.APIVersion) && (owner.Kind == capo.MachineKind || owner.Kind == capo.ClusterKind) {
			return owner, true
		}
	}
	return metav1.OwnerReference{}, false
}

// fixOwners points owner references at v1beta1, which both providers serve. What
// an OpenStackServer owns passes to that server's owner.
func (m *Migration) fixOwners(ctx context.Context) error {
	servers, err := m.list(ctx, serverKind, "")
	if err != nil {
		return err
	}
	newOwners := map[types.UID]metav1.OwnerReference{}
	for _, server := range servers {
		if newOwner, found := serverOwner(server); found {
			newOwners[server.GetUID()] = newOwner
		}
	}
	dependents, err := m.findDependents(ctx)
	if err != nil {
		return err
	}
	return each(ctx, dependents, func(ctx context.Context, d dependent) error {
		return m.editMetadata(ctx, d.resource(), d.Namespace, d.Name, func(object *metav1.ObjectMeta) {
			var owners []metav1.OwnerReference
			for _, owner := range object.OwnerReferences {
				if newOwner, found := newOwners[owner.UID]; found {
					owner.APIVersion, owner.Kind, owner.Name, owner.UID = capo.V1beta1, newOwner.Kind, newOwner.Name, newOwner.UID
					// Only the server's controller would have removed these.
					object.Finalizers = slices.DeleteFunc(object.Finalizers, isCAPOFinalizer)
				} else if breaksInMigration(owner) && !isServer(owner) {
					owner.APIVersion = capo.V1beta1
				}
				if i := indexOfOwner(owners, owner.UID); i < 0 {
					owners = append(owners, owner)
				} else if owner.Controller != nil && *owner.Controller {
					owners[i] = owner
				}
			}
			object.OwnerReferences = owners
		})
	})
}

func indexOfOwner(owners []metav1.OwnerReference, uid types.UID) int {
	return slices.IndexFunc(owners, func(owner metav1.OwnerReference) bool { return owner.UID == uid })
}

// restoreOwners undoes fixOwners. An OpenStackServer that was made again has a new UID.
func (m *Migration) restoreOwners(ctx context.Context) error {
	servers, err := m.list(ctx, serverKind, "")
	if err != nil {
		return err
	}
	uids := map[[2]string]types.UID{}
	for _, server := range servers {
		uids[[2]string{server.GetNamespace(), server.GetName()}] = server.GetUID()
	}
	return each(ctx, m.backup.Dependents, func(ctx context.Context, d dependent) error {
		return m.editMetadata(ctx, d.resource(), d.Namespace, d.Name, func(object *metav1.ObjectMeta) {
			for _, owner := range d.Owners {
				if i := indexOfOwner(object.OwnerReferences, owner.UID); i >= 0 && !isServer(owner) {
					object.OwnerReferences[i] = owner
				}
			}
			for _, owner := range d.Owners {
				saved, uid := m.backup.byUID[owner.UID], uids[[2]string{d.Namespace, owner.Name}]
				if !isServer(owner) || saved == nil || uid == "" || object.DeletionTimestamp != nil {
					continue
				}
				newOwner, _ := serverOwner(saved)
				i := indexOfOwner(object.OwnerReferences, newOwner.UID)
				if i < 0 || indexOfOwner(object.OwnerReferences, uid) >= 0 {
					continue
				}
				if owner.UID = uid; indexOfOwner(d.Owners, newOwner.UID) < 0 {
					object.OwnerReferences[i] = owner
				} else {
					object.OwnerReferences = append(object.OwnerReferences, owner)
				}
				restoreFinalizers(object, d.Finalizers)
			}
		})
	})
}

// releaseCredentials removes Portcullis's finalizers and labels from
// credentials, since nothing else would once it is gone.
func (m *Migration) releaseCredentials(ctx context.Context) error {
	release := func(resource schema.GroupVersionResource, selector string) error {
		return m.eachMetadata(ctx, resource, selector, func(held metav1.Object) error {
			return m.editMetadata(ctx, resource, held.GetNamespace(), held.GetName(), credentials.Abandon)
		})
	}
	for _, resource := range []string{"secrets", "serviceaccounts"} {
		if err := release(corev1.SchemeGroupVersion.WithResource(resource), infrav1.CredentialsLabel); err != nil {
			return err
		}
	}
	for _, kind := range []string{capo.IdentityKind, "OpenStackWorkloadIdentity", "OpenStackIdentityProvider"} {
		if err := release(resourceOf(infraKind(alpha, kind)), ""); err != nil {
			return err
		}
	}
	return nil
}
