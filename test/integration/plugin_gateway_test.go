package integration

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/gateway/route"
)

// The end-to-end specs take the plug-in's credentials through a real gateway. Here its status is written by hand.
var _ = Describe("The plug-in, for a cluster on the gateway,", func() {
	var (
		f    pluginFixture
		host string
	)
	asDeployer := func(flags ...string) []string {
		return append([]string{"get-credentials", "demo", "--service-account", "deployer"}, flags...)
	}
	give := func(name, cluster string, expiresAt *metav1.Time) {
		Expect(k8s.Create(ctx, &infrav1alpha1.ClusterAccessGrant{
			ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: name},
			Spec: infrav1alpha1.ClusterAccessGrantSpec{
				ClusterName: cluster, ExpiresAt: expiresAt,
				Subjects: []infrav1alpha1.GrantSubject{{ServiceAccount: &infrav1alpha1.ServiceAccountSubject{Name: "deployer"}}},
				Access:   []infrav1alpha1.GrantAccess{{ClusterRole: "edit", Namespaces: []string{"shop", "bank"}}, {ClusterRole: "view", ClusterWide: true}},
			},
		})).To(Succeed())
	}
	past := &metav1.Time{Time: time.Date(2020, 1, 5, 18, 0, 0, 0, time.UTC)}

	BeforeEach(func() {
		awaitJudgingLeader()
		f = pluginFixture{newFixture()}
		host = "https://127.0.0.1:1" + route.Path(f.key())
		f.Spec.Gateway = &infrav1.Gateway{Enabled: true, AllowedCIDRs: []string{bob}}
		infra := &infrav1.OpenStackCluster{ObjectMeta: f.meta(), Spec: f.Spec}
		infra.Annotations = map[string]string{clusterv1.ManagedByAnnotation: "this spec"}
		Expect(k8s.Create(ctx, infra)).To(Succeed())
		Expect(k8s.Create(ctx, &clusterv1.Cluster{ObjectMeta: f.meta(), Spec: clusterv1.ClusterSpec{
			Paused:            new(true),
			InfrastructureRef: clusterv1.ContractVersionedObjectReference{APIGroup: infrav1.GroupVersion.Group, Kind: "OpenStackCluster", Name: f.Name},
		}})).To(Succeed())
		f.patchStatus(`{"gateway": {"url": "` + host + `", "audience": "` + route.Audience(f.key()) + `", "caBundle": "UEVNCg=="}}`)

		Expect(k8s.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: "deployer"}})).To(Succeed())
		Expect(k8s.Create(ctx, &rbacv1.Role{ObjectMeta: f.meta(), Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{clusterv1.GroupVersion.Group}, Resources: []string{"clusters"}, Verbs: []string{"get", "list"}},
			{APIGroups: []string{infrav1.GroupVersion.Group}, Resources: []string{"openstackclusters", "clusteraccessgrants"}, Verbs: []string{"get", "list"}},
			{APIGroups: []string{""}, Resources: []string{"serviceaccounts/token"}, ResourceNames: []string{"deployer", "absent"}, Verbs: []string{"create"}},
		}})).To(Succeed())
		Expect(k8s.Create(ctx, &rbacv1.RoleBinding{
			ObjectMeta: f.meta(), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: f.Name}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: pluginUser}},
		})).To(Succeed())
		Eventually(f.kubectl).WithArguments("auth", "can-i", "list", "clusteraccessgrants", "--as", pluginUser).Should(ContainSubstring("yes"))
	})

	It("prints flat strings, with a token that is good for that cluster alone", func() {
		give("ended", "demo", past)
		give("other", "other", nil)
		session := f.start("{}", asDeployer("--duration", "20m", "-o", "json")...)
		Expect(pluginOutput(session, 0)).To(ContainSubstring("no live ClusterAccessGrant"))
		var answer map[string]string
		Expect(json.Unmarshal(session.Out.Contents(), &answer)).To(Succeed())
		Expect(answer).To(And(HaveLen(4), HaveKeyWithValue("host", host), HaveKeyWithValue("cluster_ca_certificate", "PEM\n")))
		Expect(time.Parse(time.RFC3339, answer["expires_at"])).To(BeTemporally("~", time.Now().Add(20*time.Minute), 5*time.Minute))
		Expect(string(session.Err.Contents())).To(And(ContainSubstring("expires at "+answer["expires_at"]), Not(ContainSubstring(answer["token"]))))

		userFor := func(audiences ...string) string {
			review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: answer["token"], Audiences: audiences}}
			Expect(k8s.Create(ctx, review)).To(Succeed())
			return review.Status.User.Username
		}
		Expect(userFor(route.Audience(f.key()))).To(Equal("system:serviceaccount:" + f.Namespace + ":deployer"))
		Expect(userFor()).To(BeEmpty())
	})

	It("merges a context that kubectl reads, and says so when that is the one in use", func() {
		give("deploy", "demo", nil)
		original, err := clientcmd.LoadFromFile(kubeconfig)
		Expect(err).NotTo(HaveOccurred())
		file := filepath.Join(GinkgoT().TempDir(), "config")
		Expect(clientcmd.WriteToFile(*original, file)).To(Succeed())
		server := func(flags ...string) (string, error) {
			return f.kubectl(append([]string{"--kubeconfig", file, "config", "view", "--minify", "-o", "jsonpath={.clusters[0].cluster.server}"}, flags...)...)
		}

		Expect(f.plugin(0, asDeployer("--kubeconfig", file)...)).To(And(ContainSubstring("current context is unchanged"), Not(ContainSubstring("no live"))))
		Expect(server("--context", "portcullis/"+f.Namespace+"/demo")).To(Equal(host))
		Expect(server()).NotTo(Equal(host))
		Expect(f.plugin(2, asDeployer("--kubeconfig", file, "--context-name", original.CurrentContext)...)).To(ContainSubstring("nothing was changed"))

		f.plugin(0, asDeployer("--kubeconfig", file, "--use")...)
		Expect(server()).To(Equal(host))
		Expect(f.plugin(1, asDeployer("--kubeconfig", file)...)).To(ContainSubstring("name the management cluster's with --context"))
	})

	It("logs in to Keystone, with a password or an application credential", func() {
		file := filepath.Join(GinkgoT().TempDir(), "clouds.yaml")
		logIn := func(code int, cloudsYAML []byte) string {
			Expect(os.WriteFile(file, cloudsYAML, 0o600)).To(Succeed())
			return pluginOutput(f.launch("", "/usr/bin/env", "OS_CLIENT_CONFIG_FILE="+file, "kubectl", "portcullis", "-n", f.Namespace,
				"get-credentials", "demo", "--os-cloud", "openstack", "-o", "yaml"), code)
		}
		for _, cloudsYAML := range [][]byte{f.CloudsYAML(), f.User().AddApplicationCredential(time.Now().Add(30 * time.Minute))} {
			Expect(logIn(0, cloudsYAML)).To(And(ContainSubstring("token: keystone:"), ContainSubstring("expires at"), ContainSubstring("names Keystone user "+f.User().Name)))
		}
		Expect(logIn(1, []byte(strings.ReplaceAll(string(f.CloudsYAML()), f.User().Password, "wrong")))).To(ContainSubstring("401 Unauthorized"))
	})

	It("names what keeps it from getting a token", func() {
		Expect(f.plugin(1, "get-credentials", "demo", "--service-account", "absent", "-o", "json")).To(ContainSubstring("kubectl create serviceaccount absent"))
		Expect(f.plugin(1, "get-credentials", "demo", "--service-account", "theirs", "-o", "json")).To(ContainSubstring("create on serviceaccounts/token"))
		f.patchStatus(`{"gateway": {"url": "http://127.0.0.1:1"}}`)
		Expect(f.plugin(1, asDeployer("-o", "json")...)).To(ContainSubstring("is not https"))
		f.patchStatus(`{"gateway": null}`)
		Expect(f.plugin(1, asDeployer("-o", "json")...)).To(ContainSubstring("has no URL on the gateway"))
		f.edit(func(c *infrav1.OpenStackCluster) { c.Spec.Gateway = nil })
		Expect(f.plugin(1, asDeployer("-o", "json")...)).To(ContainSubstring("does not use the gateway"))
	})

	It("lists who may do what, where and until when", func() {
		give("ended", "demo", past)
		give("early", "later", nil)
		Expect(f.plugin(0, "grants")).To(And(
			MatchRegexp(`(?m)^demo +ended +serviceaccount/deployer +edit +shop,bank +2020-01-05T18:00:00Z .* Ended \(Expired\)$`),
			MatchRegexp(`(?m)^later +early +serviceaccount/deployer +view +\(cluster-wide\) +- +Dormant \(WaitingForCluster\)$`)))
		var answer struct{ Items []map[string]any }
		Expect(json.Unmarshal([]byte(f.plugin(0, "grants", "later", "-o", "json")), &answer)).To(Succeed())
		Expect(answer.Items).To(ConsistOf(And(HaveKeyWithValue("name", "early"), HaveKeyWithValue("state", "Dormant"))))
		Expect(f.plugin(1, "grants", "-A")).To(ContainSubstring("at the cluster scope"))
	})
})
