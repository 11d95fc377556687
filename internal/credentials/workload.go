package credentials

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/connection"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

func (r *resolution) fromWorkloadIdentity(ctx context.Context, key Key) (found Credentials, err error) {
	identity, provider := &infrav1alpha1.OpenStackWorkloadIdentity{}, &infrav1alpha1.OpenStackIdentityProvider{}
	if err := r.readIdentity(ctx, key, identity, "identityRef.name"); err != nil {
		return found, err
	}
	if err := r.readIdentity(ctx, providerOf(identity), provider, "the providerRef of "+key.String()); err != nil {
		return found, err
	}
	if err := checkNamespace(ctx, r.Cache, r.namespace, KeyOf(provider), provider.Spec.NamespaceSelector); err != nil {
		return found, err
	}
	federation, err := federationOf(identity, provider, r.ref.Region)
	if err != nil {
		return found, err
	}
	if err := cmp.Or(r.hold(ctx, identity), r.hold(ctx, provider), r.readAccount(ctx, accountOf(identity))); err != nil {
		return found, err
	}
	if found.Connection, err = r.Connections.GetFederated(federation, provider.Spec.CABundle, r.tokensOf(accountOf(identity), federation.Audience)); err != nil {
		return found, fmt.Errorf("in %s: %w", KeyOf(provider), err)
	}
	return found, nil
}

// readAccount holds a ServiceAccount, and the Roles and RoleBindings that let the manager create its tokens.
func (r *resolution) readAccount(ctx context.Context, key Key) error {
	account := &corev1.ServiceAccount{}
	if err := r.read(ctx, key, account, watched); err != nil {
		return orMissing(err, key, accountMissing(key))
	}
	r.versions = append(r.versions, string(account.UID))
	objects, err := r.tokenRBAC(ctx, r.Cache, key)
	if err != nil {
		return err
	}
	for _, object := range objects {
		r.versions = append(r.versions, string(object.GetUID()))
		if err := r.hold(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

func accountMissing(account Key) error {
	return polled(outcome.Block(infrav1.IdentityNotFoundReason, "there is no %s; create it, or correct the identity's serviceAccountName", account))
}

// federationOf repeats admission's checks, because an object can be stored without passing them.
func federationOf(identity *infrav1alpha1.OpenStackWorkloadIdentity, provider *infrav1alpha1.OpenStackIdentityProvider, region string) (connection.Federation, error) {
	authURL, err := connection.NormalAuthURL(provider.Spec.AuthURL)
	switch {
	case err != nil:
		return connection.Federation{}, outcome.Block(infrav1.InvalidIdentityReason, "%s: spec.authURL: %w", KeyOf(provider), err)
	case (identity.Spec.ProjectID == "") == (identity.Spec.TrustID == ""):
		return connection.Federation{}, outcome.Block(infrav1.InvalidIdentityReason, "%s: set exactly one of spec.projectID and spec.trustID", KeyOf(identity))
	}
	return connection.Federation{
		AuthURL: authURL, Region: cmp.Or(region, provider.Spec.Region),
		IdentityProvider: provider.Spec.IdentityProvider, Protocol: provider.Spec.Protocol,
		Subject: accountPrefix + identity.Namespace + ":" + identity.Spec.ServiceAccountName, Audience: provider.Spec.Audience,
		ProjectID: identity.Spec.ProjectID, TrustID: identity.Spec.TrustID,
	}, nil
}
