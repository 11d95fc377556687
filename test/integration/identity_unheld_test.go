package integration

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

var _ = Describe("A running cluster whose Secret cannot be held again", func() {
	It("still gets its revocations, and holds the Secret when it can", func() {
		f := newFixture().build()
		named := metav1.ObjectMeta{Name: f.Namespace}
		policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: named, Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{
				NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: f.Namespace}},
				ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
					Operations: []admissionv1.OperationType{admissionv1.Update},
					Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"secrets"}},
				}}},
			},
			Validations: []admissionv1.Validation{{Expression: "!('" + infrav1.CredentialsLabel + "' in object.metadata.labels)"}},
		}}
		binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: named, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: policy.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		}}
		Expect(k8s.Create(ctx, policy)).To(Succeed())
		DeferCleanup(k8s.Delete, ctx, policy)
		Expect(k8s.Create(ctx, binding)).To(Succeed())
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: secretName}}
		Eventually(func() error {
			return k8s.Patch(ctx, secret, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"a":"b"}}}`)), client.DryRunAll)
		}).Should(MatchError(ContainSubstring("denied")))

		setLabel(secret, infrav1.CredentialsLabel, "null")
		f.enforce(bob)
		Expect(f.admits(alice)).To(BeFalse())

		Expect(k8s.Delete(ctx, binding)).To(Succeed())
		Eventually(func() (map[string]string, error) {
			err := k8s.Get(ctx, client.ObjectKeyFromObject(secret), secret)
			return secret.Labels, err
		}).Should(HaveKey(infrav1.CredentialsLabel))
	})
})
