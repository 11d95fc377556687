package integration

import (
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/management"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

const teamLabel = "example.com/team"

func (f *fixture) namespace() *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.Namespace}}
}

// teamSelector labels the namespace, and returns a selector that picks it alone.
func (f *fixture) teamSelector() *metav1.LabelSelector {
	GinkgoHelper()
	setLabel(f.namespace(), teamLabel, strconv.Quote(f.Namespace))
	return &metav1.LabelSelector{MatchLabels: map[string]string{teamLabel: f.Namespace}}
}

// loan is a ClusterIdentity, and its Secret in a namespace of its own.
type loan struct {
	identity *infrav1alpha1.OpenStackClusterIdentity
	secret   *corev1.Secret
	vault    *corev1.Namespace
}

// lend stores a loan for the fixture's namespace.
func (f *fixture) lend(cloudsYAML []byte) loan {
	GinkgoHelper()
	l := loan{vault: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "vault-"}}}
	createAll(l.vault)
	l.secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: l.vault.Name, Name: "team"}, Data: map[string][]byte{"clouds.yaml": cloudsYAML}}
	l.identity = &infrav1alpha1.OpenStackClusterIdentity{ObjectMeta: metav1.ObjectMeta{Name: l.vault.Name}, Spec: infrav1alpha1.OpenStackClusterIdentitySpec{
		SecretRef: infrav1alpha1.SecretReference{Namespace: l.vault.Name, Name: l.secret.Name}, NamespaceSelector: f.teamSelector(),
	}}
	createAll(l.secret, l.identity)
	return l
}

func (l loan) ref() infrav1.OpenStackIdentityReference {
	return infrav1.OpenStackIdentityReference{Type: infrav1.IdentityTypeClusterIdentity, Name: l.identity.Name, CloudName: "openstack"}
}

func (f *fixture) pointAt(ref infrav1.OpenStackIdentityReference) {
	GinkgoHelper()
	f.edit(func(o *infrav1.OpenStackCluster) { o.Spec.IdentityRef = ref })
}

// federated is a cluster with no Secret, in a cloud of its own that trusts the management cluster.
type federated struct {
	*fixture
	cloud    *simulator.Cloud
	provider *infrav1alpha1.OpenStackIdentityProvider
	identity *infrav1alpha1.OpenStackWorkloadIdentity
	account  *corev1.ServiceAccount
	// These exist once grant has been called.
	role    *rbacv1.Role
	binding *rbacv1.RoleBinding
}

// newFederated stores nothing of the identity.
func newFederated(options simulator.Options) federated {
	GinkgoHelper()
	options.TLS = true
	trusting, err := simulator.Start(options)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(trusting.Close)
	issuer, keys := managementIssuer()
	trusting.TrustIssuer(simulator.Issuer{ID: "mgmt", URL: issuer, Audience: "keystone.example", JWKS: keys})

	f := newFixtureIn(trusting.NewProject(), "").withoutLoadBalancer()
	Expect(k8s.Delete(ctx, f.credentialsSecret())).To(Succeed())
	f.Spec.IdentityRef = infrav1.OpenStackIdentityReference{Type: infrav1.IdentityTypeWorkloadIdentity, Name: "team"}
	grant := metav1.ObjectMeta{Namespace: f.Namespace, Name: "portcullis-token-provider"}
	return federated{
		fixture: f, cloud: trusting,
		provider: &infrav1alpha1.OpenStackIdentityProvider{ObjectMeta: metav1.ObjectMeta{Name: f.Namespace}, Spec: infrav1alpha1.OpenStackIdentityProviderSpec{
			AuthURL: trusting.AuthURL(), CABundle: trusting.CACert(), IdentityProvider: "mgmt", Audience: "keystone.example", NamespaceSelector: f.teamSelector(),
		}},
		identity: &infrav1alpha1.OpenStackWorkloadIdentity{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: "team"}, Spec: infrav1alpha1.OpenStackWorkloadIdentitySpec{
			ProviderRef: infrav1alpha1.ProviderReference{Name: f.Namespace}, ServiceAccountName: "provider", ProjectID: f.ID,
		}},
		account: &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: "provider"}},
		role:    &rbacv1.Role{ObjectMeta: grant}, binding: &rbacv1.RoleBinding{ObjectMeta: grant},
	}
}

func managementIssuer() (url string, keys []byte) {
	GinkgoHelper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	Expect(err).NotTo(HaveOccurred())
	url, keys, err = management.Issuer(ctx, config)
	Expect(err).NotTo(HaveOccurred())
	return url, keys
}

func (f federated) mapSubject() *simulator.User {
	return f.MapSubject("system:serviceaccount:" + f.Namespace + ":provider")
}

// grant runs the commands that the cluster's condition gives.
func (f federated) grant() {
	GinkgoHelper()
	_, commands, _ := strings.Cut(f.await(loggedIn, metav1.ConditionFalse, "TokenRequestDenied").Message, "allow it with: ")
	for command := range strings.SplitSeq(commands, " && ") {
		Expect(f.kubectl(strings.Fields(command)[1:]...)).To(ContainSubstring("created"))
	}
}

func (f federated) chain() []client.Object {
	return []client.Object{f.identity, f.provider, f.account, f.role, f.binding}
}

func createAll(objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		Expect(k8s.Create(ctx, object)).To(Succeed())
	}
}

func deleteAll(objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		Expect(k8s.Delete(ctx, object)).To(Succeed())
	}
}

// patchObject stores what change does to an object.
func patchObject(object client.Object, change func()) error {
	patch := client.MergeFrom(object.DeepCopyObject().(client.Object))
	change()
	return k8s.Patch(ctx, object, patch)
}

// storedMeta returns a function that reads an object's metadata.
func storedMeta(object client.Object) func() (metav1.ObjectMeta, error) {
	return func() (metav1.ObjectMeta, error) {
		kind, err := k8s.GroupVersionKindFor(object)
		Expect(err).NotTo(HaveOccurred())
		stored := &metav1.PartialObjectMetadata{}
		stored.SetGroupVersionKind(kind)
		err = k8s.Get(ctx, client.ObjectKeyFromObject(object), stored)
		return stored.ObjectMeta, err
	}
}

func expectHeld(objects ...client.Object) {
	GinkgoHelper()
	Consistently(func(g Gomega) {
		for _, object := range objects {
			g.Expect(storedMeta(object)()).To(HaveField("Finalizers", ContainElement(infrav1.CredentialsFinalizer)), "%T", object)
		}
	}, "500ms").Should(Succeed())
}

// awaitReleased waits until the objects are as their author made them.
func awaitReleased(objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		Eventually(storedMeta(object)).Should(SatisfyAll(
			HaveField("Finalizers", BeEmpty()), HaveField("Labels", BeEmpty()), HaveField("OwnerReferences", BeEmpty()), HaveField("DeletionTimestamp", BeNil()),
		), "%T", object)
	}
}

func awaitDeleted(objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		Eventually(func() error { _, err := storedMeta(object)(); return err }).Should(MatchError(apierrors.IsNotFound, "not found"), "%T", object)
	}
}
