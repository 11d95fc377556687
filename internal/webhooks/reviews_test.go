package webhooks

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
)

// reviewsAnswered asks an API server that answers every review with this code and an empty status.
func reviewsAnswered(t *testing.T, code int, token string) reviews {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_, _ = w.Write([]byte("{}"))
	}))
	t.Cleanup(server.Close)
	config := &rest.Config{Host: server.URL, BearerToken: token}
	return reviews{server: kubernetes.NewForConfigOrDie(config), manager: config}
}

func TestUnknownAudiencesStopAProviderButNoRevocation(t *testing.T) {
	provider := &infrav1alpha1.OpenStackIdentityProvider{Spec: infrav1alpha1.OpenStackIdentityProviderSpec{
		AuthURL: "https://127.0.0.1:5000", IdentityProvider: "mgmt", Protocol: "openid", Audience: "keystone",
	}}
	moved, narrowed := provider.DeepCopy(), provider.DeepCopy()
	moved.Spec.AuthURL = "https://127.0.0.2:5000"
	narrowed.Spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"team": "a"}}
	for cause, reviewer := range map[string]reviews{
		"has no token":             reviewsAnswered(t, http.StatusCreated, ""),
		"names no audience":        reviewsAnswered(t, http.StatusCreated, "token"),
		"check the manager's RBAC": reviewsAnswered(t, http.StatusForbidden, "token"),
	} {
		g, hook := NewWithT(t), identityProviderWebhook{reviews: reviewer}
		g.Expect(hook.ValidateCreate(t.Context(), provider)).Error().To(MatchError(ContainSubstring(cause)))
		g.Expect(hook.ValidateUpdate(t.Context(), provider, moved)).Error().To(MatchError(ContainSubstring(cause)))
		g.Expect(hook.ValidateUpdate(t.Context(), provider, narrowed)).To(BeEmpty())
	}
}

func TestAnAuthorWhoCannotBeReviewedIsRefused(t *testing.T) {
	hook := workloadIdentityWebhook{reviews: reviewsAnswered(t, http.StatusForbidden, "token")}
	identity := &infrav1alpha1.OpenStackWorkloadIdentity{Spec: infrav1alpha1.OpenStackWorkloadIdentitySpec{ServiceAccountName: "provider", ProjectID: "abc"}}
	NewWithT(t).Expect(hook.ValidateCreate(admission.NewContextWithRequest(t.Context(), admission.Request{}), identity)).
		Error().To(MatchError(ContainSubstring("cannot be checked")))
}

type unlistable struct{ client.Reader }

func (unlistable) List(context.Context, client.ObjectList, ...client.ListOption) error {
	return errors.New("no leader")
}

func TestANamespaceThatCannotBeCheckedIsDeletedWithAWarning(t *testing.T) {
	NewWithT(t).Expect(namespaceWebhook{live: unlistable{}}.ValidateDelete(t.Context(), &corev1.Namespace{})).To(ConsistOf(ContainSubstring("no leader")))
}
