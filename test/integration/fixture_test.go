package integration

import (
	"fmt"
	"net/netip"
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/yaml"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/conflict"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// Addresses that specs connect from.
const (
	alice    = "127.0.0.2"
	bob      = "127.0.0.3"
	stranger = "127.0.0.9"
)

const (
	secretName = "cloud"
	enforced   = infrav1.APIAccessEnforcedCondition
	ready      = clusterv1.ReadyCondition
)

// fixture is one cluster of one spec. Change Spec, then call create.
type fixture struct {
	*simulator.Project
	Namespace, Name string
	Spec            infrav1.OpenStackClusterSpec
}

// newFixture makes a namespace, a project of the suite's cloud, and their Secret.
func newFixture() *fixture { return newFixtureIn(cloud.NewProject(), "") }

// newFixtureIn takes a project, and a name for the namespace unless any will do.
func newFixtureIn(project *simulator.Project, namespace string) *fixture {
	GinkgoHelper()
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace, GenerateName: "spec-"}}
	Expect(k8s.Create(ctx, ns)).To(Succeed())
	f := &fixture{Project: project, Namespace: ns.Name, Name: "demo", Spec: infrav1.OpenStackClusterSpec{
		IdentityRef:           infrav1.OpenStackIdentityReference{Name: secretName, CloudName: "openstack"},
		ManagedSubnets:        []infrav1.SubnetSpec{{CIDR: "10.6.0.0/24"}},
		ManagedSecurityGroups: &infrav1.ManagedSecurityGroups{},
		APIServerLoadBalancer: &infrav1.APIServerLoadBalancer{Enabled: new(true), AllowedCIDRs: []string{alice}},
	}}
	f.setSecret(map[string][]byte{"clouds.yaml": project.CloudsYAML()})
	return f
}

func (f *fixture) key() client.ObjectKey {
	return client.ObjectKey{Namespace: f.Namespace, Name: f.Name}
}

func (f *fixture) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: f.Namespace, Name: f.Name}
}

func (f *fixture) setSecret(data map[string][]byte) {
	GinkgoHelper()
	Expect(conflict.Retry(ctx, func() error {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: secretName}}
		_, err := controllerutil.CreateOrUpdate(ctx, k8s, secret, func() error { secret.Data = data; return nil })
		return err
	})).To(Succeed())
}

// create stores the OpenStackCluster and its Cluster. When the spec ends they
// are paused, so that they cost the specs that follow nothing.
func (f *fixture) create() *fixture {
	GinkgoHelper()
	Expect(k8s.Create(ctx, &infrav1.OpenStackCluster{ObjectMeta: f.meta(), Spec: f.Spec})).To(Succeed())
	return f.createCluster()
}

func (f *fixture) createCluster() *fixture {
	GinkgoHelper()
	Expect(k8s.Create(ctx, &clusterv1.Cluster{ObjectMeta: f.meta(), Spec: clusterv1.ClusterSpec{
		InfrastructureRef: clusterv1.ContractVersionedObjectReference{APIGroup: infrav1.GroupVersion.Group, Kind: "OpenStackCluster", Name: f.Name},
	}})).To(Succeed())
	DeferCleanup(func() {
		if object := (&infrav1.OpenStackCluster{}); CurrentSpecReport().Failed() && k8s.Get(ctx, f.key(), object) == nil {
			status, _ := yaml.Marshal(object.Status)
			GinkgoWriter.Printf("Status of %s:\n%s\nThe last requests:\n", f.key(), status)
			requests := f.Requests()
			for _, r := range requests[max(0, len(requests)-15):] {
				GinkgoWriter.Println(r.Method, r.Path, r.Status)
			}
		}
		Expect(client.IgnoreNotFound(f.patchPaused(true))).To(Succeed())
	})
	return f
}

// build creates the cluster, and waits until it is Ready.
func (f *fixture) build() *fixture {
	GinkgoHelper()
	f.create().await(ready, metav1.ConditionTrue, "")
	return f
}

func (f *fixture) get() *infrav1.OpenStackCluster {
	GinkgoHelper()
	object := &infrav1.OpenStackCluster{}
	Expect(k8s.Get(ctx, f.key(), object)).To(Succeed())
	return object
}

func (f *fixture) status() infrav1.OpenStackClusterStatus {
	GinkgoHelper()
	return f.get().Status
}

func (f *fixture) edit(change func(*infrav1.OpenStackCluster)) {
	GinkgoHelper()
	object := f.get()
	patch := client.MergeFrom(object.DeepCopy())
	change(object)
	Expect(k8s.Patch(ctx, object, patch)).To(Succeed())
}

