package v1beta1

// ImageParam names one Glance image, by id, filter or imageRef.
type ImageParam struct {
	// id is the image's ID.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	ID string `json:"id,omitempty"`

	// filter must match exactly one active image.
	// +optional
	Filter *ImageFilter `json:"filter,omitempty"`

	// imageRef names an Image object of the OpenStack Resource Controller, in
	// the same namespace. The machine waits until it is Available.
	// +optional
	ImageRef *ResourceReference `json:"imageRef,omitempty"`
}

// ImageFilter has the criteria that an image can be found by.
type ImageFilter struct {
	// name is the image's exact name.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	Name string `json:"name,omitempty"`

	// tags matches an image that has all of these tags.
	// +listType=set
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=255
	// +optional
	Tags []string `json:"tags,omitempty"`
}

// ResourceReference names an object in the same namespace.
type ResourceReference struct {
	// name is the object's name.
	// +kubebuilder:validation:MaxLength=253
	// +required
	Name string `json:"name"`
}

// ServerGroupParam names one Nova server group, by id or by filter.
type ServerGroupParam struct {
	// id is the group's ID.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	ID string `json:"id,omitempty"`

	// filter must match exactly one group.
	// +optional
	Filter *ServerGroupFilter `json:"filter,omitempty"`
}

// ServerGroupFilter has the criteria that a server group can be found by.
type ServerGroupFilter struct {
	// name is the group's exact name.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	Name string `json:"name,omitempty"`
}

// SchedulerHintAdditionalProperty is a hint for Nova's scheduler.
type SchedulerHintAdditionalProperty struct {
	// name is the hint's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	// +required
	Name string `json:"name"`

	// value is the hint's value.
	// +required
	Value SchedulerHintAdditionalValue `json:"value"`
}

// SchedulerHintAdditionalValue is a hint's value, in the field that type names.
type SchedulerHintAdditionalValue struct {
	// type is Bool, Number or String.
	// +kubebuilder:validation:Enum=Bool;Number;String
	// +required
	Type string `json:"type"`

	// bool is the value of type Bool.
	// +optional
	Bool *bool `json:"bool,omitempty"`

	// number is the value of type Number.
	// +optional
	Number *int64 `json:"number,omitempty"`

	// string is the value of type String.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	String *string `json:"string,omitempty"`
}

// ServerMetadata is one item of a server's metadata.
type ServerMetadata struct {
	// key is the item's key. Those that begin with "portcullis." are reserved.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	// +required
	Key string `json:"key"`

	// value is the item's value.
	// +kubebuilder:validation:MaxLength=255
	// +required
	Value string `json:"value"`
}
