package format

import (
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/uuid"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// startAndDetach starts the manager. Version 1 made an identity the owner of its Secret. That must
// have ended by the first moment at which the identity can be deleted.
func (u *upgrade) startAndDetach() {
	ctx, identity := u.t.Context(), u.named("OpenStackClusterIdentity", "lent")
	var lent *object
	for _, o := range u.ofKind("Secret") {
		if o.GetLabels()[infrav1.CredentialsLabel] == "lent" {
			lent = o
		}
	}

	// Copies of the two stand for an identity that nothing uses, with its Secret and one that it named before.
	copyOf := func(o *object, name string) *object {
		o = o.DeepCopy()
		o.SetName(name)
		o.SetUID(uuid.NewUUID())
		return o
	}
	idle, named, former := copyOf(identity, "idle"), copyOf(lent, "idle"), copyOf(lent, "former")
	u.Expect(unstructured.SetNestedField(idle.Object, named.GetName(), "spec", "secretRef", "name")).To(Succeed())
	u.Expect(unstructured.SetNestedField(named.Object, "portcullis", "metadata", "labels", clusterctlv1.ClusterctlMoveLabel)).To(Succeed())
	u.Expect(u.mgmt.Store(ctx, idle)).To(Succeed())
	for _, secret := range []*object{named, former} {
		secret.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: idle.GetAPIVersion(), Kind: idle.GetKind(), Name: idle.GetName(), UID: idle.GetUID()}})
		u.Expect(u.mgmt.Store(ctx, secret)).To(Succeed())
	}

	foreground := client.PropagationPolicy(metav1.DeletePropagationForeground)
	refused := MatchError(ContainSubstring("failed calling webhook"))
	u.Expect(u.k8s.Delete(ctx, idle.DeepCopy(), foreground)).To(refused)
	u.Expect(u.k8s.Patch(ctx, idle.DeepCopy(), mergePatch(`{"metadata": {"finalizers": null}}`))).To(refused)

	started := make(chan error, 1)
	go func() { started <- u.mgmt.Manager.Restart(ctx) }()
	u.Eventually(func() error { return u.k8s.Delete(ctx, idle.DeepCopy(), foreground) }).WithPolling(5 * time.Millisecond).Should(Succeed())
	expectDetached := func() {
		for _, secret := range []*object{lent, named, former} {
			u.Expect(u.current(secret)).To(SatisfyAll(
				HaveField("GetOwnerReferences()", BeEmpty()), HaveField("GetDeletionTimestamp()", BeNil()),
				HaveField("GetLabels()", Not(HaveKey(clusterctlv1.ClusterctlMoveLabel))),
			), nameOf(secret))
		}
	}
	expectDetached()
	u.Expect(<-started).To(Succeed())
	u.awaitGone(idle)
	expectDetached()
	lent.SetOwnerReferences(nil)
}
