package bastionhash

// field is a key of the hashed JSON, with the keys below it in their order.
type field struct {
	name  string
	below []field
	// whenUnset is written for a field with no value. If it is empty, the field is left out.
	whenUnset string
	// keepsZero marks a field whose false, 0, "" or {} differs from no value.
	keepsZero bool
}

func plain(name string, below ...field) field { return field{name: name, below: below} }

func nullable(name string, below ...field) field {
	return field{name: name, below: below, keepsZero: true}
}

func required(name, whenUnset string, below ...field) field {
	return field{name: name, below: below, whenUnset: whenUnset, keepsZero: true}
}

// The layout is a stored format: any edit replaces bastions. A new field of the spec needs no entry.
var (
	filter = nullable("filter",
		plain("name"), plain("description"), plain("projectID"), plain("tags"), plain("tagsAny"), plain("notTags"), plain("notTagsAny"),
		plain("ipVersion"), plain("gatewayIP"), plain("cidr"), plain("ipv6AddressMode"), plain("ipv6RAMode"))
	securityGroups = plain("securityGroups", plain("id"), filter)
	volumeZone     = nullable("availabilityZone", plain("from"), plain("name"))

	ports = plain("ports",
		nullable("network", plain("id"), filter),
		plain("fixedIPs", nullable("subnet", plain("id"), filter), plain("ipAddress")),
		plain("nameSuffix"), plain("description"), securityGroups, plain("tags"), nullable("trunk"),
		nullable("adminStateUp"), plain("macAddress"),
		plain("allowedAddressPairs", required("ipAddress", `""`), plain("macAddress")),
		plain("hostID"), plain("vnicType"),
		nullable("profile", nullable("ovsHWOffload"), nullable("trustedVF")),
		nullable("disablePortSecurity"), nullable("propagateUplinkStatus"),
		plain("valueSpecs", required("name", `""`), required("key", `""`), required("value", `""`)))

	machineSpec = []field{
		plain("providerID"), plain("flavor"), plain("flavorID"),
		plain("image", plain("id"), filter, nullable("imageRef", required("name", `""`))),
		plain("sshKeyName"), ports, securityGroups, plain("trunk"),
		nullable("floatingIPPoolRef", required("apiGroup", "null"), required("kind", `""`), required("name", `""`)),
		nullable("rootVolume", required("sizeGiB", "0"), plain("type"), volumeZone),
		plain("additionalBlockDevices", required("name", `""`), required("sizeGiB", "0"),
			required("storage", `{"type":""}`, required("type", `""`), nullable("volume", plain("type"), volumeZone))),
		nullable("serverGroup", plain("id"), filter),
		plain("schedulerHintAdditionalProperties", required("name", `""`),
			required("value", `{"type":""}`, required("type", `""`), nullable("bool"), nullable("number"), nullable("string"))),
		plain("serverMetadata", required("key", `""`), required("value", `""`)),
		plain("tags"), plain("configDrive"),
	}
)
