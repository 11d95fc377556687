package integration

import (
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

var _ = Describe("The manager", Serial, func() {
	It("honours --namespace, --watch-filter, --ca-certs and --sync-period", func() {
		secure := startTLSCloud()
		authority := filepath.Join(GinkgoT().TempDir(), "ca.pem")
		Expect(os.WriteFile(authority, secure.CACert(), 0o600)).To(Succeed())
		f := newFixtureIn(secure.NewProject(), "").withoutLoadBalancer()
		l := f.lend(f.CloudsYAML())
		unlabelled, elsewhere := f.sibling("unlabelled"), newFixture()
		Expect(patchObject(l.identity, func() { l.identity.Spec.NamespaceSelector = &metav1.LabelSelector{} })).To(Succeed()) // Both may use it.
		f.Spec.IdentityRef, elsewhere.Spec.IdentityRef = l.ref(), l.ref()

		DeferCleanup(func() { Expect(mgmt.Manager.Restart(ctx)).To(Succeed()) })
		Expect(mgmt.Manager.Restart(ctx, "--namespace="+f.Namespace, "--watch-filter=blue", "--ca-certs="+authority, "--sync-period=1s")).To(Succeed())
		unlabelled.create()
		for _, labelled := range []*fixture{elsewhere, f} {
			labelled.create().edit(func(o *infrav1.OpenStackCluster) {
				metav1.SetMetaDataLabel(&o.ObjectMeta, clusterv1.WatchLabel, "blue")
			})
		}
		f.await(ready, metav1.ConditionTrue, "")

		f.cloudUpdate(simulator.Subnet, f.status().PrimarySubnetID, attrs{"dns_nameservers": []string{"127.0.0.53"}})
		Eventually(f.cloudOnly).WithArguments(simulator.Subnet).Should(HaveKeyWithValue("dns_nameservers", BeEmpty()))
		Expect(unlabelled.status()).To(BeZero())
		Expect(elsewhere.status()).To(BeZero())
		Expect(elsewhere.Requests()).To(BeEmpty())

		By("watching a lent Secret in another namespace, and holding it for a user that only another manager sees")
		Expect(patchObject(l.secret, func() { l.secret.Data["clouds.yaml"] = f.User().AddApplicationCredential(time.Time{}) })).To(Succeed())
		Eventually(f.status).Should(HaveField("Identity.Method", "ApplicationCredential"))
		f.delete()
		expectHeld(l.identity, l.secret)
		deleteAll(l.identity, l.secret)
		expectHeld(l.identity, l.secret)
		elsewhere.delete()
		awaitDeleted(l.identity, l.secret)
	})
})
