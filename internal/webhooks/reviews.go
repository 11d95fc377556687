package webhooks

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create
// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

// reviews asks the API server what it accepts and allows.
type reviews struct {
	server kubernetes.Interface
	// manager is how the manager itself logs in.
	manager *rest.Config
}

// apiAudiences returns the audiences that the API server accepts. No API lists them, but a pod's default token is issued
// for all of them, and a TokenReview of it returns them.
func (r reviews) apiAudiences(ctx context.Context) ([]string, error) {
	token := r.manager.BearerToken
	if r.manager.BearerTokenFile != "" {
		current, err := os.ReadFile(r.manager.BearerTokenFile) // The kubelet replaces it.
		if err != nil {
			return nil, fmt.Errorf("reading the manager's token: %w", err)
		}
		token = strings.TrimSpace(string(current))
	}
	if token == "" {
		return nil, errors.New("the manager has no token to ask with; run it as a ServiceAccount")
	}
	review, err := r.server.AuthenticationV1().TokenReviews().Create(ctx,
		&authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("reviewing the manager's token; try again, or check the manager's RBAC: %w", err)
	}
	if !review.Status.Authenticated || len(review.Status.Audiences) == 0 {
		return nil, errors.New("the review of the manager's token names no audience; run the manager as a ServiceAccount")
	}
	return review.Status.Audiences, nil
}

// may reports whether a user may do something.
func (r reviews) may(ctx context.Context, user authenticationv1.UserInfo, action *authorizationv1.ResourceAttributes) (bool, error) {
	extra := map[string]authorizationv1.ExtraValue{}
	for key, values := range user.Extra {
		extra[key] = authorizationv1.ExtraValue(values)
	}
	review, err := r.server.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: user.Username, UID: user.UID, Groups: user.Groups, Extra: extra, ResourceAttributes: action},
	}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}

// requesterMay reports whether the user who sent the request may do something. Its error is ready to be returned from a webhook.
func (r reviews) requesterMay(ctx context.Context, action authorizationv1.ResourceAttributes) (allowed bool, err error) {
	req, err := admission.RequestFromContext(ctx)
	if err == nil {
		allowed, err = r.may(ctx, req.UserInfo, &action)
	}
	if err != nil {
		return false, apierrors.NewInternalError(fmt.Errorf("the right to %s %s cannot be checked; try again: %w", action.Verb, action.Resource, err))
	}
	return allowed, nil
}

func (r reviews) managerMayCreateTokens(ctx context.Context, account client.ObjectKey) (bool, error) {
	review, err := r.server.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: tokenCreation(account)},
	}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}

func tokenCreation(account client.ObjectKey) *authorizationv1.ResourceAttributes {
	return &authorizationv1.ResourceAttributes{
		Verb: "create", Version: "v1", Resource: "serviceaccounts", Subresource: "token", Namespace: account.Namespace, Name: account.Name,
	}
}
