package cli

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

const hostileText = "a\x7f\x1b[2J\u009b\u202e\xffb"

func TestStoredTextIsPrintedEscapedInEveryFormat(t *testing.T) {
	for _, output := range []format{"", "json", "yaml"} {
		t.Run("as "+string(output), func(t *testing.T) {
			g, c := NewWithT(t), enforcedCluster()
			c.infra.Status.APIAccess.Entries[1].Description = hostileText
			c.lists[0].Spec.Entries[0].AddedBy, c.lists[0].Spec.Entries[0].Description = hostileText, hostileText
			streams, _, out, _ := genericiooptions.NewTestIOStreams()
			p := &plugin{IOStreams: streams, format: output}
			g.Expect(p.answer(statusOf(c), 0)).To(Succeed())
			g.Expect(out.String()).To(And(ContainSubstring(`\x1b[2J`), Not(MatchRegexp("[\x7f\x1b\u009b\u202e]"))))
		})
	}
}

func TestAnUnprintableArgumentIsBadInput(t *testing.T) {
	for _, args := range [][]string{{"--reason", "a\x7f"}, {"--reason", "a\xff"}, {"--" + hostileText}} {
		g := NewWithT(t)
		streams, _, _, errOut := genericiooptions.NewTestIOStreams()
		argv := append([]string{program, "--kubeconfig", t.TempDir() + "/none", "allow", "demo", "192.0.2.7"}, args...)
		g.Expect(Run(t.Context(), "test", argv, streams)).To(BeEquivalentTo(exitBadInput))
		g.Expect(errOut.String()).To(And(ContainSubstring(`a\x`), Not(MatchRegexp("[\x7f\x1b\u009b\u202e]"))))
	}
}
