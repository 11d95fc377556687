package connection

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

// Requests counts the requests to all clouds. Package metrics registers it, because
// controller-runtime's registry would bring a Kubernetes client into this package.
var Requests = prometheus.NewCounterVec(prometheus.CounterOpts{
	Name: "portcullis_cloud_requests_total", Help: "Requests sent to OpenStack, by service and result.",
}, []string{"service", "result"})

// The results of a request. A healthy manager has some that are refused, such
// as 404 for what is gone and 409 from a busy load balancer.
const (
	resultSuccess     = "success"
	resultRefused     = "refused"
	resultDenied      = "denied"
	resultThrottled   = "throttled"
	resultServerError = "server_error"
	resultNoReply     = "no_reply"
	resultCanceled    = "canceled"
)

func init() {
	for _, svc := range services {
		for _, result := range []string{resultSuccess, resultRefused, resultDenied, resultThrottled, resultServerError, resultNoReply, resultCanceled} {
			Requests.WithLabelValues(strings.ToLower(svc.name), result)
		}
	}
}

// count records one request that was sent.
func (s service) count(ctx context.Context, response *http.Response, err error) {
	result := resultSuccess
	switch {
	case err != nil && errors.Is(ctx.Err(), context.Canceled):
		result = resultCanceled
	case err != nil:
		result = resultNoReply
	case response.StatusCode >= http.StatusInternalServerError:
		result = resultServerError
	case response.StatusCode == http.StatusTooManyRequests:
		result = resultThrottled
	case response.StatusCode == http.StatusUnauthorized, response.StatusCode == http.StatusForbidden:
		result = resultDenied
	case response.StatusCode >= http.StatusBadRequest:
		result = resultRefused
	}
	Requests.WithLabelValues(strings.ToLower(s.name), result).Inc()
}
