package e2e

import (
	"fmt"
	"net/netip"
	"slices"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/test/internal/simulator"
	"github.com/portcullis-capi/portcullis/test/internal/workload"
)

// setVariable takes the value in JSON. With none, it drops the variable.
func (t *tenant) setVariable(name, value string) error {
	i := slices.Index(t.read("cluster/demo", "{.spec.topology.variables[*].name}"), name)
	operation := fmt.Sprintf(`{"op": "replace", "path": "/spec/topology/variables/%d/value", "value": %s}`, i, value)
	switch {
	case value == "":
		operation = fmt.Sprintf(`{"op": "remove", "path": "/spec/topology/variables/%d"}`, i)
	case i < 0:
		operation = fmt.Sprintf(`{"op": "add", "path": "/spec/topology/variables/-", "value": {"name": %q, "value": %s}}`, name, value)
	}
	_, err := t.try("patch", "cluster/demo", "--type=json", "--patch", "["+operation+"]")
	return err
}

// change sets a variable, and waits as docs/guides/clusterclass.md says.
func (t *tenant) change(name, value string) {
	GinkgoHelper()
	Expect(t.setVariable(name, value)).To(Succeed())
	t.wait("cluster/demo", "condition=TopologyReconciled")
	t.wait("openstackcluster/demo", "condition="+enforced)
}

