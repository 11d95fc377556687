package lookup

import (
	"net/url"
	"strings"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// Query holds the filters of a listing.
type Query url.Values

// Where returns a query with one filter, or with none if the value is empty.
func Where(key, value string) Query { return Query{}.With(key, value) }

// Neutron returns the query for an ID or, without one, for a spec's filter.
func Neutron(id string, filter *infrav1.NeutronFilter) Query {
	if id != "" || filter == nil {
		return Where("id", id)
	}
	return Where("name", filter.Name).
		With("description", filter.Description).
		With("project_id", filter.ProjectID).
		With("tags", joinTags(filter.Tags)).
		With("tags-any", joinTags(filter.TagsAny)).
		With("not-tags", joinTags(filter.NotTags)).
		With("not-tags-any", joinTags(filter.NotTagsAny))
}

// With adds a filter, unless its value is empty.
func (q Query) With(key, value string) Query {
	if value != "" {
		url.Values(q).Add(key, value)
	}
	return q
}

// String returns the filters as the end of a URL.
func (q Query) String() string {
	if len(q) == 0 {
		return ""
	}
	return "?" + url.Values(q).Encode()
}

func joinTags(tags []infrav1.NeutronTag) string {
	texts := make([]string, len(tags))
	for i, tag := range tags {
		texts[i] = string(tag)
	}
	return strings.Join(texts, ",")
}
