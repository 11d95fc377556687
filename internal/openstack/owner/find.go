package owner

import (
	"fmt"
	"slices"
	"strings"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// Summary holds the fields of a resource that identify it and its owner.
type Summary struct {
	ID, Name string
	// Texts are where a mark would be: the description, or the tags.
	Texts []string
}

// Search describes the one resource of a kind that an owner should have.
type Search[T any] struct {
	Kind, Name string
	// KnownID is the ID in status, if there is one.
	KnownID string
	// List returns the project's resources of that name; with "", all of them.
	List      func(name string) ([]T, error)
	Summarize func(T) Summary
}

// Find returns the owner's resource, or nil if it is safe to create one.
func Find[T any](o Owner, search Search[T]) (*T, error) {
	found, err := pick(o, search, search.Name)
	mayBeRenamed := search.Name != "" && (search.KnownID != "" || o.Established)
	if found == nil && mayBeRenamed && !outcome.Is(err, outcome.Failed) {
		return pick(o, search, "")
	}
	return found, err
}

func pick[T any](o Owner, search Search[T], name string) (*T, error) {
	items, err := search.List(name)
	if err != nil {
		return nil, fmt.Errorf("look for the %s: %w", search.Kind, err)
	}
	var found *T
	var ours, unmarked []string
	for i, item := range items {
		summary := search.Summarize(item)
		switch {
		case o.Mark.On(summary.Texts...) && summary.ID == search.KnownID:
			return &items[i], nil
		case o.Mark.On(summary.Texts...):
			found, ours = &items[i], append(ours, summary.ID)
		case summary.ID == search.KnownID && !Marked(summary.Texts...):
			return nil, outcome.Block(infrav1.MarkRemovedReason, "%s %s has lost its ownership mark; put %q back at the end of its description, or in its tags for Octavia",
				search.Kind, summary.ID, o.Mark)
		case summary.Name == search.Name && summary.Name != "" && !Marked(summary.Texts...):
			unmarked = append(unmarked, summary.ID)
		}
	}
	switch {
	case len(ours) > 1:
		slices.Sort(ours)
		return nil, outcome.Block(infrav1.DuplicatesReason, "more than one %s has this cluster's mark (%s); delete those that are not in use",
			search.Kind, strings.Join(ours, ", "))
	case found == nil && len(unmarked) > 0:
		return nil, outcome.Block(infrav1.NameTakenReason, "%s %s is named %s but has no ownership mark, so another provider probably made it; "+
			"rename it, or give this cluster another name; or, if CAPO made it for this very object, set the annotation %s to \"true\"",
			search.Kind, slices.Min(unmarked), search.Name, infrav1.AdoptAnnotation)
	}
	return found, nil
}

// Marked reports whether a description, or one of a list of tags, has any owner's mark.
func Marked(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, markPrefix) })
}
