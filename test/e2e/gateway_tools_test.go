package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/portcullis-capi/portcullis/test/internal/workload"
)

// clientPath is that of something that `make clients` puts in bin/.
func clientPath(name string) string {
	GinkgoHelper()
	path := must(filepath.Abs(filepath.Join("..", "..", "bin", name)))
	_, err := os.Stat(path)
	Expect(err).NotTo(HaveOccurred(), "run `make clients`")
	return path
}

func useHelm(c caller, cluster *workload.Cluster) {
	home := GinkgoT().TempDir()
	c.env = []string{"HELM_CACHE_HOME=" + home, "HELM_CONFIG_HOME=" + home, "HELM_DATA_HOME=" + home}
	helm := func(args ...string) *exec.Cmd {
		return c.tool(filepath.Base(clientPath("helm")),
			append([]string{"--kube-apiserver=" + c.host, "--kube-token=" + c.token, "--kube-ca-file=" + c.caFile, "--namespace=shop"}, args...)...)
	}
	banner := func() (string, error) {
		found, err := cluster.Client.CoreV1().ConfigMaps("shop").Get(ctx, "banner", metav1.GetOptions{})
		return found.Data["text"], err
	}

	for _, text := range []string{"Open", "Closed"} {
		succeed(helm("upgrade", "--install", "--wait", "banner", "testdata/chart", "--set=text="+text))
		Expect(banner()).To(Equal(text))
	}
	complaint, err := helm("install", "banner", "testdata/chart", "--set=text=Open", "--namespace=payroll").CombinedOutput()
	Expect(err).To(HaveOccurred())
	Expect(string(complaint)).To(ContainSubstring("forbidden"))

	succeed(helm("uninstall", "banner"))
	Expect(banner()).Error().To(MatchError(apierrors.IsNotFound, "IsNotFound"))
}

func useOpenTofu(printed credentials, cluster *workload.Cluster) {
	example := regexp.MustCompile("(?s)```hcl\n(.*?)```").FindSubmatch(must(os.ReadFile("../../docs/guides/gateway.md")))
	Expect(example).NotTo(BeNil(), "docs/guides/gateway.md has no hcl block")
	dir := GinkgoT().TempDir()
	Expect(os.WriteFile(filepath.Join(dir, "main.tf"), example[1], 0o600)).To(Succeed()) //nolint:gosec // The spec's own directory.
	// With no other way to install a provider, OpenTofu asks no registry.
	Expect(os.WriteFile(filepath.Join(dir, "tofurc"),
		fmt.Appendf(nil, "provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", clientPath("tofu-mirror")), 0o600)).To(Succeed())

	c := caller{env: []string{
		"TF_CLI_CONFIG_FILE=" + filepath.Join(dir, "tofurc"),
		"TF_VAR_host=" + printed.Host, "TF_VAR_token=" + printed.Token, "TF_VAR_cluster_ca_certificate=" + printed.CA,
	}}
	tofu := func(args ...string) {
		GinkgoHelper()
		succeed(c.tool("tofu", append(append([]string{"-chdir=" + dir}, args...), "-input=false", "-no-color")...))
	}
	settings := func() error {
		_, err := cluster.Client.CoreV1().ConfigMaps("shop").Get(ctx, "settings", metav1.GetOptions{})
		return err
	}

	tofu("init")
	tofu("apply", "-auto-approve")
	Expect(settings()).To(Succeed())
	tofu("destroy", "-auto-approve")
	Expect(settings()).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
}
