// Package lab does what the administrator of the lab in test/lab would do for
// a spec: it makes users, and has Keystone trust the issuers of tokens.
package lab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/projects"
)

// ErrAbsent is the reason to skip a spec on any other cloud.
var ErrAbsent = errors.New("needs the lab, to act as the cloud's administrator")

// patience bounds the calls that take no context.
const patience = 2 * time.Minute

// Lab is a running lab.
type Lab struct {
	// ProjectID is the project "demo", in which the suites work.
	ProjectID string
	Region    string
	// Admin is Keystone, as its administrator.
	Admin *gophercloud.ServiceClient

	dir, authURL string
}

// Find returns the lab that OS_CLIENT_CONFIG_FILE belongs to, or ErrAbsent.
func Find() (*Lab, error) {
	file := os.Getenv("OS_CLIENT_CONFIG_FILE")
	l := &Lab{dir: filepath.Dir(file)}
	if _, err := os.Stat(filepath.Join(l.dir, "port-base")); file == "" || err != nil { //nolint:gosec // The user's own file.
		return nil, ErrAbsent
	}
	credentials, endpoints, _, err := clouds.Parse(clouds.WithLocations(file), clouds.WithCloudName("admin"))
	if err != nil {
		return nil, err
	}
	l.authURL, l.Region = credentials.IdentityEndpoint, endpoints.Region

	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	credentials.AllowReauth = true
	if l.Admin, err = login(ctx, credentials); err != nil {
		return nil, err
	}
	page, err := projects.List(l.Admin, projects.ListOpts{Name: "demo"}).AllPages(ctx)
	if err != nil {
		return nil, err
	}
	found, err := projects.ExtractProjects(page)
	if err != nil || len(found) != 1 {
		return nil, errors.Join(errors.New("the lab has no project demo"), err)
	}
	l.ProjectID = found[0].ID
	return l, nil
}

// AuthURL is Keystone's.
func (l *Lab) AuthURL() string { return l.authURL }

func login(ctx context.Context, credentials gophercloud.AuthOptions) (*gophercloud.ServiceClient, error) {
	provider, err := openstack.AuthenticatedClient(ctx, credentials)
	if err != nil {
		return nil, err
	}
	return openstack.NewIdentityV3(provider, gophercloud.EndpointOpts{})
}

// run runs test/lab/lab, and returns what it prints.
func (l *Lab) run(ctx context.Context, input []byte, args ...string) (string, error) {
	_, source, _, _ := runtime.Caller(0)
	cmd := exec.CommandContext(ctx, filepath.Join(filepath.Dir(source), "..", "..", "lab", "lab"), args...) //nolint:gosec // The checkout's own script.
	cmd.Env = append(os.Environ(), "LAB_DIR="+l.dir)
	var complaint bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaint
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("lab %s: %w: %s", args[0], err, &complaint)
	}
	return strings.TrimSpace(string(output)), nil
}

// object is JSON.
type object = map[string]any
