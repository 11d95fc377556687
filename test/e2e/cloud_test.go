package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/config"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// openStack is the suite's own access to the cloud.
type openStack struct {
	name               string
	cloudsYAML, caCert []byte
	neutron, octavia   *gophercloud.ServiceClient
	nova, cinder       *gophercloud.ServiceClient
	glance             *gophercloud.ServiceClient
	externalNetworkID  string
	// project is nil on a real cloud.
	project *simulator.Project
}

func connect(isReal bool) *openStack {
	c := &openStack{name: "openstack"}
	if isReal {
		c.name = os.Getenv("OS_CLOUD")
		c.cloudsYAML = must(os.ReadFile(cmp.Or(os.Getenv("OS_CLIENT_CONFIG_FILE"), filepath.Join(must(os.UserConfigDir()), "openstack", "clouds.yaml")))) //nolint:gosec // The user's own file.
		if path := os.Getenv("OS_CACERT"); path != "" {
			c.caCert = must(os.ReadFile(path)) //nolint:gosec // The user's own file.
		}
	} else {
		simulated := must(simulator.Start(simulator.Options{}))
		DeferCleanup(simulated.Close)
		c.project = simulated.NewProject()
		c.cloudsYAML = c.project.CloudsYAML()
	}

	credentials, endpoints, tlsConfig, err := clouds.Parse(clouds.WithCloudsYAML(bytes.NewReader(c.cloudsYAML)), clouds.WithCloudName(c.name))
	Expect(err).NotTo(HaveOccurred())
	credentials.AllowReauth = true
	transport := &http.Transport{TLSClientConfig: tlsConfig, Proxy: http.ProxyFromEnvironment}
	provider := must(config.NewProviderClient(ctx, credentials, config.WithHTTPClient(http.Client{Transport: transport})))
	c.neutron = must(openstack.NewNetworkV2(provider, endpoints))
	c.octavia = must(openstack.NewLoadBalancerV2(provider, endpoints))
	c.nova = must(openstack.NewComputeV2(provider, endpoints))
	c.cinder = must(openstack.NewBlockStorageV3(provider, endpoints))
	c.glance = must(openstack.NewImageV2(provider, endpoints))
	c.externalNetworkID = list(c.neutron, "networks?router:external=true")[0]["id"].(string)
	return c
}

// resource is a cloud resource as its API shows it.
type resource = map[string]any

func call(service *gophercloud.ServiceClient, method, path string, body any) map[string]json.RawMessage {
	GinkgoHelper()
	var reply map[string]json.RawMessage
	must(service.Request(ctx, method, service.ResourceBaseURL()+path, &gophercloud.RequestOpts{ //nolint:bodyclose // Gophercloud closes it.
		JSONBody: body, JSONResponse: &reply, OkCodes: []int{http.StatusOK, http.StatusCreated, http.StatusAccepted, http.StatusNoContent},
	}))
	return reply
}

// unwrap reads the one key of a reply that is not its links.
func unwrap[T any](reply map[string]json.RawMessage) (value T) {
	GinkgoHelper()
	for key, data := range reply {
		if !strings.HasSuffix(key, "links") {
			Expect(json.Unmarshal(data, &value)).To(Succeed())
		}
	}
	return value
}

func list(service *gophercloud.ServiceClient, path string) []resource {
	GinkgoHelper()
	return unwrap[[]resource](call(service, http.MethodGet, path, nil))
}

// createForeign makes a Neutron resource as somebody else would, until the spec ends.
func (c *openStack) createForeign(kind string, fields resource) resource {
	GinkgoHelper()
	created := unwrap[resource](call(c.neutron, http.MethodPost, kind+"s", resource{kind: fields}))
	DeferCleanup(func() { call(c.neutron, http.MethodDelete, kind+"s/"+created["id"].(string), nil) })
	return created
}

// listeners returns those of a load balancer, by port.
func (c *openStack) listeners(balancerID string) map[int]listeners.Listener {
	GinkgoHelper()
	byPort := map[int]listeners.Listener{}
	for _, listener := range must(listeners.ExtractListeners(must(listeners.List(c.octavia, listeners.ListOpts{LoadbalancerID: balancerID}).AllPages(ctx)))) {
		byPort[listener.ProtocolPort] = listener
	}
	return byPort
}

// mentioning returns every resource that has a text in its name or description.
func (c *openStack) mentioning(text string) []resource {
	GinkgoHelper()
	var found []resource
	for service, collections := range map[*gophercloud.ServiceClient][]string{
		c.neutron: {"networks", "subnets", "routers", "ports", "floatingips", "security-groups", "trunks"},
		c.nova:    {"servers/detail"}, c.cinder: {"volumes/detail"},
		c.octavia: {"lbaas/loadbalancers", "lbaas/listeners", "lbaas/pools", "lbaas/healthmonitors"},
	} {
		for _, collection := range collections {
			for _, r := range list(service, collection) {
				name, _ := r["name"].(string)
				description, _ := r["description"].(string)
				if strings.Contains(name+description, text) {
					found = append(found, r)
				}
			}
		}
	}
	return found
}
