package admission_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
)

func fleetObject(kind, text string) *object {
	o := newObject(kind, fields(text))
	o.SetAPIVersion(infrav1alpha1.GroupVersion.String())
	return o
}

func sharedList(entries string) *object {
	return fleetObject("OpenStackAllowList", `clusterName: demo, entries: [`+entries+`]`)
}

func until(cidr, time string) string { return `{cidr: "` + cidr + `", expiresAt: "` + time + `"}, ` }

var _ = Describe("A shared list", func() {
	DescribeTable("must say which clusters it is for", func(text, field, words string) {
		Expect(dryRun(fleetObject("OpenStackAllowList", text))).To(beRefused(field, words))
	},
		Entry(nil, `entries: []`, "spec.clusterSelector", "write clusterName"),
		Entry(nil, `clusterName: demo, clusterSelector: {}`, "spec.clusterSelector", "remove one of them"),
		Entry(nil, `clusterName: team/demo`, "spec.clusterName", "bare name"),
		Entry(nil, `clusterSelector: {matchExpressions: [{key: env, operator: Equals}]}`, "spec.clusterSelector.matchExpressions[0].operator", "Equals"),
	)

	It("may be for every cluster of its namespace", func() {
		Expect(dryRun(fleetObject("OpenStackAllowList", `clusterSelector: {}, entries: [`+until("192.0.2.7", "2999-01-05T18:00:00.5+01:00")+`]`))).To(Succeed())
		Expect(warnings.texts).To(BeEmpty())
	})

	It("has each bad entry named, with its fix", func() {
		Expect(dryRun(sharedList(`{cidr: 192.168.10/24}, {cidr: 192.0.2.7}, {cidr: ""}`))).To(beRefusedFor(
			about("spec.entries[0].cidr", "write it as in 192.0.2.7"), about("spec.entries[2].cidr", "write it as in 192.0.2.7")))
	})

	It("can lose an entry beside a bad one that is already stored", func() {
		o := storedByEarlierRelease(sharedList(`{cidr: 192.0.2.7}, {cidr: 10/8}`))
		Expect(change(o, `entries: [{cidr: 10/8}]`)).To(Succeed())
		Expect(warnings.texts).To(ConsistOf(about("spec.entries[0].cidr", "write it as in 192.0.2.7")))
	})

	DescribeTable("never stores a time that clients cannot read back", func(time string) {
		Expect(dryRun(sharedList(until("192.0.2.7", time)))).To(beRefused("spec.entries[0].expiresAt"))
		Expect(change(stored(sharedList(``)), `entries: [`+until("192.0.2.7", time)+`]`)).To(beRefused("spec.entries[0].expiresAt"))
	},
		Entry(nil, ""),
		Entry(nil, "2h"),
		Entry(nil, "2999-01-05"),
		Entry(nil, "2999-01-05T18:00:00"),
		Entry(nil, "2999-01-05t18:00:00z"),
		Entry(nil, "2999-01-05T18:00:00+99:00"),
		Entry(nil, "0001-01-01T00:00:00Z"),
		Entry(nil, "9999-12-31T23:59:59-05:00"),
	)

	It("gets the warnings of a cluster's list", func() {
		Expect(dryRun(sharedList(`{cidr: 0.0.0.0/0}, {cidr: 198.51.100.7/24}`))).To(Succeed())
		Expect(warnings.texts).To(ConsistOf(about("spec.entries[0].cidr", "every IPv4"), about("spec.entries[1].cidr", "admits all of")))
	})

	It("warns of an entry that has expired only when it is new", func() {
		old := until("0.0.0.0/0", "2020-01-05T18:00:00Z")
		Expect(dryRun(sharedList(old))).To(Succeed())
		Expect(warnings.texts).To(ConsistOf(about("spec.entries[0].expiresAt", "has passed")))
		Expect(change(stored(sharedList(old)), `entries: [`+old+until("192.0.2.8", "2020-01-05T18:00:00Z")+`]`)).To(Succeed())
		Expect(warnings.texts).To(ConsistOf(about("spec.entries[1].expiresAt", "192.0.2.8 is not admitted")))
	})
})
