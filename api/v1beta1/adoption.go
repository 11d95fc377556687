package v1beta1

const (
	// AdoptAnnotation lets an OpenStackCluster or OpenStackMachine take over the
	// cloud resources that CAPO made for it. Its value is "true", or the JSON
	// object of their IDs that `kubectl portcullis migrate` writes.
	AdoptAnnotation = "portcullis.infrastructure.cluster.x-k8s.io/adopt"

	// AdoptVerb is the RBAC verb, on openstackclusters or openstackmachines, of those who may set AdoptAnnotation.
	AdoptVerb = "adopt"

	// AdoptNone takes the place of an ID in AdoptAnnotation, and says that the resource may be missing.
	AdoptNone = "none"

	// AdoptedAnnotation is written by the controller once adoption is complete. AdoptAnnotation is ignored from then on. The
	// value is the object's ownership mark.
	AdoptedAnnotation = "portcullis.infrastructure.cluster.x-k8s.io/adopted"

	// AdoptedCondition is True once those resources bear the object's mark. It is
	// absent without the annotation.
	AdoptedCondition = "Adopted"
)
