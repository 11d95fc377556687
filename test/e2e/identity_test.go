package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/lab"
	"github.com/portcullis-capi/portcullis/test/internal/management"
)

const authenticated = infrav1.OpenStackAuthenticationSucceededCondition

// The two clusters take turns, so that one's specs run while the other's token expires.
var _ = Describe("A team's clusters", Ordered, func() {
	const spec = `
  managedSubnets: [{cidr: 10.6.0.0/24}]
  apiServerLoadBalancer: {enabled: true, allowedCIDRs: [192.0.2.1]}
`
	var (
		admin  *lab.Lab
		issuer string
		jwks   []byte
		front  *lab.Front
		// The cluster of secretless has only workload identities. That of inherited is made by founder.
		secretless, inherited  user
		robot, founder, shared *lab.User
		team                   string
	)
	newAccount := func(options lab.UserOptions) *lab.User {
		account := must(admin.NewUser(ctx, options))
		DeferCleanup(func() error { return account.Delete(ctx) })
		return account
	}
	// addIdentity gives secretless an identity and a provider, both of that name.
	addIdentity := func(name, audience, account string) {
		provider := identityProvider{name: name, team: team, authURL: front.AuthURL, caCert: front.CACert, id: front.ID, audience: audience}
		secretless.apply(provider.manifest())
		secretless.apply(workloadIdentity(name, name, account, fmt.Sprintf("projectID: %q", admin.ProjectID)))
	}
	tokensIssued := func() int {
		return len(slices.DeleteFunc(must(front.Exchanges()), func(status int) bool { return status != http.StatusCreated }))
	}
	var lastStep struct {
		ended  time.Time
		tokens int
	}
	endStep := func() { lastStep.ended, lastStep.tokens = time.Now(), tokensIssued() }
	// afterExpiry runs a step once every token of the last one has expired.
	afterExpiry := func(step func()) {
		GinkgoHelper()
		time.Sleep(time.Until(lastStep.ended.Add(lab.TokenLifetime)))
		step()
		Expect(tokensIssued()).To(BeNumerically(">", lastStep.tokens), "Apache's log shows no new token")
		Expect(secretless.kubectl("get", "secrets", "--output=name")).To(BeEmpty())
		endStep()
	}

	BeforeAll(func() {
		var err error
		if admin, err = lab.Find(); errors.Is(err, lab.ErrAbsent) || os.Getenv("PORTCULLIS_TEST_REAL") != "1" {
			Skip(lab.ErrAbsent.Error())
		}
		Expect(err).NotTo(HaveOccurred())

		secretless = newUserWith("{type: WorkloadIdentity, name: wrong-key}")
		inherited = newUserWith("{name: personal, cloudName: openstack}")
		team = secretless.namespace
		secretless.kubectl("label", "namespace", secretless.namespace, inherited.namespace, "team="+team)
		secretless.apply(serviceAccount("provider") + "---" + serviceAccount("stranger"))

		issuer, jwks, err = management.Issuer(ctx, mgmt.Config)
		Expect(err).NotTo(HaveOccurred())
		robot = newAccount(lab.UserOptions{Roles: []string{"member"}, NoPassword: true})
		founder = newAccount(lab.UserOptions{Roles: lab.UsualRoles})
		shared = newAccount(lab.UserOptions{Roles: lab.UsualRoles})
		// Whichever front is up must outlast the clusters.
		DeferCleanup(func() error {
			if front == nil {
				return nil
			}
			return front.Close()
		})

		inherited.apply(secret("personal", must(founder.AddApplicationCredential(ctx, time.Time{})), nil))
		inherited.createCluster(spec)
		DeferCleanup(secretless.deleteClusters)
	})

	// trust replaces the front. The old one goes last, so that the new one cannot get the port that the cluster still uses.
	trust := func(name, url string, jwks []byte) {
		old := front
		front = must(admin.TrustIssuer(ctx, lab.Issuer{ID: team + "-" + name, URL: url, Audience: audience, JWKS: jwks}))
		if old != nil {
			Expect(old.Close()).To(Succeed())
		}
		Expect(front.MapSubject(ctx, subjectOf(secretless.namespace, "provider"), robot)).To(Succeed())
	}
	onlyRefusals := And(Not(BeEmpty()), HaveEach(http.StatusUnauthorized))

	It("refuses a token signed by a key that the cloud does not know", func() {
		trust("other-key", issuer, withAnotherKey(jwks))
		addIdentity("wrong-key", audience, "provider")
		secretless.applyCluster(spec)
		secretless.expectRefusal(authenticated, "TokenRefused", "signing keys")
		Expect(front.Exchanges()).To(onlyRefusals)
	})

	It("refuses a token of another issuer, though the key is right", func() {
		trust("other-issuer", issuer+"/another", jwks)
		addIdentity("wrong-issuer", audience, "provider")
		secretless.useIdentity(infrav1.IdentityTypeWorkloadIdentity, "wrong-issuer")
		secretless.expectRefusal(authenticated, "TokenRefused", "issuer", issuer)
		Expect(front.Exchanges()).To(onlyRefusals)
	})

	It("refuses a token for another audience", func() {
		trust("mgmt", issuer, jwks)
		addIdentity("wrong-audience", "another.example", "provider")
		secretless.useIdentity(infrav1.IdentityTypeWorkloadIdentity, "wrong-audience")
		secretless.expectRefusal(authenticated, "TokenRefused", "audience", "another.example")
		Expect(front.Exchanges()).To(onlyRefusals)
	})

	It("refuses a subject that is mapped to no user", func() {
		addIdentity("wrong-subject", audience, "stranger")
		secretless.useIdentity(infrav1.IdentityTypeWorkloadIdentity, "wrong-subject")
		secretless.expectRefusal(authenticated, "SubjectNotMapped", subjectOf(secretless.namespace, "stranger"))
		Expect(front.Exchanges()).To(onlyRefusals)
	})

	It("refuses a namespace outside the provider's selector, and has built nothing so far", func() {
		addIdentity("team", audience, "provider")
		secretless.kubectl("label", "namespace", secretless.namespace, "team-")
		secretless.useIdentity(infrav1.IdentityTypeWorkloadIdentity, "team")
		secretless.expectRefusal(authenticated, "NamespaceNotAllowed", secretless.namespace, "namespaceSelector")
		Expect(tokensIssued()).To(BeZero())
		Expect(cloud.mentioning(secretless.namespace)).To(BeEmpty())
	})

	It("names the role that the user lacks", func() {
		secretless.kubectl("label", "namespace", secretless.namespace, "team="+team)
		secretless.expectRefusal("LoadBalancerReady", "MissingRole", "load-balancer_member")
		Expect(robot.Grant(ctx, "load-balancer_member")).To(Succeed())
	})

	It("builds one with a user's application credential", func() {
		inherited.expectAdmitted("192.0.2.1/32")
		Expect(inherited.cluster().Status.Identity).To(And(HaveField("Method", "ApplicationCredential"), HaveField("UserID", founder.ID)))
		Expect(founder.Delete(ctx)).To(Succeed())
	})

	It("builds one with no Secret", func() {
		secretless.expectAdmitted("192.0.2.1/32")
		Expect(secretless.kubectl("get", "secrets", "--output=name")).To(BeEmpty())
		Expect(secretless.cluster().Status.Identity).To(And(
			HaveField("Method", "WorkloadIdentity"), HaveField("UserName", robot.Name), HaveField("ProjectID", admin.ProjectID)))
		endStep()
	})

	It("says, unasked, that the application credential died with its user", func() {
		inherited.expectRefusal(authenticated, "AuthenticationFailed", "application credential", "identityRef")
	})

	It("lets a colleague point that cluster at the team's identity, and change it", func() {
		vault := newUserWith("")
		vault.apply(secret(team, shared.CloudsYAML(""), nil))
		vault.apply(clusterIdentity(team, vault.namespace, team))

		before := inherited.cluster().Status.APIServerLoadBalancer.ID
		inherited.useIdentity(infrav1.IdentityTypeClusterIdentity, team)
		inherited.admit("192.0.2.2/32")
		Expect(inherited.cluster().Status).To(And(HaveField("Identity.UserID", shared.ID), HaveField("APIServerLoadBalancer.ID", before)))
	})

	It("changes the cluster with no Secret after its token has expired", func() {
		afterExpiry(func() { secretless.admit("192.0.2.2/32") })
	})

	It("acts under a trust, for a trustee with no role: by password, and by workload identity", func() {
		trustor, trustee := newAccount(lab.UserOptions{Roles: lab.UsualRoles}), newAccount(lab.UserOptions{})
		DeferCleanup(inherited.useIdentity, infrav1.IdentityTypeClusterIdentity, team)
		actsAs := func(method, trustID string) OmegaMatcher {
			return And(HaveField("Method", method), HaveField("UserID", trustee.ID), HaveField("TrustID", trustID), HaveField("TrustorID", trustor.ID))
		}

		end := time.Now().Add(time.Hour).Truncate(time.Second)
		trustID := must(trustor.Trust(ctx, trustee, lab.TrustOptions{ExpiresAt: end}))
		inherited.apply(secret("trust", trustee.CloudsYAML(trustID), nil))
		inherited.useIdentity(infrav1.IdentityTypeSecret, "trust")
		inherited.admit("192.0.2.3/32")
		Expect(inherited.cluster().Status.Identity).To(And(actsAs("Password", trustID), HaveField("ExpiresAt.Time", BeTemporally("==", end))))
		inherited.wait(infrav1.CredentialsExpiringCondition)

		trustID = must(trustor.Trust(ctx, trustee, lab.TrustOptions{Impersonate: true}))
		Expect(front.MapSubject(ctx, subjectOf(inherited.namespace, "trustee"), trustee)).To(Succeed())
		inherited.apply(serviceAccount("trustee"))
		inherited.apply(workloadIdentity("trust", "team", "trustee", fmt.Sprintf("trustID: %q", trustID)))
		inherited.useIdentity(infrav1.IdentityTypeWorkloadIdentity, "trust")
		inherited.admit("192.0.2.4/32")
		Expect(inherited.cluster().Status.Identity).To(actsAs("WorkloadIdentity", trustID))
	})

	It("changes the cluster with no Secret after the next expiry", func() {
		afterExpiry(func() { secretless.admit("192.0.2.3/32") })
	})

	It("refuses a namespace outside the selector of the team's identity", func() {
		inherited.kubectl("label", "namespace", inherited.namespace, "team-")
		inherited.expectRefusal(authenticated, "NamespaceNotAllowed", inherited.namespace, "namespaceSelector")
		inherited.kubectl("label", "namespace", inherited.namespace, "team="+team)
		inherited.wait(authenticated)
	})

	It("lets the colleague delete the inherited cluster, and leaks nothing", func() {
		Expect(cloud.mentioning(inherited.namespace)).NotTo(BeEmpty())
		inherited.deleteClusters()
		Expect(cloud.mentioning(inherited.namespace)).To(BeEmpty())
		inherited.kubectl("delete", "secret/personal", "secret/trust", "openstackclusteridentity/"+team, "--timeout=1m")
	})

	It("deletes the cluster with no Secret after a third expiry, even when its identity goes first", func() {
		needs := []string{"openstackworkloadidentity/team", "openstackidentityprovider/team", "serviceaccount/provider", "rolebinding/provider-tokens", "role/provider-tokens"}
		secretless.kubectl(append([]string{"delete", "--wait=false"}, needs...)...)
		afterExpiry(secretless.deleteClusters)
		Expect(cloud.mentioning(secretless.namespace)).To(BeEmpty())
		secretless.kubectl(append([]string{"wait", "--for=delete", "--timeout=1m"}, needs...)...)
	})
})

