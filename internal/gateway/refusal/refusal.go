// Package refusal describes why the gateway refuses a request: to the caller as a Kubernetes Status,
// and to the operator as a reason in the audit line and the metrics.
package refusal

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Reason is why a request was refused, or a stream cut.
type Reason string

// The reasons. docs/guides/gateway-operations.md explains each.
const (
	BadRequest          Reason = "BadRequest"
	UnknownPath         Reason = "UnknownPath"
	HeadersTooLarge     Reason = "HeadersTooLarge"
	Impersonation       Reason = "Impersonation"
	Unauthenticated     Reason = "Unauthenticated"
	RateLimited         Reason = "RateLimited"
	VerifierUnavailable Reason = "VerifierUnavailable"
	Stale               Reason = "Stale"
	NoGrant             Reason = "NoGrant"
	GrantExpired        Reason = "GrantExpired"
	GrantChanged        Reason = "GrantChanged"
	Disabled            Reason = "Disabled"
	AddressNotListed    Reason = "AddressNotListed"
	NotReady            Reason = "NotReady"
	ClusterBusy         Reason = "ClusterBusy"
	Busy                Reason = "Busy"
	Unreachable         Reason = "Unreachable"
	RouteTokenRefused   Reason = "RouteTokenRefused"
	ForeignRedirect     Reason = "ForeignRedirect"
	ShuttingDown        Reason = "ShuttingDown"
)

var codes = map[Reason]int{
	BadRequest:          http.StatusBadRequest,
	UnknownPath:         http.StatusNotFound,
	HeadersTooLarge:     http.StatusRequestHeaderFieldsTooLarge,
	Impersonation:       http.StatusForbidden,
	Unauthenticated:     http.StatusUnauthorized,
	RateLimited:         http.StatusTooManyRequests,
	VerifierUnavailable: http.StatusServiceUnavailable,
	Stale:               http.StatusServiceUnavailable,
	NoGrant:             http.StatusForbidden,
	GrantExpired:        http.StatusForbidden,
	GrantChanged:        http.StatusForbidden,
	Disabled:            http.StatusForbidden,
	AddressNotListed:    http.StatusForbidden,
	NotReady:            http.StatusServiceUnavailable,
	ClusterBusy:         http.StatusTooManyRequests,
	Busy:                http.StatusTooManyRequests,
	Unreachable:         http.StatusBadGateway,
	RouteTokenRefused:   http.StatusBadGateway,
	ForeignRedirect:     http.StatusBadGateway,
	ShuttingDown:        http.StatusServiceUnavailable,
}

var statusReasons = map[int]metav1.StatusReason{
	http.StatusBadRequest:                  metav1.StatusReasonBadRequest,
	http.StatusUnauthorized:                metav1.StatusReasonUnauthorized,
	http.StatusForbidden:                   metav1.StatusReasonForbidden,
	http.StatusNotFound:                    metav1.StatusReasonNotFound,
	http.StatusTooManyRequests:             metav1.StatusReasonTooManyRequests,
	http.StatusRequestHeaderFieldsTooLarge: metav1.StatusReasonRequestEntityTooLarge,
	http.StatusBadGateway:                  metav1.StatusReasonServiceUnavailable,
	http.StatusServiceUnavailable:          metav1.StatusReasonServiceUnavailable,
}

// Reasons lists them all.
func Reasons() []Reason { return slices.Sorted(maps.Keys(codes)) }

// Refusal is the response to a refused request.
type Refusal struct {
	Reason  Reason
	Message string
	// Cause is for the audit line. The caller never sees it.
	Cause error
}

// New makes a refusal whose message the caller will read.
func New(reason Reason, format string, args ...any) *Refusal {
	return &Refusal{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Because returns a copy with a cause.
func (r *Refusal) Because(cause error) *Refusal {
	return &Refusal{Reason: r.Reason, Message: r.Message, Cause: cause}
}

func (r *Refusal) Error() string { return r.Message }

// Write sends the refusal. A temporary one has Retry-After, which client-go obeys.
func (r *Refusal) Write(w http.ResponseWriter) {
	code := codes[r.Reason]
	status := metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure,
		Message:  "portcullis gateway: " + r.Message,
		Reason:   statusReasons[code],
		Code:     int32(code), //nolint:gosec // An HTTP status.
	}
	switch code {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		status.Details = &metav1.StatusDetails{RetryAfterSeconds: 1}
		w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(status) // The caller may have gone.
}
