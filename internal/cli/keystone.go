package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	"github.com/portcullis-capi/portcullis/internal/gateway/route"
	"github.com/portcullis-capi/portcullis/internal/openstack/authoptions"
	"github.com/portcullis-capi/portcullis/pkg/clouds"
)

const (
	loginTimeout     = 30 * time.Second
	issueTokenAdvice = "set OS_TOKEN to what `openstack token issue -f value -c id` prints"
)

var plainToken = regexp.MustCompile(`^[\w.~+/=-]+$`)

// keystoneBearer logs in to the named cloud. With no name, it uses OS_TOKEN, or else logs in to OS_CLOUD.
func keystoneBearer(ctx context.Context, cloud string) (bearer, error) {
	given := strings.TrimPrefix(strings.TrimSpace(os.Getenv("OS_TOKEN")), route.KeystonePrefix)
	switch {
	case cloud != "", given == "" && os.Getenv("OS_CLOUD") != "":
		return logIn(ctx, cmp.Or(cloud, os.Getenv("OS_CLOUD")))
	case given == "":
		return bearer{}, badInput("neither OS_TOKEN nor OS_CLOUD is set; give --os-cloud NAME, or %s", issueTokenAdvice)
	case !plainToken.MatchString(given):
		return bearer{}, badInput("OS_TOKEN holds more than a token; %s", issueTokenAdvice)
	}
	return bearer{
		token: route.KeystonePrefix + given, holder: "the Keystone user of OS_TOKEN",
		matches: func(s infrav1alpha1.GrantSubject) bool { return s.KeystoneRole != nil },
	}, nil
}

// findConfigFile looks where OpenStack's clients do. It returns no path if there is no such file.
func findConfigFile(variable, stem string) (path string, data []byte, err error) {
	if path = os.Getenv(variable); path != "" {
		data, err = os.ReadFile(path) //nolint:gosec // The user names it.
		return path, data, err
	}
	home, _ := os.UserHomeDir()
	for _, dir := range []string{".", filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "openstack"), "/etc/openstack"} {
		for _, extension := range []string{".yaml", ".yml"} {
			path = filepath.Join(dir, stem+extension)
			if data, err = os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) { //nolint:gosec // OpenStack's usual paths.
				return path, data, err
			}
		}
	}
	return "", nil, nil
}

func readCloud(name string) (clouds.Auth, *tls.Config, error) {
	path, data, err := findConfigFile("OS_CLIENT_CONFIG_FILE", "clouds")
	_, secure, secureErr := findConfigFile("OS_CLIENT_SECURE_FILE", "secure")
	switch {
	case err != nil, secureErr != nil:
		return clouds.Auth{}, nil, cmp.Or(err, secureErr)
	case path == "":
		return clouds.Auth{}, nil, errors.New("there is no clouds.yaml here, in ~/.config/openstack or in /etc/openstack; name it in OS_CLIENT_CONFIG_FILE")
	}
	login, err := clouds.Files{Clouds: data, Secure: secure, Region: os.Getenv("OS_REGION_NAME"), Password: clouds.Secret(os.Getenv("OS_PASSWORD"))}.Login(name)
	if err != nil {
		return clouds.Auth{}, nil, fmt.Errorf("reading %s: %w", path, err)
	}
	config := &tls.Config{InsecureSkipVerify: login.Insecure} //nolint:gosec // The user's own file asks for it.
	if file := cmp.Or(login.CAFile, os.Getenv("OS_CACERT")); file != "" && !login.Insecure {
		if rest, ok := strings.CutPrefix(file, "~/"); ok {
			home, _ := os.UserHomeDir()
			file = filepath.Join(home, rest)
		}
		if config.RootCAs, err = cert.NewPool(file); err != nil {
			return clouds.Auth{}, nil, fmt.Errorf("reading the cloud's cacert: %w", err)
		}
	}
	return login.Auth, config, nil
}

func logIn(ctx context.Context, cloud string) (bearer, error) {
	auth, tlsConfig, err := readCloud(cloud)
	if err != nil {
		return bearer{}, badInput("%w\nOr give --keystone, and %s.", err, issueTokenAdvice)
	}
	provider := &gophercloud.ProviderClient{HTTPClient: http.Client{
		Timeout: loginTimeout, Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: tlsConfig, DisableKeepAlives: true},
		// A redirect would take the password along.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	result := tokens.Create(ctx, &gophercloud.ServiceClient{ProviderClient: provider, Endpoint: auth.URL}, authoptions.Of(auth))
	if reply, ok := errors.AsType[gophercloud.ErrUnexpectedResponseCode](result.Err); ok {
		return bearer{}, fmt.Errorf("the login to the cloud %q was answered with %d %s; check its auth_url, credentials, domain and project in clouds.yaml",
			cloud, reply.Actual, http.StatusText(reply.Actual))
	} else if result.Err != nil {
		return bearer{}, fmt.Errorf("logging in to the cloud %q: %w", cloud, result.Err)
	}
	var issued issuedToken
	token := result.Header.Get("X-Subject-Token")
	switch {
	case result.ExtractInto(&issued) != nil || token == "":
		return bearer{}, fmt.Errorf("the reply to the login holds no token; check that the auth_url of the cloud %q is Keystone's", cloud)
	case issued.Project.ID == "":
		return bearer{}, fmt.Errorf("the login to the cloud %q leads to no project, and a grant is for a role in one; add auth.project_id to clouds.yaml", cloud)
	}
	return issued.bearer(token), nil
}

type issuedToken struct {
	ExpiresAt     string `json:"expires_at"`
	User, Project struct{ ID, Name string }
	Roles         []tokens.Role
}

func (t issuedToken) bearer(token string) bearer {
	b := bearer{token: route.KeystonePrefix + token, holder: fmt.Sprintf("Keystone user %s in project %s", t.User.Name, t.Project.Name)}
	b.matches = func(s infrav1alpha1.GrantSubject) bool {
		return s.KeystoneRole != nil && s.KeystoneRole.ProjectID == t.Project.ID &&
			slices.ContainsFunc(t.Roles, func(role tokens.Role) bool { return role.ID == s.KeystoneRole.RoleID })
	}
	// Keystone's times are in UTC, but one that comes from an application credential does not say so.
	if end, err := time.Parse(time.RFC3339, strings.TrimSuffix(t.ExpiresAt, "Z")+"Z"); err == nil {
		b.expiresAt = &metav1.Time{Time: end}
	}
	return b
}
