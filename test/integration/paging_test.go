package integration

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// addLookAlike builds a load balancer with the names and ports that the cluster's
// has, and an open list. It returns the IDs of its parts, its own first.
func (f *fixture) addLookAlike(subnetID string, tags ...string) []string {
	GinkgoHelper()
	name := "k8s-clusterapi-cluster-" + f.Namespace + "-" + f.Name + "-kubeapi"
	create := func(kind simulator.Kind, suffix string, fields attrs) string {
		GinkgoHelper()
		fields["name"], fields["tags"] = name+suffix, append([]string{}, tags...)
		return f.cloudCreate(kind, fields)
	}
	balancer := create(simulator.LoadBalancer, "", attrs{"vip_subnet_id": subnetID})
	ids := []string{balancer}
	for suffix, port := range map[string]int{"-6443": 6443, "-8132": 8132} {
		listener := create(simulator.Listener, suffix, attrs{"loadbalancer_id": balancer, "protocol": "TCP", "protocol_port": port})
		ids = append(ids, listener, create(simulator.Pool, suffix, attrs{"listener_id": listener, "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN"}))
	}
	return ids
}

var _ = Describe("A cloud that lists one item a page", func() {
	It("has no look-alike taken for the cluster's own, though Octavia's links drop the filters", func() {
		paged, err := simulator.Start(simulator.Options{PageSize: 1})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(paged.Close)
		f := newFixtureIn(paged.NewProject(), "").holdToPromise()
		network := f.cloudCreate(simulator.Network, attrs{"name": "theirs"})
		subnet := f.cloudCreate(simulator.Subnet, attrs{"network_id": network, "cidr": "10.7.0.0/24", "ip_version": 4})
		before := f.Inventory()
		anotherMark := "portcullis.v1=" + strings.Repeat("0", 32)

		By("building with a look-alike on the first page, and one on the last")
		older := f.addLookAlike(subnet, anotherMark)
		f.create()
		// Pages are by age, so the cluster's listener and pool must come first.
		Eventually(func() simulator.Inventory { return f.Inventory().Of(simulator.Pool) }).Should(HaveLen(3))
		newer := f.addLookAlike(subnet)
		f.await(ready, metav1.ConditionTrue, "")
		first, second := f.controlPlane("first").create(), f.controlPlane("second").build()
		first.awaitReady()

		By("adding a port that only the look-alikes have, changing the list, and losing status")
		f.editLoadBalancer(func(lb *infrav1.APIServerLoadBalancer) {
			lb.AllowedCIDRs, lb.AdditionalPorts = []string{bob}, []int32{8132}
		})
		f.awaitEnforced()
		f.patchStatus("null")
		f.awaitEnforced()
		Eventually(func() []simulator.ListenerState { return f.LoadBalancers()[1].Listeners }).Should(And(HaveLen(2), HaveEach(
			HaveField("Members", ConsistOf(HaveField("Address.Addr()", first.address(0).Addr()), HaveField("Address.Addr()", second.address(0).Addr()))))))
		Expect(f.admitsOn(bob, 8132)).To(BeTrue())
		Expect(f.admitsOn(alice, 8132)).To(BeFalse())
		Expect(f.admits(alice)).To(BeFalse())
		for kind, count := range map[simulator.Kind]int{simulator.LoadBalancer: 3, simulator.Pool: 6, simulator.HealthMonitor: 2, simulator.FloatingIP: 1} {
			Expect(f.Inventory().Of(kind)).To(HaveLen(count), "%s", kind)
		}

		By("taking the port away, and deleting")
		f.editLoadBalancer(func(lb *infrav1.APIServerLoadBalancer) { lb.AdditionalPorts = nil })
		Eventually(func() simulator.Inventory { return f.Inventory().Of(simulator.Pool) }).Should(HaveLen(5))
		f.delete()

		for _, path := range []string{"/loadbalancers$", "/listeners$", "/pools$"} {
			Expect(f.Requests().Matching("GET", path)).To(ContainElement(HaveField("Query", MatchRegexp(`^limit=1&marker=[^&]+$`))), path)
		}
		for _, theirs := range [][]string{older, newer} {
			Expect(f.Requests().Writes()).NotTo(ContainElement(HaveField("String()", MatchRegexp(strings.Join(theirs, "|")))))
			f.cloudDelete(simulator.LoadBalancer, theirs[0])
		}
		Eventually(f.Inventory).Should(ConsistOf(before))
	})
})
