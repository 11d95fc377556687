package ownership

import (
	"context"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/base"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// Finalize runs deleteResources until it succeeds, and then removes the finalizer. It returns the time
// until the next reconcile. waitingFor names what the deletion waits for: a change of that ends the back-off.
// cloudCtx is for the cloud, and may be interrupted sooner than ctx.
func (s *Scope) Finalize(ctx, cloudCtx context.Context, waitingFor []string, deleteResources func(context.Context) error) (time.Duration, error) {
	type inputs struct{ WaitingFor []string }
	step := steps.New("delete", func() inputs { return inputs{waitingFor} }, func(ctx context.Context, _ inputs) error {
		if err := s.prepareDeletion(ctx); err != nil {
			return err
		}
		if err := deleteResources(ctx); err != nil || !s.Steps.LateWrites.MayCreate() {
			return err
		}
		return outcome.Wait(clusterv1.DeletingReason, "all is deleted, but the cloud did not answer a request to create something; waiting to see if that lands")
	})
	result := s.Steps.Do(cloudCtx, step)
	if s.Steps.Invalidate(step); result == nil {
		s.DiscardStatus()
		return 0, s.Patch(ctx, func() {
			controllerutil.RemoveFinalizer(s.Object, s.Finalizer)
			controllerutil.RemoveFinalizer(s.Object, CAPOClaimFinalizer)
		})
	}

	ready := base.Condition(clusterv1.ReadyCondition, result)
	if outcome.Is(result, outcome.Waiting) {
		ready.Reason = clusterv1.DeletingReason
	}
	s.Events.SetCondition(s.Object, ready, result)
	return s.Steps.RequeueAfter(step), nil
}

// prepareDeletion logs in. Deletion goes by the mark, so it also finishes an adoption.
func (s *Scope) prepareDeletion(ctx context.Context) error {
	if s.CheckOwnerID(); s.OwnerIDErr != nil {
		return s.OwnerIDErr
	}
	err := s.Login().Run(ctx)
	if ctx.Err() == nil {
		conditions.Set(s.Object, base.Condition(infrav1.OpenStackAuthenticationSucceededCondition, err))
	}
	if err != nil || !s.Adopting() {
		return err
	}
	if err := s.TakeOwnership(ctx); err != nil {
		return err
	}
	if err = s.markExisting(ctx); ctx.Err() == nil {
		s.reportAdoption(err)
	}
	return err
}
