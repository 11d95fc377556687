package integration

import (
	"fmt"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// newTeamFixture binds the plug-in's user to a shipped role, as docs/security.md shows.
func newTeamFixture() pluginFixture {
	GinkgoHelper()
	awaitJudgingLeader()
	f := newFixture()
	Expect(k8s.Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: f.meta(), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "portcullis-system-allowlist-editor"},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: pluginUser}},
	})).To(Succeed())
	return pluginFixture{f}
}

// expectUnknown checks that no command claims anything, and that each gives the reason.
func (f pluginFixture) expectUnknown(reason string) {
	GinkgoHelper()
	for _, args := range [][]string{
		{"status"}, {"status", "demo"}, {"explain", "demo", alice}, {"explain", "demo", stranger}, {"revoke", "demo", stranger, "--timeout=3s"},
	} {
		Expect(f.plugin(4, args...)).To(And(
			ContainSubstring("is NOT known ("+reason+")"), Not(MatchRegexp(`is (not )?admitted|is in force( on|\.)`))), "%v", args)
	}
}

var _ = Describe("kubectl portcullis, for a team with a shipped role,", func() {
	It("claims nothing while no manager runs, and its wait outlasts that", Serial, func() {
		f := newTeamFixture()
		f.build().awaitEnforced()
		f.plugin(3, "explain", "demo", stranger)

		DeferCleanup(func() { Expect(mgmt.Manager.Restart(ctx)).To(Succeed()) })
		mgmt.Manager.Kill()
		Expect(mgmt.Manager.ShortenLease(ctx)).To(Succeed())
		f.cloudUpdate(simulator.Listener, f.apiListener().ID, attrs{"allowed_cidrs": []string{}})
		Eventually(f.admits).WithArguments(stranger).Should(BeTrue())
		Eventually(func() []byte { return f.start("", "status").Wait("1m").Out.Contents() }).Should(ContainSubstring("ManagerDown"))
		f.expectUnknown("ManagerDown")
		Expect(f.plugin(1, "allow", "demo", bob)).To(And(ContainSubstring("nothing was stored"), ContainSubstring("The manager seems to be down")))
		Expect(f.lists()).To(BeEmpty())

		waiting := f.start("", "revoke", "demo", stranger)
		Eventually(waiting.Err).Should(gbytes.Say("Waiting: ManagerDown"))
		Expect(mgmt.Manager.Restart(ctx)).To(Succeed())
		pluginOutput(waiting, 0)
		Expect(f.admits(stranger)).To(BeFalse())
	})

	It("claims nothing, and nor does a list, while the cloud cannot be read", Serial, func() {
		DeferCleanup(func() { Expect(mgmt.Manager.Restart(ctx)).To(Succeed()) })
		f := newTeamFixture()
		Expect(mgmt.Manager.Restart(ctx, "--drift-interval=1s", "--namespace="+f.Namespace)).To(Succeed())
		f.build()
		list := liststatusCreate(f.Namespace, liststatusEntries(bob))
		list.await("InForce")

		outage := f.Inject(simulator.Fault{Service: simulator.Octavia, Status: http.StatusServiceUnavailable})
		f.cloudUpdate(simulator.Listener, f.apiListener().ID, attrs{"allowed_cidrs": []string{}})
		Expect(awaitCondition(list.get, infrav1alpha1.InForceCondition, metav1.ConditionUnknown, "Unverified").Message).To(HaveSuffix(": demo (Unverified)"))
		f.expectUnknown("Unverified")

		outage.Remove()
		f.plugin(0, "revoke", "demo", stranger)
		Expect(f.admits(stranger)).To(BeFalse())
		list.await("InForce")
	})

	It("is right, and so is each list, when status omits entries", func() {
		f := newTeamFixture()
		var same []infrav1alpha1.AllowListEntry
		for i := range 200 {
			same = append(same, sharedEntry(fmt.Sprintf("127.1.0.%d", i+1)))
			same[i].Description = strings.Repeat("x", 255)
		}
		var lists []liststatusList
		for range 26 {
			lists = append(lists, liststatusCreate(f.Namespace, same))
		}
		f.build()
		for _, list := range lists {
			list.await("InForce")
		}
		Expect(f.status().APIAccess.Omitted).To(BeNumerically(">", 0))
		Expect(strings.Count(f.plugin(0, "explain", "demo", "127.1.0.200"), "By 127.1.0.200/32 from AllowList/")).To(Equal(len(lists)))
		f.plugin(0, "allow", "demo", "127.1.0.200", stranger)
		Expect(f.admits(stranger)).To(BeTrue())
		Expect(strings.Count(f.plugin(3, "revoke", "demo", "127.1.0.200", stranger), "is STILL admitted")).To(Equal(len(lists)))
		Expect(f.admits(stranger)).To(BeFalse())

		for _, entries := range [][]infrav1alpha1.AllowListEntry{append(liststatusEntries(bob), same...), same} {
			lists[0].edit(func(l *infrav1alpha1.OpenStackAllowList) { l.Spec.Entries = entries })
			Expect(f.kubectl("wait", "openstackallowlist/"+lists[0].key.Name, "--for=condition=InForce", "--timeout=1m")).To(ContainSubstring("condition met"))
			Expect(f.admits(bob)).To(Equal(len(entries) > len(same)))
		}
	})

	It("claims nothing, and does not wait, for a cluster that is externally managed", func() {
		f := newTeamFixture()
		f.build().awaitEnforced()
		Expect(f.kubectl("annotate", "openstackcluster", f.Name, clusterv1.ManagedByAnnotation+"=another")).To(ContainSubstring("annotated"))
		f.await(enforced, metav1.ConditionUnknown, "NotManaged")
		f.expectUnknown("NotManaged")
		Expect(f.plugin(4, "allow", "demo", bob)).To(ContainSubstring("Remove the OpenStackCluster's " + clusterv1.ManagedByAnnotation))
	})
})
