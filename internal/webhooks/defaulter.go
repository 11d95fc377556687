package webhooks

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// defaulterFunc lets a function be a defaulter.
type defaulterFunc[T runtime.Object] func(context.Context, T) error

func (f defaulterFunc[T]) Default(ctx context.Context, object T) error { return f(ctx, object) }

// withWarningDefaulter is admission.WithDefaulter for a defaulter that also gives warnings.
func withWarningDefaulter[T runtime.Object](scheme *runtime.Scheme, mutate func(context.Context, T) (admission.Warnings, error)) *admission.Webhook {
	return &admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, req admission.Request) admission.Response {
		var warnings admission.Warnings
		response := admission.WithDefaulter(scheme, defaulterFunc[T](func(ctx context.Context, object T) (err error) {
			warnings, err = mutate(ctx, object)
			return err
		})).Handler.Handle(ctx, req)
		return response.WithWarnings(warnings...)
	})}
}
