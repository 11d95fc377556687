package gateway

import (
	"net/http"
	"net/netip"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/portcullis-capi/portcullis/internal/gateway/refusal"
)

func TestATokenIsGoodForOneClusterAndOnlyIfTheReviewSaysSo(t *testing.T) {
	f := start(t)
	f.Expect(f.do(call{})).To(beServed())
	f.Expect(f.management.reviewed()).To(ConsistOf(authenticationv1.TokenReviewSpec{Token: f.token, Audiences: []string{audience}}))
	f.expectRefusal(f.do(call{path: "/clusters/shop/test/api"}), 401, refusal.Unauthenticated) // Though it is cached.

	user := authenticationv1.UserInfo{Username: deployer}
	for _, status := range []authenticationv1.TokenReviewStatus{
		{User: user, Audiences: []string{audience}},
		{Authenticated: true, User: user},
		{Authenticated: true, User: user, Audiences: []string{"https://kubernetes.default.svc"}},
		{Authenticated: true, User: authenticationv1.UserInfo{Username: "shop:deployer"}, Audiences: []string{audience}},
	} {
		token := unsignedToken(audience, time.Hour)
		f.management.setReview(token, status)
		f.expectRefusal(f.do(call{token: token}), 401, refusal.Unauthenticated)
	}
	// An API server allows a minute's leeway.
	f.expectRefusal(f.do(call{token: f.management.mint(deployer, audience, -time.Second)}), 401, refusal.Unauthenticated)
	f.expectRefusal(f.do(call{header: http.Header{"Authorization": {"Bearer " + f.token}}}), 401, refusal.Unauthenticated)
	f.expectRefusal(f.do(call{token: f.management.mint("system:serviceaccount:other:deployer", audience, time.Hour)}), 403, refusal.NoGrant)
	f.Expect(f.proxied()).To(HaveLen(1))
}

func TestKeystoneRolesMatchByID(t *testing.T) {
	f := start(t)
	for _, user := range []string{"u1", "u2"} {
		f.Expect(f.do(call{token: f.keystone.set(user+"-token", user, projectID, "reader", roleID)})).To(beServed())
		f.Expect(f.lastProxied().Header).To(And(
			HaveKeyWithValue("Impersonate-Group", []string{"portcullis:grant:deployers"}), HaveKeyWithValue(extra+"caller", []string{"keystone:" + user})))
	}
	for _, token := range []string{
		f.keystone.set("other-role", "u1", projectID, "r2"), f.keystone.set("other-project", "u1", "p2", roleID), f.keystone.set("no-project", "u1", "", roleID),
	} {
		f.expectRefusal(f.do(call{token: token}), 403, refusal.NoGrant)
	}
}

func TestNoTokenReachesTheWrongVerifier(t *testing.T) {
	f := start(t)
	f.keystone.set("unmarked", "u1", projectID, roleID)
	f.expectRefusal(f.do(call{token: "unmarked"}), 401, refusal.Unauthenticated)
	f.expectRefusal(f.do(call{token: "keystone:" + f.token}), 401, refusal.Unauthenticated)
	f.expectRefusal(f.do(call{token: "keystone:redirected"}), 503, refusal.VerifierUnavailable)
	f.Expect(f.management.reviewed()).To(BeEmpty())
	f.expectRefusal(f.do(call{token: unsignedToken(audience, time.Hour)}), 401, refusal.Unauthenticated)
	f.Expect(f.keystone.seen()).To(Equal([]string{f.token, "redirected"}))
}

func TestKeystoneIsOptIn(t *testing.T) {
	f := start(t, func(f *fixture) { f.callers.Keystone = nil })
	f.expectRefusal(f.do(call{token: f.keystone.set("good", "u1", projectID, roleID)}), 401, refusal.Unauthenticated)
	f.Expect(f.management.reviewed()).To(BeEmpty())
}

func TestVerifiesATokenOnceForManyRequests(t *testing.T) {
	f := start(t)
	bad, keystone := unsignedToken(audience, time.Hour), f.keystone.set("good", "u1", projectID, roleID)
	var calls sync.WaitGroup
	for range 10 {
		for token, code := range map[string]int{f.token: 200, keystone: 200, bad: 401} {
			calls.Go(func() { f.Expect(f.do(call{token: token}).Code).To(Equal(code)) })
		}
	}
	calls.Wait()
	f.expectRefusal(f.do(call{token: bad}), 401, refusal.Unauthenticated)
	f.Expect(f.management.reviewed()).To(HaveLen(2))
	f.Expect(f.keystone.seen()).To(HaveLen(1))
}

