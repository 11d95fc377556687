package integration

import (
	"net/netip"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

func machineSpec(text string) (spec infrav1.OpenStackMachineSpec) {
	GinkgoHelper()
	Expect(yaml.UnmarshalStrict([]byte(text), &spec)).To(Succeed())
	return spec
}

var _ = Describe("A machine", func() {
	It("waits for its bootstrap data, gets every option of its server, and tells Cluster API", func() {
		f := newFixture().withoutLoadBalancer()
		f.Spec.Tags = []string{"cluster"}
		f.build()
		before := f.Inventory()
		image := f.AddImage(simulator.ImageSpec{Name: "flatcar", Tags: []string{"k8s", "stable"}})
		f.AddImage(simulator.ImageSpec{Name: "flatcar", Tags: []string{"k8s"}})
		f.inNova("os-keypairs", "keypair", attrs{"name": "ops"})
		group := f.inNova("os-server-groups", "server_group", attrs{"name": "apart", "policies": []string{"anti-affinity"}})["id"]

		n := f.worker("w")
		n.Zone, n.UserData, n.Spec = "az2", "", machineSpec(`
flavor: m1.large
image: {filter: {name: flatcar, tags: [stable]}}
identityRef: {name: cloud, cloudName: openstack, region: RegionOne}
sshKeyName: ops
configDrive: true
tags: [machine]
serverMetadata: [{key: team, value: blue}]
serverGroup: {filter: {name: apart}}
schedulerHintAdditionalProperties:
- {name: flag, value: {type: Bool, bool: false}}
- {name: count, value: {type: Number, number: 3}}
- {name: word, value: {type: String, string: near}}
additionalBlockDevices: [{name: scratch, sizeGiB: 1, storage: {type: Local}}]`)
		n.create().await(ready, metav1.ConditionFalse, clusterv1.WaitingForBootstrapDataReason)
		Expect(f.Servers()).To(BeEmpty())
		n.giveBootstrapData("e30=") // Valid base64 already, and still to be encoded.
		n.awaitReady()

		server := n.server()
		Expect(server).To(And(
			HaveField("FlavorName", "m1.large"), HaveField("ImageID", image), HaveField("KeyName", "ops"), HaveField("Zone", "az2"),
			HaveField("ConfigDrive", true), HaveField("UserData", []byte("e30=")), HaveField("Tags", ConsistOf("cluster", "machine")),
			HaveField("Metadata", HaveKeyWithValue("team", "blue")),
			HaveField("Hints", Equal(attrs{"group": group, "flag": false, "count": 3.0, "word": "near"})),
			HaveField("BlockDevices", ContainElement(And(HaveField("Tag", "scratch"), HaveField("Destination", "local"), HaveField("SizeGiB", 1)))),
			HaveField("Ports", ConsistOf(And(HaveField("Name", "w-0"), HaveField("SecurityGroupIDs", ConsistOf(f.status().WorkerSecurityGroup.ID))))),
		))
		machine := &clusterv1.Machine{ObjectMeta: n.meta()}
		Eventually(func(g Gomega) {
			g.Expect(k8s.Get(ctx, client.ObjectKeyFromObject(machine), machine)).To(Succeed())
			g.Expect(machine.Spec.ProviderID).To(Equal("openstack://RegionOne/" + server.ID))
			g.Expect(machine.Status.FailureDomain).To(Equal("az2"))
			g.Expect(machine.Status.Addresses).To(ContainElement(clusterv1.MachineAddress{Type: clusterv1.MachineInternalIP, Address: server.Ports[0].FixedIPs[0].String()}))
		}).Should(Succeed())

		By("deleting it once its image is gone")
		f.RemoveImage(image)
		n.delete()
		Expect(f.Inventory()).To(ConsistOf(append(before, f.Inventory().Of(simulator.ServerGroup)...)))
	})

	It("gets every option of its ports, and follows a change of the address pairs", func() {
		f := newFixture().withoutLoadBalancer()
		f.setSecret(map[string][]byte{"clouds.yaml": f.AddUser(simulator.RoleAdmin, simulator.RoleMember).CloudsYAML()})
		f.Spec.ExternalNetwork = &infrav1.NetworkParam{ID: cloud.PublicNetworkID()}
		storage := f.addUsersNetwork("storage-"+f.Namespace, "10.8.0.0/24")
		extra := f.cloudCreate(simulator.SecurityGroup, attrs{"name": "extra-" + f.Namespace})
		own := f.cloudCreate(simulator.SecurityGroup, attrs{"name": "own"})
		before := f.build().Inventory()

		n := f.worker("w")
		n.Spec = machineSpec(`
flavor: m1.small
image: {filter: {name: tiny}}
trunk: true
tags: [machine]
securityGroups: [{filter: {name: extra-` + f.Namespace + `}}]
ports:
- {description: Primary, tags: [port], allowedAddressPairs: [{ipAddress: 10.6.0.250}], macAddress: "fa:16:3e:00:00:07",
   valueSpecs: [{name: dns, key: dns_name, value: w}]}
- {nameSuffix: storage, trunk: false, fixedIPs: [{subnet: {id: ` + storage.subnetIDs[0] + `}, ipAddress: 10.8.0.77}], securityGroups: [{id: ` + own + `}],
   vnicType: direct, hostID: compute-1, profile: {ovsHWOffload: true, trustedVF: true}, propagateUplinkStatus: true, adminStateUp: false}
- {network: {id: ` + storage.id + `}, trunk: false, disablePortSecurity: true}`)
		ports := n.build().server().Ports
		Expect(n.get().Spec.ProviderID).To(HavePrefix("openstack:///"))
		Expect(ports).To(HaveExactElements(
			And(HaveField("Name", "w-0"), HaveField("Description", MatchRegexp(`^Primary portcullis\.v1=\w+$`)), HaveField("Tags", ConsistOf("machine", "port")),
				HaveField("MACAddress", "fa:16:3e:00:00:07"), HaveField("DNSName", "w"), HaveField("TrunkID", Not(BeEmpty())),
				HaveField("AddressPairs", ConsistOf("10.6.0.250")), HaveField("SecurityGroupIDs", ConsistOf(extra, f.status().WorkerSecurityGroup.ID))),
			And(HaveField("Name", "w-storage"), HaveField("FixedIPs", ConsistOf(netip.MustParseAddr("10.8.0.77"))), HaveField("TrunkID", BeEmpty()),
				HaveField("SecurityGroupIDs", ConsistOf(own)), HaveField("VNICType", "direct"),
				HaveField("Profile", And(HaveKeyWithValue("trusted", true), HaveKeyWithValue("capabilities", ConsistOf("switchdev")))),
				HaveField("PropagateUplinkStatus", true), HaveField("AdminStateUp", false)),
			And(HaveField("NetworkID", storage.id), HaveField("PortSecurity", false), HaveField("SecurityGroupIDs", BeEmpty())),
		))

		// Nova binds the port to the server's host afterwards.
		Expect(f.Requests().Matching("POST", "/ports$")).To(ContainElement(HaveField("Body", ContainSubstring(`"binding:host_id":"compute-1"`))))

		By("keeping a pair that another controller added")
		f.cloudUpdate(simulator.Port, ports[0].ID, attrs{"allowed_address_pairs": []attrs{{"ip_address": "10.6.0.250"}, {"ip_address": "10.244.1.0/24"}}})
		n.edit(func(s *infrav1.OpenStackMachineSpec) {
			s.Ports[0].AllowedAddressPairs = []infrav1.AddressPair{{IPAddress: "10.6.0.251"}}
		})
		n.await(instanceReady, metav1.ConditionTrue, "")
		Expect(n.server().Ports[0].AddressPairs).To(ConsistOf("10.6.0.251", "10.244.1.0/24"))

		n.delete()
		Expect(f.Inventory()).To(ConsistOf(before))
	})

	It("boots from a volume, gets its other volumes, and takes them with it", func() {
		f := newFixture().withoutLoadBalancer().build()
		before := f.Inventory()
		n := f.worker("w")
		n.Zone, n.UserData, n.Spec = "az3", `{"ignition":{"version":"3.4.0"}}`, machineSpec(`
flavor: m1.small
image: {filter: {name: tiny}}
rootVolume: {sizeGiB: 30, type: fast, availabilityZone: {from: Machine}}
additionalBlockDevices: [{name: etcd, sizeGiB: 2, storage: {type: Volume, volume: {availabilityZone: {name: az1}}}}]`)
		server := n.build().server()
		Expect(server.ImageID).To(BeEmpty())
		Expect(string(server.UserData)).To(Equal(n.UserData))
		Expect(server.BlockDevices).To(HaveExactElements(HaveField("BootIndex", 0), HaveField("Tag", "etcd")))
		Expect(f.Volumes()).To(And(HaveEach(HaveField("ServerID", server.ID)), HaveExactElements(
			And(HaveField("Name", "w-root"), HaveField("SizeGiB", 30), HaveField("Type", "fast"), HaveField("Zone", "az3"), HaveField("ImageID", n.get().Status.Resolved.ImageID)),
			And(HaveField("Name", "w-etcd"), HaveField("SizeGiB", 2), HaveField("Zone", "az1"), HaveField("ImageID", BeEmpty())),
		)))
		n.delete()
		Expect(f.Inventory()).To(ConsistOf(before))
	})

	It("has no groups on a network without port security, and gains the managed group when the cluster does", func() {
		f := newFixture().withoutLoadBalancer()
		f.Spec.ManagedSecurityGroups, f.Spec.DisablePortSecurity = nil, new(true)
		plain, secured := f.build().worker("plain"), f.worker("secured")
		secured.Spec.Ports = machineSpec(`ports: [{disablePortSecurity: false}]`).Ports
		plain.create()
		secured.build()
		plain.awaitReady()

		f.edit(func(o *infrav1.OpenStackCluster) { o.Spec.ManagedSecurityGroups = &infrav1.ManagedSecurityGroups{} })
		f.await(infrav1.SecurityGroupsReadyCondition, metav1.ConditionTrue, "")
		Eventually(func() []string { return secured.server().Ports[0].SecurityGroupIDs }).Should(ContainElement(f.status().WorkerSecurityGroup.ID))
		Expect(plain.server().Ports[0].SecurityGroupIDs).To(BeEmpty())
	})

	It("says when ORC is not installed, and then waits for its Image", func() {
		f := newFixture().withoutLoadBalancer().build()
		n := f.worker("w")
		n.Spec.Image = infrav1.ImageParam{ImageRef: &infrav1.ResourceReference{Name: "node"}}
		Expect(n.create().await(instanceReady, metav1.ConditionFalse, "NoMatch").Message).To(ContainSubstring("not installed"))

		apply := func(text string) error {
			object := &unstructured.Unstructured{}
			Expect(yaml.Unmarshal([]byte(text), object)).To(Succeed())
			return k8s.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("spec"))
		}
		Expect(apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: images.openstack.k-orc.cloud}
spec:
  group: openstack.k-orc.cloud
  scope: Namespaced
  names: {kind: Image, plural: images}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`)).To(Succeed())
		id := f.AddImage(simulator.ImageSpec{Name: "uploaded"})
		image := func(available string) string {
			return `{apiVersion: openstack.k-orc.cloud/v1alpha1, kind: Image, metadata: {name: node, namespace: ` + f.Namespace + `},
				status: {id: ` + id + `, conditions: [{type: Available, status: "` + available + `", reason: Progress, message: Uploading}]}}`
		}
		Eventually(apply).WithArguments("# YAML\n" + image("False")).Should(Succeed())
		Eventually(func() string { return n.await(instanceReady, metav1.ConditionFalse, "WaitingForImage").Message }).Should(ContainSubstring("Uploading"))
		Expect(apply("# YAML\n" + image("True"))).To(Succeed())
		n.awaitReady()
		Expect(n.server().ImageID).To(Equal(id))
	})

	It("holds a Secret of its own until it is gone", func() {
		f := newFixture().withoutLoadBalancer().build()
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: "own"}, Data: map[string][]byte{"clouds.yaml": f.AddUser().CloudsYAML()}}
		Expect(k8s.Create(ctx, secret)).To(Succeed())
		n := f.worker("w")
		n.Spec.IdentityRef = &infrav1.OpenStackIdentityReference{Name: "own", CloudName: "openstack"}
		n.build()
		Expect(k8s.Delete(ctx, secret)).To(Succeed())
		n.delete()
		Expect(f.Servers()).To(BeEmpty())
		Eventually(func() error { return k8s.Get(ctx, client.ObjectKeyFromObject(secret), secret) }).Should(MatchError(ContainSubstring("not found")))
	})
})

var _ = Describe("A machine template", func() {
	It("publishes what a machine would be like, with its cluster's credentials", func() {
		f := newFixture().withoutLoadBalancer().create()
		template := &infrav1.OpenStackMachineTemplate{ObjectMeta: f.worker("w").meta()}
		template.Spec.Template.Spec = machineSpec(`{flavor: m1.small, image: {filter: {name: arm}}, rootVolume: {sizeGiB: 50}}`)
		Expect(k8s.Create(ctx, template)).To(Succeed())
		get := func() *infrav1.OpenStackMachineTemplate {
			Expect(k8s.Get(ctx, types.NamespacedName{Namespace: f.Namespace, Name: "w"}, template)).To(Succeed())
			return template
		}
		awaitCondition(get, ready, metav1.ConditionFalse, "NoMatch")
		capacity := template.Status.Capacity
		Expect([]string{capacity.Cpu().String(), capacity.Memory().String(), capacity.StorageEphemeral().String()}).To(Equal([]string{"2", "2Gi", "50Gi"}))

		f.AddImage(simulator.ImageSpec{Name: "arm", Properties: map[string]string{"architecture": "aarch64"}})
		awaitCondition(get, ready, metav1.ConditionTrue, "")
		Expect(template.Status.NodeInfo).To(Equal(&infrav1.NodeInfo{OperatingSystem: "linux", Architecture: "arm64"}))
	})
})
