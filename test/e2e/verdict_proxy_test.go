package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"

	"github.com/gophercloud/gophercloud/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

// noAnswer stands for a status where a serviceProxy is to hang.
const noAnswer = 0

// serviceProxy stands on loopback between the manager and one service of the suite's cloud.
type serviceProxy struct {
	endpoint string
	outage   atomic.Pointer[proxyOutage]
}

type proxyOutage struct {
	// method is empty for all.
	method string
	status int
	over   chan struct{}
}

func startServiceProxy(service *gophercloud.ServiceClient) *serviceProxy {
	GinkgoHelper()
	p, target := &serviceProxy{}, must(url.Parse(service.Endpoint))
	forward := &httputil.ReverseProxy{Transport: service.HTTPClient.Transport, Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host
	}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch outage := p.outage.Load(); {
		case outage == nil, outage.method != "" && outage.method != r.Method:
		case outage.status == noAnswer:
			<-outage.over
		default:
			http.Error(w, http.StatusText(outage.status), outage.status)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	DeferCleanup(server.Close)
	p.endpoint = server.URL + target.Path
	return p
}

// fail answers the requests of a method, or all, with a status, until the spec ends or restore is called.
func (p *serviceProxy) fail(method string, status int) {
	p.outage.Store(&proxyOutage{method: method, status: status, over: make(chan struct{})})
	DeferCleanup(p.restore)
}

func (p *serviceProxy) restore() {
	if outage := p.outage.Swap(nil); outage != nil {
		close(outage.over)
	}
}

// cloudsYAMLThrough is the suite's clouds.yaml, with Neutron and Octavia overridden.
func cloudsYAMLThrough(neutron, octavia *serviceProxy) []byte {
	GinkgoHelper()
	var file struct {
		Clouds map[string]resource `json:"clouds"`
	}
	Expect(yaml.Unmarshal(cloud.cloudsYAML, &file)).To(Succeed())
	entry := file.Clouds[cloud.name]
	entry["network_endpoint_override"], entry["load_balancer_endpoint_override"] = neutron.endpoint, octavia.endpoint
	file.Clouds = map[string]resource{cloud.name: entry}
	return must(yaml.Marshal(file))
}
