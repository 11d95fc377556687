package integration

import (
	"net/netip"
	"slices"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/rules"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// beforeRequestTimeout is less than the manager waits for a cloud that hangs, so
// whatever happens within it did not queue behind such a request.
const beforeRequestTimeout = 20 * time.Second

// hangInFullCheck returns once a full check is waiting for a Neutron that does not answer.
func (f *fixture) hangInFullCheck() *simulator.Injection {
	GinkgoHelper()
	f.pause(true)
	hang := f.Inject(simulator.Fault{Service: simulator.Neutron, Effect: simulator.Hang})
	DeferCleanup(hang.Remove)
	Expect(f.patchPaused(false)).To(Succeed())
	Eventually(hang.Hits).ShouldNot(BeZero())
	return hang
}

func (f *fixture) awaitEnforced() {
	GinkgoHelper()
	f.await(enforced, metav1.ConditionTrue, "")
}

// enforce replaces the list, and waits until it is in force.
func (f *fixture) enforce(cidrs ...string) {
	GinkgoHelper()
	f.allow(cidrs...)
	f.awaitEnforced()
}

// outlastBuilding waits for the next second on Octavia's clock. A list that is sent in
// the same second as a write to its pool is sent twice.
func outlastBuilding() { time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }

// applyUnverified replaces the list, and waits until it is applied, while something else that True needs cannot be read.
func (f *fixture) applyUnverified(cidr string) {
	GinkgoHelper()
	f.allow(cidr)
	Eventually(f.status).WithTimeout(beforeRequestTimeout).Should(HaveField("APIServerLoadBalancer.AllowedCIDRs", ContainElement(cidr+"/32")))
	f.await(enforced, metav1.ConditionUnknown, infrav1.UnverifiedReason)
}

func (f *fixture) editLoadBalancer(change func(*infrav1.APIServerLoadBalancer)) {
	GinkgoHelper()
	f.edit(func(o *infrav1.OpenStackCluster) { change(o.Spec.APIServerLoadBalancer) })
}

// apiListener is the project's oldest.
func (f *fixture) apiListener() simulator.ListenerState { return f.Listeners()[0] }

func (f *fixture) appliedCIDRs() []string { return f.apiListener().Applied.CIDRs() }

// everRefused reports whether the API's listener has at any time kept an address out.
func (f *fixture) everRefused(address string) bool {
	return !f.apiListener().History.AlwaysAdmitted(netip.MustParseAddr(address))
}

// updateListener changes the API's listener behind the provider's back.
func (f *fixture) updateListener(opts listeners.UpdateOpts) {
	GinkgoHelper()
	Expect(listeners.Update(ctx, f.Clients().LoadBalancer, f.apiListener().ID, opts).Err).To(Succeed())
	f.awaitIdleBalancer()
}

func (f *fixture) awaitIdleBalancer() {
	GinkgoHelper()
	Eventually(f.LoadBalancers).Should(ConsistOf(HaveField("Status", "ACTIVE")))
}

// nodeSourcesFor returns the ranges that the control plane's group admits to a port.
func (f *fixture) nodeSourcesFor(port int) []string {
	GinkgoHelper()
	page, err := rules.List(f.Clients().Network, rules.ListOpts{SecGroupID: f.status().ControlPlaneSecurityGroup.ID}).AllPages(ctx)
	Expect(err).NotTo(HaveOccurred())
	all, err := rules.ExtractRules(page)
	Expect(err).NotTo(HaveOccurred())
	var sources []string
	for _, rule := range all {
		switch {
		case rule.PortRangeMin != port || rule.RemoteGroupID != "":
		case rule.RemoteIPPrefix == "":
			sources = append(sources, "0.0.0.0/0")
		default:
			sources = append(sources, rule.RemoteIPPrefix)
		}
	}
	return sources
}

// expectNoActivity checks that neither the cloud nor the object is touched.
func (f *fixture) expectNoActivity() {
	GinkgoHelper()
	version := f.get().ResourceVersion
	f.ResetRequests()
	Consistently(func() string { return f.get().ResourceVersion }).WithTimeout(time.Second).Should(Equal(version))
	Expect(f.Requests()).To(BeEmpty())
}

// recordVersions returns a function that lists every version of the object from now until its call.
func (f *fixture) recordVersions() func() []*infrav1.OpenStackCluster {
	GinkgoHelper()
	versions := []*infrav1.OpenStackCluster{f.get()}
	return func() []*infrav1.OpenStackCluster {
		GinkgoHelper()
		last := f.get().ResourceVersion
		watcher, err := k8s.Watch(ctx, &infrav1.OpenStackClusterList{}, &client.ListOptions{
			Namespace: f.Namespace, Raw: &metav1.ListOptions{ResourceVersion: versions[0].ResourceVersion},
		})
		Expect(err).NotTo(HaveOccurred())
		defer watcher.Stop()
		seen := slices.Clone(versions)
		for seen[len(seen)-1].ResourceVersion != last {
			var event watch.Event
			Eventually(watcher.ResultChan()).WithPolling(time.Millisecond).Should(Receive(&event))
			Expect(event.Type).To(Equal(watch.Modified))
			seen = append(seen, event.Object.(*infrav1.OpenStackCluster))
		}
		return seen
	}
}

// keepReady returns a function that checks that Ready has not been False meanwhile.
func (f *fixture) keepReady() (check func()) {
	versions := f.recordVersions()
	return func() {
		GinkgoHelper()
		for _, version := range versions() {
			Expect(conditions.IsFalse(version, ready)).To(BeFalseBecause("Ready was False: %s", conditions.GetMessage(version, ready)))
		}
	}
}

func accessEntry(cidr, source string) infrav1.APIAccessEntry {
	return infrav1.APIAccessEntry{CIDR: cidr, Source: source}
}
