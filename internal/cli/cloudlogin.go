package cli

import (
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// credentialsFault is a login that fails, or soon will. The list may still be in force,
// but without a login nothing can be revoked and nothing expires.
type credentialsFault struct {
	Condition string `json:"condition"`
	Reason    string `json:"reason"`
	Message   string `json:"message"`
}

func (c *cluster) credentialsFaults() []credentialsFault {
	var faults []credentialsFault
	for _, condition := range c.infra.Status.Conditions {
		failing := condition.Type == infrav1.OpenStackAuthenticationSucceededCondition && condition.Status == metav1.ConditionFalse
		expiring := condition.Type == infrav1.CredentialsExpiringCondition && condition.Status == metav1.ConditionTrue
		// An older generation may have had another identityRef.
		if (failing || expiring) && condition.ObservedGeneration == c.infra.Generation {
			faults = append(faults, credentialsFault{condition.Type, condition.Reason, condition.Message})
		}
	}
	return faults
}

func (s clusterStatus) describeCredentials(w io.Writer) {
	for _, fault := range s.CredentialsFaults {
		switch {
		case fault.Condition == infrav1.CredentialsExpiringCondition:
			say(w, "The credentials of %s/%s expire soon, after which its list cannot be changed: %s", s.Namespace, s.Cluster, fault.Message)
		case fault.Reason == s.Reason:
			say(w, "Until %s/%s can log in, its list cannot be changed.", s.Namespace, s.Cluster)
		default:
			say(w, "Until %s/%s can log in, its list cannot be changed (%s): %s", s.Namespace, s.Cluster, fault.Reason, fault.Message)
		}
	}
}
