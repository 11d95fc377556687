package grant

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/portcullis-capi/portcullis/internal/gateway/route"
)

// relocateRoute moves a route that an earlier release stored in the gateway's own namespace. Until this
// release's manifest is applied it cannot, and the route is kept up to date where the running gateway reads it.
func (s *scope) relocateRoute(ctx context.Context) error {
	old := s.misplaced
	if old == nil {
		return nil
	}
	if s.stored.secret == old {
		moved := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: route.Namespace(s.GatewayNamespace), Name: old.Name, Labels: old.Labels},
			Type:       old.Type, Data: old.Data,
		}
		err := s.Client.Create(ctx, moved)
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			return nil
		}
		if s.routes.NoteWrite(moved, err); err != nil {
			return err
		}
		s.stored.secret = moved
	}
	if err := s.Client.Delete(ctx, old, client.Preconditions{UID: &old.UID}); client.IgnoreNotFound(err) != nil {
		return err
	}
	s.routes.NoteDeletion(old)
	s.misplaced = nil
	return nil
}
