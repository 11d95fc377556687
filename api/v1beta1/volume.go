package v1beta1

// RootVolume describes the volume that a server boots from.
type RootVolume struct {
	// sizeGiB is the volume's size.
	// +kubebuilder:validation:Minimum=1
	// +required
	SizeGiB int32 `json:"sizeGiB"`

	BlockDeviceVolume `json:",inline"`
}

// AdditionalBlockDevice is a further disk of a server.
type AdditionalBlockDevice struct {
	// name is the last part of the volume's name, and the device's tag in the server's metadata. It cannot be "root".
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=60
	// +required
	Name string `json:"name"`

	// sizeGiB is the disk's size.
	// +kubebuilder:validation:Minimum=1
	// +required
	SizeGiB int32 `json:"sizeGiB"`

	// storage says where the disk lives.
	// +required
	Storage BlockDeviceStorage `json:"storage"`
}

// BlockDeviceType says where a disk lives.
// +kubebuilder:validation:Enum=Local;Volume
type BlockDeviceType string

const (
	// LocalBlockDevice is a part of the flavor's ephemeral storage.
	LocalBlockDevice BlockDeviceType = "Local"
	// VolumeBlockDevice is a Cinder volume.
	VolumeBlockDevice BlockDeviceType = "Volume"
)

// BlockDeviceStorage says where a disk lives.
type BlockDeviceStorage struct {
	// type is Local, for the flavor's ephemeral storage, or Volume, for Cinder.
	// +required
	Type BlockDeviceType `json:"type"`

	// volume has the Cinder options. It applies only if type is Volume.
	// +optional
	Volume *BlockDeviceVolume `json:"volume,omitempty"`
}

// BlockDeviceVolume has the options of a Cinder volume.
type BlockDeviceVolume struct {
	// type is a Cinder volume type. It defaults to the cloud's.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	Type string `json:"type,omitempty"`

	// availabilityZone is the volume's zone. It defaults to Cinder's choice.
	// +optional
	AvailabilityZone *VolumeAvailabilityZone `json:"availabilityZone,omitempty"`
}

// VolumeZoneFromMachine gives a volume the zone of its machine.
const VolumeZoneFromMachine = "Machine"

// VolumeAvailabilityZone chooses a volume's zone.
type VolumeAvailabilityZone struct {
	// from is Name, for the zone in name, or Machine, for the machine's failure domain.
	// +kubebuilder:validation:Enum=Name;Machine
	// +kubebuilder:default=Name
	// +optional
	From string `json:"from,omitempty"`

	// name is a Cinder availability zone.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	Name string `json:"name,omitempty"`
}
