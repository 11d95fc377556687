package webhooks

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const mendExpiry = "write it as in 2030-01-05T18:00:00Z, or leave it out for access that does not expire"

// beforeDecoding puts a check of the raw object ahead of decoding, whose error would not name the field.
func beforeDecoding(hook *admission.Webhook, check func(raw []byte) field.ErrorList) *admission.Webhook {
	decoded := hook.Handler
	hook.Handler = admission.HandlerFunc(func(ctx context.Context, req admission.Request) admission.Response {
		if faults := check(req.Object.Raw); len(faults) > 0 {
			response := admission.Denied("")
			response.Result = &apierrors.NewInvalid(schema.GroupKind{Group: req.Kind.Group, Kind: req.Kind.Kind}, req.Name, faults).ErrStatus
			return response
		}
		return decoded.Handle(ctx, req)
	})
	return hook
}

// writtenExpiry is the part of an object, not yet decoded, that says when it ends.
type writtenExpiry struct {
	ExpiresAt *string `json:"expiresAt"`
}

// check finds a time that the schema's date-time takes and Go does not. One of
// them in storage would keep every client from listing the kind.
func (w writtenExpiry) check(parent *field.Path) field.ErrorList {
	if w.ExpiresAt == nil {
		return nil
	}
	if _, err := time.Parse(time.RFC3339, *w.ExpiresAt); err != nil {
		return invalid(parent.Child("expiresAt"), "%q is not a time; %s", *w.ExpiresAt, mendExpiry)
	}
	return nil
}

// checkExpiry refuses the zero time, which a Go client writes back as no expiry, and a year of five digits, which it cannot read.
func checkExpiry(parent *field.Path, at *metav1.Time) field.ErrorList {
	if at != nil && (at.Unix() < 0 || at.UTC().Year() > 9999) {
		return invalid(parent.Child("expiresAt"), "the year %d is out of range; %s", at.UTC().Year(), mendExpiry)
	}
	return nil
}
