package integration

import (
	"bytes"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

var _ = Describe("A ClusterIdentity", func() {
	It("serves only the namespaces that it selects, tells them nothing of its Secret, and never takes that with it", func() {
		f := newFixture().withoutLoadBalancer()
		l := f.lend(bytes.Replace(f.CloudsYAML(), []byte("openstack:"), []byte("confidential:"), 1))
		f.Spec.IdentityRef = l.ref()
		f.Spec.IdentityRef.Name = "absent"
		f.create().await(loggedIn, metav1.ConditionFalse, "IdentityNotFound")
		f.pointAt(l.ref())
		Expect(f.await(loggedIn, metav1.ConditionFalse, "InvalidCredentials").Message).NotTo(ContainSubstring("confidential"))
		Expect(patchObject(l.secret, func() { l.secret.Data["clouds.yaml"] = f.CloudsYAML() })).To(Succeed())
		f.await(ready, metav1.ConditionTrue, "")
		Expect(f.events()).NotTo(ContainElement(ContainSubstring("confidential")))
		Expect(storedMeta(l.secret)()).To(SatisfyAll(
			HaveField("OwnerReferences", BeEmpty()), HaveField("Labels", Not(HaveKey(clusterctlv1.ClusterctlMoveLabel))),
		), "either would make clusterctl export it")
		n := f.worker("worker").build()

		By("refusing the namespace once its label has gone")
		f.ResetRequests()
		setLabel(f.namespace(), teamLabel, "null")
		f.await(loggedIn, metav1.ConditionFalse, "NamespaceNotAllowed")
		n.await(loggedIn, metav1.ConditionFalse, "NamespaceNotAllowed")
		Expect(f.Requests()).To(BeEmpty())
		awaitReleased(l.secret, l.identity)
		outsider := newFixture()
		outsider.Spec.IdentityRef = l.ref()
		outsider.create().await(loggedIn, metav1.ConditionFalse, "NamespaceNotAllowed")
		f.teamSelector()
		n.await(loggedIn, metav1.ConditionTrue, "")

		By("letting go of a Secret that it no longer names")
		next := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: l.vault.Name, Name: "next"}, Data: l.secret.Data}
		createAll(next)
		Expect(patchObject(l.identity, func() { l.identity.Spec.SecretRef.Name = next.Name })).To(Succeed())
		awaitReleased(l.secret)
		Eventually(storedMeta(next)).Should(HaveField("Finalizers", HaveLen(1)))

		By("waiting for its user, but not for the outsider")
		deleteAll(l.identity)
		expectHeld(l.identity, next)
		f.delete()
		Expect(f.Inventory()).To(BeEmpty())
		awaitDeleted(l.identity)
		awaitReleased(next)
		Consistently(storedMeta(next), "500ms").Should(HaveField("DeletionTimestamp", BeNil()))
	})

	It("keeps the namespace of its Secret until the last cluster is gone", func() {
		f := newFixture().withoutLoadBalancer()
		l := f.lend(f.CloudsYAML())
		f.Spec.IdentityRef = l.ref()
		f.build()
		deleteAll(l.vault)
		Eventually(storedMeta(l.secret)).Should(HaveField("DeletionTimestamp", Not(BeNil())))
		deleteAll(f.namespace())
		f.awaitGone()
		Expect(f.Inventory()).To(BeEmpty())
		awaitDeleted(l.secret)
		awaitReleased(l.identity)
	})

	It("takes over from a user who has left, with no cloud write, but not in another project", func() {
		f, other := newFixture(), cloud.NewProject()
		leaver, trustee, trustor := f.AddUser(), other.AddUser(), f.User()
		f.setCloudsYAML(leaver.AddApplicationCredential(time.Time{}))
		n := f.build().worker("worker").build()
		Expect(f.status().Identity).To(Equal(&infrav1.IdentityStatus{
			ProjectID: f.ID, ProjectName: f.Project.Name, Region: "RegionOne", UserID: leaver.ID, UserName: leaver.Name, Method: "ApplicationCredential",
		}))
		leaver.Delete()
		f.recheck()
		f.await(loggedIn, metav1.ConditionFalse, "AuthenticationFailed")

		f.pointAt(f.lend(other.CloudsYAML()).ref())
		f.await(loggedIn, metav1.ConditionFalse, "ProjectChanged")
		n.await(loggedIn, metav1.ConditionFalse, "ProjectChanged")
		newcomer := f.worker("newcomer").create()
		newcomer.await(loggedIn, metav1.ConditionFalse, "ProjectChanged")
		newcomer.delete()
		Expect(other.Requests().Writes()).To(BeEmpty())

		f.ResetRequests()
		trust := trustor.Trust(&trustee, simulator.TrustOptions{})
		f.pointAt(f.lend(trustee.TrustCloudsYAML(trust)).ref())
		f.await(ready, metav1.ConditionTrue, "")
		f.await(enforced, metav1.ConditionTrue, "")
		n.awaitReady()
		for _, identity := range []*infrav1.IdentityStatus{f.status().Identity, n.get().Status.Identity} {
			Expect(identity).To(SatisfyAll(HaveField("UserID", trustee.ID), HaveField("TrustID", trust), HaveField("TrustorID", trustor.ID), HaveField("Method", "Password")))
		}
		Expect(append(f.Requests(), other.Requests()...).Writes()).To(BeEmpty())
		awaitReleased(f.credentialsSecret())

		By("being replaced while the cluster is being deleted")
		trustee.Delete()
		f.startDeleting()
		n.await(loggedIn, metav1.ConditionFalse, "AuthenticationFailed")
		f.pointAt(f.lend(f.CloudsYAML()).ref())
		f.awaitGone()
		Expect(f.Inventory()).To(BeEmpty())
	})
})
