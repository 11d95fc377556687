package controllers

import (
	"cmp"
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/credentials"
	"github.com/portcullis-capi/portcullis/internal/openstack/connection"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// expiryNotice is how long before their end credentials are said to be expiring.
const expiryNotice = 14 * 24 * time.Hour

// loginStep checks that the credentials work, and lead to where the resources are.
func (s *ownerScope[S]) loginStep() steps.Step {
	return steps.Step{
		Name:  "login",
		State: func() []any { return []any{s.identityRef, s.cloud.Version, s.cloudErr == nil, s.record.Identity} },
		Run:   s.login,
	}
}

func (s *ownerScope[S]) login(ctx context.Context) error {
	if s.cloudErr != nil {
		return s.cloudErr
	}
	identity, err := s.cloud.Connection.Identity(ctx)
	if err != nil {
		return err
	}
	found := place{ProjectID: identity.ProjectID, Region: identity.Region}
	if home := cmp.Or(s.home(), s.clusterHome); home.ProjectID != "" && home != found && !s.mayBeElsewhere() {
		if s.startOver == nil || s.established() {
			return outcome.Block("ProjectChanged", "the resources are in project %s of region %s, but %s leads to project %s of region %s; give credentials for the first",
				home.ProjectID, home.Region, s.identityName(), found.ProjectID, found.Region)
		}
		s.startOver()
	}
	if s.cloud.Insecure && !s.pass.Settled(s.loginStep()) {
		s.warn(s.self, "InsecureCredentials", fmt.Sprintf("%s has verify: false, so the cloud's certificate is not checked; give its authority under the key cacert instead",
			s.identityName()))
	}
	status := statusOf(identity)
	s.credentialsUnfinished = s.credentialsUnfinished || identity.ExpiryPending
	// The end of an application credential or a trust never moves, but the request for it can fail.
	if status.ExpiresAt == nil && (identity.Method == "ApplicationCredential" || identity.TrustID != "") && s.pass.Settled(s.loginStep()) {
		status.ExpiresAt = orZero(s.record.Identity).ExpiresAt
	}
	s.record.Identity = status
	return nil
}

func (s *ownerScope[S]) identityName() string {
	return credentials.Named(s.self.GetNamespace(), s.identityRef).String()
}

func statusOf(identity connection.Identity) *infrav1.IdentityStatus {
	status := &infrav1.IdentityStatus{
		ProjectID: identity.ProjectID, ProjectName: identity.ProjectName, Region: identity.Region,
		UserID: identity.UserID, UserName: identity.UserName, Method: identity.Method,
		TrustID: identity.TrustID, TrustorID: identity.TrustorID,
	}
	if !identity.ExpiresAt.IsZero() {
		status.ExpiresAt = new(metav1.NewTime(identity.ExpiresAt.Truncate(time.Second))) // As it is stored.
	}
	return status
}

// do runs a step. If the credentials are turned down, the login step says so next.
func (s *ownerScope[S]) do(ctx context.Context, step steps.Step) {
	if err := s.pass.Do(ctx, step); s.pass.Ran(step) && connection.IsLoginRefused(err) {
		s.pass.Unsettle(s.loginStep())
	}
}

// finishCredentials takes the time until the next pass, and shortens it if the login is worth another look.
func (s *ownerScope[S]) finishCredentials(next time.Duration) time.Duration {
	if !s.credentialsUnfinished {
		return next
	}
	s.pass.Recheck(s.loginStep())
	return min(next, 10*time.Second)
}

// reportExpiry keeps CredentialsExpiring, from status alone. It takes the time until the next pass, and may shorten it.
func (s *ownerScope[S]) reportExpiry(next time.Duration) time.Duration {
	next = s.finishCredentials(next)
	identity := orZero(s.record.Identity)
	if identity.ExpiresAt == nil {
		conditions.Delete(s.self, infrav1.CredentialsExpiringCondition)
		return next
	}
	if left := time.Until(identity.ExpiresAt.Add(-expiryNotice)); left > 0 {
		conditions.Delete(s.self, infrav1.CredentialsExpiringCondition)
		return min(next, left)
	}
	message := fmt.Sprintf("The credentials of user %s end at %s, and from then nothing can be changed, revoked or deleted; renew them, or point identityRef at another identity",
		cmp.Or(identity.UserName, identity.UserID), identity.ExpiresAt.UTC().Format(time.RFC3339))
	reason := "Expired"
	if left := time.Until(identity.ExpiresAt.Time); left > 0 {
		reason, next = "ExpiresSoon", min(next, left)
	}
	if conditions.GetMessage(s.self, infrav1.CredentialsExpiringCondition) != message {
		s.warn(s.self, infrav1.CredentialsExpiringCondition, message)
	}
	conditions.Set(s.self, metav1.Condition{Type: infrav1.CredentialsExpiringCondition, Status: metav1.ConditionTrue, Reason: reason, Message: message})
	return next
}
