package integration

import (
	"errors"
	"net/netip"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/grant"
	"github.com/portcullis-capi/portcullis/internal/gateway/route"
	"github.com/portcullis-capi/portcullis/test/internal/workload"
)

const (
	gatewayReady = infrav1.GatewayReadyCondition
	// No gateway runs here. Specs do with a route what one would.
	gatewayURL       = "https://127.0.0.1:1"
	gatewayNamespace = "gateway"
)

func restartWithGateway(args ...string) {
	GinkgoHelper()
	Expect(mgmt.Manager.Restart(ctx, append(args, "--gateway-url="+gatewayURL, "--gateway-namespace="+gatewayNamespace)...)).To(Succeed())
}

// installRoutes makes the manager's part of the gateway's manifest.
func installRoutes() {
	GinkgoHelper()
	writer := metav1.ObjectMeta{Namespace: route.Namespace(gatewayNamespace), Name: "route-writer"}
	for _, object := range []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: gatewayNamespace}},
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: writer.Namespace}},
		&rbacv1.Role{ObjectMeta: writer, Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"create"}}}},
		&rbacv1.RoleBinding{ObjectMeta: writer, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: writer.Name}, Subjects: []rbacv1.Subject{
			{Kind: rbacv1.ServiceAccountKind, Namespace: "portcullis-system", Name: "portcullis-manager"},
		}},
	} {
		Expect(k8s.Create(ctx, object)).To(Succeed())
	}
}

func (f *fixture) setGateway(enabled bool) {
	GinkgoHelper()
	f.edit(func(o *infrav1.OpenStackCluster) {
		o.Spec.Gateway = &infrav1.Gateway{Enabled: enabled, AllowedCIDRs: []string{bob}}
	})
}

func (f *fixture) routeSecret() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: route.Namespace(gatewayNamespace), Name: route.SecretName(f.key())}}
}

func (f *fixture) route() (*route.Route, error) {
	secret := f.routeSecret()
	if err := k8s.Get(ctx, client.ObjectKeyFromObject(secret), secret); err != nil {
		return nil, err
	}
	return route.FromSecret(secret)
}

// storeRoute replaces the route's Secret, or makes it.
func storeRoute(r *route.Route) {
	GinkgoHelper()
	secret, err := r.Secret(route.Namespace(gatewayNamespace))
	Expect(err).NotTo(HaveOccurred())
	if k8s.Update(ctx, secret) != nil {
		Expect(k8s.Create(ctx, secret)).To(Succeed())
	}
}

// may asks, with the route and nothing else, whether a group may do something to a namespace's ConfigMaps.
func (f *fixture) may(group, verb, namespace string) (bool, error) {
	r, err := f.route()
	if err != nil {
		return false, err
	}
	if !r.Target.Addr().IsLoopback() {
		return false, errors.New("the route leads nowhere")
	}
	gateway, err := kubernetes.NewForConfig(&rest.Config{
		Host: "https://" + r.Target.String(), BearerToken: r.Token, TLSClientConfig: rest.TLSClientConfig{CAData: r.CA, ServerName: r.ServerName},
		Impersonate: rest.ImpersonationConfig{UserName: route.User, Groups: []string{group}, Extra: map[string][]string{route.CallerExtra: {"a"}, route.SourceExtra: {bob}}},
	})
	if err != nil {
		return false, err
	}
	review, err := gateway.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Namespace: namespace, Resource: "configmaps"}},
	}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}

// accessGrant is a grant of a fixture's cluster.
type accessGrant struct {
	*infrav1alpha1.ClusterAccessGrant
	cluster *fixture
}

// roleIn gives a role in some namespaces or, with none, everywhere.
func roleIn(role string, namespaces ...string) infrav1alpha1.GrantAccess {
	return infrav1alpha1.GrantAccess{ClusterRole: role, Namespaces: namespaces, ClusterWide: len(namespaces) == 0}
}