// allow replaces the list, and does not wait.
func (f *fixture) allow(cidrs ...string) {
	GinkgoHelper()
	f.edit(func(o *infrav1.OpenStackCluster) { o.Spec.APIServerLoadBalancer.AllowedCIDRs = cidrs })
}

// patchStatus applies a JSON merge patch to status; "null" erases it, as a move does.
func (f *fixture) patchStatus(patch string) {
	GinkgoHelper()
	Expect(k8s.Status().Patch(ctx, f.get(), client.RawPatch(types.MergePatchType, []byte(`{"status":`+patch+`}`)))).To(Succeed())
}

// condition returns a condition if it is about the present spec, else the zero one.
func (f *fixture) condition(conditionType string) metav1.Condition {
	GinkgoHelper()
	return currentCondition(f.get(), conditionType)
}

type conditioned interface {
	client.Object
	conditions.Getter
}

func currentCondition(object conditioned, conditionType string) metav1.Condition {
	if c := conditions.Get(object, conditionType); c != nil && c.ObservedGeneration == object.GetGeneration() {
		return *c
	}
	return metav1.Condition{}
}

// await waits for a condition about the present spec, with any reason if none is given.
func (f *fixture) await(conditionType string, status metav1.ConditionStatus, reason string) metav1.Condition {
	GinkgoHelper()
	return awaitCondition(f.get, conditionType, status, reason)
}

func awaitCondition[T conditioned](get func() T, conditionType string, status metav1.ConditionStatus, reason string) (found metav1.Condition) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		found = currentCondition(get(), conditionType)
		g.Expect(found.Status == status && (reason == "" || found.Reason == reason)).To(BeTrueBecause(
			"%s should be %s %s, but is %q %s: %s", conditionType, status, reason, found.Status, found.Reason, found.Message))
	}).Should(Succeed())
	return found
}

func (f *fixture) patchPaused(paused bool) error {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"paused":%t}}`, paused))
	return k8s.Patch(ctx, &clusterv1.Cluster{ObjectMeta: f.meta()}, patch)
}

// pause sets the Cluster's spec.paused, and waits until the provider has seen it.
func (f *fixture) pause(paused bool) {
	GinkgoHelper()
	Expect(f.patchPaused(paused)).To(Succeed())
	f.await(clusterv1.PausedCondition, map[bool]metav1.ConditionStatus{true: metav1.ConditionTrue, false: metav1.ConditionFalse}[paused], "")
}

// recheck has everything checked against the cloud, as the sync period does.
func (f *fixture) recheck() {
	GinkgoHelper()
	f.pause(true)
	f.pause(false)
}

// startDeleting deletes the Cluster, and does not wait.
func (f *fixture) startDeleting() {
	GinkgoHelper()
	Expect(k8s.Delete(ctx, &clusterv1.Cluster{ObjectMeta: f.meta()})).To(Succeed())
}

func (f *fixture) awaitGone() {
	GinkgoHelper()
	Eventually(func() error { return k8s.Get(ctx, f.key(), &infrav1.OpenStackCluster{}) }).Should(MatchError(apierrors.IsNotFound, "not found"))
}

func (f *fixture) delete() {
	GinkgoHelper()
	f.startDeleting()
	f.awaitGone()
}

// admits makes a real connection to the API's endpoint.
func (f *fixture) admits(from string) bool {
	GinkgoHelper()
	return f.admitsOn(from, int(f.get().Spec.ControlPlaneEndpoint.Port))
}

func (f *fixture) admitsOn(from string, port int) bool {
	GinkgoHelper()
	to := netip.AddrPortFrom(netip.MustParseAddr(f.get().Spec.ControlPlaneEndpoint.Host), uint16(port)) //nolint:gosec // A port fits.
	admitted, err := simulator.Probe(ctx, netip.MustParseAddr(from), to)
	Expect(err).NotTo(HaveOccurred())
	return admitted
}

// events returns the namespace's events, each as "Type Reason: note".
func (f *fixture) events() []string {
	GinkgoHelper()
	list := &eventsv1.EventList{}
	Expect(k8s.List(ctx, list, client.InNamespace(f.Namespace))).To(Succeed())
	var lines []string
	for _, event := range list.Items {
		lines = append(lines, fmt.Sprintf("%s %s: %s", event.Type, event.Reason, event.Note))
	}
	return lines
}

// kubectl runs the real one in the namespace, and returns all that it printed.
func (f *fixture) kubectl(args ...string) (string, error) {
	args = append([]string{"--kubeconfig", kubeconfig, "--cache-dir", GinkgoT().TempDir(), "--namespace", f.Namespace}, args...)
	output, err := exec.CommandContext(ctx, "../../bin/kubectl", args...).CombinedOutput() //nolint:gosec // The spec's own arguments.
	return string(output), err
}
