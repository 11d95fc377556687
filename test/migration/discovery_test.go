package migration

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/portcullis-capi/portcullis/internal/migrate"
)

// muted is an API server whose discovery fails for one group.
type muted struct {
	next http.RoundTripper
	// available, if set, has a server of its own stand behind the group, with this status.
	available string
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
	case path == "/apis/apiregistration.k8s.io/v1/apiservices" && m.available != "":
		answer.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(answer, `{"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIServiceList", "items": [{"metadata": {"name": "v1.batch"},
			"spec": {"service": {"name": "batch"}}, "status": {"conditions": [{"type": "Available", "status": %q}]}}]}`, m.available)
	default:
		return m.next.RoundTrip(request)
	}
	return answer.Result(), nil
}

func silentGroups(r *rig) {
	var shown []migrate.Remark
	apply := func(available string) error {
		partial := *r
		partial.config = rest.CopyConfig(r.config)
		partial.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return muted{next, available} })
		return partial.run(nil, func(ctx context.Context, m *migrate.Migration) error {
			return m.Apply(ctx, &partial, func(plan *migrate.Plan) error {
				shown = plan.Notes
				return nil
			})
		})
	}
	before := r.snapshot(r.stored)
	for _, available := range []string{"", "True"} {
		r.Expect(apply(available)).To(MatchError(ContainSubstring("batch/v1 does not answer")))
		r.Expect(r.snapshot(r.stored)).To(BeComparableTo(before))
	}

	r.Expect(apply("False")).To(Succeed())
	r.Expect(shown).To(ContainElement(HaveField("Object", "APIService v1.batch")))
	r.Expect(r.rollback(nil)).To(Succeed())
}