func (f *fixture) grantAccess(name string, access ...infrav1alpha1.GrantAccess) accessGrant {
	GinkgoHelper()
	object := &infrav1alpha1.ClusterAccessGrant{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: name}, Spec: infrav1alpha1.ClusterAccessGrantSpec{
		ClusterName: f.Name, Access: access, Subjects: []infrav1alpha1.GrantSubject{{ServiceAccount: &infrav1alpha1.ServiceAccountSubject{Name: "deployer"}}},
	}}
	Expect(k8s.Create(ctx, object)).To(Succeed())
	return accessGrant{object, f}
}

func (g accessGrant) get() *infrav1alpha1.ClusterAccessGrant {
	GinkgoHelper()
	object := &infrav1alpha1.ClusterAccessGrant{}
	Expect(k8s.Get(ctx, client.ObjectKeyFromObject(g), object)).To(Succeed())
	return object
}

func (g accessGrant) edit(change func(*infrav1alpha1.ClusterAccessGrantSpec)) {
	GinkgoHelper()
	object := g.get()
	Expect(patchObject(object, func() { change(&object.Spec) })).To(Succeed())
}

func (g accessGrant) setAccess(access ...infrav1alpha1.GrantAccess) {
	GinkgoHelper()
	g.edit(func(spec *infrav1alpha1.ClusterAccessGrantSpec) { spec.Access = access })
}

// await waits for a reason of Ready, and returns the message.
func (g accessGrant) await(reason string) string {
	GinkgoHelper()
	status := metav1.ConditionFalse
	switch reason {
	case "Ready":
		status = metav1.ConditionTrue
	case "Paused":
		status = metav1.ConditionUnknown
	}
	return awaitCondition(g.get, ready, status, reason).Message
}

func (g accessGrant) may(verb, namespace string) func() (bool, error) {
	return func() (bool, error) { return g.cluster.may(grant.Group(g.Name), verb, namespace) }
}

func (g accessGrant) delete() {
	GinkgoHelper()
	deleteAll(g.ClusterAccessGrant)
	awaitDeleted(g.ClusterAccessGrant)
}

// remote is the one workload cluster that the specs share.
type remote struct {
	*workload.Cluster
	client.Client
}

// bindings returns the UIDs of those with a name like ours, by "namespace/name".
func (r remote) bindings() map[string]types.UID {
	GinkgoHelper()
	found := map[string]types.UID{}
	for _, kind := range []string{"RoleBindingList", "ClusterRoleBindingList"} {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(rbacv1.SchemeGroupVersion.WithKind(kind))
		Expect(r.List(ctx, list)).To(Succeed())
		for _, item := range list.Items {
			if strings.HasPrefix(item.Name, "portcullis:") {
				found[item.Namespace+"/"+item.Name] = item.UID
			}
		}
	}
	return found
}

// readRemote fills an object, and returns it.
func readRemote[T client.Object](r remote, namespace, name string, object T) T {
	GinkgoHelper()
	Expect(r.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object)).To(Succeed())
	return object
}

// managersRequests returns a function that gives those since this call, as "verb resource".
func (r remote) managersRequests(verbs ...string) func() []string {
	all := func() (requests []string) {
		events, err := r.Audit()
		Expect(err).NotTo(HaveOccurred())
		for _, e := range events {
			if e.UserAgent == "portcullis" && e.Stage == "ResponseComplete" && e.ObjectRef != nil && slices.Contains(verbs, e.Verb) {
				requests = append(requests, strings.TrimSuffix(e.Verb+" "+e.ObjectRef.Resource+"/"+e.ObjectRef.Subresource, "/"))
			}
		}
		return requests
	}
	before := len(all())
	return func() []string { return all()[before:] }
}

// managersWrites leaves out a TokenReview, which is a question and is not stored.
func (r remote) managersWrites() func() []string {
	requests := r.managersRequests("create", "update", "patch", "delete")
	return func() []string {
		return slices.DeleteFunc(requests(), func(request string) bool { return request == "create tokenreviews" })
	}
}

// serve puts the workload cluster behind another fixture's listener.
func (r remote) serve(f *fixture) {
	GinkgoHelper()
	Expect(f.SetBackend(int(r.Endpoint.Port()), netip.MustParseAddrPort(strings.TrimPrefix(r.Config.Host, "https://")))).To(Succeed())
}
