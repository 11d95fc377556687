package management

import (
	"context"
	"os/exec"
	"slices"
	"strings"
)

// Kubectl runs kubectl as the administrator. It returns the standard output,
// and puts the standard error in any error.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) (string, error) {
	return output(c.Command(ctx, "kubectl", args...))
}

// Apply runs `kubectl apply` on a manifest, with any further arguments.
func (c *Cluster) Apply(ctx context.Context, manifest string, args ...string) (string, error) {
	cmd := c.Command(ctx, "kubectl", append([]string{"apply", "-f", "-"}, args...)...)
	cmd.Stdin = strings.NewReader(manifest)
	return output(cmd)
}

// Clusterctl runs clusterctl as the administrator, with the local repository.
// It returns the standard output, and puts the standard error in any error.
func (c *Cluster) Clusterctl(ctx context.Context, args ...string) (string, error) {
	return c.ClusterctlWith(ctx, nil, args...)
}

// ClusterctlWith is Clusterctl with more variables, each as NAME=value. The last of a name wins.
func (c *Cluster) ClusterctlWith(ctx context.Context, variables []string, args ...string) (string, error) {
	cmd := c.Command(ctx, "clusterctl", args...)
	cmd.Env = append(cmd.Env, variables...)
	return output(cmd)
}

// Command prepares a tool in bin/, such as kubectl or clusterctl, for a caller
// that wants the standard error, or more variables in the environment.
func (c *Cluster) Command(ctx context.Context, tool string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.checkout.tool(tool), args...)
	cmd.Env = c.confinedEnv(append(c.ClusterctlEnv(),
		"KUBECONFIG="+c.Kubeconfig,
		"KUBECACHEDIR="+c.path("cache"),
		// A user's preferences would change what the commands do.
		"KUBERC=off",
	)...)
	if tool == "clusterctl" {
		// Away from the source, so that nothing works only because it is at hand.
		cmd.Dir = c.Dir
		// Whoever also uses a real cloud may have the templates' and the gateway's variables set for that.
		cmd.Env = slices.DeleteFunc(cmd.Env, func(v string) bool {
			return strings.HasPrefix(v, "OPENSTACK_") || strings.HasPrefix(v, "PORTCULLIS_GATEWAY_")
		})
	}
	return cmd
}

// ClusterctlEnv holds the variables that give clusterctl the local repository
// in place of the user's configuration.
func (c *Cluster) ClusterctlEnv() []string {
	return []string{"XDG_CONFIG_HOME=" + c.path("config"), "CLUSTERCTL_DISABLE_VERSIONCHECK=true"}
}
