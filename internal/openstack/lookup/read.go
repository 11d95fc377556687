package lookup

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
)

// Get reads the resource at path, which the reply holds under key.
func Get[T any](ctx context.Context, client *gophercloud.ServiceClient, path, key string) (*T, error) {
	reply, err := read[T](ctx, client, client.ServiceURL(path), key)
	return reply.value, err
}

// List reads every page of the collection at path, which each reply holds under key.
// It decodes straight into T, whereas gophercloud's pager keeps a page in several
// forms at once, which takes too much memory for a whole project.
func List[T any](ctx context.Context, client *gophercloud.ServiceClient, path, key string, query Query) ([]T, error) {
	var all []T
	for url := client.ServiceURL(path) + query.String(); url != ""; {
		page, err := read[[]T](ctx, client, url, key)
		if err != nil {
			return nil, err
		}
		if len(*page.value) == 0 {
			break
		}
		all, url = append(all, *page.value...), page.next
		if _, marker, _ := strings.Cut(page.glanceNext, "?"); marker != "" {
			url = client.ServiceURL(path) + "?" + marker
		}
	}
	return all, nil
}

func read[T any](ctx context.Context, client *gophercloud.ServiceClient, url, key string) (envelope[T], error) {
	reply := envelope[T]{key: key}
	options := &gophercloud.RequestOpts{OkCodes: []int{http.StatusOK, http.StatusNonAuthoritativeInfo}}
	if _, err := client.Get(ctx, url, &reply, options); err != nil { //nolint:bodyclose // gophercloud closes it.
		return envelope[T]{}, err
	}
	return reply, nil
}

// envelope is a reply: a value under a key and, in a listing, a link to the next page.
type envelope[T any] struct {
	key   string
	value *T
	next  string
	// glanceNext is a path that lacks any prefix of the endpoint, so only its query is used.
	glanceNext string
}

// UnmarshalJSON fails if the key is absent. Otherwise a reply such as {} from a
// proxy would read as an empty list, and existing resources as missing.
func (e *envelope[T]) UnmarshalJSON(data []byte) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	if err := json.Unmarshal(fields[e.key], &e.value); err != nil || e.value == nil {
		return fmt.Errorf("the reply has no readable %q", e.key)
	}
	if next, isGlance := fields["next"]; isGlance {
		return json.Unmarshal(next, &e.glanceNext)
	}
	for name, raw := range fields {
		if strings.HasSuffix(name, "_links") { // Not always key_links: volume_types has volume_type_links.
			var links []gophercloud.Link
			err := json.Unmarshal(raw, &links)
			e.next, _ = gophercloud.ExtractNextURL(links) // It never fails.
			return err
		}
	}
	return nil
}
