package contract

import (
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/internal/openstack/connection"
)

// soon is an expiry that a spec can wait for, and has time to act before.
func soon() time.Time {
	if project == nil {
		return inWholeSeconds(10 * time.Second)
	}
	return inWholeSeconds(3 * time.Second)
}

var _ = Describe("An application credential", func() {
	var (
		r     *realm
		owner member
	)
	BeforeEach(func() {
		r = newRealm(time.Hour)
		owner = r.newUser()
	})
	add := func(expiresAt time.Time) (proof object, c *connection.Connection) {
		made := r.create(owner, "users/"+owner.id+"/application_credentials", "application_credential", object{"name": run}, expiresAt)
		return object{"id": made["id"], "secret": made["secret"]}, r.connect("application_credential_id: %q, application_credential_secret: %q", made["id"], made["secret"])
	}

	It("tells its own token when it expires, and dies with its user", func() {
		expiry := inWholeSeconds(48 * time.Hour)
		proof, c := add(expiry)
		eventualIdentity(c).Should(And(
			HaveField("Method", "ApplicationCredential"), HaveField("ExpiresAt", expiry), HaveField("UserID", owner.id), HaveField("UserName", owner.name),
			HaveField("ProjectID", r.projectID), HaveField("ProjectName", Not(BeEmpty()))))
		token := must(r.logIn("application_credential", proof, nil))

		owner.delete()
		Expect(errorOf(r.logIn("application_credential", proof, nil))).To(beRefused(http.StatusNotFound, "Could not find Application Credential"))
		Expect(errorOf(r.logInAs(owner, nil))).To(beRefused(http.StatusUnauthorized))
		Expect(errorOf(r.rescope(token, nil))).To(beRefused(http.StatusNotFound))
		Expect(listNetworks(c)).To(beBlocked("AuthenticationFailed", "when its user is deleted"))
	})

	It("cuts its token short, at a time with no zone, and then gets 401", func() {
		expiry := soon()
		proof, c := add(expiry)
		Expect(must(r.logIn("application_credential", proof, nil)).body).To(
			HaveKeyWithValue("expires_at", MatchRegexp(`^%s(\.0+)?$`, expiry.Format("2006-01-02T15:04:05"))))
		eventualIdentity(c).Should(HaveField("ExpiresAt", expiry))

		time.Sleep(time.Until(expiry))
		Eventually(func() error { return errorOf(r.logIn("application_credential", proof, nil)) }).Should(beRefused(http.StatusUnauthorized))
		Expect(listNetworks(c)).To(beBlocked("AuthenticationFailed", "stops working when it expires"))
	})
})

var _ = Describe("A trust", func() {
	var (
		r                *realm
		trustor, trustee member
	)
	BeforeEach(func() {
		r = newRealm(time.Hour)
		trustor, trustee = r.newUser(), r.newOutsider()
	})
	connect := func(trustID string) *connection.Connection {
		return r.connect("username: %q, password: %q, trust_id: %q", trustee.name, trustee.password, trustID)
	}

	DescribeTable("delegates its roles to its trustee alone, and stops working when its trustor is deleted", func(impersonate bool) {
		expiry := inWholeSeconds(48 * time.Hour)
		id := r.newTrust(trustor, trustee, impersonate, expiry)
		Expect(errorOf(r.logInAs(trustee, inProject(r.projectID)))).To(beRefused(http.StatusUnauthorized))
		Expect(errorOf(r.logInAs(r.newUser(), underTrust(id)))).To(beRefused(http.StatusForbidden))

		token := must(r.logInAs(trustee, underTrust(id)))
		Expect(token.body["user"]).To(HaveKeyWithValue("id", map[bool]string{true: trustor.id, false: trustee.id}[impersonate]))
		Expect(errorOf(r.rescope(token, inProject(r.projectID)))).To(beRefused(http.StatusForbidden))

		c := connect(id)
		eventualIdentity(c).Should(And(
			HaveField("Method", "Password"), HaveField("UserID", trustee.id), HaveField("UserName", trustee.name), HaveField("ProjectID", r.projectID),
			HaveField("TrustID", id), HaveField("TrustorID", trustor.id), HaveField("ExpiresAt", expiry)))
		Expect(listNetworks(c)).To(Succeed())
		Expect(errorOf(send(must(c.LoadBalancer(ctx)), http.MethodGet, "lbaas/loadbalancers", nil))).To(
			beBlocked("MissingRole", "load-balancer_member is missing, as the token has only member"))

		// The services remember a token that they have seen, so this one is shown to none.
		unseen := connect(id)
		must(unseen.Network(ctx))
		trustor.delete()
		Expect(errorOf(r.logInAs(trustee, underTrust(id)))).To(beRefused(http.StatusUnauthorized))
		Expect(listNetworks(unseen)).To(beBlocked("AuthenticationFailed", "when its trustor or trustee is deleted"))
	}, Entry("under the trustee's name", false), Entry("under the trustor's name", true))

	It("ends when it expires or is deleted, whatever its token says", func() {
		deleted := r.newTrust(trustor, trustee, false, time.Time{})
		Expect(connect(deleted).Identity(ctx)).To(HaveField("ExpiresAt", BeZero()))
		must(send(r.keystone(must(r.logInAs(trustor, inProject(r.projectID))).id), http.MethodDelete, "OS-TRUST/trusts/"+deleted, nil))
		Expect(errorOf(r.logInAs(trustee, underTrust(deleted)))).To(beRefused(http.StatusUnauthorized))

		expiry := soon()
		id := r.newTrust(trustor, trustee, false, expiry)
		token := must(r.logInAs(trustee, underTrust(id)))
		Expect(time.Parse(time.RFC3339, token.body["expires_at"].(string))).To(BeTemporally(">", expiry.Add(time.Minute)))

		// Whether that token still works depends on Keystone's cache, so only a new login is judged.
		time.Sleep(time.Until(expiry))
		Eventually(func() error { return errorOf(r.logInAs(trustee, underTrust(id))) }).Should(beRefused(http.StatusUnauthorized))
		Expect(listNetworks(connect(id))).To(beBlocked("AuthenticationFailed", "a trust stops working when it expires"))
	})
})
