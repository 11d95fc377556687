package gateway

import (
	"net/url"
	"path"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/internal/gateway/route"
)

var paths = map[string]string{
	prod:                          "shop/prod /",
	prod + "/":                    "shop/prod /",
	prod + "/api/v1?watch=1":      "shop/prod /api/v1",
	prod + "/a%2Fb/..c/d..":       "shop/prod /a%2Fb/..c/d..",
	prod + "//host/x":             "shop/prod //host/x",
	"https://other" + prod + "/a": "shop/prod /a",
	"/clusters/shop/v1.2/api":     "shop/v1.2 /api",

	"*":                            "UnknownPath",
	"/clusters/":                   "UnknownPath",
	"/clusters/shop/":              "UnknownPath",
	"/clusters/Shop/prod":          "UnknownPath",
	"/clusters/shop/pro%64":        "UnknownPath",
	"/clusters/shop/prod%2Fapi":    "UnknownPath",
	"/clusters/shop/prod;a/api":    "UnknownPath",
	"/" + prod:                     "UnknownPath",
	"/clusters/shop/../other/prod": "BadRequest",
	prod + "/%2e%2e":               "BadRequest",
	prod + "/a/.%2e%2fb":           "BadRequest",
	prod + "/a/..%5cb":             "BadRequest",
}

func TestSplitPath(t *testing.T) {
	for target, want := range paths {
		cluster, within, refused := splitPath(must(url.ParseRequestURI(target)))
		got := cluster.String() + " " + within.EscapedPath()
		if refused != nil {
			got = string(refused.Reason)
		}
		NewWithT(t).Expect(got).To(Equal(want), target)
	}
}

func FuzzSplitPath(f *testing.F) {
	for target := range paths {
		f.Add(target)
	}
	f.Fuzz(func(t *testing.T, target string) {
		u, err := url.ParseRequestURI(target)
		if err != nil {
			return
		}
		cluster, within, refused := splitPath(u)
		if refused != nil {
			return
		}
		g, prefix := NewWithT(t), route.Path(cluster)
		g.Expect(strings.Count(prefix, "/")).To(Equal(3))
		g.Expect(u.Path).To(BeElementOf(prefix, prefix+within.Path), "nothing should be lost or added")
		g.Expect(path.Clean(u.Path)+"/").To(HavePrefix(prefix+"/"), "a proxy that cleans the path should see the same cluster")

		within.Scheme, within.Host = "https", "127.0.0.1"
		sent := must(url.Parse(within.String()))
		g.Expect([]string{sent.Host, sent.Path, sent.RawQuery}).To(Equal([]string{"127.0.0.1", within.Path, ""}), "the cluster should read what was checked")
	})
}