var _ = Describe("A cluster made from the shipped ClusterClass", simulated, Ordered, func() {
	var (
		t       *tenant
		cluster *workload.Cluster
		// own is what the listener admits without being asked.
		own, machines []string
	)
	const machineObjects = "machines,machinesets,openstackmachines,openstackmachinetemplates"
	admitted := func() []string { return t.listener().Applied.CIDRs() }
	ownAnd := func(cidrs ...string) OmegaMatcher { return ConsistOf(append(cidrs, own...)) }
	call := func(from string) (string, error) { return cluster.VersionFrom(ctx, netip.MustParseAddr(from)) }
	beTurnedAway := Or(MatchError(syscall.ECONNRESET), MatchError(syscall.EPIPE))
	patchByHand := func() {
		GinkgoHelper()
		wanted := t.infrastructure()
		t.kubectl("patch", "openstackcluster/demo", "--type=merge", "--patch",
			`{"spec": {"apiServerLoadBalancer": {"allowedCIDRs": ["127.0.0.3", "203.0.113.0/24"]}}}`)
		Eventually(t.infrastructure, tenantPatience).Should(And(
			HaveField("Generation", wanted.Generation+2), HaveField("Spec", BeComparableTo(wanted.Spec))))
		t.wait("openstackcluster/demo", "condition="+enforced)
	}

	BeforeAll(func() {
		t = newTenant("topology")
		cluster = t.create("topology", "WORKER_MACHINE_COUNT=1",
			"OPENSTACK_API_SERVER_ALLOWED_CIDRS=[127.0.0.2]", "OPENSTACK_API_SERVER_RESTRICTED=true")
		own = []string{managementCIDR, "10.6.0.0/24", t.infrastructure().Status.DiscoveredRouterIPs[0] + "/32"}
	})

	It("runs its machines, and answers only the listed client", func() {
		t.waitForMachines(2)
		machines = t.read(machineObjects, "{.items[*].metadata.uid}")
		Expect(admitted()).To(ownAnd("127.0.0.2/32"))
		Expect(call("127.0.0.2")).To(HavePrefix("v1."))
		_, err := call("127.0.0.3")
		Expect(err).To(beTurnedAway)
	})

	It("refuses a bad value on the Cluster itself", func() {
		Expect(t.setVariable("allowedCIDRs", `["127.0.0.2", "192.168.10/24"]`)).To(MatchError(And(
			ContainSubstring("192.168.10/24"), ContainSubstring("not an address or CIDR"))))
		Expect(t.setVariable("allowedCIDRs", `"127.0.0.2,127.0.0.3"`)).To(MatchError(ContainSubstring("must be of type array")))
		Expect(t.setVariable("nodeCIDR", `"10.7.0.0/24"`)).To(MatchError(ContainSubstring("cannot be changed")))
	})

	It("takes an added range to the listener", func() {
		t.change("allowedCIDRs", `["127.0.0.2", "127.0.0.3", "198.51.100.7/24", "2001:db8::/48"]`)
		Expect(admitted()).To(ownAnd("127.0.0.2/32", "127.0.0.3/32", "198.51.100.0/24"))
		Expect(call("127.0.0.3")).To(HavePrefix("v1."))
	})

	It("takes a removed range off the listener", func() {
		t.change("allowedCIDRs", `["127.0.0.3"]`)
		Expect(admitted()).To(ownAnd("127.0.0.3/32"))
		_, err := call("127.0.0.2")
		Expect(err).To(beTurnedAway)
	})

	It("undoes a range that is patched in by hand", func() {
		patchByHand()
		Expect(admitted()).To(ownAnd("127.0.0.3/32"))
	})

	DescribeTable("stays shut, even to a patch by hand,",
		func(value string) {
			t.change("allowedCIDRs", `["127.0.0.3"]`)
			t.change("allowedCIDRs", value)
			Expect(admitted()).To(ownAnd())
			patchByHand()
			Expect(admitted()).To(ownAnd())
			Expect(t.listener().History.EverOpen()).To(BeFalse())
		},
		Entry("when the variable is emptied", "[]"),
		Entry("when the variable is dropped", ""),
	)

	It("opens only once restricted is false too", func() {
		Expect(t.setVariable("restricted", "false")).To(Succeed())
		t.wait("openstackcluster/demo", `jsonpath={.status.conditions[?(@.type=="APIAccessEnforced")].reason}=Open`)
		Expect(call("127.0.0.9")).To(HavePrefix("v1."))

		t.change("allowedCIDRs", `["127.0.0.2"]`)
		Expect(admitted()).To(ownAnd("127.0.0.2/32"))
	})

	It("gets the gateway from a variable, and from nowhere else", func() {
		gateway := func() []string {
			return t.read("openstackcluster/demo", "{.spec.gateway.enabled} {.spec.gateway.allowedCIDRs[*]}")
		}
		Expect(t.setVariable("gateway", `{"enabled": true}`)).To(MatchError(ContainSubstring("needs a list of its own")))
		Expect(t.setVariable("gateway", `{"enabled": false, "allowedCidrs": ["127.0.0.4"]}`)).To(MatchError(ContainSubstring("allowedCidrs")))
		t.change("gateway", `{"enabled": true, "allowedCIDRs": ["127.0.0.4"]}`)
		Expect(gateway()).To(HaveExactElements("true", "127.0.0.4"))

		t.change("gateway", "")
		t.kubectl("patch", "openstackcluster/demo", "--type=merge", "--patch", `{"spec": {"gateway": {"enabled": true, "allowedCIDRs": ["127.0.0.5"]}}}`)
		Eventually(gateway, tenantPatience).Should(HaveExactElements("false"))
	})

	It("gets a bastion from a variable, and loses it again", func() {
		t.change("bastion", `{"flavor": "m1.large"}`)
		t.wait("openstackcluster/demo", "condition=BastionReady")
		infrastructure := t.infrastructure()
		Expect(infrastructure.Spec.Bastion.Spec).To(And(HaveField("Flavor", "m1.large"), HaveField("Image.Filter.Name", "tiny")))
		Eventually(admitted, tenantPatience).Should(ContainElement(infrastructure.Status.Bastion.FloatingIP + "/32"))

		t.change("bastion", `{"enabled": false}`)
		t.wait("openstackcluster/demo", "condition=BastionReady")
		Eventually(admitted, tenantPatience).Should(ownAnd("127.0.0.2/32"))
		t.wait("openstackcluster/demo", "condition="+enforced)
	})

	It("has rolled no machine, and its generation stays still", func() {
		generation := t.infrastructure().Generation
		t.project.ResetRequests()
		// Each edit of the Cluster has the topology controller compare everything again.
		Consistently(func() int64 {
			t.kubectl("annotate", "cluster/demo", "--overwrite", "example.com/touched="+time.Now().Format(time.RFC3339Nano))
			return t.infrastructure().Generation
		}, 5*time.Second, time.Second).Should(Equal(generation))
		Expect(t.project.Requests().Writes()).To(BeEmpty())
		Expect(t.read(machineObjects, "{.items[*].metadata.uid}")).To(ConsistOf(machines))
	})

	It("rolls the workers, and them alone, when their machine template changes", func() {
		servers := func() simulator.Inventory { return t.project.Inventory().Of(simulator.Server) }
		old := servers()
		Expect(old).To(HaveLen(2))
		controlPlane := t.kubectl("get", "openstackmachines", "--selector=cluster.x-k8s.io/control-plane", "--output=jsonpath={.items[*].status.instanceID}")

		t.change("workerFlavor", `"m1.large"`)
		Eventually(servers, tenantPatience).Should(ConsistOf(And(BeElementOf(old), HaveField("ID", controlPlane)), Not(BeElementOf(old))), t.conditions)
		t.waitForMachines(2)
		Expect(t.read("openstackmachines", "{.items[*].spec.flavor}")).To(ConsistOf("m1.small", "m1.large"))
	})

	It("leaves nothing in the cloud", func() {
		t.deleteCluster()
	})
})
