package allowlist

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	"github.com/portcullis-capi/portcullis/controllers/internal/carrier"
)

var officeKey = client.ObjectKey{Namespace: "team", Name: "office"}

// management is a management cluster, as its carrier controller sees it.
type management struct {
	*CarrierReconciler
	t *testing.T
}

func newManagement(t *testing.T) management {
	t.Helper()
	scheme := runtime.NewScheme()
	NewWithT(t).Expect(errors.Join(infrav1alpha1.AddToScheme(scheme), clusterv1.AddToScheme(scheme))).To(Succeed())
	k8s := fake.NewClientBuilder().WithScheme(scheme).WithInterceptorFuncs(interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, object client.Object, options ...client.CreateOption) error {
			object.SetUID(uuid.NewUUID())
			object.SetResourceVersion("")
			return c.Create(ctx, object, options...)
		},
	}).Build()
	return management{&CarrierReconciler{Client: k8s, Live: k8s}, t}
}

// settle creates some objects, and reconciles. It returns the list and its carrier, which are empty if they do not exist.
func (m management) settle(created ...client.Object) (*infrav1alpha1.OpenStackAllowList, *unstructured.Unstructured) {
	m.t.Helper()
	g, ctx, list, copied := NewWithT(m.t), m.t.Context(), &infrav1alpha1.OpenStackAllowList{}, carrier.New()
	for _, object := range created {
		g.Expect(m.Client.Create(ctx, object)).To(Succeed())
	}
	g.Expect(m.Reconcile(ctx, ctrl.Request{NamespacedName: officeKey})).To(BeZero())
	for _, object := range []client.Object{list, copied} {
		g.Expect(client.IgnoreNotFound(m.Client.Get(ctx, officeKey, object))).To(Succeed())
	}
	return list, copied
}

func listFor(cluster string) *infrav1alpha1.OpenStackAllowList {
	list := &infrav1alpha1.OpenStackAllowList{Spec: infrav1alpha1.OpenStackAllowListSpec{ClusterName: cluster}}
	list.Namespace, list.Name = officeKey.Namespace, officeKey.Name
	list.OwnerReferences = []metav1.OwnerReference{{APIVersion: clusterv1.GroupVersion.String(), Kind: "Cluster", Name: cluster, UID: "old"}}
	return list
}

func TestAMovedListIsRestoredAtOnceAndGetsItsOwnerLater(t *testing.T) {
	g, to := NewWithT(t), newManagement(t)
	_, moved := newManagement(t).settle(listFor("demo"))
	list, _ := to.settle(moved)
	g.Expect(list.Spec).To(Equal(listFor("demo").Spec))
	g.Expect(list.OwnerReferences).To(BeEmpty())

	cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "demo"}}
	g.Expect(to.listsAwaiting(t.Context(), cluster)).To(HaveLen(1))
	list, _ = to.settle(cluster)
	g.Expect(list.OwnerReferences).To(HaveExactElements(HaveField("UID", cluster.UID)))
	g.Expect(to.listsAwaiting(t.Context(), cluster)).To(BeEmpty())

	g.Expect(to.Client.Delete(t.Context(), list)).To(Succeed())
	list, copied := to.settle()
	g.Expect([]types.UID{list.UID, copied.GetUID()}).To(HaveEach(BeEmpty()), "a deleted list must stay deleted")
}

func TestTheNewerOfAListAndAnArrivalWins(t *testing.T) {
	for arrival, want := range map[time.Duration]string{time.Hour: "moved", -time.Hour: "local"} {
		_, moved := newManagement(t).settle(listFor("moved"))
		local := listFor("local")
		local.CreationTimestamp = metav1.NewTime(time.Now().Add(24 * time.Hour))
		moved.SetCreationTimestamp(metav1.NewTime(local.CreationTimestamp.Add(arrival)))
		list, _ := newManagement(t).settle(local, moved)
		NewWithT(t).Expect(list.Spec.ClusterName).To(Equal(want))
	}
}

func TestAListGoesWithItsCarrierOnlyInAMove(t *testing.T) {
	for _, moved := range []bool{true, false} {
		g, m := NewWithT(t), newManagement(t)
		_, copied := m.settle(listFor("demo"))
		if moved {
			m.departed.Store(officeKey, true)
		}
		g.Expect(m.Client.Delete(t.Context(), copied)).To(Succeed())
		list, copied := m.settle()
		g.Expect([]bool{list.UID == "", copied.GetUID() == ""}).To(HaveEach(moved))
		if moved {
			list, _ = m.settle(listFor("again"))
			g.Expect(list.Spec.ClusterName).To(Equal("again"), "the name must be free again")
		}
	}
}
