package integration

import (
	"net/netip"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

const instanceReady = infrav1.InstanceReadyCondition

// node is one machine of a fixture's cluster. Change its fields, then call create.
type node struct {
	f            *fixture
	Name, Zone   string
	ControlPlane bool
	UserData     string
	Spec         infrav1.OpenStackMachineSpec
}

func smallServer() infrav1.OpenStackMachineSpec {
	return infrav1.OpenStackMachineSpec{Flavor: "m1.small", Image: imageNamed("tiny")}
}

func imageNamed(name string) infrav1.ImageParam {
	return infrav1.ImageParam{Filter: &infrav1.ImageFilter{Name: name}}
}

func (f *fixture) worker(name string) *node {
	return &node{f: f, Name: name, UserData: "#cloud-config\n", Spec: smallServer()}
}

func (f *fixture) controlPlane(name string) *node {
	n := f.worker(name)
	n.ControlPlane = true
	return n
}

func (n *node) meta() metav1.ObjectMeta {
	labels := map[string]string{clusterv1.ClusterNameLabel: n.f.Name}
	if n.ControlPlane {
		labels[clusterv1.MachineControlPlaneLabel] = ""
	}
	return metav1.ObjectMeta{Namespace: n.f.Namespace, Name: n.Name, Labels: labels}
}

// create stores the Machine, the OpenStackMachine and, unless there is none, the bootstrap data.
func (n *node) create() *node {
	GinkgoHelper()
	if n.UserData != "" {
		n.giveBootstrapData(n.UserData)
	}
	Expect(k8s.Create(ctx, &infrav1.OpenStackMachine{ObjectMeta: n.meta(), Spec: n.Spec})).To(Succeed())
	return n.createMachine()
}

func (n *node) createMachine() *node {
	GinkgoHelper()
	Expect(k8s.Create(ctx, &clusterv1.Machine{ObjectMeta: n.meta(), Spec: clusterv1.MachineSpec{
		ClusterName: n.f.Name, FailureDomain: n.Zone, Bootstrap: clusterv1.Bootstrap{DataSecretName: &n.Name},
		InfrastructureRef: clusterv1.ContractVersionedObjectReference{APIGroup: infrav1.GroupVersion.Group, Kind: "OpenStackMachine", Name: n.Name},
	}})).To(Succeed())
	return n
}

func (n *node) giveBootstrapData(data string) {
	GinkgoHelper()
	Expect(k8s.Create(ctx, &corev1.Secret{ObjectMeta: n.meta(), StringData: map[string]string{"value": data}})).To(Succeed())
}

func (n *node) build() *node {
	GinkgoHelper()
	n.create().awaitReady()
	return n
}

func (n *node) awaitReady() {
	GinkgoHelper()
	n.await(ready, metav1.ConditionTrue, "")
}

func (n *node) get() *infrav1.OpenStackMachine {
	GinkgoHelper()
	object := &infrav1.OpenStackMachine{ObjectMeta: n.meta()}
	Expect(k8s.Get(ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
	return object
}

func (n *node) await(conditionType string, status metav1.ConditionStatus, reason string) metav1.Condition {
	GinkgoHelper()
	return awaitCondition(n.get, conditionType, status, reason)
}

func (n *node) edit(change func(*infrav1.OpenStackMachineSpec)) {
	GinkgoHelper()
	object := n.get()
	patch := client.MergeFrom(object.DeepCopy())
	change(&object.Spec)
	Expect(k8s.Patch(ctx, object, patch)).To(Succeed())
}

func (n *node) eraseStatus() {
	GinkgoHelper()
	Expect(k8s.Status().Patch(ctx, n.get(), client.RawPatch(types.MergePatchType, []byte(`{"status":null}`)))).To(Succeed())
}

func (n *node) startDeleting() {
	GinkgoHelper()
	Expect(k8s.Delete(ctx, &clusterv1.Machine{ObjectMeta: n.meta()})).To(Succeed())
}

func (n *node) awaitGone() {
	GinkgoHelper()
	Eventually(func() error {
		return k8s.Get(ctx, client.ObjectKey{Namespace: n.f.Namespace, Name: n.Name}, &infrav1.OpenStackMachine{})
	}).Should(MatchError(apierrors.IsNotFound, "not found"))
}

func (n *node) delete() {
	GinkgoHelper()
	n.startDeleting()
	n.awaitGone()
}

func (n *node) server() simulator.ServerState {
	GinkgoHelper()
	return n.f.serverNamed(n.Name)
}

func (n *node) floatingIPs() []netip.Addr { return n.server().Ports[0].FloatingIPs }

// address is where the load balancer should reach the machine on a port.
func (n *node) address(port uint16) netip.AddrPort {
	return netip.AddrPortFrom(n.server().Ports[0].FixedIPs[0], port)
}

func (f *fixture) serverNamed(name string) simulator.ServerState {
	GinkgoHelper()
	servers := slices.DeleteFunc(f.Servers(), func(s simulator.ServerState) bool { return s.Name != name })
	Expect(servers).To(HaveLen(1))
	return servers[0]
}

func (f *fixture) addUsersFloatingIP() string {
	GinkgoHelper()
	id := f.cloudCreate(simulator.FloatingIP, attrs{"floating_network_id": cloud.PublicNetworkID()})
	return f.cloudRead(simulator.FloatingIP, id)["floating_ip_address"].(string)
}

// inNova is a request to Nova by the cluster's own user.
func (f *fixture) inNova(path, kind string, fields attrs) attrs {
	GinkgoHelper()
	var reply map[string]attrs
	nova := f.Clients().Compute
	_, err := nova.Post(ctx, nova.ServiceURL(path), attrs{kind: fields}, &reply, &gophercloud.RequestOpts{OkCodes: []int{200, 201}}) //nolint:bodyclose // Gophercloud closes it.
	Expect(err).NotTo(HaveOccurred())
	return reply[kind]
}
