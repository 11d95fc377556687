// Package flood has endpoints that send huge and endless replies, as a tenant's cloud may.
package flood

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"sync"
)

// Kind is one way of sending too much. It answers any request, with the key that its path asks for.
type Kind struct {
	Name string
	send func(w http.ResponseWriter, r *http.Request, key string)
}

// Kinds are all the ways.
var Kinds = []Kind{
	{"4 MiB of empty items", func(w http.ResponseWriter, _ *http.Request, key string) {
		_, _ = fmt.Fprintf(w, `{%q:[`, key)
		_, _ = io.WriteString(w, emptyItems())
		_, _ = io.WriteString(w, `{}]}`)
	}},
	{"one item with a huge list", func(w http.ResponseWriter, _ *http.Request, key string) {
		_, _ = fmt.Fprintf(w, `{%q:[{"security_group_rules":[`, key)
		_, _ = io.WriteString(w, emptyItems()[:3<<20])
		_, _ = io.WriteString(w, `{}]}]}`)
	}},
	{"items with nested lists", func(w http.ResponseWriter, _ *http.Request, key string) {
		list := emptyItems()[:3*3000] + "{}"
		forever(w, fmt.Sprintf(`{%q:[`, key), `{"security_group_rules":[`+list+`],"fixed_ips":[`+list+`],"tags":[`+strings.ReplaceAll(list, "{}", `""`)+`]},`)
	}},
	{"an endless body", func(w http.ResponseWriter, _ *http.Request, key string) {
		forever(w, fmt.Sprintf(`{%q:[{"name":"`, key), strings.Repeat("a", 32<<10))
	}},
	{"a gzip bomb", func(w http.ResponseWriter, _ *http.Request, key string) {
		w.Header().Set("Content-Encoding", "gzip")
		forever(w, zip(fmt.Sprintf(`{%q:[{"name":"`, key)), zippedLetters())
	}},
	{"huge headers", func(w http.ResponseWriter, _ *http.Request, _ string) {
		w.Header().Set("X-Padding", emptyItems())
	}},
	{"pages for ever", func(w http.ResponseWriter, r *http.Request, key string) {
		item := `{"id":"a","description":"` + strings.Repeat("a", 255) + `"}`
		_, _ = fmt.Fprintf(w, `{%q:[%s],"%[1]s_links":[{"rel":"next","href":"http://%[3]s%s"}]}`, key, strings.Repeat(item+",", 999)+item, r.Host, r.URL.Path)
	}},
}

func (k Kind) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost {
		w.Header().Set("X-Subject-Token", "token")
	}
	k.send(w, r, strings.ReplaceAll(path.Base(r.URL.Path), "-", "_"))
}

var (
	emptyItems    = sync.OnceValue(func() string { return strings.Repeat("{},", 4<<20/3) })
	zippedLetters = sync.OnceValue(func() string { return zip(strings.Repeat("a", 16<<20)) })
)

// zip returns one member of a gzip file, which may have any number.
func zip(text string) string {
	var zipped strings.Builder
	w := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return zipped.String()
}

// forever ends when the client hangs up.
func forever(w io.Writer, first, repeated string) {
	for _, err := io.WriteString(w, first); err == nil; {
		_, err = io.WriteString(w, repeated)
	}
}
