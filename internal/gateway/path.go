package gateway

import (
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/portcullis-capi/portcullis/internal/gateway/refusal"
	"github.com/portcullis-capi/portcullis/internal/gateway/upstream"
)

var (
	unknownPath = refusal.New(refusal.UnknownPath, "a path must begin with /clusters/<namespace>/<cluster>; with kubectl --raw, write that out")
	dottedPath  = refusal.New(refusal.BadRequest, `a path must have no segment "." or ".."`)
)

// splitPath splits a URL's path into the cluster and the path within it. The latter keeps its escapes,
// so that the cluster gets exactly what the caller sent.
func splitPath(u *url.URL) (cluster types.NamespacedName, within url.URL, _ *refusal.Refusal) {
	if upstream.HasDotSegment(u.Path) {
		return cluster, within, dottedPath
	}
	rest, ok := strings.CutPrefix(u.EscapedPath(), "/clusters/")
	namespace, rest, _ := strings.Cut(rest, "/")
	name, rest, _ := strings.Cut(rest, "/")
	path, err := url.PathUnescape(rest)
	if !ok || err != nil || len(validation.IsDNS1123Label(namespace)) > 0 || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return cluster, within, unknownPath
	}
	return types.NamespacedName{Namespace: namespace, Name: name}, url.URL{Path: "/" + path, RawPath: "/" + rest}, nil
}
