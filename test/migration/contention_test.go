package migration

import (
	"fmt"
	"net/http"
	"strings"
	"sync"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
)

// rival is a controller that writes to an object just before the migration does, several times in a row.
type rival struct {
	*rig
	next http.RoundTripper

	mu sync.Mutex
	// wins counts its writes by the end of the request's path.
	wins map[string]int
}

const rivalWins = 6

// contested has an object for each way in which a migration writes: whole, its metadata, and its status.
var contested = map[string]struct{ apiVersion, kind, key string }{
	"/clusters/classy":                    {core, "Cluster", "team/classy"},
	"/configmaps/claim":                   {"v1", "ConfigMap", "team/claim"},
	"/openstackservers/plain-md-0/status": {infra + "v1alpha1", "OpenStackServer", "team/plain-md-0"},
}

func (v *rival) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := v.overtake(request); err != nil {
		return nil, err
	}
	return v.next.RoundTrip(request)
}

func (v *rival) overtake(request *http.Request) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	for path, o := range contested {
		if request.Method != http.MethodGet && strings.HasSuffix(request.URL.Path, path) && v.wins[path] < rivalWins {
			v.wins[path]++
			return v.tryPatch(o.apiVersion, o.kind, o.key, fmt.Sprintf(`{metadata: {annotations: {example.com/rival: "%d"}}}`, v.wins[path]))
		}
	}
	return nil
}

func busyObjects(r *rig) {
	v, busy := &rival{rig: r, wins: map[string]int{}}, *r
	busy.config = rest.CopyConfig(r.config)
	busy.config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		v.next = next
		return v
	})
	before := r.snapshot(r.stored)
	r.Expect(busy.apply(nil)).To(Succeed())
	r.Expect(busy.rollback(nil)).To(Succeed())

	for path, o := range contested {
		r.Expect(v.wins).To(HaveKeyWithValue(path, rivalWins))
		r.Expect(r.get(o.apiVersion, o.kind, o.key).GetAnnotations()).To(HaveKeyWithValue("example.com/rival", fmt.Sprint(rivalWins)), path)
		r.patch(o.apiVersion, o.kind, o.key, `{metadata: {annotations: {example.com/rival: null}}}`)
	}
	r.Expect(r.snapshot(r.stored)).To(BeComparableTo(before))
}
