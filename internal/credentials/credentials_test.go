package credentials

import (
	"context"
	"errors"
	"reflect"
	"testing"

	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/connection"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// stored is a cache with these objects in it.
type stored []client.Object

func (s stored) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	for _, object := range s {
		if reflect.TypeOf(object) == reflect.TypeOf(into) && client.ObjectKeyFromObject(object) == key {
			reflect.ValueOf(into).Elem().Set(reflect.ValueOf(object.DeepCopyObject()).Elem())
			return nil
		}
	}
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func (s stored) List(_ context.Context, into client.ObjectList, _ ...client.ListOption) error {
	bindings := into.(*rbacv1.RoleBindingList)
	for _, object := range s {
		if binding, ok := object.(*rbacv1.RoleBinding); ok {
			bindings.Items = append(bindings.Items, *binding)
		}
	}
	return nil
}

// world has one identity of each type, with all of it held.
type world struct {
	secret   corev1.Secret
	lender   infrav1alpha1.OpenStackClusterIdentity
	identity infrav1alpha1.OpenStackWorkloadIdentity
	provider infrav1alpha1.OpenStackIdentityProvider
	account  corev1.ServiceAccount
	role     rbacv1.Role
	binding  rbacv1.RoleBinding
}

var (
	shared   = infrav1.OpenStackIdentityReference{Type: infrav1.IdentityTypeClusterIdentity, Name: "it", CloudName: "openstack", Region: "one"}
	workload = infrav1.OpenStackIdentityReference{Type: infrav1.IdentityTypeWorkloadIdentity, Name: "it"}
)

func newWorld() *world {
	held := func(namespace string) metav1.ObjectMeta {
		return metav1.ObjectMeta{
			Namespace: namespace, Name: "it", UID: "uid", Finalizers: []string{infrav1.CredentialsFinalizer},
			Labels: map[string]string{infrav1.CredentialsLabel: SharedLabelValue},
		}
	}
	w := &world{}
	w.secret.ObjectMeta, w.lender.ObjectMeta, w.provider.ObjectMeta = held("vault"), held(""), held("")
	w.identity.ObjectMeta, w.account.ObjectMeta, w.role.ObjectMeta, w.binding.ObjectMeta = held("team"), held("team"), held("team"), held("team")
	w.secret.Data = map[string][]byte{cloudsKey: []byte(
		`clouds: {openstack: {auth: {auth_url: "https://127.0.0.1/{region_name}/v3", user_id: u, password: p, project_id: p}}, confidential: {}}`)}
	w.lender.Spec.SecretRef = infrav1alpha1.SecretReference{Namespace: "vault", Name: "it"}
	w.identity.Spec = infrav1alpha1.OpenStackWorkloadIdentitySpec{ProviderRef: infrav1alpha1.ProviderReference{Name: "it"}, ServiceAccountName: "it", ProjectID: "p"}
	w.provider.Spec = infrav1alpha1.OpenStackIdentityProviderSpec{AuthURL: "https://127.0.0.1", IdentityProvider: "mgmt", Protocol: "openid", Audience: "keystone"}
	w.role.Rules = []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"serviceaccounts/token"}, Verbs: []string{"create"}, ResourceNames: []string{"it"}}}
	w.binding.RoleRef = rbacv1.RoleRef{Kind: "Role", Name: "it"}
	w.binding.Subjects = []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "system", Name: "manager"}}
	return w
}

// source has no way to the API server, and so panics at a request.
func (w *world) source() Source {
	return Source{
		Cache:       stored{&w.secret, &w.lender, &w.identity, &w.provider, &w.account, &w.role, &w.binding},
		Connections: connection.NewCache(connection.Options{}),
		Manager:     authenticationv1.UserInfo{Username: "system:serviceaccount:system:manager", Groups: []string{"managers"}},
	}
}

func TestWhatIsHeldIsReadFromTheCacheAlone(t *testing.T) {
	g, source := NewWithT(t), newWorld().source()
	for _, ref := range []infrav1.OpenStackIdentityReference{shared, workload} {
		g.Expect(source.Open(t.Context(), "team", ref)).To(HaveField("Connection", Not(BeNil())))
		g.Expect(source.CloudOf(t.Context(), "team", ref)).To(ContainSubstring("127.0.0.1"))
	}
}

// unanswered is an API server whose patches time out.
type unanswered struct{ client.Client }

func (unanswered) Patch(context.Context, client.Object, client.Patch, ...client.PatchOption) error {
	return context.DeadlineExceeded
}

func TestAHoldThatTimesOutGivesNoConnection(t *testing.T) {
	w := newWorld()
	w.secret.Finalizers = nil
	source := w.source()
	source.Live, source.Client = source.Cache, unanswered{}
	_, err := source.Open(t.Context(), "team", shared)
	NewWithT(t).Expect(err).To(MatchError(context.DeadlineExceeded))
}