func (u user) useIdentity(kind, name string) {
	GinkgoHelper()
	cloudName := `"openstack"`
	if kind == infrav1.IdentityTypeWorkloadIdentity {
		cloudName = "null"
	}
	u.patch(fmt.Sprintf(`{"identityRef": {"type": %q, "name": %q, "cloudName": %s}}`, kind, name, cloudName))
}

// expectRefusal waits for a condition that speaks of the latest spec.
func (u user) expectRefusal(condition, reason string, words ...string) {
	GinkgoHelper()
	var found *metav1.Condition
	Eventually(func(g Gomega) {
		cluster := u.cluster()
		found = meta.FindStatusCondition(cluster.Status.Conditions, condition)
		g.Expect(found).To(And(Not(BeNil()), HaveField("Status", metav1.ConditionFalse), HaveField("Reason", reason), HaveField("ObservedGeneration", cluster.Generation)))
	}, 2*time.Minute, 300*time.Millisecond).Should(Succeed())
	GinkgoWriter.Printf("%s: %s\n", found.Reason, found.Message)
	for _, word := range words {
		Expect(found.Message).To(ContainSubstring(word))
	}
}

func (u user) admit(cidr string) {
	GinkgoHelper()
	u.patch(fmt.Sprintf(`{"apiServerLoadBalancer": {"allowedCIDRs": [%q]}}`, cidr))
	u.expectAdmitted(cidr)
}

func (u user) expectAdmitted(cidr string) {
	GinkgoHelper()
	u.wait("Ready")
	u.wait(enforced)
	Expect(cloud.listeners(u.cluster().Status.APIServerLoadBalancer.ID)).To(ConsistOf(admitOnly(automatic(u, "10.6.0.0/24"), cidr)))
}

// withAnotherKey keeps the ID of a set's one P-256 key, so that only the signature can tell.
func withAnotherKey(jwks []byte) []byte {
	GinkgoHelper()
	var set map[string][]map[string]string
	Expect(json.Unmarshal(jwks, &set)).To(Succeed())
	Expect(set["keys"]).To(ConsistOf(HaveKeyWithValue("crv", "P-256")))
	point := must(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)).PublicKey.Bytes())
	key := set["keys"][0]
	key["x"], key["y"] = base64.RawURLEncoding.EncodeToString(point[1:33]), base64.RawURLEncoding.EncodeToString(point[33:])
	return must(json.Marshal(set))
}
