package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/portcullis-capi/portcullis/internal/conflict"
	"github.com/portcullis-capi/portcullis/internal/migrate/capo"
)

var (
	serverKind = infraKind(alpha, capo.ServerKind)
	// droppedKinds are those that Portcullis lacks.
	droppedKinds = []string{capo.ServerKind, capo.PoolKind}
)

// releaseServers deletes the OpenStackServer objects and their CRD. The Nova servers stay,
// since CAPO is stopped and the finalizers are removed first.
func (m *Migration) releaseServers(ctx context.Context) error {
	pools, err := m.list(ctx, infraKind(alpha, capo.PoolKind), "")
	if err != nil {
		return err
	} else if len(pools) > 0 {
		return fmt.Errorf("%s was created after the backup, and Portcullis lacks that kind; delete it, or roll back", nameOf(pools[0]))
	}
	if err := m.editAll(ctx, serverKind, "", func(server *unstructured.Unstructured) error {
		server.SetFinalizers(nil)
		return nil
	}); err != nil {
		return err
	}
	for _, kind := range droppedKinds {
		if err := client.IgnoreNotFound(m.client.Resource(resourceOf(crdKind)).Delete(ctx, crdName(kind), metav1.DeleteOptions{})); err != nil {
			return err
		}
	}
	return m.awaitDeletedCRDs(ctx)
}

func (m *Migration) awaitDeletedCRDs(ctx context.Context) error {
	return m.await(ctx, func(ctx context.Context) error {
		for _, kind := range droppedKinds {
			if crd, err := m.getCRD(ctx, kind); err == nil && crd.GetDeletionTimestamp() != nil {
				return errors.New(nameOf(crd) + " is still being deleted")
			} else if err != nil && !apierrors.IsNotFound(err) {
				return err
			}
		}
		return nil
	})
}

// restoreServers leaves out the server of a machine that has gone, which CAPO would build again.
func (m *Migration) restoreServers(ctx context.Context) error {
	if err := m.awaitDeletedCRDs(ctx); err != nil {
		return err
	}
	for _, kind := range droppedKinds {
		if crd := crdOf(m.backup.CRDs, kind); crd != nil {
			if err := m.create(ctx, crd); err != nil {
				return err
			}
		}
	}
	saved := m.backup.inventory().Of(capo.ServerKind)
	if len(saved) == 0 {
		return nil
	}
	if err := m.await(ctx, func(ctx context.Context) error {
		_, err := m.listServed(ctx, serverKind, "")
		return err
	}); err != nil {
		return err
	}
	owners, err := m.objects(ctx, m.backup.Version)
	if err != nil {
		return err
	}
	present := indexByUID(owners)
	saved = slices.DeleteFunc(saved, func(server *unstructured.Unstructured) bool {
		owner, _ := serverOwner(server)
		return present[owner.UID] == nil
	})
	return each(ctx, saved, m.restoreServer)
}

func (m *Migration) restoreServer(ctx context.Context, saved *unstructured.Unstructured) error {
	if err := m.create(ctx, saved); err != nil {
		return err
	}
	var server *unstructured.Unstructured
	if err := conflict.Retry(ctx, func() (err error) {
		if server, err = m.clientFor(saved).Get(ctx, saved.GetName(), metav1.GetOptions{}); err != nil {
			return err
		}
		copyField(server, saved, "status")
		server, err = m.clientFor(saved).UpdateStatus(ctx, server, metav1.UpdateOptions{FieldManager: fieldManager})
		return err
	}); err != nil {
		return fmt.Errorf("%s: %w", nameOf(saved), err)
	}
	// An apply that was cut off may have taken off its finalizers and not deleted it.
	return m.edit(ctx, []*unstructured.Unstructured{server}, func(server *unstructured.Unstructured) error {
		server.SetFinalizers(saved.GetFinalizers())
		return nil
	})
}
