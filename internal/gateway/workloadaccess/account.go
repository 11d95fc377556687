package workloadaccess

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/portcullis-capi/portcullis/internal/gateway/route"
)

// These three names are reserved: an object with one of them is treated as ours, and corrected.
var (
	account        = objectRef{kind: serviceAccounts, namespace: metav1.NamespaceSystem, name: "portcullis-gateway"}
	accountRole    = objectRef{kind: clusterRoles, name: "portcullis:gateway"}
	accountBinding = objectRef{kind: clusterRoleBindings, name: "portcullis:gateway"}
)

const maxRules = 3

// impersonation returns no rules if there are no groups, because an empty resourceNames means everyone.
func impersonation(groups []string) []rbacv1.PolicyRule {
	if len(groups) == 0 {
		return nil
	}
	verbs := []string{"impersonate"}
	return []rbacv1.PolicyRule{
		{Verbs: verbs, APIGroups: []string{""}, Resources: []string{"users"}, ResourceNames: []string{route.User}},
		{Verbs: verbs, APIGroups: []string{""}, Resources: []string{"groups"}, ResourceNames: slices.Sorted(slices.Values(groups))},
		{Verbs: verbs, APIGroups: []string{authenticationv1.GroupName}, Resources: []string{"userextras/" + route.CallerExtra, "userextras/" + route.SourceExtra}},
	}
}

// EnsureAccount lets the gateway's account impersonate these groups and no others. It returns the
// account's UID, to which its tokens are bound.
func (c *Cluster) EnsureAccount(ctx context.Context, groups []string) (types.UID, error) {
	if err := c.ensureRole(ctx, impersonation(groups)); err != nil {
		return "", err
	}
	link := binding{accountBinding, accountRole.name, rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: account.namespace, Name: account.name}}
	found, err := c.get(ctx, link.objectRef)
	if err == nil {
		err = c.ensureBinding(ctx, link, found)
	}
	if err != nil {
		return "", err
	}

	switch found, err = c.get(ctx, account); {
	case err != nil:
	case found == nil:
		found, err = c.create(ctx, account, corev1.ServiceAccount{ObjectMeta: account.metadata(), AutomountServiceAccountToken: new(false)})
	case found.terminating():
		err = blockedByFinalizers(account)
	case !found.labelled():
		found, err = c.patch(ctx, account, found, map[string]any{})
	}
	if err != nil {
		return "", err
	}
	return found.Metadata.UID, nil
}

func (c *Cluster) ensureRole(ctx context.Context, rules []rbacv1.PolicyRule) error {
	role := rbacv1.ClusterRole{ObjectMeta: accountRole.metadata(), Rules: rules}
	found, err := c.get(ctx, accountRole)
	if err != nil {
		return err
	}
	if found == nil {
		_, err = c.create(ctx, accountRole, role)
		return err
	}
	var wanted [len(found.Rules)]rbacv1.PolicyRule
	copy(wanted[:], rules)
	// Another label could aggregate the role into one that others hold.
	if equality.Semantic.DeepEqual(found.Rules, wanted) && found.AggregationRule == nil && found.labelled() && len(found.Metadata.Labels) == 1 {
		return nil
	}
	role.ResourceVersion = found.Metadata.ResourceVersion
	_, err = c.do(ctx, request{purpose: "change " + accountRole.String(), method: http.MethodPut, path: accountRole.path(), body: role})
	return err
}

// RemoveAccount deletes the gateway's role and account, and so voids its tokens.
func (c *Cluster) RemoveAccount(ctx context.Context) error {
	for _, at := range []objectRef{accountRole, accountBinding, account} {
		found, err := c.get(ctx, at)
		if found != nil {
			err = c.delete(ctx, at, found)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Token returns a new token of the gateway's account, and its lifetime. The expiry date in the reply
// is not used, because the cluster's clock may differ from ours.
func (c *Cluster) Token(ctx context.Context) (token string, lifetime time.Duration, err error) {
	const (
		seconds      = 3600
		fewest       = 600 // No API server issues a shorter one.
		longestToken = 16 << 10
	)
	var issued struct {
		Spec   struct{ ExpirationSeconds int64 }
		Status struct{ Token string }
	}
	if err := c.call(ctx, request{
		purpose: "issue a token for " + account.String(), method: http.MethodPost, path: account.path() + "/token",
		body: authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(seconds))}},
	}, func(body *reply) error { return body.next(&issued) }); err != nil {
		return "", 0, err
	}
	if token = issued.Status.Token; token == "" || len(token) > longestToken || issued.Spec.ExpirationSeconds < fewest {
		return "", 0, errors.New("the workload cluster issued no token that can be used")
	}
	return token, time.Duration(min(issued.Spec.ExpirationSeconds, seconds)) * time.Second, nil
}

// Accepts reports whether the cluster still accepts a token that it issued. The signing key changes
// only at a restart, which ends the watches, so Accepts asks only once each time the watches start.
func (c *Cluster) Accepts(ctx context.Context, token string) (bool, error) {
	if !c.mayHaveRestarted {
		return token != c.refused, nil
	}
	var review struct{ Status struct{ Authenticated bool } }
	err := c.call(ctx, request{
		purpose: "review the token of " + account.String(), method: http.MethodPost, path: "/apis/authentication.k8s.io/v1/tokenreviews",
		body: authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}},
	}, func(body *reply) error { return body.next(&review) })
	if err != nil {
		return false, err
	}
	c.mayHaveRestarted, c.refused = false, token
	if review.Status.Authenticated {
		c.refused = ""
	}
	return review.Status.Authenticated, nil
}
