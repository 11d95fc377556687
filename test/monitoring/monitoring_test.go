// Package monitoring checks the alert rules and the dashboard with promtool.
// The integration suite checks their names against a running manager.
package monitoring

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

func promtool(t *testing.T, args ...string) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "../../bin/promtool", args...).CombinedOutput() //nolint:gosec // The test's own arguments.
	if err != nil {
		t.Fatalf("bin/promtool, which `make bin/promtool` fetches: %v\n%s", err, output)
	}
}

func read(g Gomega, name string, into any) {
	data, err := os.ReadFile(filepath.Join("../../config/monitoring", name)) //nolint:gosec // The checkout's own files.
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(yaml.Unmarshal(data, into)).To(Succeed())
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	promtool(t, "test", "rules", "rules_test.yaml")
}

func TestPrometheusRuleHasTheSameRules(t *testing.T) {
	g := NewWithT(t)
	var plain, resource map[string]any
	read(g, "rules.yaml", &plain)
	read(g, "prometheusrule.yaml", &resource)
	g.Expect(resource["spec"]).To(Equal(plain), "run config/monitoring/generate.sh")
}

func TestDashboardQueriesParse(t *testing.T) {
	g := NewWithT(t)
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	read(g, "dashboard.json", &dashboard)
	var rules []map[string]string
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			rules = append(rules, map[string]string{
				"record": fmt.Sprintf("query%d", len(rules)), "expr": strings.ReplaceAll(target.Expr, "$__rate_interval", "5m"),
			})
		}
	}
	g.Expect(rules).NotTo(BeEmpty())

	data, err := json.Marshal(map[string]any{"groups": []any{map[string]any{"name": "dashboard", "rules": rules}}})
	g.Expect(err).NotTo(HaveOccurred())
	path := filepath.Join(t.TempDir(), "queries.json")
	g.Expect(os.WriteFile(path, data, 0o600)).To(Succeed())
	promtool(t, "check", "rules", path)
}
