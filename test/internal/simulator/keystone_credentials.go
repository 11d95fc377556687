package simulator

import (
	"net/http"
	"slices"
)

func (c *Cloud) findCredential(identity doc) *applicationCredential {
	claim := identity.sub("application_credential")
	owner := c.findUser(claim.sub("user"))
	for _, credential := range c.secrets {
		if credential.ID == claim.str("id") || credential.user == owner && credential.Name == claim.str("name") {
			return credential
		}
	}
	return nil
}

func (c *Cloud) createCredential(r *call) (any, *refusal) {
	if r.PathValue("user") != r.token.user.ID {
		return nil, refuse(http.StatusForbidden, "", "Cannot create an application credential for another user.")
	}
	wanted := r.body.sub("application_credential")
	credential := r.token.user.addCredential(wanted.str("name"))
	credential.roles, credential.expires = narrowRoles(credential.roles, wanted), readTime(wanted.str("expires_at"))
	return doc{"application_credential": credential.show().with(doc{"secret": credential.Secret})}, nil
}

// namedCredential shows or deletes the application credential that the call names.
func (c *Cloud) namedCredential(r *call) (any, *refusal) {
	credential := c.secrets[r.id()]
	if credential == nil || credential.user != r.token.user || r.PathValue("user") != r.token.user.ID {
		return nil, noCredential(r.id())
	}
	if r.Method == http.MethodGet {
		return doc{"application_credential": credential.show()}, nil
	}
	delete(c.secrets, r.id())
	c.revoke(func(t *token) bool { return t.credential == credential })
	return nil, nil
}

func noCredential(id string) *refusal {
	return refuse(http.StatusNotFound, "", "Could not find Application Credential: %s.", id)
}

func (a *applicationCredential) show() doc {
	return doc{"id": a.ID, "name": a.Name, "project_id": a.project.ID, "expires_at": showTime(a.expires, bareTime)}
}

// narrowRoles keeps the roles that a request names, if it names any.
func narrowRoles(held []string, wanted doc) []string {
	return where(held, func(name string) bool {
		return !wanted.has("roles") || slices.ContainsFunc(wanted.docs("roles"), func(role doc) bool { return role.str("name") == name })
	})
}
