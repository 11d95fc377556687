package grant

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
)

func TestOnlyFailingClustersShareALaneOrAreRemembered(t *testing.T) {
	g := NewWithT(t)
	var c connections
	a, b := client.ObjectKey{Namespace: "x", Name: "a"}, client.ObjectKey{Namespace: "x", Name: "b"}
	sharing := func() bool {
		return c.laneOf(ctrl.Request{NamespacedName: a}) == c.laneOf(ctrl.Request{NamespacedName: b})
	}
	down := errors.New("down")

	g.Expect([]int{c.count(a, true, down), c.count(a, true, down), c.count(a, true, steps.WaitFor("something else"))}).To(Equal([]int{0, 1, 0}))
	g.Expect(sharing()).To(BeFalse())
	c.count(b, true, down)
	g.Expect(sharing()).To(BeTrue())

	c.count(a, false, nil)
	c.count(b, false, nil)
	g.Expect(sharing()).To(BeFalse())
	for key := range c.byCluster.Range {
		t.Errorf("%v is still remembered", key)
	}
}
