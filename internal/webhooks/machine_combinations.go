package webhooks

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// checkMachineCombinations finds the fields that contradict others, or that need another.
func checkMachineCombinations(path *field.Path, spec *infrav1.OpenStackMachineSpec) field.ErrorList {
	faults := checkPortCombinations(path.Child("ports"), spec.Ports)
	if spec.Flavor == "" && spec.FlavorID == "" {
		faults = append(faults, field.Required(path.Child("flavor"), "the server has no flavor; give flavor or flavorID, from `openstack flavor list`"))
	}
	for i, device := range spec.AdditionalBlockDevices {
		if device.Storage.Type == infrav1.LocalBlockDevice && hasCriteria(device.Storage.Volume) {
			faults = append(faults, forbidden(path.Child("additionalBlockDevices").Index(i).Child("storage", "volume"),
				"does not apply to %q, whose type is Local; remove it, or write type: Volume", device.Name)...)
		}
	}
	for _, zone := range volumeZones(path, spec) {
		switch fromMachine := zone.From == infrav1.VolumeZoneFromMachine; {
		case fromMachine && zone.Name != "":
			faults = append(faults, forbidden(zone.path.Child("name"), "%q cannot be used with from: Machine; remove it, or write from: Name", zone.Name)...)
		case !fromMachine && zone.Name == "":
			faults = append(faults, field.Required(zone.path.Child("name"), "from: Name needs a zone; name one, write from: Machine, or remove availabilityZone"))
		}
	}
	for i, hint := range spec.SchedulerHintAdditionalProperties {
		if hint.Name == "group" && spec.ServerGroup != nil {
			faults = append(faults, field.Forbidden(path.Child("schedulerHintAdditionalProperties").Index(i).Child("name"),
				`"group" is the hint that serverGroup sets; remove one of them`))
		}
	}
	return faults
}

type volumeZone struct {
	*infrav1.VolumeAvailabilityZone
	path *field.Path
}

// volumeZones returns the zones that a server's Cinder volumes ask for.
func volumeZones(path *field.Path, spec *infrav1.OpenStackMachineSpec) []volumeZone {
	var zones []volumeZone
	add := func(path *field.Path, volume *infrav1.BlockDeviceVolume) {
		if volume != nil && volume.AvailabilityZone != nil {
			zones = append(zones, volumeZone{volume.AvailabilityZone, path.Child("availabilityZone")})
		}
	}
	if spec.RootVolume != nil {
		add(path.Child("rootVolume"), &spec.RootVolume.BlockDeviceVolume)
	}
	for i, device := range spec.AdditionalBlockDevices {
		if device.Storage.Type == infrav1.VolumeBlockDevice {
			add(path.Child("additionalBlockDevices").Index(i).Child("storage", "volume"), device.Storage.Volume)
		}
	}
	return zones
}
