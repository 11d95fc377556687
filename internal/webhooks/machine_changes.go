package webhooks

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

func checkMachineChanges(path *field.Path, before, after *infrav1.OpenStackMachineSpec) field.ErrorList {
	permitted, after := withSamePairs(before, after)
	permitted.ProviderID = cmp.Or(before.ProviderID, after.ProviderID)
	for _, spec := range []*infrav1.OpenStackMachineSpec{permitted, after} {
		region := ptr.Deref(spec.IdentityRef, infrav1.OpenStackIdentityReference{}).Region
		spec.IdentityRef = &infrav1.OpenStackIdentityReference{Region: region}
	}
	return checkImmutable(path, permitted, after, "put it back, or replace the machine with one from a new template")
}

func checkMachineTemplateChanges(path *field.Path, before, after *infrav1.OpenStackMachineSpec) field.ErrorList {
	permitted, after := withSamePairs(before, after)
	return checkImmutable(path, permitted, after, "create a new template, and use it in place of this one")
}

// withSamePairs returns copies of two specs that do not differ in their ports' allowedAddressPairs.
func withSamePairs(before, after *infrav1.OpenStackMachineSpec) (_, _ *infrav1.OpenStackMachineSpec) {
	before, after = before.DeepCopy(), after.DeepCopy()
	// To give the default port pairs, a user must list it, so an empty list equals a list of one default port.
	if len(before.Ports)+len(after.Ports) == 1 {
		before.Ports = append(before.Ports, infrav1.PortOpts{})[:1]
		after.Ports = append(after.Ports, infrav1.PortOpts{})[:1]
	}
	for i := range min(len(before.Ports), len(after.Ports)) {
		before.Ports[i].AllowedAddressPairs = after.Ports[i].AllowedAddressPairs
	}
	return before, after
}
