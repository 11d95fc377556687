package owner

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// Users' clouds hold marks in this format. If this test fails, fix the code.
func TestMarkFormat(t *testing.T) {
	g := NewWithT(t)
	const mark = "portcullis.v1=8ee53973da68fe8664b1144839acb4f1"
	o := Owner{Mark: NewMark("team", "demo", "ID"), Namespace: "team", Cluster: "demo", Tags: []string{"prod"}}
	g.Expect(o.Mark).To(BeEquivalentTo(mark))
	g.Expect(o.Description("network")).To(Equal("Portcullis network of cluster team/demo " + mark))
	g.Expect(o.MarkedTags()).To(HaveExactElements("prod", mark))
	g.Expect(o.ListenerName(6443)).To(Equal("k8s-clusterapi-cluster-team-demo-kubeapi-6443"))
	g.Expect(o.SecurityGroupName("worker")).To(Equal("k8s-cluster-team-demo-secgroup-worker"))
}

func TestMarksDiffer(t *testing.T) {
	g := NewWithT(t)
	mark := NewMark("a-b", "c", "ID")
	for _, other := range []Mark{NewMark("a", "b-c", "ID"), NewMark("a-b", "copy", "ID"), NewMark("a-b", "c", "other"), ""} {
		g.Expect(other.On(mark.Append("text"))).To(BeFalse(), "%q", other)
	}
}

func TestAnyDescriptionFitsAndKeepsItsMark(t *testing.T) {
	mark := NewMark("team", "demo", "ID")
	rapid.Check(t, func(t *rapid.T) {
		text := mark.Append(strings.Repeat(rapid.String().Draw(t, "text"), rapid.IntRange(1, 300).Draw(t, "times")))
		if !mark.On(text) || !utf8.ValidString(text) || utf8.RuneCountInString(text) > maxText {
			t.Fatalf("got %q", text)
		}
	})
}

func TestFind(t *testing.T) {
	mark := NewMark("team", "demo", "ID")
	ours := func(id, name string) Summary {
		return Summary{ID: id, Name: name, Texts: []string{mark.Append("text")}}
	}
	theirs := Summary{ID: "theirs", Name: "net", Texts: []string{string(NewMark("team", "demo", "other"))}}
	unmarked := Summary{ID: "unmarked", Name: "net"}

	for name, test := range map[string]struct {
		cloud        []Summary
		knownID      string
		established  bool
		want, reason string
	}{
		"nothing":                               {},
		"ours among namesakes":                  {cloud: []Summary{theirs, unmarked, ours("a", "net")}, want: "a"},
		"only another cluster's":                {cloud: []Summary{theirs}},
		"another cluster's, though in status":   {cloud: []Summary{theirs}, knownID: "theirs"},
		"only an unmarked namesake":             {cloud: []Summary{unmarked}, reason: "NameTaken"},
		"an unmarked one of another name":       {cloud: []Summary{{ID: "x", Name: "other"}}, established: true},
		"two of ours":                           {cloud: []Summary{ours("a", "net"), ours("b", "net")}, reason: "Duplicates"},
		"two of ours, one in status":            {cloud: []Summary{ours("a", "net"), ours("b", "net")}, knownID: "b", want: "b"},
		"the one in status has lost its mark":   {cloud: []Summary{unmarked}, knownID: "unmarked", reason: "MarkRemoved"},
		"the one in status is gone":             {knownID: "a"},
		"renamed, and in status":                {cloud: []Summary{ours("a", "other")}, knownID: "a", want: "a"},
		"renamed, after a move":                 {cloud: []Summary{ours("a", "other")}, established: true, want: "a"},
		"renamed, and its name taken meanwhile": {cloud: []Summary{unmarked, ours("a", "other")}, knownID: "a", want: "a"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			found, err := Find(Owner{Mark: mark, Established: test.established}, Search[Summary]{
				Kind: "network", Name: "net", KnownID: test.knownID,
				List: func(name string) ([]Summary, error) {
					return slices.DeleteFunc(slices.Clone(test.cloud), func(l Summary) bool { return name != "" && l.Name != name }), nil
				},
				Summarize: func(l Summary) Summary { return l },
			})
			if test.reason == "" {
				g.Expect(err).NotTo(HaveOccurred())
			} else {
				class, reason := outcome.Of(err)
				g.Expect([]any{class, reason}).To(HaveExactElements(outcome.Blocked, test.reason))
			}
			if test.want == "" {
				g.Expect(found).To(BeNil())
			} else {
				g.Expect(found).To(HaveField("ID", test.want))
			}
		})
	}
}

func TestFindDoesNotTakeAFailureForAbsence(t *testing.T) {
	failure := errors.New("bad gateway")
	_, err := Find(Owner{Established: true}, Search[Summary]{Name: "net", List: func(string) ([]Summary, error) { return nil, failure }})
	NewWithT(t).Expect(err).To(MatchError(failure))
}