func TestRefusalsGiveNoConnection(t *testing.T) {
	type ref = infrav1.OpenStackIdentityReference
	for name, test := range map[string]struct {
		ref    ref
		spoil  func(*world, *ref)
		reason string
	}{
		"both scopes":                     {workload, func(w *world, _ *ref) { w.identity.Spec.TrustID = "t" }, infrav1.InvalidIdentityReason},
		"no scope":                        {workload, func(w *world, _ *ref) { w.identity.Spec.ProjectID = "" }, infrav1.InvalidIdentityReason},
		"no HTTPS":                        {workload, func(w *world, _ *ref) { w.provider.Spec.AuthURL = "http://127.0.0.1" }, infrav1.InvalidIdentityReason},
		"a namespace that cannot be read": {shared, func(w *world, _ *ref) { w.lender.Spec.NamespaceSelector = &metav1.LabelSelector{} }, "TransientError"},
		"a region that rewrites the URL":  {shared, func(_ *world, r *ref) { r.Region = "127.0.0.9/" }, infrav1.InvalidIdentityReason},
		"a region that chooses the host": {shared, func(w *world, _ *ref) {
			w.secret.Data[cloudsKey] = []byte(`clouds: {openstack: {auth_url: "https://{region_name}.example", token: confidential}}`)
		}, infrav1.InvalidIdentityReason},
		"another cloud's name":  {shared, func(_ *world, r *ref) { r.CloudName = "absent" }, infrav1.InvalidCredentialsReason},
		"a cacert that is none": {shared, func(w *world, _ *ref) { w.secret.Data[caKey] = []byte("confidential") }, "InvalidCACertificate"},
	} {
		t.Run(name, func(t *testing.T) {
			g, w := NewWithT(t), newWorld()
			before, _ := w.source().Open(t.Context(), "team", test.ref)
			test.spoil(w, &test.ref)
			after, err := w.source().Open(t.Context(), "team", test.ref)
			g.Expect(err).To(MatchError(Not(ContainSubstring("confidential"))))
			_, reason := outcome.Of(err)
			g.Expect(reason).To(Equal(test.reason))
			g.Expect(after.Connection).To(BeNil())
			g.Expect(after.Version).NotTo(Equal(before.Version))
		})
	}
}

func TestWhichRolesAreHeld(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*world)
		held   bool
	}{
		"the usual one":       {func(*world) {}, true},
		"for every account":   {func(w *world) { w.role.Rules[0].ResourceNames = nil }, true},
		"to a group":          {func(w *world) { w.binding.Subjects[0] = rbacv1.Subject{Kind: "Group", Name: "managers"} }, true},
		"for another account": {func(w *world) { w.role.Rules[0].ResourceNames = []string{"other"} }, false},
		"of another right":    {func(w *world) { w.role.Rules[0].Resources = []string{"serviceaccounts"} }, false},
		"to a namesake":       {func(w *world) { w.binding.Subjects[0].Namespace = "" }, false},
		"of a ClusterRole":    {func(w *world) { w.binding.RoleRef.Kind = "ClusterRole" }, false},
	} {
		w := newWorld()
		test.change(w)
		objects, err := w.source().tokenRBAC(t.Context(), w.source().Cache, KeyOf(&w.account))
		if err != nil || (len(objects) == 2) != test.held {
			t.Errorf("%s: got %d objects and error %v", name, len(objects), err)
		}
	}
}

// minter stands in for the API server's token endpoints.
type minter struct {
	client.Client
	tokens    subresource
	reviewErr error
}

type subresource struct {
	client.SubResourceClient
	asked *authenticationv1.TokenRequestSpec
}

func (m minter) SubResource(string) client.SubResourceClient { return m.tokens }

func (m minter) Create(context.Context, client.Object, ...client.CreateOption) error {
	return m.reviewErr
}

func (s subresource) Create(_ context.Context, _, body client.Object, _ ...client.SubResourceCreateOption) error {
	request := body.(*authenticationv1.TokenRequest)
	*s.asked, request.Status.Token = request.Spec, "minted"
	return nil
}

func TestATokenIsShortAndGoesNowhereUnreviewed(t *testing.T) {
	g, server := NewWithT(t), minter{tokens: subresource{asked: &authenticationv1.TokenRequestSpec{}}}
	g.Expect(Source{Client: server}.tokensOf(Key{}, "keystone")(t.Context())).To(Equal("minted"))
	g.Expect(*server.tokens.asked).To(Equal(authenticationv1.TokenRequestSpec{Audiences: []string{"keystone"}, ExpirationSeconds: new(int64(600))}))

	server.reviewErr = errors.New("unavailable")
	g.Expect(Source{Client: server}.tokensOf(Key{}, "keystone")(t.Context())).Error().To(MatchError(server.reviewErr))
}
