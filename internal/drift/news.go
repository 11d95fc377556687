package drift

import (
	"slices"

	"k8s.io/utils/lru"
)

// News keeps an added rule from being reported again, when both a listing and
// a reconcile come upon it, or its removal takes several tries.
type News struct{ told *lru.Cache }

// NewNews remembers the latest few thousand rules.
func NewNews() News { return News{lru.New(4096)} }

// Among returns the findings that are still news, and takes them as told.
func (n News) Among(findings []Finding) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool {
		if !f.once {
			return false
		}
		_, told := n.told.Get(f)
		n.told.Add(f, nil)
		return told
	})
}
