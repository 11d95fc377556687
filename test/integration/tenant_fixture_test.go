package integration

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// tenant is a user who may do only what a shipped role allows, in one namespace.
type tenant struct {
	client.Client
	*fixture
	user string
}

// asTenant binds the shipped editor role in the fixture's namespace.
func (f *fixture) asTenant() *tenant { return f.withRole("editor") }

// withRole binds a shipped role, named without its prefix, to a new user in the fixture's namespace.
func (f *fixture) withRole(role string) *tenant {
	GinkgoHelper()
	user := role + "-of-" + f.Namespace
	t := &tenant{Client: clientOf(user), fixture: f, user: user}
	Expect(k8s.Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: t.user},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: t.user}},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "portcullis-system-" + role},
	})).To(Succeed())
	Eventually(func() error { return t.List(ctx, &infrav1.OpenStackClusterList{}, client.InNamespace(f.Namespace)) }).Should(Succeed())
	return t
}

func clientOf(user string) client.Client {
	GinkgoHelper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	Expect(err).NotTo(HaveOccurred())
	config.QPS, config.Impersonate.UserName = -1, user
	impersonating, err := client.New(config, client.Options{Scheme: k8s.Scheme(), Mapper: k8s.RESTMapper()})
	Expect(err).NotTo(HaveOccurred())
	return impersonating
}

// kubectl runs the real one as the tenant.
func (t *tenant) kubectl(args ...string) (string, error) {
	return t.fixture.kubectl(append([]string{"--as", t.user}, args...)...)
}

// createOwn stores the fixture's OpenStackCluster as the tenant. The Cluster is the suite's to
// make, since Cluster API's kinds are outside the shipped roles.
func (t *tenant) createOwn() *tenant {
	GinkgoHelper()
	Expect(t.Create(ctx, &infrav1.OpenStackCluster{ObjectMeta: t.meta(), Spec: t.Spec})).To(Succeed())
	t.createCluster()
	return t
}
