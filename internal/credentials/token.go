package credentials

import (
	"context"
	"fmt"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/connection"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

const (
	// tokenSeconds is the shortest lifetime that the API server allows.
	tokenSeconds int64 = 600
	tokenTimeout       = 30 * time.Second
	// accountPrefix begins the user name of a ServiceAccount.
	accountPrefix = "system:serviceaccount:"
)

// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create

// tokensOf returns a source of an account's tokens. It withholds a token that the API server itself would accept.
func (s Source) tokensOf(account Key, audience string) connection.TokenSource {
	return func(ctx context.Context) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, tokenTimeout)
		defer cancel()

		request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: []string{audience}, ExpirationSeconds: new(tokenSeconds)}}
		subject := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: account.Namespace, Name: account.Name}}
		if err := s.Client.SubResource("token").Create(ctx, subject, request); err != nil {
			return "", s.explainNoToken(account, err)
		}

		// A review that names no audience asks about the API server's own.
		review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: request.Status.Token}}
		if err := s.Client.Create(ctx, review); err != nil {
			return "", fmt.Errorf("check that the API server refuses the token of %s: %w", account, err)
		}
		if review.Status.Authenticated {
			return "", outcome.Block(infrav1.InvalidIdentityReason, "the API server accepts tokens for the audience %q, so the cloud could use one to act as %s in this cluster; no token is sent until you "+
				"give the %s an audience of its own", audience, account, kindProvider)
		}
		return request.Status.Token, nil
	}
}

func (s Source) explainNoToken(account Key, err error) error {
	switch {
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return outcome.Block(infrav1.TokenRequestDeniedReason, "namespace %s is being deleted, so Kubernetes issues no token for %s; point identityRef at a ClusterIdentity for the same project",
			account.Namespace, account)
	case apierrors.IsForbidden(err):
		subjectFlag := "--user=" + s.Manager.Username
		if name, isAccount := strings.CutPrefix(s.Manager.Username, accountPrefix); isAccount {
			subjectFlag = "--serviceaccount=" + name
		}
		return outcome.Block(infrav1.TokenRequestDeniedReason, "the manager may not create tokens for %[1]s; allow it with: "+
			"kubectl -n %[2]s create role portcullis-token-%[3]s --verb=create --resource=serviceaccounts/token --resource-name=%[3]s && "+
			"kubectl -n %[2]s create rolebinding portcullis-token-%[3]s --role=portcullis-token-%[3]s %[4]s", account, account.Namespace, account.Name, subjectFlag)
	case apierrors.IsNotFound(err):
		return accountMissing(account)
	}
	return fmt.Errorf("create a token for %s: %w", account, err)
}
