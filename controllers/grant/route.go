package grant

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/base"
	"github.com/portcullis-capi/portcullis/internal/gateway/route"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// storedRoute is a cluster's route as the gateway has it.
type storedRoute struct {
	// Route is zero if the Secret is missing or cannot be parsed.
	route.Route
	secret *corev1.Secret
}

// renewal is when the token is to be replaced.
func (r storedRoute) renewal() time.Time {
	const leastMargin = 4 * time.Minute
	return slices.MinFunc([]time.Time{r.RenewAt, r.ExpiresAt.Add(-leastMargin)}, time.Time.Compare)
}

func (s *scope) readRoute(ctx context.Context) error {
	if s.routes == nil {
		return nil
	}
	var secret *corev1.Secret
	for _, namespace := range []string{s.GatewayNamespace, route.Namespace(s.GatewayNamespace)} { // The last one found counts.
		found := &corev1.Secret{}
		if err := s.routes.GetFresh(ctx, client.ObjectKey{Namespace: namespace, Name: route.SecretName(s.key)}, found); apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return err
		}
		if secret = found; namespace == s.GatewayNamespace {
			s.misplaced = found
		}
	}
	if secret == nil {
		return nil
	}
	s.stored.secret = secret
	if stored, err := route.FromSecret(secret); err == nil {
		s.stored.Route = *stored
	}
	return nil
}

// storeRoute writes nothing if the route is as it was.
func (s *scope) storeRoute(ctx context.Context, next route.Route) error {
	secret, err := next.Secret(route.Namespace(s.GatewayNamespace))
	if err != nil {
		return err
	}
	if s.stored.secret == nil {
		if err = s.Client.Create(ctx, secret); apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			return outcome.Block(infrav1.GatewayNotInstalledReason, "the manager may not create a Secret in the namespace %s; the operator must apply the gateway's manifest", secret.Namespace)
		}
	} else {
		changed := s.stored.secret.DeepCopy()
		changed.Data = secret.Data
		metav1.SetMetaDataLabel(&changed.ObjectMeta, route.Label, "")
		secret, err = base.Patch(ctx, s.Client, s.stored.secret, changed)
	}
	if s.routes.NoteWrite(secret, err); err != nil {
		return fmt.Errorf("store the cluster's route: %w", err)
	}
	s.stored = storedRoute{next, secret}
	return nil
}

// withdraw takes the grants that have ended out of the route, whether or not the workload cluster answers.
func (s *scope) withdraw(ctx context.Context) error {
	next := s.stored.Route
	next.Grants = slices.DeleteFunc(slices.Clone(next.Grants), func(listed route.Grant) bool {
		return !slices.ContainsFunc(s.grants, func(g *infrav1alpha1.ClusterAccessGrant) bool { return g.UID == listed.UID && s.isLive(g) })
	})
	if len(next.Grants) == len(s.stored.Grants) {
		return nil
	}
	return s.storeRoute(ctx, next)
}

// closeRoute leaves a route that serves nobody, as the record of what is still to be removed.
func (s *scope) closeRoute(ctx context.Context) error {
	if s.stored.Token == "" {
		return nil
	}
	closed := s.stored.Route
	closed.Token, closed.AccountUID, closed.RenewAt, closed.ExpiresAt, closed.Grants = "", "", time.Time{}, time.Time{}, nil
	return s.storeRoute(ctx, closed)
}

func (s *scope) deleteRoute(ctx context.Context) error {
	secret := s.stored.secret
	if secret == nil {
		return nil
	}
	if err := s.Client.Delete(ctx, secret, client.Preconditions{UID: &secret.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete the cluster's route: %w", err)
	}
	s.routes.NoteDeletion(secret)
	s.stored = storedRoute{}
	return nil
}

// isCacheBehind reports whether a write to the management cluster met a change that the cache is yet to show.
func isCacheBehind(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}
