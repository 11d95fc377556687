// Package lookup lists cloud resources, and finds the one that a spec names by
// ID or by filter.
package lookup

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/pagination"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// All returns the items of every page.
func All[T any](ctx context.Context, pager pagination.Pager, extract func(pagination.Page) ([]T, error)) ([]T, error) {
	var all []T
	err := pager.EachPage(ctx, func(_ context.Context, page pagination.Page) (bool, error) {
		items, err := extract(page)
		all = append(all, items...)
		return true, err
	})
	return all, err
}

// One returns the only match for the spec field at path. None or several block.
func One[T any](path, kind string, matches []T, id func(T) string) (T, error) {
	var none T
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

// IgnoreGone drops the error that says that a resource does not exist.
func IgnoreGone(err error) error {
	if gophercloud.ResponseCodeIs(err, 404) {
		return nil
	}
	return err
}

// Decode returns the items of every page of a Neutron or Octavia collection, whose
// key is given. It decodes each page once, straight into T. gophercloud's pager
// holds a page in several forms at a time, which is dear for a whole project.
func Decode[T any](ctx context.Context, client *gophercloud.ServiceClient, url, key string) ([]T, error) {
	var all []T
	for url != "" {
		var page map[string]json.RawMessage
		if _, err := client.Get(ctx, url, &page, nil); err != nil {
			return nil, err
		}
		var items []T
		if err := json.Unmarshal(page[key], &items); err != nil || items == nil {
			return nil, fmt.Errorf("the reply holds no list of %s that can be read", key)
		}
		all = append(all, items...)

		var links []gophercloud.Link
		if raw, paged := page[key+"_links"]; paged && len(items) > 0 {
			if err := json.Unmarshal(raw, &links); err != nil {
				return nil, fmt.Errorf("the reply's link to more %s cannot be read", key)
			}
		}
		url, _ = gophercloud.ExtractNextURL(links) // It has no errors.
	}
	return all, nil
}
