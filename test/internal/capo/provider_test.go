package capo

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

func TestStandIn(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	server := &envtest.Environment{BinaryAssetsDirectory: filepath.Join("..", "..", "..", "bin"), ControlPlaneStartTimeout: patience, UseExistingCluster: new(false)}
	server.ControlPlane.GetAPIServer().Configure().Set("service-cluster-ip-range", "127.96.0.0/24")
	config, err := server.Start()
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(server.Stop()).To(Succeed()) })
	g.Expect(InstallClusterAPIKinds(ctx, config)).To(Succeed())
	p, err := Install(ctx, config, V1Beta2)
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(p.Stop)

	f := Fixture{Namespace: "team", Name: "demo", Class: true, AllowedCIDRs: []string{"192.0.2.7"}}
	g.Expect(p.Seed(ctx, f)).To(Succeed())
	g.Expect(p.Seed(ctx, Fixture{Namespace: "team", Name: "plain"})).To(Succeed())
	cluster := func(v Version) *unstructured.Unstructured {
		return newObject(v.apiVersion(), "OpenStackCluster", f, "demo-x7k2p", nil)
	}
	read := func(v Version, path string) (any, error) {
		object := cluster(v)
		err := p.client.Get(ctx, client.ObjectKeyFromObject(object), object)
		return get(object.Object, path), err
	}
	patch := func(object *unstructured.Unstructured, spec string) error {
		return p.client.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`)))
	}

	// It converts.
	g.Expect(read(V1Beta2, "spec.apiServer.managedLoadBalancer.allowedCIDRs")).To(ConsistOf("192.0.2.7"))
	g.Expect(read(V1Beta1, "spec.apiServerLoadBalancer.allowedCIDRs")).To(ConsistOf("192.0.2.7"))
	g.Expect(read(V1Beta2, "spec.apiServer.enableFloatingIP")).To(BeTrue())
	g.Expect(read(V1Beta1, "spec.disableAPIServerFloatingIP")).To(BeFalse())
	g.Expect(read(V1Beta2, "spec.bastion.spec.flavor.filter.name")).To(Equal("m1.small"))
	g.Expect(read(V1Beta1, "spec.bastion.spec.flavor")).To(Equal("m1.small"))
	g.Expect(read(V1Beta2, "status.failureDomains")).To(ConsistOf(HaveKeyWithValue("name", "nova")))
	g.Expect(read(V1Beta1, "status.failureDomains.nova.controlPlane")).To(BeTrue())
	g.Expect(read(V1Beta2, "status.ready")).To(BeNil())
	g.Expect(read(V1Beta1, "status.ready")).To(BeTrue())

	// It prunes, and freezes.
	g.Expect(patch(cluster(V1Beta2), `{"apiServerLoadBalancer": {"enabled": true}}`)).To(Succeed())
	g.Expect(read(V1Beta2, "spec.apiServerLoadBalancer")).To(BeNil())
	g.Expect(patch(cluster(V1Beta2), `{"tags": ["new"]}`)).To(MatchError(ContainSubstring("cannot be modified")))

	// It would destroy a server.
	g.Expect(p.TornDown()).To(BeEmpty())
	g.Expect(p.client.Delete(ctx, newObject(v1alpha1.apiVersion(), "OpenStackServer", f, "demo-bastion", nil))).To(Succeed())
	g.Eventually(p.TornDown, patience, pollInterval).Should(ConsistOf("team/demo-bastion"))

	// Its webhooks follow its Deployment.
	deployment := newObject("apps/v1", "Deployment", Fixture{Namespace: "capo-system"}, "capo-controller-manager", nil)
	write := func() error { return patch(cluster(V1Beta1), `{"identityRef": {"name": "other"}}`) }
	g.Expect(write()).To(Succeed())
	g.Expect(patch(deployment, `{"replicas": 0}`)).To(Succeed())
	g.Eventually(write, patience, pollInterval).Should(MatchError(ContainSubstring("webhook")))
	g.Expect(patch(deployment, `{"replicas": 1}`)).To(Succeed())
	g.Eventually(write, patience, pollInterval).Should(Succeed())
}
