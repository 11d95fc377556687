package contract

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/config"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/external"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/pagination"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

const absentID = "00000000-0000-4000-8000-000000000000"

var (
	ctx = context.Background()
	// run starts the name of everything that this run makes.
	run = "contract-" + strings.ToLower(rand.Text()[:8])

	credentials      gophercloud.AuthOptions
	endpoints        gophercloud.EndpointOpts
	tlsConfig        *tls.Config
	provider         *gophercloud.ProviderClient
	neutron, octavia *gophercloud.ServiceClient
	publicID         string
	// simulatedCloud and project are nil on a real cloud.
	simulatedCloud *simulator.Cloud
	project        *simulator.Project
)

func TestContract(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "OpenStack contract")
}

var _ = BeforeSuite(func() {
	var source []clouds.ParseOption
	if os.Getenv("PORTCULLIS_TEST_REAL") == "1" {
		SetDefaultEventuallyTimeout(5 * time.Minute)
		SetDefaultEventuallyPollingInterval(300 * time.Millisecond)
	} else {
		SetDefaultEventuallyTimeout(30 * time.Second)
		source = simulated()
	}
	var err error
	credentials, endpoints, tlsConfig, err = clouds.Parse(source...)
	Expect(err).NotTo(HaveOccurred())
	provider = must(login(credentials))
	neutron = must(openstack.NewNetworkV2(provider, endpoints))
	octavia = must(openstack.NewLoadBalancerV2(provider, endpoints))

	public := all(networks.List(neutron, external.ListOptsExt{ListOptsBuilder: networks.ListOpts{}, External: new(true)}), networks.ExtractNetworks)
	Expect(public).NotTo(BeEmpty(), "the cloud has no external network")
	publicID = public[0].ID
})

func simulated() []clouds.ParseOption {
	// These would override the simulator's clouds.yaml.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OS_") {
			Expect(os.Unsetenv(name)).To(Succeed())
		}
	}
	// A lock or a build must last long enough for a second request to meet it.
	simulatedCloud = must(simulator.Start(simulator.Options{ApplyTime: 100 * time.Millisecond, BuildTime: 100 * time.Millisecond}))
	DeferCleanup(simulatedCloud.Close)
	project = simulatedCloud.NewProject()
	DeferCleanup(func() { Expect(project.Inventory()).To(BeEmpty(), "the specs left something behind") })
	return []clouds.ParseOption{clouds.WithCloudsYAML(bytes.NewReader(project.CloudsYAML())), clouds.WithCloudName("openstack")}
}

func login(options gophercloud.AuthOptions) (*gophercloud.ProviderClient, error) {
	transport := &http.Transport{TLSClientConfig: tlsConfig, Proxy: http.ProxyFromEnvironment}
	return config.NewProviderClient(ctx, options, config.WithHTTPClient(http.Client{Transport: transport, Timeout: 2 * time.Minute}))
}

// need skips a spec on a real cloud that lacks a service.
func need(newClient func(*gophercloud.ProviderClient, gophercloud.EndpointOpts) (*gophercloud.ServiceClient, error)) *gophercloud.ServiceClient {
	GinkgoHelper()
	client, err := newClient(provider, endpoints)
	if _, missing := errors.AsType[*gophercloud.ErrEndpointNotFound](err); missing && project == nil {
		Skip("the catalog lacks a service that this spec needs")
	}
	return must(client, err)
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func all[T any](pager pagination.Pager, extract func(pagination.Page) ([]T, error)) []T {
	GinkgoHelper()
	return must(extract(must(pager.AllPages(ctx))))
}

// object is JSON that gophercloud's types cannot express.
type object = map[string]any

func send(client *gophercloud.ServiceClient, method, path string, body any) (object, error) {
	var reply object
	//nolint:bodyclose // gophercloud closes it.
	_, err := client.Request(ctx, method, client.ResourceBaseURL()+path, &gophercloud.RequestOpts{
		JSONBody: body, JSONResponse: &reply, OkCodes: []int{http.StatusOK, http.StatusCreated, http.StatusAccepted, http.StatusNoContent},
	})
	return reply, err
}

// deleteLater deletes a Neutron resource at the end, unless a spec has already.
func deleteLater(path string) {
	DeferCleanup(func() {
		_, err := send(neutron, http.MethodDelete, path, nil)
		Expect(err).To(Or(Succeed(), beRefused(http.StatusNotFound)))
	})
}

// beRefused matches an error reply with a status, and with some texts in its body.
func beRefused(status int, texts ...string) types.GomegaMatcher {
	matchers := []types.GomegaMatcher{HaveField("Status", status)}
	for _, text := range texts {
		matchers = append(matchers, HaveField("Body", ContainSubstring(text)))
	}
	type refusal struct {
		Status int
		Body   string
	}
	return WithTransform(func(err error) refusal {
		reply, _ := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err)
		return refusal{reply.Actual, string(reply.Body)}
	}, And(matchers...))
}

func withID(id string) types.GomegaMatcher { return HaveField("ID", id) }
