package cli

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	encodings "golang.org/x/text/encoding/unicode"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

func TestConvertNeedsNoCluster(t *testing.T) {
	const (
		head  = "apiVersion: infrastructure.cluster.x-k8s.io/v1beta2\nkind: OpenStackCluster\nspec:\n"
		given = head + "  apiServer:\n    managedLoadBalancer:\n      allowedCidrs: [192.0.2.7]\n"
		want  = "apiVersion: infrastructure.cluster.x-k8s.io/v1beta1\nkind: OpenStackCluster\nspec:\n  apiServerLoadBalancer:\n    allowedCIDRs: [192.0.2.7]\n"
		stuck = head + "  enableExternalNetwork: ${PUBLIC}\n"
	)
	utf16, _ := encodings.UTF16(encodings.LittleEndian, encodings.UseBOM).NewEncoder().String(given)
	for _, tc := range []struct {
		line, in, out, says string
		code                exitCode
	}{
		{"convert -f -", given, want, "COMES INTO FORCE", 0},
		{"convert -f -", utf16, want, "Warning: standard input:6: OpenStackCluster: spec.apiServerLoadBalancer.allowedCidrs", 0},
		{"convert -f -", want, want, "Nothing in standard input was changed", 0},
		{"convert -f -", stuck + "---\n" + given, stuck + "---\n" + want, "Not converted: standard input:4", exitNo},
		{"convert -f -", given + "\t", "", "standard input: line", exitBadInput},
		{"convert -f -", strings.ReplaceAll(given, "\n", "\r"), "", "CR alone", exitBadInput},
		{"convert -f -", given + "\ufeff---\n" + given, "", "standard input: line", exitBadInput},
		{"convert -f -", "", "", "it is empty", exitBadInput},
		{"convert -f missing.yaml", "", "", "missing.yaml", exitBadInput},
		{"convert -f a -f b", "", "", "name one file", exitBadInput},
		{"convert -f - -o json", given, "", "leave out -o", exitBadInput},
		{"plan -n team", "", "", "leave out -n", exitBadInput},
		{"plam", "", "", `unknown command "plam"`, exitBadInput},
	} {
		streams, stdin, stdout, stderr := genericiooptions.NewTestIOStreams()
		stdin.WriteString(tc.in)
		code := Run(t.Context(), "dev", append([]string{program, "--kubeconfig", t.TempDir() + "/none", "migrate"}, strings.Fields(tc.line)...), streams)
		g := NewWithT(t)
		g.Expect(stderr.String()).To(ContainSubstring(tc.says))
		g.Expect(stdout.String()).To(Equal(tc.out), tc.says)
		g.Expect(code).To(BeEquivalentTo(tc.code), tc.says)
	}
}
