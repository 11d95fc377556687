package ownership

import (
	"cmp"
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/optional"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/credentials"
	"github.com/portcullis-capi/portcullis/internal/openstack/connection"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// expiryNotice is how long before they expire that credentials get a warning.
const expiryNotice = 14 * 24 * time.Hour

type loginInputs struct {
	Ref      infrav1.OpenStackIdentityReference
	Version  string
	Readable bool
	Identity *infrav1.IdentityStatus
}

// Login returns the step that checks that the credentials work, and lead to where the resources are.
func (s *Scope) Login() steps.Step {
	return steps.New("login", func() loginInputs {
		return loginInputs{s.IdentityRef, s.Cloud.Version, s.CloudErr == nil, s.status.Identity}
	}, s.login)
}

func (s *Scope) login(ctx context.Context, in loginInputs) error {
	if !in.Readable {
		return s.CloudErr
	}
	identity, err := s.Cloud.Connection.Identity(ctx)
	if err != nil {
		return err
	}
	name, found := credentials.Named(s.Object.GetNamespace(), in.Ref), Location{ProjectID: identity.ProjectID, Region: identity.Region}
	if want := cmp.Or(s.Location(), s.DefaultLocation); want.ProjectID != "" && want != found && !s.mayBeWrongProject() {
		if s.StartOver == nil || s.EverProvisioned() {
			return outcome.Block(infrav1.ProjectChangedReason, "the resources are in project %s of region %s, but %s leads to project %s of region %s; give credentials for the first",
				want.ProjectID, want.Region, name, found.ProjectID, found.Region)
		}
		s.StartOver()
	}
	unchanged := s.Steps.UpToDate(s.Login())
	if s.Cloud.Insecure && !unchanged {
		s.Events.Warning(s.Object, infrav1.InsecureCredentialsEvent,
			fmt.Sprintf("%s has verify: false, so the cloud's certificate is not checked; give its authority under the key cacert instead", name))
	}
	status := identityStatus(identity)
	s.loginIncomplete = s.loginIncomplete || identity.ExpiryPending
	// The expiry of an application credential or a trust never changes, but the request for it can fail.
	if status.ExpiresAt == nil && (identity.Method == "ApplicationCredential" || identity.TrustID != "") && unchanged {
		status.ExpiresAt = optional.Value(in.Identity).ExpiresAt
	}
	s.status.Identity = status
	return nil
}

func identityStatus(identity connection.Identity) *infrav1.IdentityStatus {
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

// Do runs a step that needs the login. If the cloud refuses the credentials, the login runs again and reports that.
func (s *Scope) Do(ctx context.Context, step steps.Step) {
	if err := s.Steps.Do(ctx, step); s.Steps.Ran(step) && connection.IsLoginRefused(err) {
		s.Steps.Invalidate(s.Login())
	}
}

// ReportExpiry sets CredentialsExpiring from status. It takes the time until the next reconcile, and may shorten it.
func (s *Scope) ReportExpiry(next time.Duration) time.Duration {
	if s.loginIncomplete {
		s.Steps.Recheck(s.Login())
		next = min(next, 10*time.Second)
	}
	identity := optional.Value(s.status.Identity)
	if identity.ExpiresAt == nil {
		conditions.Delete(s.Object, infrav1.CredentialsExpiringCondition)
		return next
	}
	if left := time.Until(identity.ExpiresAt.Add(-expiryNotice)); left > 0 {
		conditions.Delete(s.Object, infrav1.CredentialsExpiringCondition)
		return min(next, left)
	}
	message := fmt.Sprintf("The credentials of user %s end at %s, and from then nothing can be changed, revoked or deleted; renew them, or point identityRef at another identity",
		cmp.Or(identity.UserName, identity.UserID), identity.ExpiresAt.UTC().Format(time.RFC3339))
	reason := infrav1.ExpiredReason
	if left := time.Until(identity.ExpiresAt.Time); left > 0 {
		reason, next = infrav1.ExpiresSoonReason, min(next, left)
	}
	if conditions.GetMessage(s.Object, infrav1.CredentialsExpiringCondition) != message {
		s.Events.Warning(s.Object, infrav1.CredentialsExpiringEvent, message)
	}
	conditions.Set(s.Object, metav1.Condition{Type: infrav1.CredentialsExpiringCondition, Status: metav1.ConditionTrue, Reason: reason, Message: message})
	return next
}
