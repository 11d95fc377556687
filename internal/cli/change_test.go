package cli

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// inProcess is a transport with no socket, so that a test's clock can be a fake one.
type inProcess struct{ http.Handler }

func (p inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	p.ServeHTTP(reply, request)
	return reply.Result(), nil
}

func TestAWaitThatTimesOutReportsItsLastReading(t *testing.T) {
	// A reading takes six requests. The time runs out at each one of the second reading.
	for burst := 6; burst < 12; burst++ {
		synctest.Test(t, func(t *testing.T) {
			g, c := NewWithT(t), enforcedCluster()
			c.condition().Status, c.condition().Reason = metav1.ConditionFalse, "ListenerError"
			server := apiServer(c, time.Now(), func() *coordinationv1.Lease { return leaseRenewedAt(time.Now()) })
			client, err := dynamic.NewForConfig(&rest.Config{Host: "127.0.0.1", Transport: inProcess{server}, QPS: 0.001, Burst: burst})
			g.Expect(err).NotTo(HaveOccurred())

			ch := &change{plugin: &plugin{IOStreams: genericiooptions.NewTestIOStreamsDiscard()}, api: api{client, "team"}, c: c}
			ch.timeout = 20 * time.Second
			ch.await(t.Context(), func() bool { return false })
			g.Expect(ch.result.summary.String()).To(ContainSubstring("NOT enforced (ListenerError)"))
		})
	}
}

func TestOnlyTheManagersWebhookIsBlamedOnTheManager(t *testing.T) {
	for cause, ours := range map[string]bool{
		`failed calling webhook "default.openstackallowlist.infrastructure.cluster.x-k8s.io": connection refused`:    true,
		`failed calling webhook "validation.openstackallowlist.infrastructure.cluster.x-k8s.io": connection refused`: true,
		`failed calling webhook "policy.example.com": EOF`:                                                           false,
	} {
		reads := apiServer(enforcedCluster(), noon, func() *coordinationv1.Lease { return leaseRenewedAt(noon) })
		code, output := runWith(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				reads(w, r)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			var reply any = map[string]string{"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
			if path.Base(r.URL.Path) == allowLists.Resource {
				status := apierrors.NewInternalError(errors.New(cause)).Status()
				status.APIVersion, status.Kind = "v1", "Status"
				w.WriteHeader(http.StatusInternalServerError)
				reply = status
			}
			_ = json.NewEncoder(w).Encode(reply) // The plug-in reports a reply that is cut short.
		}, "allow demo 192.0.2.8")
		g := NewWithT(t)
		g.Expect(code).To(BeEquivalentTo(exitFailed), output)
		g.Expect(output).To(ContainSubstring(cause))
		g.Expect(strings.Contains(output, "The manager seems to be down")).To(Equal(ours), output)
	}
}
