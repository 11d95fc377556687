package migration

import (
	"net/http"
	"net/http/httptest"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
)

// muted is an API server whose discovery fails for one group.
type muted struct {
	next http.RoundTripper
	// aggregated has a server of its own stand behind the group.
	aggregated bool
}

func (m muted) RoundTrip(request *http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	switch path := request.URL.Path; {
	case path == "/api" || path == "/apis": // Without aggregated discovery, each group is asked by itself.
		request = request.Clone(request.Context())
		request.Header.Set("Accept", "application/json")
		return m.next.RoundTrip(request)
	case path == "/apis/batch/v1":
		answer.WriteHeader(http.StatusServiceUnavailable)
	case path == "/apis/apiregistration.k8s.io/v1/apiservices/v1.batch" && m.aggregated:
		answer.Header().Set("Content-Type", "application/json")
		_, _ = answer.WriteString(`{"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "spec": {"service": {"name": "batch"}}}`)
	default:
		return m.next.RoundTrip(request)
	}
	return answer.Result(), nil
}

func silentGroups(r *rig) {
	apply := func(aggregated bool) error {
		partial := *r
		partial.config = rest.CopyConfig(r.config)
		partial.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return muted{next, aggregated} })
		return partial.apply(nil)
	}
	before := r.snapshot(r.stored)
	r.Expect(apply(false)).To(MatchError(ContainSubstring("batch/v1 does not answer")))
	r.Expect(r.snapshot(r.stored)).To(BeComparableTo(before))

	r.Expect(apply(true)).To(Succeed())
	r.Expect(r.rollback(nil)).To(Succeed())
}
