package cli

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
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
	// A reading takes four requests. The time runs out at each one of the second reading.
	for burst := 4; burst < 8; burst++ {
		synctest.Test(t, func(t *testing.T) {
			g, c := NewWithT(t), enforcedCluster()
			c.condition().Status, c.condition().Reason = metav1.ConditionFalse, "ListenerError"
			server := apiServer(c, time.Now(), func() *coordinationv1.Lease { return leaseRenewedAt(time.Now()) })
			client, err := dynamic.NewForConfig(&rest.Config{Host: "127.0.0.1", Transport: inProcess{server}, QPS: 0.001, Burst: burst})
			g.Expect(err).NotTo(HaveOccurred())

			ch := &change{plugin: &plugin{IOStreams: genericiooptions.NewTestIOStreamsDiscard()}, api: api{client, "team"}, c: c}
			ch.timeout = 20 * time.Second
			ch.await(t.Context(), func() bool { return false })
			g.Expect(ch.result.standing.String()).To(ContainSubstring("NOT enforced (ListenerError)"))
		})
	}
}
