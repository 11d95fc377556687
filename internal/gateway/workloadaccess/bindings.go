package workloadaccess

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/grant"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// Grants has bindings by their grant's name.
type Grants map[string][]grant.Binding

// binding is a RoleBinding or a ClusterRoleBinding as it should be.
type binding struct {
	objectRef
	role    string
	subject rbacv1.Subject
}

// bindingOf puts the role in the binding's name, since a roleRef cannot be changed.
func bindingOf(name string, b grant.Binding) binding {
	at := objectRef{kind: roleBindings, namespace: b.Namespace, name: grant.Group(name) + ":" + b.ClusterRole}
	if b.Namespace == "" {
		at.kind = clusterRoleBindings
	}
	return binding{at, b.ClusterRole, rbacv1.Subject{Kind: rbacv1.GroupKind, APIGroup: rbacv1.GroupName, Name: grant.Group(name)}}
}

// grantOf returns the grant that a binding's name refers to. A grant's name has no colon.
func grantOf(bindingName string) (name string, ours bool) {
	const longest = 600
	rest, prefixed := strings.CutPrefix(bindingName, grant.Group(""))
	name, _, hasRole := strings.Cut(rest, ":")
	return name, prefixed && hasRole && len(bindingName) <= longest
}

func (b binding) roleRef() rbacv1.RoleRef {
	return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: clusterRoles.name, Name: b.role}
}

func (b binding) intact(found *object) bool {
	return found.labelled() && found.RoleRef == b.roleRef() && found.Subjects == [2]rbacv1.Subject{b.subject}
}

// owns reports whether the object with the binding's name is ours: it has our label, or still names our group.
func (b binding) owns(found *object) bool {
	return found.labelled() || slices.Contains(found.Subjects[:], b.subject)
}

// Pruned is what Prune has left in the cluster.
type Pruned struct {
	// Stuck has the unwanted bindings that could not be deleted, and Faults says why, for each grant.
	Stuck  Grants
	Faults map[string]error

	intact sets.Set[objectRef]
}

// Prune deletes every binding of ours that is not wanted. It finds them by their label, and also by
// the names in before, in case one has lost its label.
func (c *Cluster) Prune(ctx context.Context, wanted, before Grants) (*Pruned, error) {
	pruned := &Pruned{Stuck: Grants{}, Faults: map[string]error{}, intact: sets.New[objectRef]()}
	keep := map[objectRef]binding{}
	for name, bindings := range wanted {
		for _, b := range bindings {
			want := bindingOf(name, b)
			keep[want.objectRef] = want
		}
	}
	unwanted := map[objectRef]*object{}
	for _, kind := range []kind{clusterRoleBindings, roleBindings} {
		if err := c.listLabelled(ctx, kind, func(found *object) error {
			at := objectRef{kind: kind, namespace: found.Metadata.Namespace, name: found.Metadata.Name}
			want, isWanted := keep[at]
			switch _, ours := grantOf(at.name); {
			case !ours: // A copy under another name has the label too.
			case !isWanted || found.RoleRef != want.roleRef():
				return addUnwanted(unwanted, at, found)
			case want.intact(found):
				pruned.intact.Insert(at)
			}
			return nil
		}); err != nil {
			return nil, err
		}
	}
	for name, bindings := range before {
		for _, b := range bindings {
			old := bindingOf(name, b)
			if _, isWanted := keep[old.objectRef]; isWanted || unwanted[old.objectRef] != nil {
				continue
			}
			found, err := c.get(ctx, old.objectRef)
			if found != nil && old.owns(found) {
				err = addUnwanted(unwanted, old.objectRef, found)
			}
			if err != nil && !errors.Is(err, statusError(http.StatusBadRequest)) { // Nothing can have that name.
				return nil, err
			}
		}
	}
	return pruned, c.removeAll(ctx, unwanted, pruned)
}

func (c *Cluster) listLabelled(ctx context.Context, of kind, each func(*object) error) error {
	return c.call(ctx, request{
		purpose: "list " + of.name + "s", method: http.MethodGet, path: objectRef{kind: of}.collection() + "?labelSelector=" + url.QueryEscape(Label),
	}, func(body *reply) error { return body.items(each) })
}

// addUnwanted records only the fields of a binding that its removal needs.
func addUnwanted(unwanted map[objectRef]*object, at objectRef, found *object) error {
	const most, longest = 20000, 1024
	kept := &object{}
	kept.Metadata.UID, kept.Metadata.ResourceVersion, kept.Metadata.Finalizers = found.Metadata.UID, found.Metadata.ResourceVersion, found.Metadata.Finalizers
	kept.RoleRef.Name = fmt.Sprintf("%.253s", found.RoleRef.Name)
	if found.RoleRef.Kind != clusterRoles.name {
		kept.RoleRef.Name = "Role:" + kept.RoleRef.Name
	}
	if len(unwanted) >= most || len(at.namespace)+len(kept.Metadata.UID)+len(kept.Metadata.ResourceVersion)+len(kept.Metadata.Finalizers[0]) > longest {
		return errors.New("the workload cluster's bindings are too many, or too large")
	}
	if !found.terminating() || found.Subjects[0].Name != "" { // Otherwise it is already being deleted, and has no subjects.
		unwanted[at] = kept
	}
	return nil
}

