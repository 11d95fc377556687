package clouds

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Method is a way of logging in to Keystone.
type Method string

// The supported methods.
const (
	Password              Method = "password"
	ApplicationCredential Method = "application_credential"
	Token                 Method = "token"
)

// Auth holds exactly what a login sends: fields that the method does not use are empty.
type Auth struct {
	// URL is the root of Keystone's v3 API, and ends in "/v3/".
	URL    string
	Method Method
	// Secret is the password, the application credential's secret, or the token.
	Secret Secret

	ApplicationCredential Ref
	User, UserDomain      Ref

	// The scope is a project, a trust, or with neither the user's default project.
	Project, ProjectDomain Ref
	TrustID                string
}

// Ref names something in Keystone by its ID or by its name, never both.
type Ref struct{ ID, Name string }

// Secret is a string that has to be converted to be seen.
type Secret string

const redacted = "[redacted]"

// Format hides the secret from every verb of package fmt.
func (Secret) Format(state fmt.State, _ rune) { _, _ = io.WriteString(state, redacted) }

// MarshalText hides the secret from structured logs.
func (Secret) MarshalText() ([]byte, error) { return []byte(redacted), nil }

func readAuth(entry section, region string) (auth Auth, err error) {
	// OpenStack's clients also take the keys of auth one level up.
	keys := entry.under(entry.section("auth"))
	if auth.URL, err = readAuthURL(keys, region); err != nil {
		return Auth{}, err
	}
	if auth.Method, err = chooseMethod(keys); err != nil {
		return Auth{}, err
	}
	switch auth.Method {
	case Password:
		err = auth.readPassword(keys)
	case ApplicationCredential:
		err = auth.readApplicationCredential(keys)
	case Token:
		err = auth.readToken(keys)
	}
	return auth, err
}

func readAuthURL(keys section, region string) (string, error) {
	written := keys.text("auth_url")
	if written == "" {
		if profile := keys.text("profile", "cloud"); profile != "" {
			return "", fmt.Errorf("auth.auth_url is missing, and profile %s cannot supply it because vendor profiles are not read; add auth_url", quoteWord(profile))
		}
		return "", errors.New("auth.auth_url is missing; add Keystone's URL, indented below auth")
	}
	root, err := readURL("auth.auth_url", written, region)
	if err != nil {
		return "", err
	}
	origin, path := cutPath(root)
	if strings.HasSuffix(path, "/v2.0") || strings.HasPrefix(strings.TrimPrefix(keys.text("identity_api_version"), "v"), "2") {
		return "", errors.New("version 2 of Keystone's API is not supported; end auth_url in /v3 and set identity_api_version to 3")
	}
	for _, suffix := range []string{"/auth/tokens", "/v3.0", "/v3"} {
		path = strings.TrimSuffix(path, suffix)
	}
	return origin + path + "/v3/", nil
}

// cutPath keeps a host such as "auth" or "v3" from being trimmed as a part of the path.
func cutPath(url string) (origin, path string) {
	_, rest, _ := strings.Cut(url, "://")
	if at := strings.Index(rest, "/"); at >= 0 {
		path = rest[at:]
	}
	return strings.TrimSuffix(url, path), path
}

func chooseMethod(keys section) (Method, error) {
	written := keys.text("auth_type", "auth_plugin")
	switch strings.NewReplacer("_", "", "-", "").Replace(strings.TrimPrefix(strings.ToLower(written), "v3")) {
	case "password":
		return Password, nil
	case "applicationcredential":
		return ApplicationCredential, nil
	case "token":
		return Token, nil
	case "":
	default:
		return "", fmt.Errorf("auth_type %s is not supported; use v3applicationcredential, password or token", quoteWord(written))
	}
	switch {
	case keys.text("application_credential_id", "application_credential_name", "application_credential_secret") != "":
		return ApplicationCredential, nil
	case keys.verbatim("password") == "" && keys.text("token", "auth_token") != "":
		return Token, nil
	}
	return Password, nil
}

func (a *Auth) readPassword(keys section) error {
	if a.User, a.UserDomain = readUser(keys); a.User == (Ref{}) {
		return errors.New("auth.username is missing; add it or user_id, or use an application credential")
	}
	if a.Secret = Secret(keys.verbatim("password")); a.Secret == "" {
		return errors.New("auth.password is missing, as it is in the file that Horizon offers; add it in quotes, or use an application credential")
	}
	a.readScope(keys)
	return nil
}

// readApplicationCredential reads no scope: Keystone refuses one, since the
// credential has its own.
func (a *Auth) readApplicationCredential(keys section) error {
	a.ApplicationCredential = readRef(keys, "application_credential")
	if a.ApplicationCredential == (Ref{}) {
		return errors.New("auth.application_credential_id is missing; add it")
	}
	if a.Secret = Secret(keys.verbatim("application_credential_secret")); a.Secret == "" {
		return errors.New("auth.application_credential_secret is missing; add it in quotes")
	}
	if keys.text("trust_id") != "" {
		return errors.New("an application credential cannot act under auth.trust_id; remove that, or give the trustee's password instead")
	}
	if a.ApplicationCredential.ID != "" {
		return nil
	}
	if a.User, a.UserDomain = readUser(keys); a.User == (Ref{}) {
		return errors.New("auth.application_credential_name is unique only within a user; add username or user_id, or use application_credential_id")
	}
	return nil
}

func (a *Auth) readToken(keys section) error {
	if a.Secret = Secret(keys.text("token", "auth_token")); a.Secret == "" {
		return errors.New("auth.token is missing; add it, or use an application credential")
	}
	a.readScope(keys)
	return nil
}

func (a *Auth) readScope(keys section) {
	if a.TrustID = keys.text("trust_id"); a.TrustID != "" {
		return
	}
	a.Project = newRef(keys.text("project_id", "tenant_id"), keys.text("project_name", "tenant_name"))
	if a.Project.Name != "" {
		a.ProjectDomain = readDomain(keys, "project_domain", "user_domain")
	}
}

func readUser(keys section) (user, domain Ref) {
	user = newRef(keys.text("user_id"), keys.text("username", "user_name"))
	if user.Name != "" {
		domain = readDomain(keys, "user_domain", "project_domain")
	}
	return user, domain
}

// readDomain falls back on the domain "default", as the openstack command does.
func readDomain(keys section, own, other string) Ref {
	return cmp.Or(
		readRef(keys, own),
		readRef(keys, "domain"),
		newRef(keys.text("default_domain_id", "default_domain"), keys.text("default_domain_name")),
		readRef(keys, other),
		Ref{ID: "default"},
	)
}

func readRef(keys section, prefix string) Ref {
	return newRef(keys.text(prefix+"_id"), keys.text(prefix+"_name"))
}

func newRef(id, name string) Ref {
	if id != "" {
		return Ref{ID: id}
	}
	return Ref{Name: name}
}
