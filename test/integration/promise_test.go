package integration

import (
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// holdToPromise fails the spec, at its end, if a listener of the cluster was ever
// open, or if any version of its status claimed a list that was not in force.
// The cluster must stay Restricted, with one list for all its ports.
func (f *fixture) holdToPromise() *fixture {
	GinkgoHelper()
	api := k8s
	watcher, err := api.Watch(ctx, &infrav1.OpenStackClusterList{}, client.InNamespace(f.Namespace), client.MatchingFields{"metadata.name": f.Name})
	Expect(err).NotTo(HaveOccurred())
	var lies, balancers []string
	done := make(chan struct{})
	go func() {
		defer close(done)
		for event := range watcher.ResultChan() {
			version, ok := event.Object.(*infrav1.OpenStackCluster)
			if !ok || currentCondition(version, enforced).Status != metav1.ConditionTrue {
				continue
			}
			balancers = append(balancers, version.Status.APIServerLoadBalancer.ID)
			lie := f.falseClaim(version)
			// The cloud was read after the claim was made, so a later edit excuses a difference.
			if now := (&infrav1.OpenStackCluster{}); lie != "" && api.Get(ctx, f.key(), now) == nil && now.Generation == version.Generation {
				lies = append(lies, lie)
			}
		}
	}()
	DeferCleanup(func() {
		watcher.Stop()
		<-done
		Expect(lies).To(BeEmpty())
		Expect(balancers).NotTo(BeEmpty(), "status never claimed anything")
		for _, listener := range slices.Concat(f.Listeners(), f.DeletedListeners()) {
			if slices.Contains(balancers, listener.LoadBalancerID) {
				Expect(listener.History.EverOpen()).To(BeFalseBecause("the listener on port %d was open: %v", listener.Port, listener.History))
			}
		}
	})
	return f
}

// falseClaim says how the cloud differs from a status whose list is said to be in force, if it does.
func (f *fixture) falseClaim(version *infrav1.OpenStackCluster) string {
	claim := version.Status.APIServerLoadBalancer
	claimed := slices.Sorted(slices.Values(claim.AllowedCIDRs))
	listeners := slices.DeleteFunc(f.Listeners(), func(l simulator.ListenerState) bool { return l.LoadBalancerID != claim.ID })
	if wanted := 1 + len(version.Spec.APIServerLoadBalancer.AdditionalPorts); len(listeners) != wanted {
		return fmt.Sprintf("generation %d is said to be in force with %d of %d listeners", version.Generation, len(listeners), wanted)
	}
	for _, listener := range listeners {
		if applied := slices.Sorted(slices.Values(listener.Applied.CIDRs())); !slices.Equal(applied, claimed) {
			return fmt.Sprintf("generation %d is said to admit %v, while port %d admits %v", version.Generation, claimed, listener.Port, applied)
		}
	}
	return ""
}

// expectDeletedWhole deletes a cluster that has the project to itself.
func (f *fixture) expectDeletedWhole() {
	GinkgoHelper()
	f.delete()
	Expect(f.Inventory()).To(BeEmpty())
}
