package contract

import (
	"net/http"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/availabilityzones"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/applicationcredentials"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func identityOf(client *gophercloud.ProviderClient) (userID, projectID string) {
	GinkgoHelper()
	result, ok := client.GetAuthResult().(tokens.CreateResult)
	Expect(ok).To(BeTrue())
	return must(result.ExtractUser()).ID, must(result.ExtractProject()).ID
}

var _ = Describe("Keystone", func() {
	var keystone *gophercloud.ServiceClient
	var userID, projectID string

	BeforeEach(func() {
		keystone = must(openstack.NewIdentityV3(provider, gophercloud.EndpointOpts{}))
		userID, projectID = identityOf(provider)
	})

	newCredential := func(roles ...applicationcredentials.Role) gophercloud.AuthOptions {
		made := must(applicationcredentials.Create(ctx, keystone, userID, applicationcredentials.CreateOpts{Name: run, Roles: roles}).Extract())
		DeferCleanup(func() { Expect(applicationcredentials.Delete(ctx, keystone, userID, made.ID).Err).To(Succeed()) })
		return gophercloud.AuthOptions{
			IdentityEndpoint: credentials.IdentityEndpoint, ApplicationCredentialID: made.ID, ApplicationCredentialSecret: made.Secret,
		}
	}

	It("is found from an auth_url with no version, and takes IDs in place of names", func() {
		_, scope := identityOf(must(login(gophercloud.AuthOptions{
			IdentityEndpoint: strings.TrimSuffix(strings.TrimSuffix(credentials.IdentityEndpoint, "/"), "/v3"),
			UserID:           userID, Password: credentials.Password, TenantID: projectID,
		})))
		Expect(scope).To(Equal(projectID))
	})

	It("answers 401 to an unknown user, and to a project that is not the user's", func() {
		stranger := gophercloud.AuthOptions{IdentityEndpoint: credentials.IdentityEndpoint, UserID: absentID, Password: "wrong"}
		_, err := login(stranger)
		Expect(err).To(beRefused(http.StatusUnauthorized))

		astray := credentials
		astray.Scope = &gophercloud.AuthScope{ProjectID: absentID}
		_, err = login(astray)
		Expect(err).To(beRefused(http.StatusUnauthorized))
	})

	It("makes other services answer 401 to a revoked token", func() {
		other := must(login(credentials))
		client := *neutron
		client.ProviderClient = other
		Expect(tokens.Revoke(ctx, keystone, other.Token()).Err).To(Succeed())
		Expect(networks.Get(ctx, &client, publicID).Err).To(beRefused(http.StatusUnauthorized))
	})

	It("lets a token validate itself, by the IDs of its user, project and roles, until it is revoked", func() {
		holder := must(login(credentials))
		own := must(openstack.NewIdentityV3(holder, gophercloud.EndpointOpts{}))
		validate := func() (result tokens.GetResult) {
			_, result.Header, result.Err = gophercloud.ParseResponse(own.Get(ctx, own.ServiceURL("auth", "tokens")+"?nocatalog", &result.Body,
				&gophercloud.RequestOpts{MoreHeaders: map[string]string{"X-Subject-Token": holder.Token()}}))
			return result
		}
		shown := validate()
		Expect(shown.ExtractUser()).To(HaveField("ID", userID))
		Expect(shown.ExtractProject()).To(HaveField("ID", projectID))
		Expect(shown.ExtractRoles()).To(And(Not(BeEmpty()), HaveEach(HaveField("ID", Not(BeEmpty())))))

		Expect(tokens.Revoke(ctx, keystone, holder.Token()).Err).To(Succeed())
		Expect(validate().Err).To(beRefused(http.StatusUnauthorized))
	})

	It("scopes an application credential by itself, and refuses a scope with it", func() {
		options := newCredential()
		_, scope := identityOf(must(login(options)))
		Expect(scope).To(Equal(projectID))

		_, err := send(keystone, http.MethodPost, "auth/tokens", object{"auth": object{
			"scope": object{"project": object{"id": projectID}},
			"identity": object{
				"methods":                []string{"application_credential"},
				"application_credential": object{"id": options.ApplicationCredentialID, "secret": options.ApplicationCredentialSecret},
			},
		}})
		Expect(err).To(beRefused(http.StatusUnauthorized, "cannot request a scope"))
	})

	It("lets member use Neutron, while Octavia wants load-balancer_member", func() {
		member := must(login(newCredential(applicationcredentials.Role{Name: "member"})))
		Expect(networks.Get(ctx, must(openstack.NewNetworkV2(member, endpoints)), publicID).Err).To(Succeed())
		_, err := loadbalancers.List(must(openstack.NewLoadBalancerV2(member, endpoints)), nil).AllPages(ctx)
		Expect(err).To(beRefused(http.StatusForbidden, "Policy does not allow"))
	})
})

var _ = Describe("Nova", func() {
	It("lists its availability zones to a tenant", func() {
		nova, err := openstack.NewComputeV2(provider, endpoints)
		if err != nil {
			Skip("the cloud has no Nova: " + err.Error())
		}
		Expect(all(availabilityzones.List(nova), availabilityzones.ExtractAvailabilityZones)).To(
			ContainElement(And(HaveField("ZoneName", Not(BeEmpty())), HaveField("ZoneState.Available", true))))
	})
})
