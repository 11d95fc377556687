package e2e

import (
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// gauges reads whether the cluster is restricted, and whether that is enforced, from the manager's metrics. It leaves out a missing series.
func (u user) gauges() (values []string) {
	GinkgoHelper()
	// The manager signs its own certificate.
	manager := must(discovery.NewDiscoveryClientForConfig(&rest.Config{
		Host: "https://" + mgmt.Manager.DiagnosticsAddress.String(), BearerToken: mgmt.Config.BearerToken, TLSClientConfig: rest.TLSClientConfig{Insecure: true},
	}))
	page := must(manager.RESTClient().Get().AbsPath("/metrics").DoRaw(ctx))
	for _, name := range []string{"restricted", "enforced"} {
		if found := regexp.MustCompile(`(?m)^portcullis_api_access_` + name + `\{.*"` + u.namespace + `".*\} (\S+)$`).FindSubmatch(page); found != nil {
			values = append(values, string(found[1]))
		}
	}
	return values
}
