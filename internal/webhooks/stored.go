package webhooks

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
)

// Ignored is the origin of a fault in a field that the controllers would pass over.
const Ignored = "ignored"

// Faults returns what admission would refuse in a cluster, a machine or a template
// that was stored without it. It knows nothing of policies or the manager's flags.
func Faults(object runtime.Object) field.ErrorList {
	path := field.NewPath("spec")
	switch object := object.(type) {
	case *infrav1.OpenStackCluster:
		spec := clusterspec.Of(&object.Spec)
		return slices.Concat(checkCluster(path, spec), checkLimits(path, spec, nil, automaticRanges(spec, object.Status, nil)))
	case *infrav1.OpenStackClusterTemplate:
		return checkClusterValues(templateSpecPath, clusterspec.Of(&object.Spec.Template.Spec))
	case *infrav1.OpenStackMachine:
		return checkMachine(path, &object.Spec)
	case *infrav1.OpenStackMachineTemplate:
		faults, _ := checkMachineTemplate(object)
		return faults
	}
	return nil
}
