package webhooks

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
)

// Ignored is the Origin of a fault in a field that has no effect, because the controllers ignore it.
const Ignored = "ignored"

// Faults returns what the webhooks would refuse in a cluster, a machine or a template, without an API server. It does not
// check policies, or count the manager's --management-cidrs.
func Faults(object runtime.Object) field.ErrorList {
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
