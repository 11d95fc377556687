// Package caller authenticates bearer tokens. It caches the results briefly, and rate-limits requests
// with unknown tokens.
package caller

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
)

// Caller is the verified holder of a token. It is shared, and never changed.
type Caller struct {
	// Name is system:serviceaccount:<namespace>:<name> or keystone:<user ID>.
	Name string
	// ServiceAccount is set for a service account's token, and ProjectID and RoleIDs for a Keystone token with a project.
	ServiceAccount types.NamespacedName
	ProjectID      string
	RoleIDs        []string

	// VerifiedAt is when the verifier was asked. ExpiresAt is the token's own end.
	VerifiedAt, ExpiresAt time.Time
}

// Is reports whether the caller is a subject of a grant in a namespace.
func (c *Caller) Is(namespace string, subject infrav1alpha1.GrantSubject) bool {
	switch account, role := subject.ServiceAccount, subject.KeystoneRole; {
	case account != nil && role == nil:
		return c.ServiceAccount == types.NamespacedName{Namespace: namespace, Name: account.Name}
	case role != nil && account == nil:
		return c.ProjectID != "" && c.ProjectID == role.ProjectID && slices.Contains(c.RoleIDs, role.RoleID)
	}
	return false
}

// Expired reports whether the token has ended by a time.
func (c *Caller) Expired(now time.Time) bool { return !now.Before(c.ExpiresAt) }
