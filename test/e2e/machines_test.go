package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// flavorAndImage is the part of a machine's spec that depends on the cloud.
func flavorAndImage() string {
	return fmt.Sprintf("flavor: %q, image: {filter: {name: %q}}",
		cmp.Or(os.Getenv("OPENSTACK_NODE_MACHINE_FLAVOR"), "m1.small"), cmp.Or(os.Getenv("OPENSTACK_IMAGE_NAME"), "tiny"))
}

// createMachine makes a Machine with bootstrap data of its own, so that nothing dials the cluster.
func (u user) createMachine(name, labels, spec string) {
	GinkgoHelper()
	u.apply(fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: %[1]s}
stringData: {value: "#cloud-config\n"}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: OpenStackMachine
metadata: {name: %[1]s}
spec: {%[3]s}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {name: %[1]s, labels: {%[2]s}}
spec:
  clusterName: demo
  failureDomain: %[4]s
  bootstrap: {dataSecretName: %[1]s}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: OpenStackMachine, name: %[1]s}
`, name, labels, spec, u.cluster().Status.FailureDomains[0].Name))
}

func (u user) readyMachine(name string) (machine infrav1.OpenStackMachine) {
	GinkgoHelper()
	get := func() string { return u.kubectl("get", "openstackmachine", name, "--output=json") }
	_, err := mgmt.Kubectl(ctx, "--namespace", u.namespace, "wait", "openstackmachine/"+name, "--for=condition=Ready", "--timeout=5m")
	Expect(err).NotTo(HaveOccurred(), get)
	Expect(json.Unmarshal([]byte(get()), &machine)).To(Succeed())
	return machine
}

var _ = Describe("A cluster with machines and a bastion", Ordered, func() {
	var u user
	var controlPlane, worker string
	members := func() []resource {
		return list(cloud.octavia, "lbaas/pools/"+u.cluster().Status.APIServerLoadBalancer.Pools[0].ID+"/members")
	}
	listed := func() []string {
		return cloud.listeners(u.cluster().Status.APIServerLoadBalancer.ID)[6443].AllowedCIDRs
	}
	sshSources := func() (sources []any) {
		for _, rule := range list(cloud.neutron, "security-group-rules?direction=ingress&security_group_id="+u.cluster().Status.BastionSecurityGroup.ID) {
			sources = append(sources, rule["remote_ip_prefix"])
		}
		return sources
	}

	BeforeAll(func() {
		u = newUser()
		controlPlane, worker = u.namespace+"-cp", u.namespace+"-w"
		u.createCluster(`
  managedSubnets: [{cidr: 10.6.0.0/24}]
  managedSecurityGroups: {}
  tags: [e2e]
  apiServerLoadBalancer: {enabled: true, allowedCIDRs: [192.0.2.7]}
  bastion: {spec: {%s}}
`, flavorAndImage())
		u.wait("Ready")
		u.createMachine(controlPlane, `cluster.x-k8s.io/control-plane: ""`, flavorAndImage()+`,
  rootVolume: {sizeGiB: 20}, additionalBlockDevices: [{name: etcd, sizeGiB: 1, storage: {type: Volume}}]`)
		u.createMachine(worker, ``, flavorAndImage()+`, trunk: true, configDrive: true, serverMetadata: [{key: team, value: blue}],
  ports: [{description: Mine, allowedAddressPairs: [{ipAddress: 10.6.0.250}]}, {nameSuffix: bare, trunk: false, disablePortSecurity: true}]`)
	})

	It("boots the control plane from a volume, and puts it in the pool", func() {
		machine := u.readyMachine(controlPlane)
		Expect(machine.Spec.ProviderID).To(Equal("openstack:///" + machine.Status.InstanceID))
		Expect(members()).To(ConsistOf(HaveKeyWithValue("address", machine.Status.Addresses[0].Address)))
		Expect(cloud.mentioning(controlPlane)).To(ContainElements(
			And(HaveKeyWithValue("name", controlPlane), HaveKeyWithValue("status", "ACTIVE")),
			And(HaveKeyWithValue("name", controlPlane+"-root"), HaveKeyWithValue("status", "in-use"), HaveKeyWithValue("bootable", "true")),
			And(HaveKeyWithValue("name", controlPlane+"-etcd"), HaveKeyWithValue("status", "in-use")),
		))
	})

	It("gives a worker its ports and trunk, and follows a change of the address pairs", func() {
		machine := u.readyMachine(worker)
		Expect(unwrap[resource](call(cloud.nova, http.MethodGet, "servers/"+machine.Status.InstanceID, nil))).To(HaveKeyWithValue("metadata", HaveKeyWithValue("team", "blue")))
		Expect(list(cloud.neutron, "trunks?port_id="+machine.Status.Resources.Ports[0].ID)).To(HaveLen(1))
		u.kubectl("patch", "openstackmachine", worker, "--type=json", "--patch", `[{"op":"replace","path":"/spec/ports/0/allowedAddressPairs/0/ipAddress","value":"10.6.0.251"}]`)
		Eventually(func() []resource { return list(cloud.neutron, "ports?device_id="+machine.Status.InstanceID) }).Should(ConsistOf(
			HaveKeyWithValue("allowed_address_pairs", ConsistOf(HaveKeyWithValue("ip_address", "10.6.0.251"))),
			HaveKeyWithValue("port_security_enabled", false),
		))
	})

	It("admits the bastion to the API, and the API's clients to the bastion", func() {
		u.wait("BastionReady")
		bastion := u.cluster().Status.Bastion
		u.patch(`{"apiServerLoadBalancer":{"allowedCIDRs":["192.0.2.8"]}}`)
		u.wait(enforced)
		u.wait("BastionReady")
		Expect(listed()).To(ContainElements(bastion.FloatingIP+"/32", bastion.IP+"/32", "192.0.2.8/32"))
		Expect(sshSources()).To(ConsistOf(listed()))
	})

	It("replaces the bastion under the same address, and removes it", func() {
		before := u.cluster().Status.Bastion
		u.patch(`{"bastion":{"spec":{"configDrive":true}}}`)
		u.wait("BastionReady")
		Expect(u.cluster().Status.Bastion).To(And(HaveField("ID", Not(Equal(before.ID))), HaveField("FloatingIP", before.FloatingIP)))

		u.patch(`{"bastion":null}`)
		u.wait("BastionReady")
		Expect(listed()).NotTo(ContainElement(before.FloatingIP + "/32"))
		Expect(list(cloud.neutron, "floatingips?floating_ip_address="+before.FloatingIP)).To(BeEmpty())
	})

	It("leaves no member, port, trunk or volume behind", func() {
		u.kubectl("delete", "machine", controlPlane, "--timeout=10m")
		Expect(members()).To(BeEmpty())
		Expect(cloud.mentioning(controlPlane)).To(BeEmpty())
		u.deleteClusters()
		Expect(cloud.mentioning(u.namespace)).To(BeEmpty())
	})
})
