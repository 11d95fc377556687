package migrate

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestClearingARestrictionUndoesIt(t *testing.T) {
	g, saved := NewWithT(t), map[string]any{"enabled": true}
	g.Expect(differences("lb", saved, map[string]any{"restricted": false, "portAllowedCIDRs": []any{}})).To(BeEmpty())
	g.Expect(differences("lb", saved, map[string]any{"restricted": true, "portAllowedCIDRs": []any{map[string]any{"port": 8132}}})).
		To(ConsistOf("lb.restricted", "lb.portAllowedCIDRs"))
}
