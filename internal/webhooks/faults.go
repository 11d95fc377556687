package webhooks

import (
	"fmt"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// invalid is a bad value. The message quotes the value itself, as part of a sentence.
func invalid(path *field.Path, format string, args ...any) field.ErrorList {
	return field.ErrorList{field.Invalid(path, field.OmitValueType{}, fmt.Sprintf(format, args...))}
}

// forbidden is a value that is good in itself, but not here or not now.
func forbidden(path *field.Path, format string, args ...any) field.ErrorList {
	return field.ErrorList{field.Forbidden(path, fmt.Sprintf(format, args...))}
}

// refusal is the answer to a request with these faults, or nil if there are none.
func refusal(kind string, object metav1.Object, faults field.ErrorList) error {
	if len(faults) == 0 {
		return nil
	}
	return apierrors.NewInvalid(infrav1.GroupVersion.WithKind(kind).GroupKind(), object.GetName(), faults)
}

// asWarnings reports faults without refusing them, each after what it may lead to.
func asWarnings(faults field.ErrorList, consequence string) admission.Warnings {
	var warnings admission.Warnings
	for _, fault := range faults {
		warnings = append(warnings, fault.Field+": "+consequence+": "+fault.Detail)
	}
	return warnings
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// splitFaults tells the faults that an update brings from those that were stored
// already, which become warnings: they must not hold up a revocation. A stored
// fault is still the same one after its entry has moved within a list.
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
		stored = append(stored, asWarnings(field.ErrorList{fault}, "an earlier fault can keep this change from taking effect")...)
	}
	return fresh, stored
}
