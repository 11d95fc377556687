package migrate

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestClusterctl(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	c := Clusterctl{Path: filepath.Join(dir, "clusterctl"), Provider: "openstack-portcullis:v0.1.0", Config: "c.yaml", Kubeconfig: "k", Context: "mgmt", ManagementCIDRs: "127.0.0.1,127.0.0.2"}
	script := func(body string) { g.Expect(os.WriteFile(c.Path, []byte("#!/bin/sh\n"+body), 0o700)).To(Succeed()) }

	g.Expect(c.Components(t.Context())).Error().To(MatchError(ContainSubstring("give --clusterctl")))

	script(`echo "$@" >&2; exit 1`)
	g.Expect(c.Components(t.Context())).Error().To(MatchError(ContainSubstring("cannot find the release openstack-portcullis:v0.1.0")))
	g.Expect(c.Install(t.Context())).To(MatchError(HaveSuffix("\ninit --kubeconfig=k --kubeconfig-context=mgmt --infrastructure=openstack-portcullis:v0.1.0 --config=c.yaml")))

	script(`printf 'kind: Namespace\n---\nkind: Deployment\nspec: {template: {spec: {containers: [{args: ["--management-cidrs=%s"]}]}}}\n' "$PORTCULLIS_MANAGEMENT_CIDRS"`)
	release, err := c.Components(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(managementRanges(release)).To(Equal([]string{"127.0.0.1", "127.0.0.2"}))
	g.Expect(checkRelease(release, false)).To(MatchError(ContainSubstring("give --infrastructure a release of Portcullis")))
}
