package admission_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func nameservers(count int) string {
	return `managedSubnets: [{cidr: 10.6.0.0/24, dnsNameservers: [` + hosts("10.1.%d.%d", count) + `]}], `
}

func manyRules(count int) string {
	var rules strings.Builder
	for i := range count {
		fmt.Fprintf(&rules, `{name: r%d, direction: egress}, `, i)
	}
	return `managedSecurityGroups: {allNodesSecurityGroupRules: [` + rules.String() + `]}, `
}

func selecting(count int) string {
	return `clusterSelector: {matchExpressions: [{key: team, operator: In, values: [` + hosts("t%d-%d", count) + `]}]}, `
}

var _ = Describe("A limit", func() {
	const servers, rules = "spec.managedSubnets[0].dnsNameservers", "spec.managedSecurityGroups.allNodesSecurityGroupRules"

	It("refuses a list that is too long, with one fault", func() {
		Expect(dryRun(cluster(nameservers(32) + manyRules(1024)))).To(Succeed())
		Expect(dryRun(cluster(nameservers(30000)))).To(MatchError(ContainSubstring(servers + ": Too many: 30000")))
		Expect(change(stored(cluster(``)), nameservers(30000))).To(beRefused(servers, "the limit is 32"))
		Expect(dryRun(cluster(manyRules(1025)))).To(beRefused(rules, "remove 1"))
		Expect(dryRun(fleetObject("OpenStackAllowList", selecting(2560)))).To(beRefused("spec.clusterSelector.matchExpressions[0].values", "the limit is 256"))
	})

	It("names the first faults, and counts the rest", func() {
		Expect(faults(dryRun(cluster(allowing(hosts("bad-%d-%d", 1000)))))).To(And(HaveLen(21), ContainElement(about("spec", "980 more faults"))))
	})

	It("gives the first warnings, and counts the rest", func() {
		Expect(dryRun(sharedList(strings.Repeat(`{cidr: 192.0.2.7/24}, `, 200)))).To(Succeed())
		shown := len(warnings.texts) - 1
		Expect(warnings.texts[:shown]).To(HaveEach(HaveSuffix("write 192.0.2.7")))
		Expect(warnings.texts[shown]).To(Equal(fmt.Sprintf("and %d more warnings", 200-shown)))
	})

	It("lets a stored cluster that is over it get status, revocations and deletion", func(ctx SpecContext) {
		o := cluster(nameservers(40) + manyRules(1030) + allowing(`192.0.2.7, 192.0.2.8`) + `controlPlaneAvailabilityZones: ["a\x7f", ` + strings.Repeat("z", 300) + `]`)
		o.SetFinalizers([]string{"example.com/held"})
		withStatus(storedByEarlierRelease(o), `ready: true`)
		Expect(change(o, allowing(`192.0.2.7`))).To(Succeed())
		Expect(change(o, manyRules(1029))).To(Succeed())
		Expect(change(o, manyRules(1030))).To(beRefused(rules))

		Expect(user.Delete(ctx, o)).To(Succeed())
		Expect(patch(o, `metadata: {finalizers: null}`)).To(Succeed())
		Expect(user.Get(ctx, client.ObjectKeyFromObject(o), o)).To(MatchError(apierrors.IsNotFound, "not found"))
	})

	It("lets a stored list that is over it be narrowed, and moved by an administrator", func(ctx SpecContext) {
		text := selecting(300) + `entries: [{cidr: 192.0.2.7, description: "a\x7f"}, {cidr: 192.0.2.8}]`
		o := storedByEarlierRelease(fleetObject("OpenStackAllowList", text))
		Expect(change(o, selecting(299)+`entries: [{cidr: 192.0.2.7, description: "a\x7f"}]`)).To(Succeed())

		Expect(clusterctl.Create(ctx, fleetObject("OpenStackAllowList", text), client.DryRunAll)).To(Succeed())
		t := newTeam()
		Expect(t.member.Create(ctx, t.in(fleetObject("OpenStackAllowList", text)), client.FieldOwner("clusterctl"))).To(MatchError(ContainSubstring("the limit is 256")))
	})
})
