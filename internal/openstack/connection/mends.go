package connection

import (
	"fmt"
	"slices"
	"strings"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/pkg/clouds"
)

// places say where a connection's settings are written, for messages that send a person there.
type places struct{ authURL, roots string }

var (
	inSecret   = places{authURL: "auth_url in clouds.yaml", roots: "the Secret's cacert key"}
	inProvider = places{authURL: "the OpenStackIdentityProvider's authURL", roots: "the OpenStackIdentityProvider's caBundle"}
)

func (f Federation) places() places {
	if f.inUse() {
		return inProvider
	}
	return inSecret
}

func (p places) endpointMend(svc service) string {
	switch {
	case svc == keystone:
		return "check " + p.authURL
	case p == inProvider:
		return "ask the cloud's operator"
	}
	return "ask the cloud's operator, or set " + strings.ReplaceAll(svc.kind, "-", "_") + "_endpoint_override in clouds.yaml"
}

// loginRefusal has one verdict for every status: Keystone answers 404 for a token or an
// application credential that is gone, 403 for some faults of a trust, and 401 for the rest.
func (c *Connection) loginRefusal(int, bool) verdict {
	return verdict{outcome.Blocked, infrav1.AuthenticationFailedReason, c.loginMend()}
}

func (c *Connection) loginMend() string {
	const (
		moveOn    = "point identityRef at another identity of the same project"
		trustEnds = "a trust ends when it expires, and dies with its trustor's or trustee's user, or when the trustor loses a role; if it has, " + moveOn
	)
	switch auth := c.cloud.Auth; {
	case c.federation.inUse() && auth.TrustID != "":
		return fmt.Sprintf("check that the user whom %q maps to is the trustee of trust %q; %s", c.federation.Subject, auth.TrustID, trustEnds)
	case c.federation.inUse():
		return fmt.Sprintf("check the OpenStackWorkloadIdentity's projectID, and that the user whom %q maps to has a role in project %q", c.federation.Subject, auth.Project.ID)
	case auth.TrustID != "":
		return "check trust_id and the trustee's credentials in the Secret's clouds.yaml; " + trustEnds
	case auth.Method == clouds.ApplicationCredential:
		return "check the application credential in the Secret's clouds.yaml; one ends when it expires, and dies with its user, or when that user loses a role; if it has, " + moveOn
	case auth.Method == clouds.Token:
		return "check the token and project in the Secret's clouds.yaml; a token soon expires, and cannot be renewed; if it has, " + moveOn
	}
	return "check the credentials, domain and project in the Secret's clouds.yaml; if the user has been deleted or disabled, " + moveOn
}

// judgeForbidden names the role that the service's default policy wants, unless the token has one that would do.
func judgeForbidden(svc service, held []string) verdict {
	enough := []string{"member", "_member_", "admin"}
	if svc == octavia {
		enough = []string{"load-balancer_member", "load-balancer_admin", "admin"}
	}
	switch {
	case len(held) == 0:
		return verdict{outcome.Blocked, infrav1.ForbiddenReason, "the credentials need the role " + enough[0] + " in the project, and some settings need an administrator"}
	case slices.ContainsFunc(held, func(role string) bool { return slices.Contains(enough, strings.ToLower(role)) }):
		return verdict{outcome.Blocked, infrav1.ForbiddenReason, "the cloud's policy refuses this to the token's roles; some settings need an administrator"}
	}
	fix := fmt.Sprintf(
		"the role %s is missing, as the token has only %s; grant it in the project, and make any application credential or trust anew, since those keep the roles that they began with",
		enough[0], clip(strings.Join(held, ", ")))
	if svc == octavia {
		fix += "; a cloud that has no such role (2025.1 or later) wants member"
	}
	return verdict{outcome.Blocked, infrav1.MissingRoleReason, fix}
}
