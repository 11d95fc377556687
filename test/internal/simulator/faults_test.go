package simulator_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/config"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

func haveStatus(status int) types.GomegaMatcher {
	return MatchError(func(err error) bool { return gophercloud.ResponseCodeIs(err, status) }, "has status "+http.StatusText(status))
}

func passwordOf(project *simulator.Project) gophercloud.AuthOptions {
	user := project.User()
	return gophercloud.AuthOptions{IdentityEndpoint: project.AuthURL(), UserID: user.ID, Password: user.Password, TenantID: project.ID}
}

func neutronOf(project *simulator.Project, endpoint gophercloud.EndpointOpts) *gophercloud.ServiceClient {
	GinkgoHelper()
	return must(openstack.NewNetworkV2(must(config.NewProviderClient(ctx, passwordOf(project))), endpoint))
}

func createNetwork(ctx context.Context, client *gophercloud.ServiceClient) error {
	return networks.Create(ctx, client, networks.CreateOpts{Name: "mine"}).Err
}

var _ = Describe("A project", func() {
	var (
		cloud   *simulator.Cloud
		project *simulator.Project
		neutron *gophercloud.ServiceClient
	)

	BeforeEach(func() {
		cloud = start(simulator.Options{Regions: []string{"North", "South"}})
		project = cloud.NewProject()
		neutron = neutronOf(project, gophercloud.EndpointOpts{Region: "North"})
	})

	It("meets a fault as often as asked, on matching requests of its own users alone", func() {
		fault := project.Inject(simulator.Fault{Method: http.MethodPost, Path: "/networks$", Status: http.StatusBadGateway, Times: 1})
		Expect(networks.Get(ctx, neutron, cloud.PublicNetworkID()).Err).To(Succeed())
		Expect(createNetwork(ctx, project.Clients().Network)).To(Succeed())
		Expect(createNetwork(ctx, neutronOf(cloud.NewProject(), gophercloud.EndpointOpts{Region: "North"}))).To(Succeed())
		Expect(createNetwork(ctx, neutron)).To(haveStatus(http.StatusBadGateway))
		Expect(createNetwork(ctx, neutron)).To(Succeed())

		Expect(fault.Hits()).To(Equal(1))
		Expect(project.Inventory()).To(HaveLen(2))
		Expect(project.Requests().Logins()).To(HaveLen(1))
		Expect(project.Requests().Writes()).To(HaveExactElements(HaveField("Status", 502), HaveField("Status", 201)))
	})

	It("can lose the reply to a write that lands", func() {
		project.Inject(simulator.Fault{Effect: simulator.LoseReply})
		Expect(createNetwork(ctx, neutron)).NotTo(Succeed())
		Expect(project.Inventory().Of(simulator.Network)).To(HaveLen(1))
	})

	It("can keep the reply to a write that is refused", func() {
		project.SetQuota(simulator.Network, 1)
		project.Inject(simulator.Fault{Effect: simulator.LoseReply, KeepRefusal: true, Status: http.StatusBadGateway})
		Expect(createNetwork(ctx, neutron)).To(haveStatus(http.StatusBadGateway))
		Expect(createNetwork(ctx, neutron)).To(haveStatus(http.StatusConflict))
	})

	It("can have a write land after it has failed", func() {
		fault := project.Inject(simulator.Fault{Effect: simulator.LandLate, Status: http.StatusGatewayTimeout})
		Expect(createNetwork(ctx, neutron)).To(haveStatus(http.StatusGatewayTimeout))
		Expect(project.Inventory()).To(BeEmpty())
		fault.Remove()
		Eventually(project.Inventory).Should(HaveLen(1))
	})

	It("can have each request's fault chosen as it comes, and be told when it lands", func() {
		landed := make(chan int, 1)
		project.Intercept(func(r simulator.Request) *simulator.Fault {
			switch {
			case !r.Writes():
				return nil
			case len(project.Inventory()) > 0:
				return &simulator.Fault{Status: http.StatusConflict}
			}
			return &simulator.Fault{Effect: simulator.Proceed, Landed: func(status int) { landed <- status }}
		})
		Expect(createNetwork(ctx, neutron)).To(Succeed())
		Expect(landed).To(Receive(Equal(http.StatusCreated)))
		Expect(createNetwork(ctx, neutron)).To(haveStatus(http.StatusConflict))
		Expect(networks.Get(ctx, neutron, cloud.PublicNetworkID()).Err).To(Succeed())
	})

	It("can have a request hang until the client gives up", func() {
		project.Inject(simulator.Fault{Effect: simulator.Hang})
		short, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
		defer cancel()
		Expect(createNetwork(short, neutron)).To(MatchError(context.DeadlineExceeded))
		Expect(project.Inventory()).To(BeEmpty())
	})

	It("can get a reply that is not JSON", func() {
		project.Inject(simulator.Fault{Effect: simulator.NotJSON})
		Expect(networks.Get(ctx, neutron, cloud.PublicNetworkID()).Err).To(MatchError(ContainSubstring("invalid character '<'")))
	})

	It("is held to its quota", func() {
		project.SetQuota(simulator.Network, 1)
		Expect(createNetwork(ctx, neutron)).To(Succeed())
		Expect(createNetwork(ctx, neutron)).To(haveStatus(http.StatusConflict))
	})

	It("shares nothing with another project or region", func() {
		for _, id := range []string{must(project.AddExternalNetwork("second")), must(networks.Create(ctx, neutron, networks.CreateOpts{}).Extract()).ID} {
			Expect(networks.Get(ctx, neutron, id).Err).To(Succeed())
			Expect(networks.Get(ctx, cloud.NewProject().Clients().Network, id).Err).To(haveStatus(http.StatusNotFound))
			south := neutronOf(project, gophercloud.EndpointOpts{Region: "South", Availability: gophercloud.AvailabilityInternal})
			Expect(networks.Get(ctx, south, id).Err).To(haveStatus(http.StatusNotFound))
		}
		Expect(project.Requests()).To(ContainElement(And(HaveField("Region", "South"), HaveField("Interface", "internal"))))
	})

	It("loses its tokens with its password", func() {
		old := passwordOf(project)
		project.SetPassword("0123")
		Expect(createNetwork(ctx, neutron)).To(haveStatus(http.StatusUnauthorized))
		_, err := config.NewProviderClient(ctx, old)
		Expect(err).To(haveStatus(http.StatusUnauthorized))
		Expect(config.NewProviderClient(ctx, passwordOf(project))).NotTo(BeNil())
		Expect(project.CloudsYAML()).To(ContainSubstring(`password: "0123"`))
	})

	It("loses an application credential with its user", func() {
		user := project.AddUser()
		credential := user.NewApplicationCredential()
		options := gophercloud.AuthOptions{
			IdentityEndpoint: project.AuthURL(), ApplicationCredentialID: credential.ID, ApplicationCredentialSecret: credential.Secret,
		}
		Expect(config.NewProviderClient(ctx, options)).NotTo(BeNil())
		user.Delete()
		_, err := config.NewProviderClient(ctx, options)
		Expect(err).To(haveStatus(http.StatusNotFound))
	})
})

var _ = Describe("A cloud with TLS", func() {
	It("is trusted only under its own authority, also at /identity", func() {
		cloud := start(simulator.Options{TLS: true})
		options := passwordOf(cloud.NewProject())
		options.IdentityEndpoint = strings.Replace(options.IdentityEndpoint, "/v3", "/identity", 1)
		_, err := config.NewProviderClient(ctx, options)
		Expect(err).To(MatchError(ContainSubstring("unknown authority")))

		trust := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
		Expect(trust.RootCAs.AppendCertsFromPEM(cloud.CACert())).To(BeTrue())
		Expect(config.NewProviderClient(ctx, options, config.WithTLSConfig(trust))).NotTo(BeNil())
	})
})
