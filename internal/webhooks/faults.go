package webhooks

import (
	"fmt"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/internal/printable"
)

// invalid reports a bad value. The value is not printed separately, so the message should quote it.
func invalid(path *field.Path, format string, args ...any) field.ErrorList {
	return field.ErrorList{field.Invalid(path, field.OmitValueType{}, fmt.Sprintf(format, args...))}
}

// forbidden reports a value that is well formed, but not allowed in this object or this update.
func forbidden(path *field.Path, format string, args ...any) field.ErrorList {
	return field.ErrorList{field.Forbidden(path, fmt.Sprintf(format, args...))}
}

// checkEach checks every item of a list, under its index.
func checkEach[T any](path *field.Path, items []T, check func(*field.Path, T) field.ErrorList) field.ErrorList {
	var faults field.ErrorList
	for i, item := range items {
		faults = append(faults, check(path.Index(i), item)...)
	}
	return faults
}

// refusal returns the error for a request with these faults, or nil if there are none.
func refusal(kind string, object metav1.Object, faults field.ErrorList) error {
	if len(faults) == 0 {
		return nil
	}
	return invalidObject(kind, object.GetName(), faults)
}

// denial is refusal for a handler that has not decoded the object.
func denial(req admission.Request, faults field.ErrorList) admission.Response {
	response := admission.Denied("")
	response.Result = &invalidObject(req.Kind.Kind, req.Name, faults).ErrStatus
	return response
}

// invalidObject names the first faults and counts the rest, because the cost of joining their messages is quadratic.
func invalidObject(kind, name string, faults field.ErrorList) *apierrors.StatusError {
	const maxFaults, maxText = 20, 2048
	text := func(raw string) string { return outcome.Shorten(printable.Line(raw), maxText) }
	var named field.ErrorList
	for _, fault := range faults[:min(len(faults), maxFaults)] {
		short := *fault
		short.Field, short.Detail = text(fault.Field), text(fault.Detail)
		named = append(named, &short)
	}
	if rest := len(faults) - maxFaults; rest > 0 {
		named = append(named, invalid(specPath, "has %d more faults; fix these to see them", rest)...)
	}
	return apierrors.NewInvalid(infrav1.GroupVersion.WithKind(kind).GroupKind(), name, named)
}

// asWarnings turns faults into warnings of the form "field: consequence: detail".
func asWarnings(faults field.ErrorList, consequence string) admission.Warnings {
	var warnings admission.Warnings
	for _, fault := range faults {
		warnings = append(warnings, fault.Field+": "+consequence+": "+fault.Detail)
	}
	return warnings
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// splitFaults separates the faults that an update adds from those that the stored object already had. The stored ones
// become warnings, so that they cannot block a revocation. List indexes are ignored in the comparison, because removing
// one entry shifts the others.
func splitFaults(before, after field.ErrorList) (fresh field.ErrorList, stored admission.Warnings) {
	identity := func(fault *field.Error) string { return listIndex.ReplaceAllString(fault.Field, "") + fault.Detail }
	known := map[string]int{}
	for _, fault := range before {
		known[identity(fault)]++
	}
	for _, fault := range after {
		if known[identity(fault)] == 0 {
			fresh = append(fresh, fault)
			continue
		}
		known[identity(fault)]--
		stored = append(stored, asWarnings(field.ErrorList{fault}, "this stored value is invalid, and can keep the change from taking effect")...)
	}
	return fresh, stored
}
