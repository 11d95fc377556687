package webhooks

import (
	"context"
	"fmt"
	"slices"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	"github.com/portcullis-capi/portcullis/internal/access/grant"
)

// +kubebuilder:webhook:name=validation.clusteraccessgrant.infrastructure.cluster.x-k8s.io,mutating=false,verbs=create;update,path=/validate-infrastructure-cluster-x-k8s-io-v1alpha1-clusteraccessgrant,groups=infrastructure.cluster.x-k8s.io,versions=v1alpha1,resources=clusteraccessgrants,failurePolicy=fail,matchPolicy=Equivalent,sideEffects=None,admissionReviewVersions=v1

// grantWebhook checks that a grant's author may hand out its roles. RBAC's own escalation check cannot do that, because
// the bindings are created by the manager, which is an administrator of every workload cluster.
type grantWebhook struct {
	allowDeletion[*infrav1alpha1.ClusterAccessGrant]
	opts       Options
	references references
	reviews    reviews
}

// The right to grant a role is a verb on a resource that exists only in RBAC rules.
const (
	workloadRoles   = "workloadroles"
	verbGrant       = "grant"
	verbClusterWide = "grant-cluster-wide"
)

// ValidateCreate makes no exception for `clusterctl move`, unlike the check of policies, because any client can claim to
// be clusterctl.
func (w grantWebhook) ValidateCreate(ctx context.Context, g *infrav1alpha1.ClusterAccessGrant) (admission.Warnings, error) {
	return w.validate(ctx, g, checkGrant(&g.Spec), grant.Bindings(&g.Spec))
}

// ValidateUpdate skips the access review if an edit adds no access, so a failing review cannot block a revocation or a
// finalizer's removal.
func (w grantWebhook) ValidateUpdate(ctx context.Context, old, g *infrav1alpha1.ClusterAccessGrant) (admission.Warnings, error) {
	gained := grant.Gained(&old.Spec, &g.Spec)
	if grant.Revoked(old) && !grant.Revoked(g) {
		gained = grant.Bindings(&g.Spec)
	} else if equality.Semantic.DeepEqual(old.Spec, g.Spec) {
		return nil, nil
	}
	faults, stored := splitFaults(checkGrant(&old.Spec), checkGrant(&g.Spec))
	warnings, err := w.validate(ctx, g, faults, gained)
	return append(stored, warnings...), err
}

// validate looks up ServiceAccounts only after the author is authorized, so a refusal does not reveal which exist.
func (w grantWebhook) validate(ctx context.Context, g *infrav1alpha1.ClusterAccessGrant, faults field.ErrorList, gained []grant.Binding) (admission.Warnings, error) {
	if len(faults) > 0 || len(gained) == 0 {
		return warnOfExpiredGrant(g), refusal("ClusterAccessGrant", g, faults)
	}
	faults, err := w.checkAuthor(ctx, &g.Spec, gained)
	if err != nil {
		return nil, err
	}
	if len(faults) > 0 {
		return nil, refusal("ClusterAccessGrant", g, faults)
	}
	return slices.Concat(warnOfNoGateway(specPath, w.opts), warnOfExpiredGrant(g), w.warnOfSubjects(ctx, g)), nil
}

// checkAuthor returns one fault for each role that the author may not grant, at the first entry with that role.
func (w grantWebhook) checkAuthor(ctx context.Context, spec *infrav1alpha1.ClusterAccessGrantSpec, gained []grant.Binding) (field.ErrorList, error) {
	req, err := admission.RequestFromContext(ctx)
	if err != nil {
		return nil, err
	}
	var faults field.ErrorList
	refused, allowed := sets.New[string](), sets.New[[2]string]()
	gains := sets.New(gained...)
	for i, access := range spec.Access {
		role := access.ClusterRole
		for _, verb := range verbsFor(access, gains) {
			if refused.Has(role) || allowed.Has([2]string{role, verb}) {
				continue
			}
			may, err := w.reviews.may(ctx, req.UserInfo, &authorizationv1.ResourceAttributes{
				Verb: verb, Group: infrav1alpha1.GroupVersion.Group, Resource: workloadRoles, Namespace: req.Namespace, Name: role,
			})
			if err != nil {
				return nil, apierrors.NewInternalError(fmt.Errorf("whether you may grant the role %s cannot be checked; try again, or check the manager's RBAC: %w", role, err))
			}
			if may {
				allowed.Insert([2]string{role, verb})
				continue
			}
			refused.Insert(role)
			where := ""
			if verb == verbClusterWide {
				where = " cluster-wide or in kube-system"
			}
			faults = append(faults, forbidden(accessPath.Index(i), "%s may not grant the role %s%s; ask for a Role in namespace %s with the verb %s on %s.%s for that name",
				req.UserInfo.Username, role, where, req.Namespace, verb, workloadRoles, infrav1alpha1.GroupVersion.Group)...)
		}
	}
	return faults, nil
}

// verbsFor returns the verbs that the author needs for the gained bindings of one entry. A role in kube-system counts as
// cluster-wide, because it gives access to the ServiceAccounts of the controllers there.
func verbsFor(access infrav1alpha1.GrantAccess, gained sets.Set[grant.Binding]) []string {
	var verbs []string
	for _, binding := range grant.Bindings(&infrav1alpha1.ClusterAccessGrantSpec{Access: []infrav1alpha1.GrantAccess{access}}) {
		if !gained.Has(binding) {
			continue
		}
		if binding.Namespace == "" || binding.Namespace == metav1.NamespaceSystem {
			return []string{verbGrant, verbClusterWide}
		}
		verbs = []string{verbGrant}
	}
	return verbs
}

// warnOfExpiredGrant only warns, because an expired grant must still apply from Git and survive `clusterctl move`.
func warnOfExpiredGrant(g *infrav1alpha1.ClusterAccessGrant) admission.Warnings {
	if !grant.Expired(g, time.Now()) {
		return nil
	}
	return warning(specPath.Child("expiresAt"), "%s has passed, so the grant gives nothing; write a later time, or delete the grant", g.Spec.ExpiresAt.UTC().Format(time.RFC3339))
}

func (w grantWebhook) warnOfSubjects(ctx context.Context, g *infrav1alpha1.ClusterAccessGrant) admission.Warnings {
	var warnings admission.Warnings
	for i, subject := range g.Spec.Subjects {
		path := subjectsPath.Index(i)
		if role := subject.KeystoneRole; role != nil {
			warnings = append(warnings, slices.Concat(
				warnOfNameAsID(path.Child("keystoneRole", "projectID"), role.ProjectID, "project"), warnOfNameAsID(path.Child("keystoneRole", "roleID"), role.RoleID, "role"))...)
		}
		if subject.ServiceAccount == nil {
			continue
		}
		if account := (client.ObjectKey{Namespace: g.Namespace, Name: subject.ServiceAccount.Name}); w.references.missing(ctx, account, metadataOf("ServiceAccount")) {
			warnings = append(warnings, warning(path.Child("serviceAccount", "name"), "ServiceAccount %s does not exist; whoever creates it will hold the grant", account)...)
		}
	}
	return warnings
}
