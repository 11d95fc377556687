package cli

import (
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
)

// mint requests a ServiceAccount's token for one audience, so that the
// management cluster itself does not accept it.
func (a api) mint(ctx context.Context, account, audience string, lifetime time.Duration) (bearer, error) {
	holder := "ServiceAccount " + a.namespace + "/" + account
	request := &authenticationv1.TokenRequest{
		TypeMeta:   metav1.TypeMeta{APIVersion: authenticationv1.SchemeGroupVersion.String(), Kind: "TokenRequest"},
		ObjectMeta: metav1.ObjectMeta{Name: account},
		Spec:       authenticationv1.TokenRequestSpec{Audiences: []string{audience}, ExpirationSeconds: new(int64(lifetime.Seconds()))},
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(request)
	if err != nil {
		return bearer{}, err
	}
	reply, err := a.in(serviceAccounts).Create(ctx, &unstructured.Unstructured{Object: content}, metav1.CreateOptions{}, "token")
	switch {
	case apierrors.IsNotFound(err):
		return bearer{}, fmt.Errorf("%s does not exist; check the name, or run: kubectl create serviceaccount %s -n %s", holder, account, a.namespace)
	case apierrors.IsForbidden(err):
		return bearer{}, fmt.Errorf("you may not mint tokens of %s; ask for a Role with the verb create on serviceaccounts/token for that name: %w", holder, err)
	case err == nil:
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(reply.Object, request)
	}
	if err != nil {
		return bearer{}, fmt.Errorf("minting a token of %s: %w", holder, err)
	}
	return bearer{
		token: request.Status.Token, holder: holder, expiresAt: &request.Status.ExpirationTimestamp,
		matches: func(s infrav1alpha1.GrantSubject) bool {
			return s.ServiceAccount != nil && s.ServiceAccount.Name == account
		},
	}, nil
}