func (c *Cluster) removeAll(ctx context.Context, unwanted map[objectRef]*object, pruned *Pruned) error {
	for _, at := range slices.SortedFunc(maps.Keys(unwanted), func(a, b objectRef) int { return strings.Compare(a.path(), b.path()) }) {
		found := unwanted[at]
		at.untrusted = true
		switch err := c.remove(ctx, at, found); {
		case isStatusError(err):
			name, _ := grantOf(at.name)
			pruned.Stuck[name] = append(pruned.Stuck[name], grant.Binding{ClusterRole: found.RoleRef.Name, Namespace: at.namespace})
			pruned.Faults[name] = outcome.Worst(pruned.Faults[name], err)
		case err != nil:
			return err
		}
	}
	return nil
}

// remove first empties a binding that a finalizer would keep in force.
func (c *Cluster) remove(ctx context.Context, at objectRef, found *object) (err error) {
	if found.Metadata.Finalizers[0] != "" {
		if found, err = c.patch(ctx, at, found, map[string]any{"subjects": nil}); err != nil {
			return err
		}
	}
	return c.delete(ctx, at, found)
}

// Bind creates or corrects as many of a grant's bindings as it can. A fault concerns only this grant.
// An err concerns the connection, and the caller must stop.
func (c *Cluster) Bind(ctx context.Context, pruned *Pruned, name string, bindings []grant.Binding) (fault, err error) {
	faults, roles, absent := []error{pruned.Faults[name]}, sets.New[string](), sets.New[string]()
	for _, b := range bindings {
		roles.Insert(b.ClusterRole)
		want := bindingOf(name, b)
		if pruned.intact.Has(want.objectRef) {
			continue
		}
		switch err := c.bind(ctx, want); {
		case errors.Is(err, errNoNamespace):
			absent.Insert(b.Namespace)
		case isStatusError(err) || outcome.Is(err, outcome.Blocked):
			faults = append(faults, err)
		case err != nil:
			return nil, err
		}
	}
	for _, role := range sets.List(roles) {
		switch found, err := c.get(ctx, objectRef{kind: clusterRoles, name: role}); {
		case isStatusError(err):
			faults = append(faults, err)
		case err != nil:
			return nil, err
		case found == nil:
			faults = append(faults, outcome.Wait(infrav1alpha1.ClusterRoleNotFoundReason, "the workload cluster has no ClusterRole %s; create it there, or correct spec.access. The rest of the grant works", role))
		}
	}
	if absent.Len() > 0 {
		faults = append(faults, outcome.Wait(infrav1alpha1.NamespaceNotFoundReason, "the workload cluster has no namespace %s; create it there, or correct spec.access. The rest of the grant works",
			strings.Join(sets.List(absent), ", ")))
	}
	return outcome.Worst(faults...), nil
}

var errNoNamespace = errors.New("no such namespace")

func (c *Cluster) bind(ctx context.Context, want binding) error {
	if want.namespace != "" {
		namespace, err := c.get(ctx, objectRef{kind: namespaces, name: want.namespace})
		if err != nil {
			return err
		}
		if namespace == nil || namespace.terminating() {
			return errNoNamespace
		}
	}
	found, err := c.get(ctx, want.objectRef)
	if err != nil {
		return err
	}
	if found != nil && !want.owns(found) {
		return outcome.Block(infrav1.NameTakenReason, "%s in the workload cluster is someone else's; delete it, or give the grant another name", want.objectRef)
	}
	return c.ensureBinding(ctx, want, found)
}

// ensureBinding creates a binding, or corrects or replaces the object that was found under its name.
func (c *Cluster) ensureBinding(ctx context.Context, want binding, found *object) error {
	switch {
	case found == nil:
	case want.intact(found):
		return nil
	case found.RoleRef == want.roleRef():
		_, err := c.patch(ctx, want.objectRef, found, map[string]any{"subjects": []rbacv1.Subject{want.subject}})
		return err
	case found.terminating() && found.Subjects[0].Name == "":
		return blockedByFinalizers(want.objectRef)
	default:
		if err := c.remove(ctx, want.objectRef, found); err != nil {
			return err
		}
	}
	// The two kinds have the same fields, and the path tells them apart.
	_, err := c.create(ctx, want.objectRef, rbacv1.RoleBinding{ObjectMeta: want.metadata(), RoleRef: want.roleRef(), Subjects: []rbacv1.Subject{want.subject}})
	return err
}

func blockedByFinalizers(at objectRef) error {
	return outcome.Block(infrav1.NameTakenReason, "%s in the workload cluster has been deleted, and cannot be made again until its finalizers are removed", at)
}
