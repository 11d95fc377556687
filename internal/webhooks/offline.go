package webhooks

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/webhooks/bounds"
)

// Ignored is the Origin of a fault in a field that has no effect, because the controllers ignore it.
const Ignored = "ignored"

// Faults returns what the webhooks would refuse in a cluster, a machine or a template, without an API server. It does not
// check policies, or count the manager's --management-cidrs.
func Faults(object runtime.Object) field.ErrorList {
	var oversized field.ErrorList
	raw, err := json.Marshal(object)
	if err == nil {
		oversized, err = bounds.Check(context.Background(), reflect.TypeOf(object).Elem().Name(), nil, raw)
	}
	if err != nil {
		return field.ErrorList{field.InternalError(specPath, err)}
	}
	return append(oversized, valueFaults(object)...)
}

func valueFaults(object runtime.Object) field.ErrorList {
	switch object := object.(type) {
	case *infrav1.OpenStackCluster:
		spec := clusterspec.Of(&object.Spec)
		return slices.Concat(checkCluster(specPath, spec), checkLimits(specPath, spec, nil, addedRangesOf(spec, object.Status, nil)))
	case *infrav1.OpenStackClusterTemplate:
		return checkClusterValues(templateSpecPath, clusterspec.Of(&object.Spec.Template.Spec))
	case *infrav1.OpenStackMachine:
		return checkMachine(specPath, &object.Spec)
	case *infrav1.OpenStackMachineTemplate:
		faults, _ := checkMachineTemplate(object)
		return faults
	}
	return nil
}
