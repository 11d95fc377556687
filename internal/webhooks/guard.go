package webhooks

import (
	"context"
	"fmt"
	"net/http"
	"unicode/utf8"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/internal/printable"
	"github.com/portcullis-capi/portcullis/internal/webhooks/bounds"
)

// The API server drops the warnings that follow the first 4,096 characters. warningBudget leaves room for their count.
const (
	warningBudget = 4000
	maxWarning    = 1024
)

// guardedManager puts the guard before every webhook that is registered through it.
type guardedManager struct {
	ctrl.Manager
	reviews reviews
}

func (m guardedManager) GetWebhookServer() webhook.Server {
	return guardedServer{m.Manager.GetWebhookServer(), m.reviews}
}

type guardedServer struct {
	webhook.Server
	reviews reviews
}

func (s guardedServer) Register(path string, handler http.Handler) {
	hook := handler.(*admission.Webhook)
	hook.Handler = guard{next: hook.Handler, reviews: s.reviews}
	s.Server.Register(path, hook)
}

// guard bounds what a webhook has to read, and the warnings that it gives. The schema cannot do that for a mutating
// webhook, which runs first.
type guard struct {
	next    admission.Handler
	reviews reviews
}

func (g guard) Handle(ctx context.Context, req admission.Request) admission.Response {
	faults, err := bounds.Check(ctx, req.Kind.Kind, req.OldObject.Raw, req.Object.Raw)
	moved := false
	if len(faults) > 0 { // What a move brings was stored before, and a refusal would leave the move half done.
		moved, err = g.reviews.isMove(ctx, req)
	}
	switch {
	case err != nil:
		return admission.Errored(http.StatusInternalServerError, err)
	case len(faults) > 0 && !moved:
		return denial(req, faults)
	}
	response := g.next.Handle(ctx, req)
	if response.Result != nil {
		response.Result.Message = printable.Text(response.Result.Message)
	}
	response.Warnings = firstWarnings(response.Warnings)
	return response
}

func firstWarnings(warnings admission.Warnings) admission.Warnings {
	var kept admission.Warnings
	length := 0
	for i, text := range warnings {
		text = outcome.Shorten(printable.Line(text), maxWarning)
		if length += utf8.RuneCountInString(text); length > warningBudget {
			return append(kept, fmt.Sprintf("and %d more warnings", len(warnings)-i))
		}
		kept = append(kept, text)
	}
	return kept
}
