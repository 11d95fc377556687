package simulator

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// filters is the part of a query that narrows a list.
func (r *call) filters() url.Values {
	query := r.URL.Query()
	for _, key := range []string{"limit", "marker", "fields", "sort", "sort_key", "sort_dir", "page_reverse"} {
		delete(query, key)
	}
	return query
}

// trim leaves the fields that the query asks for, if it names any.
func (r *call) trim(shown doc) doc {
	if wanted := r.URL.Query()["fields"]; len(wanted) > 0 {
		maps.DeleteFunc(shown, func(key string, _ any) bool { return !slices.Contains(wanted, key) })
	}
	return shown
}

func isTagFilter(key string) bool {
	return key == "tags" || key == "tags-any" || key == "not-tags" || key == "not-tags-any"
}

// passes says whether a resource meets every filter. Like the services'
// databases, it ignores case.
func passes(fields doc, filters url.Values) bool {
	for key, values := range filters {
		if !passesFilter(fields, key, values) {
			return false
		}
	}
	return true
}

func passesFilter(fields doc, key string, values []string) bool {
	switch {
	case isTagFilter(key):
		wanted := strings.Split(strings.Join(values, ","), ",")
		found := len(where(wanted, func(tag string) bool { return containsFold(fields.strs("tags"), tag) }))
		met := found == len(wanted) || found > 0 && strings.HasSuffix(key, "-any")
		return met != strings.HasPrefix(key, "not-")
	case key == "security_groups":
		return slices.ContainsFunc(fields.strs(key), func(id string) bool { return slices.Contains(values, id) })
	case key == "fixed_ips":
		wanted := url.Values{}
		for _, value := range values {
			field, text, _ := strings.Cut(value, "=")
			wanted.Add(field, text)
		}
		return slices.ContainsFunc(fields.docs(key), func(ip doc) bool { return passes(ip, wanted) })
	case fields.str(key) != "":
		return containsFold(values, fields.str(key))
	default:
		return fields[key] != nil && containsFold(values, fmt.Sprint(fields[key]))
	}
}

func containsFold(all []string, wanted string) bool {
	return slices.ContainsFunc(all, func(s string) bool { return strings.EqualFold(s, wanted) })
}

// page answers a list request with one page of the resources that are listed.
// A full page links to the next, with the query that is kept.
func (c *Cloud) page(r *call, kind Kind, listed func(*resource) bool, show func(*resource) doc, kept url.Values) (any, *refusal) {
	query, rest := r.URL.Query(), c.candidates(r, kind)
	limit, _ := strconv.Atoi(query.Get("limit"))
	if limit < 1 || limit > c.options.PageSize {
		limit = c.options.PageSize
	}
	if marker := query.Get("marker"); marker != "" {
		at := slices.Index(rest, c.byID[marker])
		if at < 0 {
			return nil, refuse(http.StatusBadRequest, "InvalidMarker", "Supplied pagination marker '%s' is not valid.", marker)
		}
		rest = rest[at+1:]
	}
	found, links := where(rest, listed), []doc{}
	if len(found) >= limit {
		found = found[:limit]
		next := url.Values{}
		maps.Copy(next, kept)
		next.Set("limit", strconv.Itoa(limit))
		next.Set("marker", found[limit-1].id)
		links = append(links, doc{"rel": "next", "href": r.at.url + r.URL.Path + "?" + next.Encode()})
	}
	return doc{string(kind) + "s": each(found, show), string(kind) + "s_links": links}, nil
}
