package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// runTool runs a tool in bin/ with no variables but these, and returns its standard output.
func runTool(variables []string, tool string, args ...string) string {
	GinkgoHelper()
	command := exec.CommandContext(ctx, filepath.Join("../../bin", tool), args...) //nolint:gosec // The spec's own arguments.
	command.Env = append([]string{"HOME=" + GinkgoT().TempDir(), "CLUSTERCTL_DISABLE_VERSIONCHECK=true", "KUBECONFIG=" + kubeconfig}, variables...)
	command.Stderr = GinkgoWriter
	output, err := command.Output()
	Expect(err).NotTo(HaveOccurred())
	return string(output)
}

func tempFile(content string) string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), "manifest.yaml")
	Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

var _ = Describe("A tenant who is after a Secret", Label("tenant"), func() {
	It("gets no lent one from a move of an empty namespace", func() {
		f, empty := newFixture().withoutLoadBalancer(), newFixture()
		l := f.lend(f.CloudsYAML())
		// clusterctl looks in the provider's namespace at every move. CAPO's templates set the label.
		l.secret = &corev1.Secret{Data: l.secret.Data, ObjectMeta: metav1.ObjectMeta{
			Namespace: "portcullis-system", Name: f.Namespace, Labels: map[string]string{clusterctlv1.ClusterctlMoveLabel: "true"},
		}}
		createAll(l.secret)
		Expect(patchObject(l.identity, func() {
			l.identity.Spec.SecretRef.Namespace, l.identity.Spec.SecretRef.Name = l.secret.Namespace, l.secret.Name
		})).To(Succeed())
		f.Spec.IdentityRef = l.ref()
		f.asTenant().createOwn().await(ready, metav1.ConditionTrue, "")

		// A dry run lists what it would copy, and does not fail if another spec deletes one of those objects meanwhile.
		log := exec.CommandContext(ctx, "../../bin/clusterctl", "move", "--dry-run", "-v=1", "--kubeconfig", kubeconfig, "--namespace", empty.Namespace) //nolint:gosec // The spec's own arguments.
		log.Env = []string{"HOME=" + GinkgoT().TempDir(), "CLUSTERCTL_DISABLE_VERSIONCHECK=true"}
		Expect(log.CombinedOutput()).To(SatisfyAll(
			ContainSubstring(`OpenStackClusterIdentity=%q`, l.identity.Name), Not(ContainSubstring(`Secret=%q`, l.secret.Name))))
	})

	It("cannot make a lent one travel by naming it in its own namespace", func() {
		f := newFixture().withoutLoadBalancer()
		own, l := f.credentialsSecret(), f.lend(f.CloudsYAML())
		travels := HaveField("Labels", HaveKey(clusterctlv1.ClusterctlMoveLabel))
		f.asTenant().createOwn().await(ready, metav1.ConditionTrue, "")
		Expect(storedMeta(own)()).To(travels)

		Expect(patchObject(l.identity, func() {
			l.identity.Spec.SecretRef.Namespace, l.identity.Spec.SecretRef.Name = own.Namespace, own.Name
		})).To(Succeed())
		Eventually(storedMeta(own), "10s").ShouldNot(travels)
		f.recheck()
		Consistently(storedMeta(own), "1s").ShouldNot(travels)

		deleteAll(l.identity)
		Eventually(storedMeta(own)).Should(travels)
	})

	It("can neither hold nor move one that has no credentials", func() {
		f := newFixture().withoutLoadBalancer()
		other := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: "operators"}, StringData: map[string]string{"token": "x"}}
		createAll(other)
		f.Spec.IdentityRef.Name = other.Name
		f.asTenant().createOwn().await(loggedIn, metav1.ConditionFalse, "InvalidCredentials")
		Expect(storedMeta(other)()).To(Equal(other.ObjectMeta))
	})

	It("cannot hold one that is lent to another namespace", func() {
		f, outsider := newFixture().withoutLoadBalancer(), newFixture().withoutLoadBalancer()
		l := f.lend(f.CloudsYAML())
		f.Spec.IdentityRef = l.ref()
		f.build()
		claim := &infrav1.OpenStackCluster{ObjectMeta: outsider.meta(), Spec: f.Spec}
		claim.Finalizers = []string{infrav1.ClusterFinalizer}
		Expect(outsider.asTenant().Create(ctx, claim)).To(Succeed())

		f.delete()
		Eventually(storedMeta(l.secret), "10s").Should(HaveField("Finalizers", BeEmpty()))
		awaitReleased(l.secret, l.identity)
	})

	DescribeTable("does not cost its owner the Secret when the identity is deleted under them", func(policy metav1.DeletionPropagation) {
		f := newFixture().withoutLoadBalancer()
		l := f.lend(f.CloudsYAML())
		f.Spec.IdentityRef = l.ref()
		f.asTenant().createOwn().await(ready, metav1.ConditionTrue, "")

		Expect(k8s.Delete(ctx, l.identity, client.PropagationPolicy(policy))).To(Succeed())
		Eventually(storedMeta(l.identity)).Should(HaveField("Finalizers", ConsistOf(infrav1.CredentialsFinalizer)))
		Expect(f.kubectl("patch", "openstackclusteridentity", l.identity.Name, "--type=merge", `--patch={"metadata": {"finalizers": null}}`)).To(ContainSubstring("patched"))
		awaitDeleted(l.identity)
		awaitReleased(l.secret)
		Consistently(storedMeta(l.secret), "500ms").Should(HaveField("DeletionTimestamp", BeNil()))
	}, Entry("in the background", metav1.DeletePropagationBackground), Entry("in the foreground", metav1.DeletePropagationForeground))

	It("reaches the gateway's CA neither through an issuer nor through the gateway's account, after an upgrade too", func() {
		const gateway, account = "portcullis-gateway", "--as=system:serviceaccount:portcullis-gateway:portcullis-gateway"
		t := newFixture().asTenant()
		kubectl := func(args ...string) string { return runTool(nil, "kubectl", args...) }
		may := func(args ...string) string {
			answer, _ := t.fixture.kubectl(append([]string{"auth", "can-i"}, args...)...)
			return strings.TrimSpace(answer)
		}

		By("giving the gateway what the first release's manifest did")
		kubectl("create", "namespace", gateway, "--save-config")
		kubectl("create", "role", "route-reader", "-n", gateway, "--save-config", "--verb=list,watch", "--resource=secrets")
		kubectl("create", "rolebinding", "route-reader", "-n", gateway, "--save-config", "--role=route-reader", "--serviceaccount="+gateway+":"+gateway)
		Eventually(may).WithArguments("list", "secrets", "-n", gateway, account).Should(Equal("yes"))

		template := tempFile(runTool(nil, "kustomize", "build", "../../config/gateway"))
		manifest := tempFile(runTool([]string{"PORTCULLIS_GATEWAY_HOST=localhost"}, "clusterctl", "generate", "yaml", "--from", template))
		kubectl("apply", "-f", manifest)
		defer kubectl("delete", "--wait=false", "-f", manifest)

		authorities := strings.Fields(kubectl("get", "-f", manifest, "-o", `jsonpath={range .items[?(@.spec.isCA)]}{.metadata.namespace}/{.spec.secretName} {end}`))
		Expect(authorities).NotTo(BeEmpty())
		for _, authority := range authorities {
			namespace, name, _ := strings.Cut(authority, "/")
			kubectl("create", "secret", "generic", name, "-n", namespace, "--from-literal=tls.key=key")
			for _, verb := range []string{"list", "watch", "get"} {
				Eventually(may, "10s").WithArguments(verb, "secret/"+name, "-n", namespace, account).Should(Equal("no"), verb)
			}
			Expect(kubectl("get", "deployment", gateway, "-n", gateway, "-o", "jsonpath={..secretName} {..secretKeyRef.name} {..secretRef.name}")).NotTo(ContainSubstring(name))
			for _, user := range []string{account, "--as=" + t.user} {
				Expect(may("create", "certificates.cert-manager.io", "-n", namespace, user)).To(Equal("no"))
			}
		}
		Expect(os.ReadFile(manifest)).NotTo(ContainSubstring("ClusterIssuer"), "any namespace could name it") //nolint:gosec // The spec's own file.
		Expect(may("watch", "secrets", "-n", gateway+"-routes", account)).To(Equal("yes"))
	})
})
