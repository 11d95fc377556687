package owner

import (
	"slices"
	"testing"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

func TestInherit(t *testing.T) {
	o := Owner{Mark: NewMark("ns", "a", "1")}
	var (
		plain     = Summary{ID: "plain", Name: "net"}
		twin      = Summary{ID: "twin", Name: "net"}
		renamed   = Summary{ID: "renamed", Name: "other"}
		misplaced = Summary{ID: "misplaced", Name: "net"}
		ours      = Summary{ID: "ours", Name: "net", Texts: []string{string(o.Mark)}}
		theirs    = Summary{ID: "theirs", Name: "net", Texts: []string{string(NewMark("ns", "b", "1"))}}
	)
	ids := func(ids ...string) Hint { return Hint{IDs: ids} }
	for name, c := range map[string]struct {
		cloud         []Summary
		hint          Hint
		deleting      bool
		found, reason string
	}{
		"nothing to adopt":                  {cloud: []Summary{theirs, misplaced, renamed}},
		"the only fit namesake":             {cloud: []Summary{theirs, misplaced, plain}, found: "plain"},
		"two namesakes":                     {cloud: []Summary{plain, twin}, reason: infrav1.AmbiguousReason},
		"one that is marked already":        {cloud: []Summary{plain, twin, ours}, found: "ours"},
		"an ID before a name":               {cloud: []Summary{plain, renamed}, hint: ids("", "renamed", "plain"), found: "renamed"},
		"a stale ID":                        {cloud: []Summary{plain}, hint: ids("gone"), found: "plain"},
		"an ID under the wrong parent":      {cloud: []Summary{plain, misplaced}, hint: ids("misplaced"), reason: infrav1.WrongParentReason},
		"an ID with another's mark":         {cloud: []Summary{plain, theirs}, hint: ids("theirs"), reason: infrav1.OwnedByAnotherReason},
		"the same, in a deletion":           {cloud: []Summary{theirs}, hint: ids("theirs"), deleting: true, reason: infrav1.OwnedByAnotherReason},
		"expected, and only another's":      {cloud: []Summary{theirs}, hint: Hint{Expected: true}, reason: infrav1.OwnedByAnotherReason},
		"expected, and missing":             {hint: Hint{Expected: true}, reason: infrav1.ResourceMissingReason},
		"recorded, and missing":             {hint: ids("gone"), reason: infrav1.ResourceMissingReason},
		"missing, with the user's leave":    {hint: Hint{IDs: []string{"none", "gone"}, Expected: true}},
		"missing, when it is to be deleted": {hint: ids("gone"), deleting: true},
	} {
		t.Run(name, func(t *testing.T) {
			adoption := &Adoption{Deleting: c.deleting}
			summary, err := FindAdoptable(adoption, o, Adoptable[Summary]{
				Kind: "network", Name: "net", Hint: c.hint,
				List:      func(_, _ string) ([]Summary, error) { return slices.Clone(c.cloud), nil },
				Summarize: func(l Summary) Summary { return l },
				Belongs:   func(l Summary) bool { return l.ID != misplaced.ID },
			})
			var found, reason string
			if summary != nil {
				found = summary.ID
			}
			if err != nil {
				_, reason = outcome.Of(err)
			}
			if found != c.found || reason != c.reason {
				t.Errorf("found %q with reason %q (%v); want %q with %q", found, reason, err, c.found, c.reason)
			}
			if recorded := len(adoption.Missing) > 0; recorded != (c.deleting && err == nil) {
				t.Errorf("noted as missing: %v", adoption.Missing)
			}
		})
	}
}
