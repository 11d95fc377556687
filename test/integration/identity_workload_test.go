package integration

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

var _ = Describe("A WorkloadIdentity", func() {
	It("says what it lacks at each step, renews its tokens, and outlives its cluster with all that it needs", func() {
		const tokenLifetime = time.Second
		f := newFederated(simulator.Options{TokenLifetime: tokenLifetime})
		lacks := func(what string) {
			GinkgoHelper()
			Eventually(f.condition).WithArguments(loggedIn).Should(SatisfyAll(HaveField("Reason", "IdentityNotFound"), HaveField("Message", HavePrefix("there is no "+what))))
		}
		f.create()
		lacks("OpenStackWorkloadIdentity")
		createAll(f.identity)
		lacks("OpenStackIdentityProvider")
		f.provider.Spec.Audience = "another.example"
		createAll(f.provider)
		lacks("ServiceAccount")
		createAll(f.account)
		f.await(loggedIn, metav1.ConditionFalse, "TokenRequestDenied")
		Expect(f.cloud.Requests()).To(BeEmpty())
		f.grant()
		f.await(loggedIn, metav1.ConditionFalse, "TokenRefused")
		user := f.mapSubject()
		Expect(patchObject(f.provider, func() { f.provider.Spec.Audience = "keystone.example" })).To(Succeed())
		f.await(ready, metav1.ConditionTrue, "")
		Expect(f.status().Identity).To(SatisfyAll(HaveField("UserID", user.ID), HaveField("Method", "WorkloadIdentity"), HaveField("ExpiresAt", BeNil())))

		By("holding a Role that grants more than the manager has")
		Expect(k8s.Get(ctx, client.ObjectKeyFromObject(f.role), f.role)).To(Succeed())
		Expect(patchObject(f.role, func() {
			f.role.Finalizers = nil
			f.role.Rules = append(f.role.Rules, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"delete"}})
		})).To(Succeed())
		Eventually(storedMeta(f.role)).Should(HaveField("Finalizers", HaveLen(1)))
		deleteAll(f.chain()...)
		expectHeld(f.chain()...)

		for _, work := range []func(){func() { f.worker("worker").build() }, f.delete} {
			time.Sleep(tokenLifetime)
			exchanges := len(f.cloud.Requests().Exchanges())
			work()
			Expect(len(f.cloud.Requests().Exchanges())).To(BeNumerically(">", exchanges))
		}
		Expect(f.Inventory()).To(BeEmpty())
		awaitDeleted(f.chain()...)
	})

	It("sends nothing for a configuration that is refused, even one that got past admission, and is let go after a move", func() {
		f := newFederated(simulator.Options{})
		f.mapSubject()
		f.provider.Labels = map[string]string{uncheckedLabel: ""}
		createAll(f.provider, f.account, f.identity)
		f.create()
		f.grant()
		f.await(ready, metav1.ConditionTrue, "")
		f.expectNoActivity()

		admitUnchecked()
		good := f.provider.Spec
		apiAudience, _ := managementIssuer()
		f.cloud.DiscardRequests()
		for message, spoil := range map[string]func(){
			"the API server accepts": func() { f.provider.Spec.Audience = apiAudience },
			"spec.authURL":           func() { f.provider.Spec.AuthURL = "http://127.0.0.1:1/v3" },
			"does not match namespace": func() {
				f.provider.Spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{teamLabel: "another"}}
			},
			"spec.namespaceSelector": func() {
				f.provider.Spec.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: teamLabel, Operator: "Near"}}}
			},
		} {
			Eventually(func() error {
				Expect(k8s.Get(ctx, client.ObjectKeyFromObject(f.provider), f.provider)).To(Succeed())
				return patchObject(f.provider, func() { f.provider.Spec = good; spoil() })
			}).Should(Succeed())
			Eventually(f.condition).WithArguments(loggedIn).Should(SatisfyAll(HaveField("Status", metav1.ConditionFalse), HaveField("Message", ContainSubstring(message))))
		}
		Expect(f.cloud.Requests()).To(BeEmpty())
		Expect(patchObject(f.provider, func() { f.provider.Spec, f.provider.Labels = good, nil })).To(Succeed())
		f.await(ready, metav1.ConditionTrue, "")
		expectHeld(f.chain()...)

		By("deleting as clusterctl does: whatever the finalizers, and in no order")
		f.pause(true)
		for _, object := range []client.Object{f.identity, &infrav1.OpenStackCluster{ObjectMeta: f.meta()}, &clusterv1.Cluster{ObjectMeta: f.meta()}} {
			deleteAll(object)
			Expect(k8s.Get(ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
			Expect(patchObject(object, func() { object.SetFinalizers(nil) })).To(Succeed())
		}
		awaitReleased(f.provider, f.account, f.role, f.binding)
	})
})
