package migration

import (
	"encoding/json"
	"path/filepath"

	. "github.com/onsi/gomega"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/portcullis-capi/portcullis/internal/cli"
	"github.com/portcullis-capi/portcullis/internal/migrate"
)

// plan runs the command, and returns what it prints and its exit code.
func (r *rig) plan(flags ...string) (string, int) {
	kubeconfig := filepath.Join(r.t.TempDir(), "kubeconfig")
	r.Expect(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"rig": {Server: r.config.Host, CertificateAuthorityData: r.config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"rig": {ClientCertificateData: r.config.CertData, ClientKeyData: r.config.KeyData}},
		Contexts:       map[string]*clientcmdapi.Context{"rig": {Cluster: "rig", AuthInfo: "rig"}},
		CurrentContext: "rig",
	}, kubeconfig)).To(Succeed())
	streams, _, stdout, stderr := genericiooptions.NewTestIOStreams()
	code := cli.Run(r.t.Context(), "dev", append([]string{"kubectl-portcullis", "--kubeconfig", kubeconfig, "migrate", "plan"}, flags...), streams)
	r.Expect(stderr.String()).To(BeEmpty())
	return stdout.String(), code
}

func planning(r *rig) {
	inventory := func() *migrate.Inventory {
		inventory, err := migrate.TakeInventory(r.t.Context(), r.client)
		r.Expect(err).NotTo(HaveOccurred())
		return inventory
	}
	before := inventory()
	text, code := r.plan("-o", "json")
	r.Expect(code).To(Equal(4), text)
	r.Expect(inventory()).To(Equal(before))

	var plan migrate.Plan
	r.Expect(json.Unmarshal([]byte(text), &plan)).To(Succeed())
	r.Expect(infra + plan.Version).To(Equal(r.stored))
	r.Expect(plan.Clusters).To(HaveExactElements(
		And(HaveField("Name", "classy"), HaveField("Loses", ConsistOf(HaveField("Reason", "NodePortsClose"), HaveField("Reason", "BastionCloses")))),
		And(HaveField("Name", "plain"), HaveField("Loses", BeEmpty()), HaveField("Notes", ConsistOf(HaveField("Field", "spec.paused")))),
	))
	for _, cluster := range plan.Clusters {
		identified := map[string]int{}
		for _, resource := range cluster.Adopted {
			if resource.ID != "" {
				identified[resource.Kind]++
			}
		}
		r.Expect(identified).To(Equal(map[string]int{"network": 1, "subnet": 1, "router": 1, "security group": 3, "load balancer": 1, "server": 3, "port": 3}))
	}

	r.patch(r.stored, "OpenStackCluster", classy, listPatch(r.stored, "[192.168.10/24]"))
	text, code = r.plan()
	r.t.Log(text)
	r.Expect(text).To(And(ContainSubstring("WILL LOSE ACCESS"), ContainSubstring("BLOCKED: OpenStackCluster "+classy), ContainSubstring(`"192.168.10/24" is not an address or CIDR`)))
	r.Expect(code).To(Equal(3))
	r.patch(r.stored, "OpenStackCluster", classy, listPatch(r.stored, "[192.0.2.0/24, 198.51.100.0/24]"))
}
