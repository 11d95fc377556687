package faults

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// removeBastionBeforeItsVolumeLands shows that the bastion's group, which tells
// that there is anything of it to delete, outlasts a part that is still on its way.
func removeBastionBeforeItsVolumeLands(t *testing.T) {
	g, l := NewWithT(t), newLife(t, scenario{name: "late-volume", provider: amphora, window: 15 * time.Second})
	g.Expect(l.create()).To(Succeed())
	before := l.census()

	l.striker.Remove()
	landed := make(chan int, 1)
	late := l.Inject(simulator.Fault{
		Method: http.MethodPost, Path: "/volumes$", Times: 1, Effect: simulator.LandLate, Landed: func(status int) { landed <- status },
	})
	g.Expect(l.edit(`{"bastion": {"spec": {"flavor": "m1.small", "image": {"filter": {"name": "tiny"}}, "rootVolume": {"sizeGiB": 1}}}}`)).To(Succeed())
	g.Eventually(late.Hits, l.patience).Should(Equal(1))

	g.Expect(l.edit(`{"bastion": null}`)).To(Succeed())
	g.Eventually(func(g Gomega) {
		infra := l.objects.cluster()
		g.Expect(infra).NotTo(BeNil())
		g.Expect(conditions.Get(infra, infrav1.BastionReadyCondition)).To(HaveField("ObservedGeneration", infra.Generation))
	}, l.patience, pollInterval).Should(Succeed())
	late.Remove()
	g.Eventually(landed, l.patience).Should(Receive(Equal(http.StatusAccepted)))
	g.Eventually(func() []string { return without(l.census(), before) }, l.patience, time.Second).Should(BeEmpty())
}

// loseStatusBeforeTheBastionLands shows that a server that is still on its way
// keeps its port, although nothing says any more what that port was made for,
// and is kept itself if it lands just after a look that did not find it.
func loseStatusBeforeTheBastionLands(t *testing.T) {
	g, l := NewWithT(t), newLife(t, scenario{name: "late-bastion", provider: amphora, window: 5 * time.Minute})
	g.Expect(l.create()).To(Succeed())

	l.striker.Remove()
	landed := make(chan int, 1)
	late := l.Inject(simulator.Fault{
		Method: http.MethodPost, Path: "/servers$", Times: 1, Effect: simulator.LandLate, Landed: func(status int) { landed <- status },
	})
	g.Expect(l.edit(`{"bastion": {"spec": {"flavor": "m1.small", "image": {"filter": {"name": "tiny"}}}}}`)).To(Succeed())
	awaitBastionReason := func(reason string) {
		g.Eventually(func(g Gomega) {
			infra := l.objects.cluster()
			g.Expect(infra).NotTo(BeNil())
			g.Expect(conditions.GetReason(infra, infrav1.BastionReadyCondition)).To(Equal(reason))
		}, l.patience, pollInterval).Should(Succeed())
	}
	awaitBastionReason("Unanswered")

	l.eraseStatus()
	awaitBastionReason("InstanceDeleting")
	var looks, answer atomic.Int64
	l.Intercept(func(r simulator.Request) *simulator.Fault {
		if r.Service == simulator.Nova && strings.Contains(r.Query, "bastion") && looks.Add(1) == 2 {
			late.Remove()
			answer.Store(int64(<-landed))
		}
		return nil
	})
	g.Eventually(answer.Load, l.patience).Should(BeEquivalentTo(http.StatusAccepted))
	g.Expect(l.converge()).To(Succeed())
}

// removeBastionWhileACreateIsUnanswered shows that its port, which may hold
// the user's floating IP, does not wait for the window to close.
func removeBastionWhileACreateIsUnanswered(t *testing.T) {
	g, l := NewWithT(t), newLife(t, scenario{name: "late-unwanted", provider: amphora, window: time.Hour})
	g.Expect(l.create()).To(Succeed())
	before := l.census()
	added, aPort := func() []string { return without(l.census(), before) }, ContainElement(HavePrefix("port "))

	l.striker.Remove()
	late := l.Inject(simulator.Fault{Method: http.MethodPost, Path: "/servers$", Times: 1, Effect: simulator.LandLate})
	g.Expect(l.edit(`{"bastion": {"spec": {"flavor": "m1.small", "image": {"filter": {"name": "tiny"}}}}}`)).To(Succeed())
	g.Eventually(late.Hits, l.patience).Should(Equal(1))
	g.Expect(added()).To(aPort)

	g.Expect(l.edit(`{"bastion": null}`)).To(Succeed())
	g.Eventually(added, l.patience, pollInterval).ShouldNot(aPort)
}
