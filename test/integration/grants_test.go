package integration

import (
	"bytes"
	"fmt"
	"net"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/grant"
	"github.com/portcullis-capi/portcullis/internal/gateway/route"
	"github.com/portcullis-capi/portcullis/internal/gateway/workloadaccess"
	"github.com/portcullis-capi/portcullis/test/internal/workload"
)

// The specs share one workload cluster, and each leaves it with the grant ci: edit, in shop.
var _ = Describe("The manager's side of the gateway", Serial, Ordered, func() {
	const ciBinding, ownName = "portcullis:grant:ci:edit", "portcullis:gateway"
	var (
		f, moved *fixture
		there    remote
		ci       accessGrant
	)
	binding := func() *rbacv1.RoleBinding { return readRemote(there, "shop", ciBinding, &rbacv1.RoleBinding{}) }
	role := func() *rbacv1.ClusterRole { return readRemote(there, "", ownName, &rbacv1.ClusterRole{}) }
	create := func(object client.Object) { GinkgoHelper(); Expect(there.Create(ctx, object)).To(Succeed()) }
	patch := func(object client.Object, change string) {
		GinkgoHelper()
		Expect(there.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(change)))).To(Succeed())
	}
	routeOf := func(f *fixture) *route.Route {
		GinkgoHelper()
		r, err := f.route()
		Expect(err).NotTo(HaveOccurred())
		return r
	}
	beForbidden := MatchError(apierrors.IsForbidden, "forbidden")
	const unlabel = `{"metadata": {"labels": null}}`

	BeforeAll(func() {
		DeferCleanup(func() { Expect(mgmt.Manager.Restart(ctx)).To(Succeed()) })
		f, moved = newFixture(), newFixture()
		ci = f.grantAccess("ci", roleIn("edit", "shop"))
		ci.await("WaitingForCluster")
		f.create()
		moved.create()
	})

	AfterAll(func() {
		if there.Cluster != nil {
			there.Stop()
		}
	})

	It("says what a grant is waiting for, up to the workload cluster", func() {
		ci.await("GatewayDisabled")
		f.setGateway(true)
		ci.await("GatewayNotInstalled")
		f.await(gatewayReady, metav1.ConditionFalse, "GatewayNotInstalled")
		f.await(ready, metav1.ConditionTrue, "")
		Expect(f.status().Gateway).To(BeNil())

		restartWithGateway()
		ci.await("WaitingForKubeconfig")
		var err error
		there.Cluster, err = workload.BootAlone(ctx, mgmt, f.Project, f.Namespace, f.Name)
		Expect(err).NotTo(HaveOccurred())
		there.Client, err = client.New(there.Config, client.Options{})
		Expect(err).NotTo(HaveOccurred())
		Expect(ci.await("GatewayNotInstalled")).To(ContainSubstring("manifest"))
		Expect(there.bindings()).To(BeEmpty())
		Expect(ci.get().Finalizers).To(BeEmpty())
	})

	It("binds a role once its namespace exists, and publishes the way in", func() {
		installRoutes()
		Expect(ci.await("NamespaceNotFound")).To(ContainSubstring("shop"))
		for _, name := range []string{"shop", "bank"} {
			create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
		}
		ci.await("Ready")
		Expect(ci.get().Status.Group).To(Equal("portcullis:grant:ci"))
		Eventually(ci.may("create", "shop")).Should(BeTrue())
		Expect(ci.may("get", "bank")()).To(BeFalse())
		Expect(f.may("system:masters", "get", "shop")).Error().To(beForbidden)
		Expect(routeOf(f).ExpiresAt).To(BeTemporally("~", time.Now().Add(time.Hour), 10*time.Minute))

		f.await(gatewayReady, metav1.ConditionTrue, "")
		Expect(k8s.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: gatewayNamespace, Name: route.CertificateSecret}, StringData: map[string]string{"ca.crt": "PEM"},
		})).To(Succeed())
		Eventually(f.status).Should(HaveField("Gateway", Equal(&infrav1.GatewayStatus{
			URL: gatewayURL + "/clusters/" + f.Namespace + "/demo", Audience: route.Audience(f.key()), CABundle: []byte("PEM"),
		})))
	})

	It("widens and narrows a grant, and deletes only what is its own", func() {
		ci.setAccess(roleIn("edit", "shop", "bank"), roleIn("view"), roleIn("auditor", "shop"))
		Expect(ci.await("ClusterRoleNotFound")).To(ContainSubstring("auditor"))
		Eventually(ci.may("get", "default")).Should(BeTrue())
		create(&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "auditor"}})
		ci.await("Ready")

		copied := binding()
		copied.ObjectMeta = metav1.ObjectMeta{Namespace: "shop", Name: "copied", Labels: copied.Labels}
		copied.Subjects[0].Name = "colleagues"
		create(copied)
		held := readRemote(there, "bank", ciBinding, &rbacv1.RoleBinding{})
		patch(held, `{"metadata": {"finalizers": ["example.com/held"]}}`)
		ci.setAccess(roleIn("edit", "shop"))
		ci.await("Ready")
		Eventually(ci.may("get", "bank")).Should(BeFalse())
		Expect(routeOf(f).Grants).To(Equal([]route.Grant{{Name: "ci", UID: ci.UID, Bindings: []grant.Binding{{ClusterRole: "edit", Namespace: "shop"}}}}))
		patch(held, `{"metadata": {"finalizers": null}}`)
		Expect(there.bindings()).To(And(HaveLen(2), HaveKey("shop/"+ciBinding), HaveKey("/"+ownName)))
		Expect(there.Delete(ctx, copied)).To(Succeed())

		foreign := &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: "bank", Name: "portcullis:grant:late:view"}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "auditor"}}
		create(foreign)
		late := f.grantAccess("late", roleIn("view", "bank"))
		late.await("NameTaken")
		late.delete()
		Expect(there.Delete(ctx, foreign)).To(Succeed())
	})

	It("repairs hand edits", func() {
		original, rules := binding(), role().Rules
		expectBinding := func() {
			GinkgoHelper()
			Eventually(func() (*rbacv1.RoleBinding, error) {
				found := &rbacv1.RoleBinding{}
				return found, there.Get(ctx, client.ObjectKeyFromObject(original), found)
			}).Should(And(HaveField("Subjects", original.Subjects), HaveField("RoleRef", original.RoleRef), HaveField("Labels", original.Labels)))
		}
		for _, change := range []string{`{"subjects": [{"kind": "Group", "name": "portcullis:grant:ci"}, {"kind": "User", "name": "other"}]}`, unlabel} {
			patch(binding(), change)
			expectBinding()
		}
		Expect(there.Delete(ctx, binding())).To(Succeed())
		expectBinding()

		for _, change := range []string{
			`{"rules": [{"apiGroups": [""], "resources": ["users", "groups"], "verbs": ["impersonate"]}]}`, unlabel,
			`{"metadata": {"labels": {"rbac.authorization.k8s.io/aggregate-to-view": "true"}}}`,
			`{"aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {"a": "b"}}]}}`,
		} {
			patch(role(), change)
			Eventually(role).Should(And(HaveField("Rules", rules), HaveField("Labels", original.Labels), HaveField("AggregationRule", BeNil())))
		}
		Expect(there.Delete(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: ownName}})).To(Succeed())
		Eventually(there.bindings).Should(HaveKey("/" + ownName))

		token := routeOf(f).Token
		Expect(there.Delete(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "portcullis-gateway"}})).To(Succeed())
		Eventually(f.route).ShouldNot(HaveField("Token", token))
		deleteAll(f.routeSecret())
		Eventually(ci.may("create", "shop")).Should(BeTrue())
	})

	It("changes nothing while paused but the token, and then catches up", func() {
		ci.setAccess(roleIn("edit", "shop", "bank"))
		ci.await("Ready")
		f.pause(true)
		ci.await("Paused")
		f.await(gatewayReady, metav1.ConditionUnknown, "Paused")
		writes := there.managersWrites()

		ci.setAccess(roleIn("edit", "shop"))
		patch(readRemote(there, "bank", ciBinding, &rbacv1.RoleBinding{}), unlabel)
		wider := binding()
		Expect(there.Delete(ctx, wider)).To(Succeed())
		create(&rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: ciBinding}, Subjects: wider.Subjects, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "admin"}})
		create(&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: "portcullis:grant:lost:view", Labels: map[string]string{workloadaccess.Label: ""}}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"},
		})
		due := routeOf(f)
		due.RenewAt = time.Now().Add(time.Second)
		storeRoute(due)
		Eventually(f.route).Should(And(Not(HaveField("Token", due.Token)), HaveField("Grants", due.Grants)))
		Eventually(writes).Should(Equal([]string{"create serviceaccounts/token"}))

		f.pause(false)
		ci.await("Ready")
		Expect(there.bindings()).To(HaveLen(2))
		Expect(binding().RoleRef.Name).To(Equal("edit"))
	})

	It("replaces a token whose signature the workload cluster no longer takes, when it connects again", func() {
		mgmt.Manager.Kill()
		void := routeOf(f)
		void.Token = void.Token[:strings.LastIndex(void.Token, ".")] + ".AAAA"
		storeRoute(void)
		Expect(ci.may("create", "shop")()).Error().To(MatchError(apierrors.IsUnauthorized, "unauthorized"))
		restartWithGateway()
		Eventually(ci.may("create", "shop")).Should(BeTrue())
		ci.await("Ready")
	})

	It("ends a grant at its date, and revives it with a later one", func() {
		visit := f.grantAccess("visit", roleIn("view"))
		visit.await("Ready")
		visit.edit(func(spec *infrav1alpha1.ClusterAccessGrantSpec) {
			spec.ExpiresAt = &metav1.Time{Time: time.Now().Add(2 * time.Second)}
		})
		visit.await("Expired")
		Expect(there.bindings()).To(HaveLen(2))
		Expect(visit.get().Finalizers).To(BeEmpty())
		Eventually(func() error { _, err := visit.may("get", "shop")(); return err }).Should(beForbidden)

		visit.edit(func(spec *infrav1alpha1.ClusterAccessGrantSpec) { spec.ExpiresAt = nil })
		Eventually(visit.may("get", "shop")).Should(BeTrue())
		writes := there.managersWrites()
		visit.delete()
		Eventually(writes).Should(Equal([]string{"delete clusterrolebindings", "update clusterroles"}))
	})

	It("withdraws a grant and applies a list while the workload cluster hangs, and holds the grant until it is back", func() {
		visit := f.grantAccess("visit", roleIn("view"))
		visit.await("Ready")
		thaw := there.Freeze()
		defer thaw()
		deleteAll(visit.ClusterAccessGrant)
		Eventually(f.route).Should(HaveField("Grants", ConsistOf(HaveField("Name", "ci"))))
		f.allow(bob)
		f.await(enforced, metav1.ConditionTrue, "")
		Expect(visit.await("Deleting")).To(ContainSubstring("cannot reach"))
		f.await(gatewayReady, metav1.ConditionFalse, "Unreachable")
		Expect(f.condition(ready).Status).To(Equal(metav1.ConditionTrue))

		thaw()
		awaitDeleted(visit.ClusterAccessGrant)
		Expect(there.bindings()).To(HaveLen(2))
		f.await(gatewayReady, metav1.ConditionTrue, "")
	})

	It("keeps a grant revoked that was deleted while paused, when a move copies it", func() {
		visit := f.grantAccess("visit", roleIn("view"))
		visit.await("Ready")
		f.pause(true)
		visit.await("Paused")
		deleteAll(visit.ClusterAccessGrant)
		visit.await("Deleting")
		copied := visit.get()
		Expect(k8s.Patch(ctx, visit.ClusterAccessGrant, client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`)))).To(Succeed())
		copied.ResourceVersion = ""
		Expect(k8s.Create(ctx, copied)).To(Succeed())

		f.pause(false)
		visit.await("Revoked")
		Eventually(visit.get).Should(HaveField("Finalizers", BeEmpty()))
		Expect(there.bindings()).To(HaveLen(2))
		Expect(routeOf(f).Grants).To(ConsistOf(HaveField("Name", "ci")))
		deleteAll(copied)
	})

	It("renews the token while the workload cluster turns a change down", func() {
		readOnly := &admissionregistrationv1.ValidatingWebhookConfiguration{
			ObjectMeta: metav1.ObjectMeta{Name: "read-only"},
			Webhooks: []admissionregistrationv1.ValidatingWebhook{{
				Name: "read-only.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionregistrationv1.SideEffectClassNone),
				ClientConfig: admissionregistrationv1.WebhookClientConfig{URL: new("https://" + there.Endpoint.String() + "/not-a-webhook")},
				Rules: []admissionregistrationv1.RuleWithOperations{{
					Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Update},
					Rule:       admissionregistrationv1.Rule{APIGroups: []string{rbacv1.GroupName}, APIVersions: []string{"v1"}, Resources: []string{"clusterroles"}},
				}},
			}},
		}
		create(readOnly)
		Eventually(func() error { return there.Update(ctx, role(), client.DryRunAll) }).ShouldNot(Succeed())
		visit := f.grantAccess("visit", roleIn("view"))
		f.await(gatewayReady, metav1.ConditionFalse, "")
		due := routeOf(f)
		due.RenewAt = time.Now()
		storeRoute(due)
		Eventually(f.route).Should(And(Not(HaveField("Token", due.Token)), HaveField("Grants", due.Grants)))

		Expect(there.Delete(ctx, readOnly)).To(Succeed())
		visit.delete()
		f.await(gatewayReady, metav1.ConditionTrue, "")
	})

	It("writes nothing at rest or after a restart, and asks nothing once it has looked", func() {
		ci.await("Ready")
		versions := func() []string {
			secret, err := storedMeta(f.routeSecret())()
			Expect(err).NotTo(HaveOccurred())
			return []string{secret.ResourceVersion, ci.get().ResourceVersion, f.get().ResourceVersion}
		}
		before, writes, reads := versions(), there.managersWrites(), there.managersRequests("get")
		restartWithGateway()
		Eventually(reads).Should(ContainElement("get serviceaccounts"))
		Eventually(func(g Gomega) {
			g.Consistently(there.managersRequests("get", "list"), "1500ms", "500ms").Should(BeEmpty())
		}).Should(Succeed())
		Expect(writes()).To(BeEmpty())
		Expect(versions()).To(Equal(before))
	})

	It("leaves no rule after the last grant, and nothing at all once the gateway is off", func() {
		ci.delete()
		Expect(role().Rules).To(BeEmpty())
		ci = f.grantAccess("ci", roleIn("edit", "shop"))
		ci.await("Ready")

		f.setGateway(false)
		ci.await("GatewayDisabled")
		awaitDeleted(f.routeSecret())
		Expect(ci.get().Finalizers).To(BeEmpty())
		Expect(there.bindings()).To(BeEmpty())
		Expect(there.Delete(ctx, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: ownName}})).To(MatchError(apierrors.IsNotFound, "not found"))
		Expect(there.Delete(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "portcullis-gateway"}})).To(MatchError(apierrors.IsNotFound, "not found"))
		Eventually(f.status).Should(And(HaveField("Gateway", BeNil()), HaveField("Conditions", Not(ContainElement(HaveField("Type", gatewayReady))))))

		f.setGateway(true)
		ci.await("Ready")
	})

	It("hands a cluster over as a move does, and never dials its kubeconfig's address", func() {
		bindings, writes := there.bindings(), there.managersWrites()
		f.pause(true)
		ci.await("Paused")
		kubeconfig := &corev1.Secret{}
		Expect(k8s.Get(ctx, client.ObjectKey{Namespace: f.Namespace, Name: "demo-kubeconfig"}, kubeconfig)).To(Succeed())
		for _, object := range []client.Object{ci.ClusterAccessGrant, f.get(), &clusterv1.Cluster{ObjectMeta: f.meta()}} {
			deleteAll(object)
			Expect(k8s.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`)))).To(Succeed())
		}
		awaitDeleted(f.routeSecret())

		decoy, err := (&net.ListenConfig{}).Listen(ctx, "tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		defer decoy.Close()
		good := bytes.ReplaceAll(kubeconfig.Data["value"], []byte(there.Endpoint.String()), []byte(decoy.Addr().String()))
		// With no label, Cluster API does not dial it either.
		kubeconfig = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: moved.Namespace, Name: kubeconfig.Name}, Data: map[string][]byte{
			"value": bytes.Replace(good, []byte("    server:"), fmt.Appendf(nil, "    proxy-url: http://%s\n    server:", decoy.Addr()), 1),
		}}
		Expect(k8s.Create(ctx, kubeconfig)).To(Succeed())
		there.serve(moved)
		ci = moved.grantAccess("ci", roleIn("edit", "shop"))
		moved.setGateway(true)
		Expect(ci.await("InvalidKubeconfig")).To(ContainSubstring("proxy-url"))
		Expect(patchObject(kubeconfig, func() { kubeconfig.Data["value"] = good })).To(Succeed())
		ci.await("Ready")

		Expect(ci.may("create", "shop")()).To(BeTrue())
		Expect(there.bindings()).To(Equal(bindings))
		Eventually(writes).Should(Equal([]string{"create serviceaccounts/token"}))
		Expect(decoy.(*net.TCPListener).SetDeadline(time.Now().Add(50 * time.Millisecond))).To(Succeed())
		Expect(decoy.Accept()).Error().To(MatchError(ContainSubstring("timeout")))
	})

	It("lets a deleted cluster go without its API, and keeps no route of one that is gone or replaced", func() {
		old := routeOf(moved)
		there.Stop()
		there.Cluster = nil
		deleteAll(ci.ClusterAccessGrant)
		ci.await("Deleting")
		moved.delete()
		awaitDeleted(ci.ClusterAccessGrant, moved.routeSecret(), &clusterv1.Cluster{ObjectMeta: moved.meta()})

		By("putting routes back, as if these clusters had gone while no manager ran")
		moved.build().pause(true)
		filtered := moved.sibling("filtered").withoutLoadBalancer().create()
		filtered.await(clusterv1.PausedCondition, metav1.ConditionFalse, "")
		moved.setGateway(true)
		moved.edit(func(o *infrav1.OpenStackCluster) {
			metav1.SetMetaDataLabel(&o.ObjectMeta, clusterv1.WatchLabel, "blue")
		})
		mgmt.Manager.Kill()
		gone := moved.sibling("gone")
		for _, of := range []*fixture{f, filtered, moved, gone} {
			old.Namespace, old.Cluster = of.Namespace, of.Name
			storeRoute(old)
		}
		restartWithGateway("--namespace="+moved.Namespace, "--watch-filter=blue")
		awaitDeleted(moved.routeSecret(), gone.routeSecret())
		Consistently(func() (*route.Route, error) { routeOf(f); return filtered.route() }, "500ms").ShouldNot(BeNil())
	})
})
