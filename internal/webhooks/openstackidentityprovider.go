package webhooks

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	"github.com/portcullis-capi/portcullis/internal/openstack/connection"
)

// +kubebuilder:webhook:name=validation.openstackidentityprovider.infrastructure.cluster.x-k8s.io,mutating=false,verbs=create;update;delete,path=/validate-infrastructure-cluster-x-k8s-io-v1alpha1-openstackidentityprovider,groups=infrastructure.cluster.x-k8s.io,versions=v1alpha1,resources=openstackidentityproviders,failurePolicy=fail,matchPolicy=Equivalent,sideEffects=None,admissionReviewVersions=v1

type identityProviderWebhook struct {
	allowDeletion[*infrav1alpha1.OpenStackIdentityProvider]
	reviews reviews
}

func (w identityProviderWebhook) ValidateCreate(ctx context.Context, provider *infrav1alpha1.OpenStackIdentityProvider) (admission.Warnings, error) {
	accepted, err := w.reviews.apiAudiences(ctx)
	if err != nil {
		return nil, apierrors.NewInternalError(fmt.Errorf("spec.audience cannot be compared with the API server's own: %w", err))
	}
	return warnOfAllNamespaces(provider.Spec.NamespaceSelector, "this provider"),
		refusal("OpenStackIdentityProvider", provider, checkIdentityProvider(provider.Spec, accepted))
}

// ValidateUpdate checks only the selector if nothing else changed, so that a failing token review cannot block a
// revocation. Any other change may send tokens somewhere new, and gets the full check.
func (w identityProviderWebhook) ValidateUpdate(ctx context.Context, old, provider *infrav1alpha1.OpenStackIdentityProvider) (admission.Warnings, error) {
	if equality.Semantic.DeepEqual(old.Spec, provider.Spec) {
		return nil, nil
	}
	selector, permitted := provider.Spec.NamespaceSelector, old.Spec
	permitted.NamespaceSelector = selector
	if equality.Semantic.DeepEqual(permitted, provider.Spec) {
		return warnOfAllNamespaces(selector, "this provider"), refusal("OpenStackIdentityProvider", provider, checkSelector(namespaceSelectorPath, selector))
	}
	return w.ValidateCreate(ctx, provider)
}

func checkIdentityProvider(spec infrav1alpha1.OpenStackIdentityProviderSpec, apiAudiences []string) field.ErrorList {
	return slices.Concat(
		checkAuthURL(specPath.Child("authURL"), spec.AuthURL),
		checkCABundle(specPath.Child("caBundle"), spec.CABundle),
		checkAudience(specPath.Child("audience"), spec.Audience, apiAudiences),
		checkSelector(namespaceSelectorPath, spec.NamespaceSelector),
	)
}

func checkAuthURL(path *field.Path, authURL string) field.ErrorList {
	if _, err := connection.NormalAuthURL(authURL); err != nil {
		return invalid(path, "%v", err)
	}
	return nil
}

func checkCABundle(path *field.Path, bundle []byte) field.ErrorList {
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, "PRIVATE KEY") {
			return invalid(path, "holds a private key, which every reader of the provider would see; give only certificates")
		}
	}
	if len(bundle) > 0 && !x509.NewCertPool().AppendCertsFromPEM(bundle) {
		return invalid(path, "holds no PEM certificate; give the output of base64 <ca.pem, or leave it out")
	}
	return nil
}

func checkAudience(path *field.Path, audience string, apiAudiences []string) field.ErrorList {
	if slices.Contains(apiAudiences, audience) {
		return forbidden(path, "the API server accepts tokens for %q, so the cloud could use them here; choose an audience for the cloud alone, such as keystone.example.com", audience)
	}
	return nil
}
