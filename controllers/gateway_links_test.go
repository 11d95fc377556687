package controllers

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestOnlyFailingClustersShareALaneOrAreRemembered(t *testing.T) {
	g := NewWithT(t)
	var l links
	a, b := client.ObjectKey{Namespace: "x", Name: "a"}, client.ObjectKey{Namespace: "x", Name: "b"}
	sharing := func() bool {
		return l.laneOf(ctrl.Request{NamespacedName: a}) == l.laneOf(ctrl.Request{NamespacedName: b})
	}
	down := errors.New("down")

	g.Expect([]int{l.count(a, true, down), l.count(a, true, down), l.count(a, true, waitFor("something else"))}).To(Equal([]int{0, 1, 0}))
	g.Expect(sharing()).To(BeFalse())
	l.count(b, true, down)
	g.Expect(sharing()).To(BeTrue())

	l.count(a, false, nil)
	l.count(b, false, nil)
	g.Expect(sharing()).To(BeFalse())
	for key := range l.byCluster.Range {
		t.Errorf("%v is still remembered", key)
	}
}
