package connection

import (
	"fmt"
	"slices"
	"strings"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/pkg/clouds"
)

// settingNames say where a connection's settings are written, for messages that tell the user what to fix.
type settingNames struct{ authURL, roots string }

var (
	inSecret   = settingNames{authURL: "auth_url in clouds.yaml", roots: "the Secret's cacert key"}
	inProvider = settingNames{authURL: "the OpenStackIdentityProvider's authURL", roots: "the OpenStackIdentityProvider's caBundle"}
)

func (f Federation) settingNames() settingNames {
	if f.inUse() {
		return inProvider
	}
	return inSecret
}

func (p settingNames) endpointFix(svc service) string {
	switch {
	case svc == keystone:
		return "check " + p.authURL
	case p == inProvider:
		return "ask the cloud's operator"
	}
	return "ask the cloud's operator, or set " + strings.ReplaceAll(svc.kind, "-", "_") + "_endpoint_override in clouds.yaml"
}

// loginRefusal gives the same diagnosis for every status. Keystone answers 404 for a deleted token or
// application credential, 403 for some problems with a trust, and 401 otherwise.
func (c *Connection) loginRefusal(int, bool) diagnosis {
	return diagnosis{outcome.Blocked, infrav1.AuthenticationFailedReason, c.loginFix()}
}

func (c *Connection) loginFix() string {
	const (
		useAnother = "point identityRef at another identity of the same project"
		trustEnds  = "a trust stops working when it expires, when its trustor or trustee is deleted, or when the trustor loses a role; in that case, " + useAnother
	)
	switch auth := c.cloud.Auth; {
	case c.federation.inUse() && auth.TrustID != "":
		return fmt.Sprintf("check that the user whom %q maps to is the trustee of trust %q; %s", c.federation.Subject, auth.TrustID, trustEnds)
	case c.federation.inUse():
		return fmt.Sprintf("check the OpenStackWorkloadIdentity's projectID, and that the user whom %q maps to has a role in project %q", c.federation.Subject, auth.Project.ID)
	case auth.TrustID != "":
		return "check trust_id and the trustee's credentials in the Secret's clouds.yaml; " + trustEnds
	case auth.Method == clouds.ApplicationCredential:
		return "check the application credential in the Secret's clouds.yaml; it stops working when it expires, when its user is deleted, or when that user loses a role; in that case, " + useAnother
	case auth.Method == clouds.Token:
		return "check the token and project in the Secret's clouds.yaml; a token cannot be renewed, so if it has expired, " + useAnother
	}
	return "check the credentials, domain and project in the Secret's clouds.yaml; if the user has been deleted or disabled, " + useAnother
}

// diagnoseForbidden explains a 403. It names the role that the service's default policy requires,
// unless the token already has a sufficient one.
func diagnoseForbidden(svc service, held []string) diagnosis {
	enough := []string{"member", "_member_", "admin"}
	if svc == octavia {
		enough = []string{"load-balancer_member", "load-balancer_admin", "admin"}
	}
	switch {
	case len(held) == 0:
		return diagnosis{outcome.Blocked, infrav1.ForbiddenReason, "the credentials need the role " + enough[0] + " in the project, and some settings need an administrator"}
	case slices.ContainsFunc(held, func(role string) bool { return slices.Contains(enough, strings.ToLower(role)) }):
		return diagnosis{outcome.Blocked, infrav1.ForbiddenReason, "the cloud's policy refuses this to the token's roles; some settings need an administrator"}
	}
	fix := fmt.Sprintf(
		"the role %s is missing, as the token has only %s; assign it in the project, and recreate any application credential or trust, since those keep the roles that they were created with",
		enough[0], truncate(strings.Join(held, ", ")))
	if svc == octavia {
		fix += "; a cloud that has no such role (2025.1 or later) needs member instead"
	}
	return diagnosis{outcome.Blocked, infrav1.MissingRoleReason, fix}
}
