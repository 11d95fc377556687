package integration

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

func (f *fixture) owningCluster() *clusterv1.Cluster {
	GinkgoHelper()
	cluster := &clusterv1.Cluster{}
	Expect(k8s.Get(ctx, f.key(), cluster)).To(Succeed())
	return cluster
}

var _ = Describe("The API's endpoint", func() {
	It("can be the user's floating IP, once that is free, and outlives the cluster", func() {
		f := newFixture()
		n := f.addUsersNetwork("theirs", "10.1.0.0/24")
		port := f.cloudCreate(simulator.Port, attrs{"network_id": n.id})
		id := f.cloudCreate(simulator.FloatingIP, attrs{"floating_network_id": cloud.PublicNetworkID(), "port_id": port, "description": "Mine"})
		before := f.Inventory()
		f.Spec.APIServerFloatingIP = f.cloudRead(simulator.FloatingIP, id)["floating_ip_address"].(string)
		f.Spec.Tags = []string{"team-a"}
		Expect(f.create().await(ready, metav1.ConditionFalse, "FloatingIPInUse").Message).To(ContainSubstring(port))
		Expect(f.cloudOnly(simulator.FloatingIP)).To(HaveKeyWithValue("port_id", port))

		f.cloudUpdate(simulator.FloatingIP, id, attrs{"port_id": nil})
		f.await(ready, metav1.ConditionTrue, "")
		Expect(f.get().Spec.ControlPlaneEndpoint).To(Equal(&infrav1.APIEndpoint{Host: f.Spec.APIServerFloatingIP, Port: 6443}))
		Expect(f.admits(alice)).To(BeTrue())
		f.delete()
		Expect(f.Inventory()).To(Equal(before))
	})

	It("is reported when the floating IP that it names is not the project's", func() {
		f := newFixture().withoutLoadBalancer()
		f.Spec.APIServerFloatingIP = "127.0.0.77"
		Expect(f.create().await(ready, metav1.ConditionFalse, "FloatingIPNotFound").Message).To(ContainSubstring("127.0.0.77"))
		Expect(f.Inventory().Of(simulator.FloatingIP)).To(BeEmpty())
	})

	It("reaches Cluster API, and becomes the user's to keep once it is pinned", func() {
		f := newFixture().withoutLoadBalancer().build()
		address := f.cloudOnly(simulator.FloatingIP)["floating_ip_address"].(string)
		Eventually(f.owningCluster).Should(SatisfyAll(
			HaveField("Spec.ControlPlaneEndpoint", clusterv1.APIEndpoint{Host: address, Port: 6443}),
			HaveField("Status.Initialization.InfrastructureProvisioned", HaveValue(BeTrue()))))

		f.edit(func(o *infrav1.OpenStackCluster) { o.Spec.APIServerFloatingIP = address })
		f.delete()
		Expect(f.Inventory()).To(ConsistOf(SatisfyAll(HaveField("Kind", simulator.FloatingIP), HaveField("Description", ""))))
	})

	It("can be a DNS name in front of one floating IP, even if that is given another description", func() {
		f := newFixture()
		endpoint := infrav1.APIEndpoint{Host: "api.localhost", Port: 7443}
		f.Spec.ControlPlaneEndpoint = &endpoint
		Expect(f.build().get().Spec.ControlPlaneEndpoint).To(Equal(&endpoint))
		ip := f.cloudOnly(simulator.FloatingIP)
		Expect(ip).To(HaveKeyWithValue("floating_ip_address", f.status().APIServerLoadBalancer.IP))
		Expect(ip).To(HaveKeyWithValue("port_id", f.LoadBalancers()[0].VIPPortID))
		Expect(f.Listeners()).To(ConsistOf(HaveField("Port", 7443)))

		f.cloudUpdate(simulator.FloatingIP, ip["id"].(string), attrs{"description": "In DNS! " + ip["description"].(string)})
		f.expectRecheckWritesNothing()
		f.delete()
		Expect(f.Inventory()).To(BeEmpty())
	})

	DescribeTable("can be a private address that is chosen",
		func(choose func(*infrav1.OpenStackClusterSpec, string)) {
			f := newFixture()
			address := f.onLoopbackSubnet() + "77"
			choose(&f.Spec, address)
			Expect(f.build().get().Spec.ControlPlaneEndpoint).To(Equal(&infrav1.APIEndpoint{Host: address, Port: 6443}))
			Expect(f.Inventory().Of(simulator.FloatingIP)).To(BeEmpty())
			Expect(f.admits(alice)).To(BeTrue())
			Expect(f.admits(stranger)).To(BeFalse())
		},
		Entry("in apiServerFixedIP", func(s *infrav1.OpenStackClusterSpec, address string) { s.APIServerFixedIP = address }),
		Entry("in controlPlaneEndpoint", func(s *infrav1.OpenStackClusterSpec, address string) {
			s.ControlPlaneEndpoint = &infrav1.APIEndpoint{Host: address}
		}),
	)

	DescribeTable("is waited for when the control plane is hosted",
		func(set func(*fixture)) {
			f := newFixture().withoutLoadBalancer()
			f.Spec.DisableAPIServerFloatingIP = new(true)
			f.create().await(infrav1.APIEndpointReadyCondition, metav1.ConditionFalse, "WaitingForEndpoint")
			Expect(f.status().Initialization).To(BeNil())
			set(f)
			f.await(ready, metav1.ConditionTrue, "")
			Eventually(f.owningCluster).Should(HaveField("Spec.ControlPlaneEndpoint", clusterv1.APIEndpoint{Host: "127.0.0.50", Port: 7443}))
			Expect(f.Inventory().Of(simulator.FloatingIP)).To(BeEmpty())
			Expect(f.LoadBalancers()).To(BeEmpty())
		},
		Entry("and sets apiServerFixedIP and apiServerPort", func(f *fixture) {
			f.edit(func(o *infrav1.OpenStackCluster) {
				o.Spec.APIServerFixedIP, o.Spec.APIServerPort = "127.0.0.50", new(int32(7443))
			})
		}),
		Entry("and sets the Cluster's endpoint", func(f *fixture) {
			cluster := f.owningCluster()
			patch := client.MergeFrom(cluster.DeepCopy())
			cluster.Spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{Host: "127.0.0.50", Port: 7443}
			Expect(k8s.Patch(ctx, cluster, patch)).To(Succeed())
		}),
	)
})
