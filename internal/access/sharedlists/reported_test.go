package sharedlists_test

import (
	"testing"

	. "github.com/onsi/gomega"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/sharedlists"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

const cidr = "192.0.2.7/32"

func reported(t *testing.T, status string) sharedlists.Reported {
	return sharedlists.ReportedOn(*parse[infrav1.APIAccessStatus](t, status), 8132)
}

func TestWhatStatusShowsOfAnOmittedEntry(t *testing.T) {
	for name, c := range map[string]struct {
		status  string
		skipped allowlist.SkipReason
		known   bool
	}{
		"nothing is omitted":         {`entries: [{cidr: ` + cidr + `}]`, "", false},
		"admitted by another source": {`omitted: 1, entries: [{cidr: ` + cidr + `}]`, "", true},
		"in force on the port":       {`ports: [{port: 8132, omitted: 1, allowedCIDRs: [` + cidr + `]}]`, "", true},
		"in force on another port":   {`omitted: 1, ports: [{port: 9345, omitted: 1, allowedCIDRs: [` + cidr + `]}]`, "", false},
		"only in the main list":      {`omitted: 1, entries: [{cidr: ` + cidr + `}], ports: [{port: 8132, omitted: 1}]`, "", false},
		"its family is full":         {`omitted: 1, skipped: [{cidr: 10.0.0.0/8, reason: Limit}]`, allowlist.SkipLimit, true},
		"its family is not served":   {`omitted: 1, skipped: [{cidr: 10.0.0.0/8, reason: AddressFamily}]`, allowlist.SkipAddressFamily, true},
		"the other family is full":   {`omitted: 1, skipped: [{cidr: "2001:db8::/32", reason: Limit}]`, "", false},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			skipped, known := reported(t, c.status).InferOmitted(cidr)
			g.Expect(skipped).To(Equal(c.skipped))
			g.Expect(known).To(Equal(c.known))
		})
	}
}

func TestHowStatusDiffersFromAList(t *testing.T) {
	const ours = `cidr: ` + cidr + `, source: AllowList, name: office`
	list := parse[infrav1alpha1.OpenStackAllowList](t, `metadata: {name: office}, spec: {entries: [{cidr: 192.0.2.7}]}`)
	for name, c := range map[string]struct {
		status            string
		missing, leftover []string
	}{
		"admitted":              {`entries: [{` + ours + `}, {cidr: 10.0.0.0/8, source: Spec}]`, nil, nil},
		"skipped":               {`skipped: [{` + ours + `, reason: Limit}]`, nil, nil},
		"not yet added":         {``, []string{cidr}, nil},
		"not yet removed":       {`entries: [{` + ours + `}, {cidr: 10.0.0.0/8, source: AllowList, name: office}]`, nil, []string{"10.0.0.0/8"}},
		"with another expiry":   {`entries: [{` + ours + `, expiresAt: "2030-01-01T00:00:00Z"}]`, []string{cidr}, []string{cidr}},
		"from another source":   {`entries: [{cidr: ` + cidr + `, source: Spec}]`, []string{cidr}, nil},
		"omitted, but admitted": {`omitted: 1, entries: [{cidr: ` + cidr + `, source: Spec}]`, nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			missing, leftover := reported(t, c.status).Diff(sharedlists.Keys(sharedlists.Entries(list)), func(key sharedlists.Key) bool { return key.Name == "office" })
			g.Expect(cidrs(missing)).To(Equal(c.missing))
			g.Expect(cidrs(leftover)).To(Equal(c.leftover))
		})
	}
}

func cidrs(keys []sharedlists.Key) []string {
	var all []string
	for _, key := range keys {
		all = append(all, key.CIDR)
	}
	return all
}
