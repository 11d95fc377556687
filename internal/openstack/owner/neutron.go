package owner

import (
	"context"
	"slices"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
)

// NeutronKind is a kind of Neutron resource, which has its mark in its description.
type NeutronKind[T any] struct {
	Noun   string
	List   func(context.Context, *gophercloud.ServiceClient, lookup.Query) ([]T, error)
	Fields func(T) (id, name, description string)
}

// Summarize summarizes a resource of the kind.
func (k NeutronKind[T]) Summarize(item T) Summary {
	id, name, description := k.Fields(item)
	return Summary{ID: id, Name: name, Texts: []string{description}}
}

// Owned returns the resources that match a query and have the owner's mark.
func (k NeutronKind[T]) Owned(ctx context.Context, neutron *gophercloud.ServiceClient, o Owner, query lookup.Query) ([]T, error) {
	all, err := k.List(ctx, neutron, query)
	return slices.DeleteFunc(all, func(item T) bool { return !o.Mark.On(k.Summarize(item).Texts...) }), err
}

// Find returns the owner's one resource of the kind, or nil if it is safe to create one.
func (k NeutronKind[T]) Find(ctx context.Context, neutron *gophercloud.ServiceClient, o Owner, name, knownID string) (*T, error) {
	return Find(o, Search[T]{
		Kind: k.Noun, Name: name, KnownID: knownID, Summarize: k.Summarize,
		List: func(name string) ([]T, error) { return k.List(ctx, neutron, o.InProject().With("name", name)) },
	})
}

// FindAdoptable fills in what the kind knows, and searches the owner's project.
func (k NeutronKind[T]) FindAdoptable(ctx context.Context, neutron *gophercloud.ServiceClient, a *Adoption, o Owner, h Adoptable[T]) (*T, error) {
	h.Kind, h.Summarize = k.Noun, k.Summarize
	h.List = func(id, name string) ([]T, error) {
		return k.List(ctx, neutron, o.InProject().With("id", id).With("name", name))
	}
	return FindAdoptable(a, o, h)
}
