package lookup

import (
	"net/url"
	"strings"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// Query is the criteria of a Neutron listing. It serves as the list options of
// every kind that a spec can name.
type Query url.Values

// Neutron returns the criteria for an ID or, without one, for a filter.
func Neutron(id string, filter *infrav1.NeutronFilter) Query {
	query := Query{}
	if id != "" || filter == nil {
		return query.With("id", id)
	}
	return query.
		With("name", filter.Name).
		With("description", filter.Description).
		With("project_id", filter.ProjectID).
		With("tags", joinTags(filter.Tags)).
		With("tags-any", joinTags(filter.TagsAny)).
		With("not-tags", joinTags(filter.NotTags)).
		With("not-tags-any", joinTags(filter.NotTagsAny))
}

// With adds a criterion, unless its value is empty.
func (q Query) With(key, value string) Query {
	if value != "" {
		url.Values(q).Add(key, value)
	}
	return q
}

// String returns the criteria as the end of a URL.
func (q Query) String() string { return "?" + url.Values(q).Encode() }

func (q Query) encode() (string, error) { return q.String(), nil }

// ToNetworkListQuery implements networks.ListOptsBuilder.
func (q Query) ToNetworkListQuery() (string, error) { return q.encode() }

// ToSubnetListQuery implements subnets.ListOptsBuilder.
func (q Query) ToSubnetListQuery() (string, error) { return q.encode() }

// ToPortListQuery implements ports.ListOptsBuilder.
func (q Query) ToPortListQuery() (string, error) { return q.encode() }

func joinTags(tags []infrav1.NeutronTag) string {
	texts := make([]string, len(tags))
	for i, tag := range tags {
		texts[i] = string(tag)
	}
	return strings.Join(texts, ",")
}
