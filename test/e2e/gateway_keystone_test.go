package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/portcullis-capi/portcullis/internal/gateway/route"
	"github.com/portcullis-capi/portcullis/test/internal/lab"
	"github.com/portcullis-capi/portcullis/test/internal/management"
	"github.com/portcullis-capi/portcullis/test/internal/workload"
)

// The lab forwards no packets, so the cluster is on the simulator. The users, their roles and their tokens are the lab's.
var _ = Describe("A cluster with no public address, granted to a Keystone role", Ordered, func() {
	const role = "load-balancer_member"
	var (
		admin              *lab.Lab
		t                  *tenant
		cluster            *workload.Cluster
		replica            *management.Gateway
		founder, colleague *lab.User
	)
	newAccount := func(roles ...string) *lab.User {
		GinkgoHelper()
		return must(admin.NewUser(ctx, lab.UserOptions{Roles: roles}))
	}
	logIn := func(user *lab.User) caller {
		GinkgoHelper()
		file := filepath.Join(GinkgoT().TempDir(), "clouds.yaml")
		Expect(os.WriteFile(file, user.CloudsYAML(""), 0o600)).To(Succeed())
		return t.callerWith(replica, t.credentials([]string{"OS_CLIENT_CONFIG_FILE=" + file}, "--os-cloud=openstack").Token)
	}

	BeforeAll(func() {
		var err error
		if admin, err = lab.Find(); errors.Is(err, lab.ErrAbsent) || os.Getenv("PORTCULLIS_TEST_REAL") != "1" {
			Skip(lab.ErrAbsent.Error())
		}
		Expect(err).NotTo(HaveOccurred())
		founder, colleague = newAccount("member", role), newAccount("member")
		DeferCleanup(func() error { return errors.Join(founder.Delete(ctx), colleague.Delete(ctx)) })

		t = newTenantBesideAnyCloud("keystone")
		t.apply(accessGrant("team", fmt.Sprintf("keystoneRole: {projectID: %q, roleID: %q}", admin.ProjectID, must(admin.RoleID(ctx, role))), "edit", "shop"))
		// The endpoint is the VIP, so the subnet is on loopback, apart from those of other runs. Neutron lets that be without DHCP.
		create := func(kind string, fields resource) any {
			return unwrap[resource](call(t.project.Clients().Network, http.MethodPost, kind+"s", resource{kind: fields}))["id"]
		}
		network := create("network", resource{"name": "private"})
		subnet := create("subnet", resource{"network_id": network, "ip_version": 4, "cidr": fmt.Sprintf("127.32.%d.0/24", rand.IntN(256)), "enable_dhcp": false})
		cluster = t.createShop(fmt.Sprintf("disableAPIServerFloatingIP: true\n  network: {id: %q}\n  subnets: [{id: %q}]", network, subnet))
		DeferCleanup(func() { t.kubectl("delete", "cluster/demo", "--timeout="+tenantPatience.String()) })
		Expect(t.infrastructure().Status.APIServerLoadBalancer.IP).To(BeEmpty())
		replica = t.startGateway("--keystone-url=" + admin.AuthURL())
		t.wait("clusteraccessgrant/team", "condition=Ready")
	})

	It("serves a holder of the role, and its audit log has the user's ID but not the token", func() {
		c := logIn(founder)
		c.eventually("create", "configmap", "order").Should(ContainSubstring("created"))
		Eventually(audited, callerPatience, callerPolling).WithArguments(cluster, "keystone:"+founder.ID).Should(ContainElement(HaveField("ObjectRef.Name", "order")))
		Expect(os.ReadFile(replica.LogPath)).To(And(ContainSubstring(founder.ID), Not(ContainSubstring(strings.TrimPrefix(c.token, route.KeystonePrefix)))))
	})

	It("refuses a member of the project who lacks the role", func() {
		Expect(logIn(colleague).refusal("get", stock)).To(ContainSubstring("Forbidden"))
	})

	It("gives a second holder the same access, with no change to the grant", func() {
		Expect(colleague.Grant(ctx, role)).To(Succeed())
		first, second := logIn(founder), logIn(colleague)
		rights := func(c caller) []string { return strings.Split(c.kubectl("auth", "can-i", "--list"), "\n") }
		Expect(rights(second)).To(And(ContainElement(HavePrefix("pods/exec")), ConsistOf(rights(first))))
		Expect(second.kubectl("delete", "configmap", "order")).To(ContainSubstring("deleted"))
		Expect(second.refusal("get", "configmaps", "--namespace=payroll")).To(ContainSubstring("Forbidden"))
	})

	It("takes it away with the role, from a running watch and exec too", func() {
		first, second := logIn(founder), logIn(colleague)
		kept := first.watch()
		shell, _ := second.shell()
		streams := []*gexec.Session{shell, second.watch()}

		Expect(colleague.Revoke(ctx, role)).To(Succeed())
		revoked := time.Now()
		Eventually(streams, callerPatience, callerPolling).Should(HaveEach(gexec.Exit()))
		AddReportEntry("From the role's removal to the last stream's end", time.Since(revoked))
		Expect(second.refusal("get", stock)).To(MatchRegexp("Forbidden|You must be logged in"))
		Expect(logIn(colleague).refusal("get", stock)).To(ContainSubstring("Forbidden"))

		first.kubectl("create", "configmap", "news")
		expectSaid(kept, "configmap/news")
	})
})
