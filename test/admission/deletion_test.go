package admission_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
)

var _ = DescribeTable("The operator's objects cannot be deleted through Cluster API", func(ctx SpecContext, build func(string) *object, editor string) {
	o := stored(build(noNamespace))
	DeferCleanup(func(ctx SpecContext) error { return user.Delete(ctx, o) })
	// deletion binds a new user to a ClusterRole, and returns their attempt, to repeat until the API server has seen the binding.
	deletion := func(role string) func() error {
		t := newTeam()
		Expect(user.Create(ctx, &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: t.name},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{t.group()},
		})).To(Succeed())
		return func() error { return t.member.Delete(ctx, o, client.DryRunAll) }
	}
	everythingIn := func(group string) string {
		role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{GenerateName: "controller-"}, Rules: []rbacv1.PolicyRule{{
			APIGroups: []string{group}, Resources: []string{"*"}, Verbs: []string{"create", "delete", "get", "list", "patch", "update", "watch"},
		}}}
		Expect(user.Create(ctx, role)).To(Succeed())
		return role.Name
	}

	Eventually(deletion(everythingIn(infrav1alpha1.GroupVersion.Group)), "20s").Should(And(Satisfy(apierrors.IsForbidden), MatchError(ContainSubstring("deletecollection"))))
	Eventually(deletion(editor), "20s").Should(Succeed())
	By("letting the garbage collector through")
	Eventually(deletion(everythingIn("*")), "20s").Should(Succeed())
},
	Entry("a policy", policy, "system-accesspolicy-editor"),
	Entry("a cluster identity", clusterIdentity, "system-identity-editor"),
	Entry("an identity provider", provider, "system-identity-editor"),
)
