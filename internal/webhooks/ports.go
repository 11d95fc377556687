package webhooks

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

var (
	// typedPortKeys are the fields of Neutron's API that a port has an option for.
	typedPortKeys = map[string]string{
		"name":                    "nameSuffix",
		"description":             "description",
		"network_id":              "network",
		"fixed_ips":               "fixedIPs",
		"security_groups":         "securityGroups",
		"tags":                    "tags",
		"admin_state_up":          "adminStateUp",
		"mac_address":             "macAddress",
		"allowed_address_pairs":   "allowedAddressPairs",
		"binding:host_id":         "hostID",
		"binding:vnic_type":       "vnicType",
		"binding:profile":         "profile",
		"port_security_enabled":   "disablePortSecurity",
		"propagate_uplink_status": "propagateUplinkStatus",
	}

	// ownerPortKeys say which project and server own a port. The credentials and Nova decide those.
	ownerPortKeys = sets.New("project_id", "tenant_id", "device_id", "device_owner")
)

func checkPortValues(path *field.Path, port infrav1.PortOpts) field.ErrorList {
	faults := slices.Concat(
		checkNetworkParam(path.Child("network"), port.Network),
		checkEach(path.Child("securityGroups"), port.SecurityGroups, checkSecurityGroupParam),
		checkEach(path.Child("tags"), port.Tags, checkTag),
		checkMAC(path.Child("macAddress"), port.MACAddress),
		checkAddressPairs(path.Child("allowedAddressPairs"), port.AllowedAddressPairs),
		checkValueSpecs(path.Child("valueSpecs"), port.ValueSpecs),
	)
	for i, ip := range port.FixedIPs {
		path := path.Child("fixedIPs").Index(i)
		if ip.Subnet == nil && ip.IPAddress == "" {
			faults = append(faults, invalid(path, "has neither a subnet nor an ipAddress; give one or both, or remove it")...)
		}
		faults = append(faults, slices.Concat(checkSubnetParam(path.Child("subnet"), ip.Subnet), checkOptionalAddress(path.Child("ipAddress"), ip.IPAddress))...)
	}
	return faults
}

func checkAddressPairs(path *field.Path, pairs []infrav1.AddressPair) field.ErrorList {
	var faults field.ErrorList
	seen := sets.New[infrav1.AddressPair]()
	for i, pair := range pairs {
		path := path.Index(i)
		if seen.Has(pair) {
			faults = append(faults, invalid(path, "%q is listed twice, which Neutron refuses; remove one", pair.IPAddress)...)
			continue
		}
		seen.Insert(pair)
		faults = append(faults, slices.Concat(checkAddressOrCIDR(path.Child("ipAddress"), pair.IPAddress), checkMAC(path.Child("macAddress"), pair.MACAddress))...)
	}
	return faults
}

func checkValueSpecs(path *field.Path, specs []infrav1.ValueSpec) field.ErrorList {
	var faults field.ErrorList
	seen := sets.New[string]()
	for i, spec := range specs {
		switch path, key := path.Index(i).Child("key"), spec.Key; {
		case strings.TrimSpace(key) == "":
			faults = append(faults, invalid(path, "the key is empty; write a field of Neutron's API, or remove the item")...)
		case typedPortKeys[key] != "":
			faults = append(faults, forbidden(path, "%q would override what the provider sets; use the port's %s instead", key, typedPortKeys[key])...)
		case ownerPortKeys.Has(key):
			faults = append(faults, forbidden(path, "%q would override whose port it is; remove the item", key)...)
		case seen.Has(key):
			faults = append(faults, invalid(path, "%q is listed twice; remove one", key)...)
		}
		seen.Insert(spec.Key)
	}
	return faults
}

func checkPortCombinations(path *field.Path, ports []infrav1.PortOpts) field.ErrorList {
	const unfiltered = "cannot be used with disablePortSecurity: true; remove one of them"
	var faults field.ErrorList
	suffixes := sets.New[string]()
	for i, port := range ports {
		path, suffix := path.Index(i), cmp.Or(port.NameSuffix, strconv.Itoa(i))
		if suffixes.Has(suffix) {
			faults = append(faults, invalid(path.Child("nameSuffix"),
				"an earlier port's name ends in %q too (the default is the index); give each port a nameSuffix of its own", suffix)...)
		}
		suffixes.Insert(suffix)

		if !ptr.Deref(port.DisablePortSecurity, false) {
			continue
		}
		if len(port.SecurityGroups) > 0 {
			faults = append(faults, field.Forbidden(path.Child("securityGroups"), unfiltered))
		}
		if len(port.AllowedAddressPairs) > 0 {
			faults = append(faults, field.Forbidden(path.Child("allowedAddressPairs"), unfiltered))
		}
	}
	return faults
}