func TestAFailingVerifierIsNoRejection(t *testing.T) {
	f := start(t)
	f.management.fail(reviewsFail)
	f.expectRefusal(f.do(call{}), 503, refusal.VerifierUnavailable)
	f.management.fail(healthy)
	f.Expect(f.do(call{})).To(beServed())
}

func TestAStrangerCannotTellWhichClustersExist(t *testing.T) {
	f := start(t, func(f *fixture) {
		disabled := f.grant.DeepCopy()
		disabled.Name, disabled.Spec.ClusterName = "disabled", "disabled"
		f.management.put(disabled)
	})
	answers := map[int]map[string]bool{401: {}, 403: {}}
	for _, cluster := range []string{"shop/prod", "shop/disabled", "shop/absent", "absent/absent"} {
		stranger := f.management.mint("system:serviceaccount:shop:stranger", "portcullis-gateway/"+cluster, time.Hour)
		for _, from := range []string{"127.0.0.1", "127.0.0.2"} {
			for token, code := range map[string]int{"": 401, "garbage": 401, unsignedToken("portcullis-gateway/"+cluster, time.Hour): 401, stranger: 403} {
				a := f.do(call{path: "/clusters/" + cluster + "/api", from: from, token: token, anonymous: token == ""})
				f.Expect(a.Code).To(Equal(code))
				answers[code][a.Body] = true
			}
		}
	}
	f.Expect(answers).To(HaveEach(HaveLen(1)))
	f.Expect(f.proxied()).To(BeEmpty())
}

func TestBelievesForwardedAddressesOnlyFromProxies(t *testing.T) {
	f := start(t, func(f *fixture) {
		f.options.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("127.0.1.0/24")}
		f.cluster.Spec.Gateway.AllowedCIDRs = []string{"192.0.2.7", "2001:db8::/32"}
	})
	via := func(from string, hops ...string) answer {
		return f.do(call{from: from, header: http.Header{"X-Forwarded-For": hops}})
	}
	for _, hops := range [][]string{{"2001:db8::1"}, {"::ffff:192.0.2.7"}, {"192.0.2.7:4711"}, {"made up, 192.0.2.7, 127.0.1.2"}, {"198.51.100.1", "192.0.2.7"}} {
		f.Expect(via("127.0.1.1", hops...)).To(beServed(), "%q", hops)
	}
	f.Expect(f.lastProxied().Header.Get(extra + "source")).To(Equal("192.0.2.7"))
	f.expectRefusal(via("127.0.0.1", "192.0.2.7"), 403, refusal.AddressNotListed)
	f.expectRefusal(via("127.0.1.1", "192.0.2.7, 198.51.100.1"), 403, refusal.AddressNotListed)
	f.expectRefusal(via("127.0.1.1", "192.0.2.7", "198.51.100.1"), 403, refusal.AddressNotListed)
	f.expectRefusal(via("127.0.1.1"), 403, refusal.AddressNotListed)
	f.expectRefusal(via("127.0.1.1", "192.0.2.7, unknown"), 400, refusal.BadRequest)
}

func TestLimitsStrangersWithoutStarvingKnownCallers(t *testing.T) {
	f := start(t, func(f *fixture) { f.callers.SourceRate = 1 })
	f.Expect(f.do(call{})).To(beServed())
	for _, stranger := range []call{{anonymous: true}, {token: "garbage"}} {
		var limited answer
		f.Eventually(func() int {
			limited = f.do(stranger)
			return limited.Code
		}).Should(Equal(429))
		f.expectRefusal(limited, 429, refusal.RateLimited)
	}
	for range 5 {
		f.Expect(f.do(call{})).To(beServed())
	}
	f.expectRefusal(f.do(call{from: "127.0.0.2", anonymous: true}), 401, refusal.Unauthenticated)
}

func TestRequestsWithNoTokenKeepNoNewTokenOut(t *testing.T) {
	f := start(t, func(f *fixture) { f.callers.SourceRate = 1 })
	f.Eventually(f.do).WithArguments(call{anonymous: true}).Should(HaveField("Code", 429))
	f.Expect(f.do(call{})).To(beServed())
}

func TestLimitsTheRequestsUnderWay(t *testing.T) {
	for reason, limit := range map[refusal.Reason]func(*fixture){
		refusal.ClusterBusy: func(f *fixture) { f.options.ClusterRequests = 1 },
		refusal.Busy:        func(f *fixture) { f.options.Requests = 1 },
	} {
		t.Run(string(reason), func(t *testing.T) {
			f := start(t, limit)
			s := f.open(call{})
			f.expectRefusal(f.do(call{}), 429, reason)
			s.body.Close()
			f.Eventually(f.do).WithArguments(call{}).Should(beServed())
		})
	}
}
