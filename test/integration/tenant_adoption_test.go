package integration

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/capo"
)

var _ = Describe("A tenant who names somebody's resources for adoption", Label("tenant"), func() {
	beRefused := MatchError(ContainSubstring("RBAC verb adopt"))
	annotating := func(t *tenant, object client.Object, annotations string) error {
		return t.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":`+annotations+`}}`)))
	}

	It("is refused, on a new or an existing cluster or machine", func() {
		t := newFixture().asTenant()
		for _, object := range []client.Object{
			&infrav1.OpenStackCluster{ObjectMeta: t.meta(), Spec: t.Spec}, &infrav1.OpenStackMachine{ObjectMeta: t.meta(), Spec: smallServer()},
		} {
			object.SetAnnotations(map[string]string{infrav1.AdoptAnnotation: "true"})
			Expect(t.Create(ctx, object, client.FieldOwner("clusterctl"))).To(beRefused)
			object.SetAnnotations(nil)
			Expect(t.Create(ctx, object)).To(Succeed())
			Expect(annotating(t, object, `{"`+infrav1.AdoptAnnotation+`":"true"}`)).To(beRefused)
		}
	})

	It("cannot have Cluster API write the annotation, from a template or a ClusterClass", func() {
		f := newFixture()
		clusterAPI := clientOf("system:serviceaccount:capi-system:capi-manager")
		machine := &infrav1.OpenStackMachine{ObjectMeta: f.meta(), Spec: smallServer()}
		Expect(clusterAPI.Create(ctx, machine.DeepCopy(), client.DryRunAll)).To(Succeed())
		machine.Annotations = map[string]string{infrav1.AdoptAnnotation: "true"}
		Expect(clusterAPI.Create(ctx, machine, client.DryRunAll)).To(beRefused)
	})

	It("cannot steer or restart the operator's adoption, and keeps the use of the cluster", func() {
		l := newFixture().leftByCAPO(capo.CloudSpec{})
		t, cluster := l.asTenant(), &infrav1.OpenStackCluster{ObjectMeta: l.meta()}
		storeAsCAPOLeftIt(&infrav1.OpenStackCluster{ObjectMeta: l.meta(), Spec: l.Spec}, "true", infrav1.ClusterFinalizer)
		Expect(annotating(t, cluster, `{"`+infrav1.AdoptAnnotation+`":"{\"loadBalancer\":\"another\"}"}`)).To(beRefused)
		Expect(t.Patch(ctx, cluster, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"identityRef":{"name":"another"}}}`)))).To(beRefused)

		l.createCluster().await(adopted, metav1.ConditionTrue, "")
		l.awaitEnforced()
		Expect(annotating(t, cluster, `{"`+infrav1.AdoptedAnnotation+`":null}`)).To(beRefused)
		Expect(t.Patch(ctx, cluster, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"apiServerLoadBalancer":{"allowedCIDRs":["`+bob+`"]}}}`)))).To(Succeed())
		l.awaitAdmits(bob, true)
	})
})
