package connection

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/internal/outcome"
)

var _ = Describe("A refusal", func() {
	const blocked, failed, waiting = outcome.Blocked, outcome.Failed, outcome.Waiting
	network, balancer, compute := (*Connection).Network, (*Connection).LoadBalancer, (*Connection).Compute

	neutronSays := func(kind, message string) string {
		return fmt.Sprintf(`{"NeutronError": {"type": %q, "message": %q, "detail": ""}}`, kind, message)
	}
	octaviaSays := func(message string) string {
		return fmt.Sprintf(`{"faultcode": "Client", "faultstring": %q, "debuginfo": null}`, message)
	}
	refusal := func(ctx context.Context, open opener, status int, body string) error {
		cloud := newStubCloud((*httptest.Server).Start)
		cloud.onRequest(answer(status, body))
		return call(ctx, must(open(cloud.connect(""), ctx)), http.MethodPost)
	}

	DescribeTable("gets its class and reason, and keeps its status",
		func(ctx context.Context, open opener, status int, body string, class outcome.Class, reason, words string) {
			err := fmt.Errorf("create thing: %w", refusal(ctx, open, status, body))
			Expect(err).To(beMarked(class, reason, words))
			Expect(gophercloud.ResponseCodeIs(err, status)).To(BeTrue())
		},
		Entry("policy in Neutron", network, 403, neutronSays("PolicyNotAuthorized", "disallowed by policy"), blocked, "Forbidden", "disallowed by policy"),
		Entry("policy in Octavia", balancer, 403, octaviaSays("Policy does not allow this request."), blocked, "Forbidden", "load-balancer_member"),
		Entry("quota in Neutron", network, 409, neutronSays("OverQuota", "Quota exceeded for resources: ['router']."), blocked, "QuotaExceeded", "['router']"),
		Entry("quota in Octavia", balancer, 403, octaviaSays("Quota has been met for resources: Listener"), blocked, "QuotaExceeded", "Listener"),
		Entry("quota in Nova", compute, 403, `{"forbidden": {"code": 403, "message": "Quota exceeded for cores"}}`, blocked, "QuotaExceeded", "cores"),
		Entry("quota as a 413", compute, 413, `{"overLimit": {"message": "Requested volume exceeds allowed gigabytes quota."}}`, blocked, "QuotaExceeded", "gigabytes"),
		Entry("a full subnet", network, 409, neutronSays("IpAddressGenerationFailure", "No more IP addresses available on network n."), blocked, "AddressesExhausted", "network n"),
		Entry("a full pool", network, 400, neutronSays("ExternalIpAddressExhausted", "Unable to find any IP address"), blocked, "AddressesExhausted", "Unable"),
		Entry("bad input", balancer, 400, octaviaSays("Invalid input for field allowed_cidrs."), blocked, "InvalidRequest", "allowed_cidrs"),
		Entry("a provider's limit", balancer, 501, octaviaSays("Provider 'ovn' does not support it"), blocked, "Unsupported", "'ovn'"),
		Entry("an immutable balancer", balancer, 409, octaviaSays("Load Balancer b is immutable and cannot be updated."), waiting, "LoadBalancerBusy", "immutable"),
		Entry("a pending balancer", balancer, 409, octaviaSays("Invalid state PENDING_UPDATE of loadbalancer resource b"), waiting, "LoadBalancerBusy", "PENDING_UPDATE"),
		Entry("a duplicate", balancer, 409, octaviaSays("Duplicate member"), failed, "Conflict", "Octavia answered 409 Conflict: Duplicate member"),
		Entry("a name that looks like a quota", network, 409, neutronSays("InUse", "Group quota-test in use"), failed, "Conflict", "in use"),
		Entry("what is gone", network, 404, neutronSays("NetworkNotFound", "Network n could not be found."), failed, "NotFound", "Network n"),
		Entry("a bare string", network, 404, `{"NeutronError": "No such path"}`, failed, "NotFound", "No such path"),
		Entry("a rate limit", compute, 429, `{"message": "RateLimitExceeded"}`, failed, "RateLimited", "Nova answered 429"),
		Entry("a proxy's page", network, 502, "<html>Bad gateway</html>", failed, "CloudUnavailable", "502 Bad Gateway; if this lasts"),
	)

	DescribeTable("names a role only if the token lacks it", func(ctx context.Context, open opener, roles, reason, words string) {
		cloud := newStubCloud((*httptest.Server).Start)
		cloud.token = `, "roles": [{"name": "` + strings.ReplaceAll(roles, " ", `"}, {"name": "`) + `"}]`
		cloud.onRequest(answer(http.StatusForbidden, octaviaSays("Policy does not allow this request.")))
		err := call(ctx, must(open(cloud.connect(""), ctx)), http.MethodPost)
		Expect(err).To(beMarked(blocked, reason, words))
		Expect(gophercloud.ResponseCodeIs(err, http.StatusForbidden)).To(BeTrue())
		Expect(IsLoginRefused(err)).To(BeFalse())
	},
		Entry(nil, balancer, "reader member", "MissingRole", "the role load-balancer_member is missing, as the token has only member, reader;"),
		Entry(nil, network, "reader", "MissingRole", "the role member is missing, as the token has only reader;"),
		Entry(nil, balancer, "reader", "MissingRole", "(2025.1 or later) needs member"),
		Entry(nil, balancer, "load-balancer_member", "Forbidden", "need an administrator"),
		Entry(nil, network, "Member", "Forbidden", "need an administrator"),
	)

	DescribeTable("of a login fits the method, and is not taken for the service's", func(ctx context.Context, keys, words string) {
		for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound} {
			cloud := newStubCloud((*httptest.Server).Start)
			client := must(cloud.connect(keys).Network(ctx))
			cloud.onRequest(answer(http.StatusUnauthorized, ""))
			cloud.onLogin(answer(status, `{"error": {"message": "No."}}`))
			err := call(ctx, client, http.MethodDelete)
			Expect(err).To(And(beMarked(blocked, "AuthenticationFailed", words), MatchError(ContainSubstring("point identityRef at another identity"))))
			Expect(gophercloud.ResponseCodeIs(err, status)).To(BeFalse())
			Expect(IsLoginRefused(err)).To(BeTrue())
		}
	},
		Entry(nil, "", "the user has been deleted"),
		Entry(nil, "application_credential_id: a, application_credential_secret: hunter3", "when its user is deleted"),
		Entry(nil, "trust_id: t", "when its trustor or trustee is deleted"),
		Entry(nil, "auth_type: token, token: hunter3", "cannot be renewed"),
	)

	It("by a proxy does not say that a resource is gone", func(ctx context.Context) {
		err := refusal(ctx, network, http.StatusNotFound, "404 page not found")
		Expect(err).To(beMarked(failed, "CloudUnavailable", "not from its API"))
		Expect(gophercloud.ResponseCodeIs(err, http.StatusNotFound)).To(BeFalse())
	})

	It("is one line without request IDs, tokens or markup", func(ctx context.Context) {
		said := "No <br /> token-1\n(Request-ID: req-0a1b2c3d-1111-2222-3333-444455556666) here.\nNeutron server returns request_ids: ['req-1']"
		Expect(refusal(ctx, balancer, http.StatusConflict, octaviaSays(said))).To(MatchError("Octavia answered 409 Conflict: No [redacted] here"))
	})

	It("is short, however much the cloud says", func(ctx context.Context) {
		err := refusal(ctx, balancer, http.StatusBadRequest, octaviaSays(strings.Repeat("é", 9000)))
		Expect(len([]rune(err.Error()))).To(BeNumerically("<", 400))
	})
})
