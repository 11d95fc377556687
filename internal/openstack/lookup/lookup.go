// Package lookup reads and lists cloud resources, and finds the one that a spec names by
// ID or by filter.
package lookup

import (
	"fmt"
	"strings"

	"github.com/gophercloud/gophercloud/v2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// One returns the only match for the spec field at path. No match, or several, is a Blocked error.
// It passes on err, the error of the search, under the path.
func One[T any](path, kind string, matches []T, err error, id func(T) string) (T, error) {
	var none T
	if err != nil {
		return none, fmt.Errorf("%s: %w", path, err)
	}
	switch len(matches) {
	case 1:
		return matches[0], nil
	case 0:
		return none, outcome.Block(infrav1.NoMatchReason, "%s matches no %s that this project can see; create it, or name another", path, kind)
	}
	ids := make([]string, len(matches))
	for i, match := range matches {
		ids[i] = id(match)
	}
	return none, outcome.Block(infrav1.SeveralMatchesReason, "%s matches more than one %s (%s); give an id, or a narrower filter",
		path, kind, Some(ids))
}

// Some joins the first few items, and counts the rest.
func Some(items []string) string {
	const most = 20
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

// IgnoreGone returns nil for a 404, and any other error unchanged.
func IgnoreGone(err error) error {
	if gophercloud.ResponseCodeIs(err, 404) {
		return nil
	}
	return err
}
