package integration

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

var _ = Describe("The shipped roles", func() {
	subjectAndRole := func(user, role string) ([]rbacv1.Subject, rbacv1.RoleRef) {
		return []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}}, rbacv1.RoleRef{Kind: "ClusterRole", Name: "portcullis-system-" + role}
	}

	It("let a team edit its lists, and only read its clusters", func() {
		f := newFixture()
		Expect(k8s.Create(ctx, &infrav1.OpenStackCluster{ObjectMeta: f.meta(), Spec: f.Spec})).To(Succeed())
		binding := &rbacv1.RoleBinding{ObjectMeta: f.meta()}
		binding.Subjects, binding.RoleRef = subjectAndRole("team", "allowlist-editor")
		Expect(k8s.Create(ctx, binding)).To(Succeed())

		team := clientOf("team")

		list := &infrav1alpha1.OpenStackAllowList{ObjectMeta: f.meta(), Spec: infrav1alpha1.OpenStackAllowListSpec{
			ClusterName: f.Name, Entries: []infrav1alpha1.AllowListEntry{{DescribedRange: infrav1alpha1.DescribedRange{CIDR: bob}}},
		}}
		Eventually(func() error { return team.Create(ctx, list) }).Should(Succeed())
		Expect(team.Delete(ctx, list)).To(Succeed())
		Expect(team.List(ctx, &clusterv1.ClusterList{}, client.InNamespace(f.Namespace))).To(Succeed())
		cluster := &infrav1.OpenStackCluster{}
		Expect(team.Get(ctx, f.key(), cluster)).To(Succeed())

		forbidden := MatchError(errors.IsForbidden, "forbidden")
		cluster.Spec.APIServerLoadBalancer.AllowedCIDRs = nil
		Expect(team.Update(ctx, cluster)).To(forbidden)
		Expect(team.List(ctx, &infrav1alpha1.OpenStackAllowListList{}, client.InNamespace("default"))).To(forbidden)

		By("reading the leader's Lease, and nothing else of the manager's")
		key, lease := client.ObjectKey{Namespace: "portcullis-system", Name: "portcullis-leader"}, &coordinationv1.Lease{}
		Eventually(func() error { return team.Get(ctx, key, lease) }).Should(Succeed())
		Expect(team.Update(ctx, lease, client.DryRunAll)).To(forbidden)
		Expect(team.Delete(ctx, lease, client.DryRunAll)).To(forbidden)
		Expect(team.List(ctx, &coordinationv1.LeaseList{}, client.InNamespace(key.Namespace))).To(forbidden)
		Expect(team.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: "another"}, lease)).To(forbidden)
		Expect(team.Get(ctx, client.ObjectKey{Namespace: f.Namespace, Name: key.Name}, lease)).To(forbidden)
	})

	It("follow the Lease into another target namespace", Serial, func() {
		manifests, err := mgmt.Clusterctl(ctx, "generate", "provider", "--infrastructure=openstack-portcullis", "--target-namespace=elsewhere")
		Expect(err).NotTo(HaveOccurred())
		var found []rbacv1.RoleBinding
		for document := range strings.SplitSeq(manifests, "\n---\n") {
			var object rbacv1.RoleBinding
			if Expect(yaml.Unmarshal([]byte(document), &object)).To(Succeed()); object.Name == "portcullis-lease-reader" {
				found = append(found, object)
			}
		}
		Expect(found).To(HaveEach(HaveField("Namespace", "elsewhere")))
		Expect(found).To(ConsistOf(HaveField("Kind", "Role"), And(
			HaveField("RoleRef.Name", "portcullis-lease-reader"),
			HaveField("Subjects", ConsistOf(rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: "system:authenticated"})),
		)))
	})

	DescribeTable("allow what their names say", func(role string, allowed, refused []string) {
		binding := &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{GenerateName: "spec-"}}
		binding.Subjects, binding.RoleRef = subjectAndRole(role, role)
		Expect(k8s.Create(ctx, binding)).To(Succeed())
		DeferCleanup(func() error { return k8s.Delete(ctx, binding) })

		can := func(action string) bool {
			verb, what, _ := strings.Cut(action, " ")
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: role}}
			if resource, subresource, _ := strings.Cut(what, "/"); resource == "" {
				review.Spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: verb, Path: what}
			} else {
				group, isOthers := map[string]string{"clusters": clusterv1.GroupVersion.Group, "secrets": ""}[resource]
				if !isOthers {
					group = infrav1.GroupVersion.Group
				}
				review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Verb: verb, Group: group, Resource: resource, Subresource: subresource}
			}
			Expect(k8s.Create(ctx, review)).To(Succeed())
			return review.Status.Allowed
		}
		for _, action := range allowed {
			Eventually(can).WithArguments(action).Should(BeTrue(), action)
		}
		for _, action := range append(refused, "get secrets", "patch clusters", "patch openstackclusters/status", "patch openstackallowlists/status") {
			Expect(can(action)).To(BeFalse(), action)
		}
	},
		Entry(nil, "viewer", []string{"watch clusters", "list openstackmachines", "watch openstackallowlists", "list openstackaccesspolicies", "list clusteraccessgrants"},
			[]string{"patch openstackallowlists", "patch openstackclusters"}),
		Entry(nil, "allowlist-editor", []string{"patch openstackallowlists", "watch openstackclusters", "watch clusters"},
			[]string{"patch openstackclusters", "delete openstackclusters", "create openstackmachines", "patch openstackaccesspolicies"}),
		Entry(nil, "editor", []string{"patch openstackclusters", "create openstackmachinetemplates", "patch openstackallowlists"},
			[]string{"patch openstackaccesspolicies", "create clusteraccessgrants", "grant workloadroles", "exempt openstackaccesspolicies", "adopt openstackclusters"}),
		Entry(nil, "migrator", []string{"exempt openstackaccesspolicies", "adopt openstackclusters", "adopt openstackmachines"}, []string{"patch openstackclusters"}),
		Entry(nil, "granter", []string{"create clusteraccessgrants", "get openstackclusters"},
			[]string{"grant workloadroles", "grant-cluster-wide workloadroles", "patch clusteraccessgrants/status", "patch openstackclusters"}),
		Entry(nil, "cluster-wide-granter", []string{"create clusteraccessgrants", "grant workloadroles", "grant-cluster-wide workloadroles"},
			[]string{"patch clusteraccessgrants/status", "patch openstackclusters"}),
		Entry(nil, "accesspolicy-editor", []string{"patch openstackaccesspolicies"}, []string{"patch openstackclusters"}),
		Entry(nil, "metrics-reader", []string{"get /metrics"}, []string{"get /debug/pprof/heap", "list openstackclusters"}),
	)
})
