package integration

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/test/internal/capo"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

const adopted = infrav1.AdoptedCondition

// legacy is a fixture whose resources CAPO made.
type legacy struct {
	*fixture
	*capo.Made
}

// leftByCAPO makes the resources, and gives the fixture's spec their endpoint and bastion.
func (f *fixture) leftByCAPO(spec capo.CloudSpec) legacy {
	GinkgoHelper()
	offered, err := lookup.List[flavors.Flavor](ctx, f.Clients().Compute, "flavors/detail", "flavors", nil)
	Expect(err).NotTo(HaveOccurred())
	spec.Namespace, spec.Cluster, spec.ExternalNetworkID, spec.CIDR = f.Namespace, f.Name, cloud.PublicNetworkID(), "10.6.0.0/24"
	spec.ImageID, spec.FlavorID, spec.Tags = f.AddImage(simulator.ImageSpec{Name: "old"}), offered[0].ID, f.Spec.Tags
	if lb := f.Spec.APIServerLoadBalancer; lb.Enabled != nil && *lb.Enabled {
		spec.AllowedCIDRs, spec.Provider = lb.AllowedCIDRs, lb.Provider
	} else {
		spec.NoLoadBalancer = true
	}
	made, err := capo.Build(ctx, f.Clients(), spec)
	Expect(err).NotTo(HaveOccurred())
	f.Spec.ControlPlaneEndpoint = &infrav1.APIEndpoint{Host: made.FloatingIP, Port: 6443}
	if spec.Bastion {
		f.Spec.Bastion = &infrav1.Bastion{Spec: new(smallServer())}
	}
	return legacy{f, made}
}

// storeAsCAPOLeftIt stores an object with CAPO's finalizers and status, and the annotation if it has a value.
func storeAsCAPOLeftIt(object client.Object, annotation string, finalizers ...string) {
	GinkgoHelper()
	object.SetFinalizers(finalizers)
	object.SetAnnotations(map[string]string{clusterv1.ManagedByAnnotation: "capo"}) // Keeps the manager off until it is whole.
	Expect(k8s.Create(ctx, object)).To(Succeed())
	Expect(k8s.Status().Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"status":{"ready":true,"initialization":{"provisioned":true}}}`)))).To(Succeed())
	setAdoption(object, annotation)
}

// setAdoption sets the annotation, or removes it for "".
func setAdoption(object client.Object, value string) {
	GinkgoHelper()
	annotations := attrs{clusterv1.ManagedByAnnotation: nil, infrav1.AdoptAnnotation: value}
	if value == "" {
		annotations[infrav1.AdoptAnnotation] = nil
	}
	patch, err := json.Marshal(attrs{"metadata": attrs{"annotations": annotations}})
	Expect(err).NotTo(HaveOccurred())
	Expect(k8s.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))).To(Succeed())
}

// store stores the OpenStackCluster and its Cluster.
func (l legacy) store(annotation string) legacy {
	GinkgoHelper()
	storeAsCAPOLeftIt(&infrav1.OpenStackCluster{ObjectMeta: l.meta(), Spec: l.Spec}, annotation, infrav1.ClusterFinalizer)
	l.createCluster()
	return l
}

// storeLegacy stores a machine of CAPO's, and its Machine.
func (n *node) storeLegacy(providerID string) *node {
	GinkgoHelper()
	n.Spec.ProviderID = providerID
	storeAsCAPOLeftIt(&infrav1.OpenStackMachine{ObjectMeta: n.meta(), Spec: n.Spec}, "true", infrav1.MachineFinalizer, infrav1.MachineFinalizer+"/ip-claim")
	n.createMachine()
	return n
}

// idsBut returns those of the project's resources, but for some kinds.
func (f *fixture) idsBut(kinds ...simulator.Kind) (ids []string) {
	for _, r := range f.Inventory() {
		if !slices.Contains(kinds, r.Kind) {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// marked returns the IDs of the project's resources that bear any mark.
func (f *fixture) marked() (ids []string) {
	for _, r := range f.Inventory() {
		if strings.Contains(fmt.Sprint(r.Description, r.Tags, f.Fields(r.ID)["metadata"]), "portcullis.v1") {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// expectRefusal waits for adoption to stop, and checks that the cloud has not been written to.
func (l legacy) expectRefusal(reason string, words ...string) {
	GinkgoHelper()
	message := l.await(adopted, metav1.ConditionFalse, reason).Message
	for _, word := range words {
		Expect(message).To(ContainSubstring(word))
	}
	Expect(l.Requests().Writes()).To(BeEmpty())
	Expect(l.condition(clusterv1.ReadyCondition).Status).NotTo(Equal(metav1.ConditionFalse))
}

// holdConnection connects to an echo server through the load balancer, and returns a check that it still answers.
func (l legacy) holdConnection(from string) (check func()) {
	GinkgoHelper()
	backend, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(backend.Close)
	go func() {
		if peer, err := backend.Accept(); err == nil {
			_, _ = io.Copy(peer, peer)
			_ = peer.Close()
		}
	}()
	Expect(l.SetBackend(6443, netip.MustParseAddrPort(backend.Addr().String()))).To(Succeed())
	conn, err := new(net.Dialer).DialTCP(ctx, "tcp", netip.AddrPortFrom(netip.MustParseAddr(from), 0), netip.AddrPortFrom(netip.MustParseAddr(l.FloatingIP), 6443))
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(conn.Close)
	check = func() {
		GinkgoHelper()
		Expect(conn.SetDeadline(time.Now().Add(time.Minute))).To(Succeed())
		Expect(fmt.Fprintln(conn, "still there")).To(BeNumerically(">", 0))
		Expect(bufio.NewReader(conn).ReadString('\n')).To(Equal("still there\n"))
	}
	check()
	Expect(l.SetBackend(6443, netip.AddrPort{})).To(Succeed())
	return check
}
