package credentials

import (
	"cmp"
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// tokenRBAC returns the Roles that let the manager create an account's tokens, and their RoleBindings,
// in a stable order. They are only what must be held: the API server decides whether the manager may.
func (s Source) tokenRBAC(ctx context.Context, reader client.Reader, account Key) ([]client.Object, error) {
	bindings := &rbacv1.RoleBindingList{}
	if err := reader.List(ctx, bindings, client.InNamespace(account.Namespace)); err != nil {
		return nil, err
	}
	slices.SortFunc(bindings.Items, func(a, b rbacv1.RoleBinding) int { return cmp.Compare(a.Name, b.Name) })

	var objects []client.Object
	for _, binding := range bindings.Items {
		if binding.RoleRef.Kind != kindRole || !s.bindsManager(&binding) {
			continue
		}
		role := &rbacv1.Role{}
		if err := reader.Get(ctx, client.ObjectKey{Namespace: account.Namespace, Name: binding.RoleRef.Name}, role); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if slices.ContainsFunc(role.Rules, func(rule rbacv1.PolicyRule) bool {
			return AllowsTokens(rule) && (len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, account.Name))
		}) {
			objects = append(objects, role, &binding)
		}
	}
	return objects, nil
}

func (s Source) bindsManager(binding *rbacv1.RoleBinding) bool {
	return slices.ContainsFunc(binding.Subjects, func(subject rbacv1.Subject) bool {
		switch subject.Kind {
		case rbacv1.ServiceAccountKind:
			return s.Manager.Username == accountPrefix+cmp.Or(subject.Namespace, binding.Namespace)+":"+subject.Name
		case rbacv1.GroupKind:
			return slices.Contains(s.Manager.Groups, subject.Name)
		}
		return s.Manager.Username == subject.Name
	})
}

// AllowsTokens reports whether a rule allows the creation of some account's tokens.
func AllowsTokens(rule rbacv1.PolicyRule) bool {
	has := func(values []string, wanted string) bool {
		return slices.Contains(values, wanted) || slices.Contains(values, "*")
	}
	return has(rule.APIGroups, "") && has(rule.Verbs, "create") && (has(rule.Resources, "serviceaccounts/token") || has(rule.Resources, "*/token"))
}
