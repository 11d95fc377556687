package metrics

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

func TestWhichChangesAreTimed(t *testing.T) {
	wanted := func(list string) Access { return Access{Wanted: list} }
	inForce := func(list string) Access { return Access{Wanted: list, InForce: true} }
	for name, test := range map[string]struct {
		// The first is what the manager finds stored. Each of the rest is left by a reconcile.
		states []Access
		timed  uint64
	}{
		"a first list":              {[]Access{{}, wanted("a"), inForce("a")}, 0},
		"an edit":                   {[]Access{inForce("a"), inForce("a"), wanted("b"), wanted("b"), inForce("b"), inForce("b")}, 1},
		"an edit done in one pass":  {[]Access{inForce("a"), inForce("b")}, 1},
		"an edit upon an edit":      {[]Access{inForce("a"), wanted("b"), wanted("c"), inForce("c")}, 1},
		"an edit that is undone":    {[]Access{inForce("a"), wanted("b"), wanted("a"), inForce("a")}, 0},
		"a repair of the same list": {[]Access{inForce("a"), wanted("a"), inForce("a")}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			g, clusters := NewWithT(t), &Clusters{}
			before := timedChanges(g)
			for i, state := range test.states[1:] {
				clusters.Record(types.NamespacedName{Name: name}, test.states[i], state, time.Now())
			}
			g.Expect(timedChanges(g) - before).To(Equal(test.timed))
		})
	}
}

func timedChanges(g Gomega) (count uint64) {
	families, err := metrics.Registry.Gather()
	g.Expect(err).NotTo(HaveOccurred())
	for _, family := range families {
		if family.GetName() == "portcullis_api_access_change_duration_seconds" {
			count = family.GetMetric()[0].GetHistogram().GetSampleCount()
		}
	}
	return count
}
