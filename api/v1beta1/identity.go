package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CredentialsFinalizer keeps a credentials Secret, an identity and the objects that the identity refers to, until the last
// object that uses them is gone.
const CredentialsFinalizer = "portcullis.infrastructure.cluster.x-k8s.io/credentials" //nolint:gosec // A name, not a secret.

// CredentialsLabel is on each Secret that has CredentialsFinalizer. The manager watches no other Secrets.
const CredentialsLabel = "portcullis.infrastructure.cluster.x-k8s.io/credentials" //nolint:gosec // A name, not a secret.

// The types of an identityRef.
const (
	IdentityTypeSecret           = "Secret"
	IdentityTypeClusterIdentity  = "ClusterIdentity"
	IdentityTypeWorkloadIdentity = "WorkloadIdentity"
)

// OpenStackIdentityReference names the credentials for a cloud.
//
// +kubebuilder:validation:XValidation:rule="has(self.type) && self.type == 'WorkloadIdentity' || has(self.cloudName) && size(self.cloudName) > 0",fieldPath=".cloudName",reason="FieldValueRequired",message="name the entry of clouds.yaml to use"
// +kubebuilder:validation:XValidation:rule="!has(self.type) || self.type != 'WorkloadIdentity' || !has(self.cloudName) || size(self.cloudName) == 0",fieldPath=".cloudName",reason="FieldValueForbidden",message="a WorkloadIdentity has no clouds.yaml; remove cloudName, or set it to null in a patch"
type OpenStackIdentityReference struct {
	// type is the kind of object that name refers to.
	// +kubebuilder:validation:Enum=Secret;ClusterIdentity;WorkloadIdentity
	// +kubebuilder:default=Secret
	// +optional
	Type string `json:"type,omitempty"`

	// name is the name of the Secret, OpenStackClusterIdentity or OpenStackWorkloadIdentity. A Secret or workload identity
	// must be in the same namespace. A Secret has the key clouds.yaml and, for a private certificate authority, the key
	// cacert.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +required
	Name string `json:"name"`

	// cloudName is the entry of clouds.yaml to use. It is required, except with a WorkloadIdentity, where it must be absent or empty.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	CloudName string `json:"cloudName,omitempty"`

	// region overrides the region in clouds.yaml or in the OpenStackIdentityProvider. It cannot be changed.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	Region string `json:"region,omitempty"`
}

// IdentityStatus has the project and region of an object's resources, and the user of the last login.
type IdentityStatus struct {
	// projectID is the project that holds the resources.
	// +optional
	ProjectID string `json:"projectID,omitempty"`

	// region is the region that holds the resources.
	// +optional
	Region string `json:"region,omitempty"`

	// projectName is the project's name.
	// +optional
	ProjectName string `json:"projectName,omitempty"`

	// userID is the user that logs in. With a trust, it is the trustee.
	// +optional
	UserID string `json:"userID,omitempty"`

	// userName is that user's name, if the cloud reports it.
	// +optional
	UserName string `json:"userName,omitempty"`

	// method is how the user logs in: Password, ApplicationCredential, Token or WorkloadIdentity.
	// +optional
	Method string `json:"method,omitempty"`

	// trustID is the trust that the user acts under, if any.
	// +optional
	TrustID string `json:"trustID,omitempty"`

	// trustorID is the user who created the trust. The trust stops working if that user is disabled or deleted.
	// +optional
	TrustorID string `json:"trustorID,omitempty"`

	// expiresAt is when the password, application credential, token or trust expires, if the cloud reports it.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
}
