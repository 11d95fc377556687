package webhooks

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
)

// checkBastionValues skips a disabled bastion, because Helm charts often leave its fields incomplete.
func checkBastionValues(path *field.Path, spec clusterspec.Spec) field.ErrorList {
	if !spec.HasBastion() {
		return nil
	}
	faults := checkFloatingIP(path.Child("floatingIP"), spec.Bastion.FloatingIP)
	server, path := spec.Bastion.Spec, path.Child("spec")
	if server == nil {
		return faults
	}
	if server.ProviderID != "" {
		faults = append(faults, field.Forbidden(path.Child("providerID"), "does not apply to the bastion, which is no Node; remove it"))
	}
	if server.FloatingIPPoolRef != nil {
		faults = append(faults, field.Forbidden(path.Child("floatingIPPoolRef"), "does not apply to the bastion; remove it, and choose an address with bastion.floatingIP"))
	}
	return append(faults, checkMachineValues(path, server)...)
}

func checkBastionCombinations(path *field.Path, spec clusterspec.Spec) field.ErrorList {
	if !spec.HasBastion() {
		return nil
	}
	faults := checkBastionFloatingIP(path.Child("floatingIP"), spec)
	server, path := spec.Bastion.Spec, path.Child("spec")
	if server == nil {
		return append(faults, field.Required(path, "the bastion is enabled, but has no server; give a flavor and an image here, or write enabled: false"))
	}
	for _, zone := range volumeZones(path, server) {
		if zone.From == infrav1.VolumeZoneFromMachine && spec.Bastion.AvailabilityZone == "" {
			faults = append(faults, field.Forbidden(zone.path.Child("from"),
				"Machine takes the bastion's zone, and it has none; set bastion.availabilityZone, or name the volume's zone"))
		}
	}
	return slices.Concat(faults,
		checkBastionIdentity(path.Child("identityRef"), server.IdentityRef, spec.IdentityRef),
		checkMachineCombinations(path, server),
	)
}

func checkBastionIdentity(path *field.Path, own *infrav1.OpenStackIdentityReference, cluster infrav1.OpenStackIdentityReference) field.ErrorList {
	if own == nil {
		return nil
	}
	given := *own
	if given.Region == "" {
		given.Region = cluster.Region
	}
	if given != cluster {
		return forbidden(path, "differs from the cluster's identityRef, which the bastion is made with; remove it")
	}
	return nil
}

func checkBastionFloatingIP(path *field.Path, spec clusterspec.Spec) field.ErrorList {
	switch ip := spec.Bastion.FloatingIP; {
	case ip == "":
	case !spec.HasExternalNetwork():
		return forbidden(path, "%q cannot be used with disableExternalNetwork; remove one of them", ip)
	case ip == spec.APIServerFloatingIP, ip == spec.Endpoint().Host && spec.HasFloatingIP():
		return forbidden(path, "%q is the API's floating IP; choose another, or leave it out for a new one", ip)
	}
	return nil
}
