package e2e

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/test/internal/management"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// moveIdentities moves a cluster on each kind of identity, as docs/guides/identity-provider.md says to.
func moveIdentities(target *management.Cluster) {
	const team = "movers"
	// clusterctl looks for Secrets here, whichever namespace it moves.
	const vault = "portcullis-system"
	cloud := must(simulator.Start(simulator.Options{TLS: true}))
	DeferCleanup(cloud.Close)
	project := cloud.NewProject()
	project.MapSubject(subjectOf(team, "provider"))
	from := &tenant{mgmt: mgmt, namespace: team, cloud: cloud, project: project}
	to := &tenant{mgmt: target, namespace: team, cloud: cloud, project: project}

	By("giving both management clusters what does not move: the cloud's trust, the namespace's label and the account")
	for _, t := range []*tenant{from, to} {
		url, jwks, err := management.Issuer(ctx, t.mgmt.Config)
		Expect(err).NotTo(HaveOccurred())
		cloud.TrustIssuer(simulator.Issuer{ID: "mgmt", URL: url, Audience: audience, JWKS: jwks})
		t.kubectl("create", "namespace", team)
		t.kubectl("label", "namespace", team, "team="+team)
		t.apply(serviceAccount("provider"))
	}

	By("building the clusters")
	must(mgmt.Apply(ctx, secret(team, project.CloudsYAML(), cloud.CACert()), "--namespace", vault))
	from.apply(clusterIdentity(team, vault, team))
	from.apply(identityProvider{name: team, team: team, authURL: cloud.AuthURL(), caCert: cloud.CACert(), id: "mgmt", audience: audience}.manifest())
	from.apply(workloadIdentity(team, team, "provider", fmt.Sprintf("projectID: %q", project.ID)))
	clusters := map[string]string{
		"lent":       "{type: ClusterIdentity, name: movers, cloudName: openstack}",
		"secretless": "{type: WorkloadIdentity, name: movers}",
	}
	for name, identityRef := range clusters {
		from.apply(clusterManifest(name, identityRef, cloud.PublicNetworkID()) + `
  managedSubnets: [{cidr: 10.6.0.0/24}]
  apiServerLoadBalancer: {enabled: true, allowedCIDRs: [192.0.2.1]}
`)
	}
	for name := range clusters {
		from.wait("cluster/"+name, "jsonpath={.status.initialization.infrastructureProvisioned}=true")
	}
	const facts = "{.items[*].status['identity', 'network', 'router']}"
	before, inventory := from.read("openstackclusters", facts), project.Inventory()

	By("moving them")
	// clusterctl moves no cluster whose control plane has never been up, and these have none.
	// A pass of Cluster API's that began before the patch can undo it; clusterctl then refuses, and changes nothing.
	var moveErr error
	Eventually(func() error {
		for name := range clusters {
			from.kubectl("patch", "cluster/"+name, "--subresource=status", "--type=merge", "--patch", `{"status": {"conditions": [
				{"type": "ControlPlaneInitialized", "status": "True", "reason": "Initialized", "message": "", "lastTransitionTime": "2025-01-01T00:00:00Z"}]}}`)
		}
		_, moveErr = mgmt.Clusterctl(ctx, "move", "--namespace", team, "--to-kubeconfig", target.Kubeconfig)
		return moveErr
	}, tenantPatience).Should(Or(Succeed(), Not(MatchError(ContainSubstring("is not yet initialized")))))
	Expect(moveErr).NotTo(HaveOccurred())
	Expect(from.read("clusters,openstackclusters,openstackworkloadidentities", "{.items[*].kind}")).To(BeEmpty())

	By("finding that the lent Secret has stayed behind, and creating it")
	Expect(target.Kubectl(ctx, "get", "secret", team, "--namespace", vault)).Error().To(MatchError(ContainSubstring("NotFound")))
	Expect(mgmt.Kubectl(ctx, "get", "secret", team, "--namespace", vault, "--output=jsonpath={.metadata.name}{.metadata.deletionTimestamp}")).To(Equal(team))
	Eventually(to.kubectl, tenantPatience).WithArguments("get", "openstackcluster/lent", "--output=jsonpath={.status.conditions[?(@.type=='"+authenticated+"')]}").
		Should(And(ContainSubstring("SecretNotFound"), ContainSubstring("clusterctl move does not copy it")))
	Expect(project.Inventory()).To(ConsistOf(inventory))
	must(target.Apply(ctx, secret(team, project.CloudsYAML(), cloud.CACert()), "--namespace", vault))

	By("removing every credential from the source, which holds none back")
	release := func(t *tenant) {
		GinkgoHelper()
		t.kubectl("delete", "--timeout=1m", "openstackclusteridentity/"+team, "openstackidentityprovider/"+team, "namespace/"+team)
		must(t.mgmt.Kubectl(ctx, "delete", "secret", team, "--namespace", vault, "--ignore-not-found", "--timeout=1m"))
	}
	release(from)

	By("changing them on the target")
	for name := range clusters {
		to.kubectl("patch", "openstackcluster/"+name, "--type=merge", "--patch", `{"spec": {"apiServerLoadBalancer": {"allowedCIDRs": ["192.0.2.2"]}}}`)
		to.wait("openstackcluster/"+name, "condition=Ready")
		to.wait("openstackcluster/"+name, "condition="+enforced)
	}
	Expect(project.Listeners()).To(And(HaveLen(2), HaveEach(
		HaveField("Applied.CIDRs()", And(ContainElement("192.0.2.2/32"), Not(ContainElement("192.0.2.1/32")))))))
	Expect(to.read("openstackclusters", "{.items[*].status.identity.method}")).To(ConsistOf("Password", "WorkloadIdentity"))
	Expect(to.read("openstackclusters", facts)).To(Equal(before))
	Expect(project.Inventory()).To(ConsistOf(inventory))

	By("deleting them there")
	to.kubectl("delete", "clusters", "--all", "--timeout="+tenantPatience.String())
	Expect(project.Inventory()).To(BeEmpty())
	release(to)
}
