package connection

import (
	"context"
	"net/http"
	"net/http/httptest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("An identity", func() {
	const (
		byCredential = "application_credential_id: a, application_credential_secret: s"
		credential   = `, "application_credential": {"id": "a"}`
		trust        = `, "OS-TRUST:trust": {"id": "t", "trustor_user": {"id": "boss"}, "trustee_user": {"id": "u"}}`
		mortal       = `, "user": {"id": "u", "name": "Me", "password_expires_at": "2030-01-01T00:00:00.000000"}`
		impersonated = `, "user": {"id": "boss", "name": "Boss", "password_expires_at": "2030-01-01T00:00:00.000000"}`
	)
	year := func(year int) time.Time { return time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC) }

	var cloud *stubCloud
	BeforeEach(func() {
		cloud = newStubCloud((*httptest.Server).Start)
		records := http.NewServeMux()
		records.Handle("GET /v3/users/u/application_credentials/a", answer(http.StatusOK, `{"application_credential": {"expires_at": "2031-01-01T00:00:00.000000"}}`))
		records.Handle("GET /v3/OS-TRUST/trusts/t", answer(http.StatusOK, `{"trust": {"expires_at": "2032-01-01T00:00:00.000000Z"}}`))
		cloud.onRequest(records.ServeHTTP)
	})

	DescribeTable("tells who logged in, how, and until when", func(ctx context.Context, keys, token string, want Identity) {
		cloud.token = `, "project": {"id": "p", "name": "Team"}` + token
		want.ProjectID, want.ProjectName, want.UserID, want.Region = "p", "Team", "u", "One"
		Expect(cloud.connect(keys).Identity(ctx)).To(Equal(want))
	},
		Entry("a password", "", mortal, Identity{Method: "Password", UserName: "Me", ExpiresAt: year(2030)}),
		Entry("a password that lasts", "", `, "user": {"id": "u", "password_expires_at": null}`, Identity{Method: "Password"}),
		Entry("a token", "auth_type: token, token: x", "", Identity{Method: "Token", ExpiresAt: year(1999).Add(time.Hour)}),
		Entry("an application credential, which outlives a password", byCredential, mortal+credential,
			Identity{Method: "ApplicationCredential", UserName: "Me", ExpiresAt: year(2031)}),
		Entry("a trust whose trustee's password ends first", "trust_id: t", mortal+trust,
			Identity{Method: "Password", UserName: "Me", TrustID: "t", TrustorID: "boss", ExpiresAt: year(2030)}),
		Entry("a trust that impersonates", "trust_id: t", impersonated+trust,
			Identity{Method: "Password", UserName: "me", TrustID: "t", TrustorID: "boss", ExpiresAt: year(2032)}),
	)

	It("asks for an expiry only when it is wanted, and not again once it is known", func(ctx context.Context) {
		cloud.token = credential
		connection := cloud.connect(byCredential)
		must(connection.Network(ctx))
		Expect(cloud.requests.Load()).To(BeZero())
		for range 3 {
			Expect(connection.Identity(ctx)).To(HaveField("ExpiresAt", year(2031)))
			cloud.pass(time.Hour)
		}
		Expect(cloud.logins.Load()).To(BeEquivalentTo(3))
		Expect(cloud.requests.Load()).To(BeEquivalentTo(1))
	})

	DescribeTable("does without an expiry that is refused, and asks again after the next login", func(ctx context.Context, status int) {
		cloud.token = credential
		cloud.onRequest(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Retry-After", "1")
			answer(status, "{}")(w, r)
		})
		connection := cloud.connect(byCredential)
		for logins := 1; logins <= 2; logins++ {
			for range 2 {
				Expect(connection.Identity(ctx)).To(HaveField("ExpiresAt", BeZero()))
			}
			Expect(connection.checkBackOff(keystone)).To(Succeed())
			Expect(cloud.logins.Load()).To(BeEquivalentTo(logins))
			Expect(cloud.requests.Load()).To(BeEquivalentTo(logins))
			cloud.pass(time.Hour)
		}
	}, Entry(nil, http.StatusUnauthorized), Entry(nil, http.StatusForbidden), Entry(nil, http.StatusTooManyRequests))

	It("does not wait out an expiry that is slow to come, and has it later", func(ctx context.Context) {
		cloud.token = credential
		slow, release := held(cloud.api)
		cloud.onRequest(slow)
		connection := cloud.connect(byCredential)
		Expect(connection.Identity(ctx)).To(And(HaveField("ExpiresAt", BeZero()), HaveField("ExpiryPending", true)))
		release()
		Eventually(connection.Identity).WithContext(ctx).Should(And(HaveField("ExpiresAt", year(2031)), HaveField("ExpiryPending", false)))
	})
})
