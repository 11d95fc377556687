package migrate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Installer renders and installs a release of Portcullis.
type Installer interface {
	// Components returns what Install would install, and changes nothing.
	Components(context.Context) ([]*unstructured.Unstructured, error)
	// Install installs them, and ends by entering them in clusterctl's inventory.
	Install(context.Context) error
}

// Clusterctl installs with the user's own clusterctl, and so from the user's repositories and with the user's variables.
type Clusterctl struct {
	Path string
	// Provider is a name in clusterctl's configuration, with or without a colon and a version.
	Provider string
	// Config, Kubeconfig, Context and ManagementCIDRs are left to clusterctl when they are empty.
	Config, Kubeconfig, Context, ManagementCIDRs string
}

// Components renders the release.
func (c Clusterctl) Components(ctx context.Context) ([]*unstructured.Unstructured, error) {
	manifests, err := c.run(ctx, "generate", "provider")
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("there is no program %s; put clusterctl on the PATH, or give --clusterctl", c.Path)
	} else if err != nil {
		return nil, fmt.Errorf("clusterctl cannot find the release %s; add it to clusterctl's configuration, or give --infrastructure: %w", c.Provider, err)
	}
	var components []*unstructured.Unstructured
	for decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(manifests), 4096); ; {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(object); errors.Is(err, io.EOF) {
			return components, nil
		} else if err != nil {
			return nil, fmt.Errorf("read the release %s: %w", c.Provider, err)
		}
		components = append(components, object)
	}
}

// Install runs `clusterctl init`.
func (c Clusterctl) Install(ctx context.Context) error {
	_, err := c.run(ctx, slices.Concat([]string{"init"}, flag("kubeconfig", c.Kubeconfig), flag("kubeconfig-context", c.Context))...)
	return err
}

func flag(name, value string) []string {
	if value == "" {
		return nil
	}
	return []string{"--" + name + "=" + value}
}

func (c Clusterctl) run(ctx context.Context, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, c.Path, slices.Concat(args, flag("infrastructure", c.Provider), flag("config", c.Config))...)
	command.Env = append(os.Environ(), "CLUSTERCTL_DISABLE_VERSIONCHECK=true")
	if c.ManagementCIDRs != "" {
		command.Env = append(command.Env, "PORTCULLIS_MANAGEMENT_CIDRS="+c.ManagementCIDRs)
	}
	var stderr strings.Builder
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("clusterctl %s: %w\n%s", args[0], err, strings.TrimSpace(stderr.String()))
	}
	return output, nil
}
