package cli

import (
	"bufio"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/portcullis-capi/portcullis/internal/migrate"
)

func TestLossOfAccessIsAgreedToByItself(t *testing.T) {
	for _, c := range []struct {
		name               string
		loses, yes, accept bool
		typed, refusal     string
	}{
		{name: "no answer", refusal: "give --yes"},
		{name: "another answer", typed: "y\n", refusal: "give --yes"},
		{name: "an answer", typed: "yes\n"},
		{name: "--yes", yes: true},
		{name: "--yes and a loss", loses: true, yes: true, typed: "yes\n", refusal: "give --accept-loss-of-access"},
		{name: "a loss that is declined", loses: true, typed: "no\nyes\n", refusal: "give --accept-loss-of-access"},
		{name: "one answer to two questions", loses: true, typed: "yes\n", refusal: "give --yes"},
		{name: "two answers", loses: true, typed: "yes\nyes\n"},
		{name: "only the loss is accepted", loses: true, accept: true, refusal: "give --yes"},
		{name: "both flags", loses: true, yes: true, accept: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			streams, _, out, _ := genericiooptions.NewTestIOStreams()
			m := &migration{plugin: &plugin{IOStreams: streams}, yes: c.yes, answers: bufio.NewReader(strings.NewReader(c.typed))}
			cluster := &migrate.ClusterPlan{Namespace: "team", Name: "demo"}
			if c.loses {
				cluster.Loses = []migrate.AccessChange{{Who: "the office"}}
			}
			err := m.confirmPlan(&migrate.Plan{Clusters: []*migrate.ClusterPlan{cluster}}, c.accept)
			if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("got %v, want a refusal with %q", err, c.refusal)
			}
			if strings.Contains(out.String(), "the office") != c.loses {
				t.Errorf("the plan was shown as:\n%s", out)
			}
		})
	}
}

func TestMigrationRefusesBadFlags(t *testing.T) {
	for line, want := range map[string]string{
		"apply":                              "give --backup",
		"rollback":                           "give --backup",
		"rollback --backup b --timeout 0s":   "leaves no time",
		"apply --backup b -o json":           "leave out --output",
		"apply --backup b --as someone-else": "--as cannot be passed on to clusterctl",
		"apply --backup b --cluster another": "--cluster cannot be passed on to clusterctl",
	} {
		streams, _, _, stderr := genericiooptions.NewTestIOStreams()
		argv := append([]string{program, "migrate", "--kubeconfig", t.TempDir() + "/none"}, strings.Fields(line)...)
		if code := Run(t.Context(), "test", argv, streams); code != int(exitBadInput) || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: exit code %d and %q, want %d and %q", line, code, stderr, exitBadInput, want)
		}
	}
}
