package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/lab"
)

// verdictPatience is well short of the sync period, whose full check would notice much of this too.
const verdictPatience = 3 * time.Minute

func soon(actual any) AsyncAssertion {
	return Eventually(actual).WithTimeout(verdictPatience).WithPolling(300 * time.Millisecond)
}

// verdictOf is APIAccessEnforced if it is about the present spec, else the zero condition.
func verdictOf(cluster infrav1.OpenStackCluster) metav1.Condition {
	if found := meta.FindStatusCondition(cluster.Status.Conditions, enforced); found != nil && found.ObservedGeneration == cluster.Generation {
		return *found
	}
	return metav1.Condition{}
}

// awaitVerdict waits for APIAccessEnforced to have a status, a reason, and a message with all the words.
func awaitVerdict(get func() infrav1.OpenStackCluster, status metav1.ConditionStatus, reason string, words ...string) {
	GinkgoHelper()
	soon(func(g Gomega) {
		found := verdictOf(get())
		g.Expect(found.Status == status && found.Reason == reason).To(BeTrueBecause(
			"%s should be %s %s, but is %q %s: %s", enforced, status, reason, found.Status, found.Reason, found.Message))
		for _, word := range words {
			g.Expect(found.Message).To(ContainSubstring(word))
		}
	}).Should(Succeed())
}

// neutronAsAdmin skips the spec on a real cloud that is not the lab.
func neutronAsAdmin() *gophercloud.ServiceClient {
	GinkgoHelper()
	if cloud.project != nil {
		return cloud.project.AdminClients().Network
	}
	found, err := lab.Find()
	if errors.Is(err, lab.ErrAbsent) {
		Skip(err.Error())
	}
	Expect(err).NotTo(HaveOccurred())
	return must(openstack.NewNetworkV2(found.Admin.ProviderClient, gophercloud.EndpointOpts{Region: found.Region}))
}

var _ = Describe("Verdict: a cluster on a cloud that changes", Serial, Ordered, ContinueOnFailure, func() {
	const office, branch = "192.0.2.7/32", "192.0.2.8/32"
	var (
		u                                user
		neutron, octavia                 *serviceProxy
		balancer                         infrav1.LoadBalancer
		endpoint, usersGroup             string
		controlPlanePorts, workerPortIDs []string
	)
	allow := func(cidrs ...string) {
		GinkgoHelper()
		u.patch(`{"apiServerLoadBalancer":{"allowedCIDRs":["` + strings.Join(cidrs, `","`) + `"]}}`)
	}
	awaitTrue := func() {
		GinkgoHelper()
		awaitVerdict(u.cluster, metav1.ConditionTrue, infrav1.EnforcedReason)
	}
	expectReady := func() {
		GinkgoHelper()
		Expect(meta.FindStatusCondition(u.cluster().Status.Conditions, clusterv1.ReadyCondition)).To(HaveField("Status", metav1.ConditionTrue))
	}
	update := func(service *gophercloud.ServiceClient, path, kind string, fields resource) {
		GinkgoHelper()
		call(service, http.MethodPut, path, resource{kind: fields})
	}
	awaitIdle := func() {
		GinkgoHelper()
		soon(func() resource {
			return unwrap[resource](call(cloud.octavia, http.MethodGet, "lbaas/loadbalancers/"+balancer.ID, nil))
		}).Should(HaveKeyWithValue("provisioning_status", "ACTIVE"))
	}
	listener := func() resource { return list(cloud.octavia, "lbaas/listeners?load_balancer_id="+balancer.ID)[0] }
	beActiveWith := func(cidrs OmegaMatcher) OmegaMatcher {
		return And(HaveKeyWithValue("provisioning_status", "ACTIVE"), HaveKeyWithValue("allowed_cidrs", cidrs))
	}
	portsOf := func(machine string) (ids []string) {
		GinkgoHelper()
		for _, port := range u.readyMachine(machine).Status.Resources.Ports {
			ids = append(ids, port.ID)
		}
		return ids
	}

	BeforeAll(func() {
		Expect(mgmt.Manager.Restart(ctx, "--drift-interval=4s")).To(Succeed())
		DeferCleanup(func() error { return mgmt.Manager.Restart(ctx) })
		neutron, octavia = startServiceProxy(cloud.neutron), startServiceProxy(cloud.octavia)
		u = newUserWith(fmt.Sprintf("{name: cloud, cloudName: %q}", cloud.name))
		u.apply(secret("cloud", cloudsYAMLThrough(neutron, octavia), cloud.caCert))

		ipv6 := cloud.createForeign("network", resource{"name": "ipv6"})["id"]
		cloud.createForeign("subnet", resource{"network_id": ipv6, "cidr": "2001:db8:6::/64", "ip_version": 6, "enable_dhcp": false})
		usersGroup = unwrap[resource](call(cloud.neutron, http.MethodPost, "security-groups", resource{"security_group": resource{"name": "users"}}))["id"].(string)
		DeferCleanup(func() { call(cloud.neutron, http.MethodDelete, "security-groups/"+usersGroup, nil) })
		u.createCluster(`
  managedSubnets: [{cidr: 10.6.0.0/24}]
  managedSecurityGroups: {allowAllInClusterTraffic: true}
  apiServerLoadBalancer: {enabled: true, allowedCIDRs: [%s]}
`, office)
		u.wait("Ready")
		u.createMachine(u.namespace+"-cp", `cluster.x-k8s.io/control-plane: ""`,
			fmt.Sprintf("%s, securityGroups: [{id: %s}], ports: [{}, {network: {id: %s}}]", flavorAndImage(), usersGroup, ipv6))
		u.createMachine(u.namespace+"-w", "", flavorAndImage())
		controlPlanePorts, workerPortIDs = portsOf(u.namespace+"-cp"), portsOf(u.namespace+"-w")
		cluster := u.cluster()
		balancer, endpoint = *cluster.Status.APIServerLoadBalancer, cluster.Spec.ControlPlaneEndpoint.Host
	})

	BeforeEach(func() {
		awaitTrue()
		awaitIdle()
	})

	It("does not claim a revocation whose ERROR a pool's update has hidden, and sends it again", func() {
		admin, name := neutronAsAdmin(), "lb-"+balancer.ID
		group := list(admin, "security-groups?name="+name)[0]["id"].(string)
		admitted := func() (cidrs []any) {
			for _, each := range unwrap[resource](call(admin, http.MethodGet, "security-groups/"+group, nil))["security_group_rules"].([]any) {
				if rule := each.(resource); rule["direction"] == "ingress" && rule["port_range_max"] == 6443.0 {
					cidrs = append(cidrs, rule["remote_ip_prefix"])
				}
			}
			return cidrs
		}
		// Octavia finds its group by name.
		rename := func(to string) { update(admin, "security-groups/"+group, "security_group", resource{"name": to}) }
		DeferCleanup(rename, name)
		rename("renamed-" + balancer.ID)
		allow(branch)
		awaitVerdict(u.cluster, metav1.ConditionFalse, infrav1.ListenerErrorReason)

		// A write that was accepted meanwhile would bring the ERROR back by itself.
		octavia.fail(http.MethodPut, http.StatusConflict)
		soon(func(g Gomega) {
			_, err := cloud.octavia.Put(ctx, cloud.octavia.ServiceURL("lbaas", "pools", balancer.Pools[0].ID),
				resource{"pool": resource{"description": "Updated by hand"}}, nil, &gophercloud.RequestOpts{OkCodes: []int{http.StatusOK}})
			g.Expect(err).NotTo(HaveOccurred())
			awaitIdle()
			g.Expect(listener()).To(beActiveWith(And(ContainElement(branch), Not(ContainElement(office)))))
		}).Should(Succeed())
		Expect(admitted()).To(ContainElement(office))
		octavia.restore()
		soon(func() resource {
			Expect(verdictOf(u.cluster()).Status).NotTo(Equal(metav1.ConditionTrue), "the group still admits %s", office)
			return listener()
		}).Should(HaveKeyWithValue("provisioning_status", "ERROR"))

		rename(name)
		awaitTrue()
		Expect(admitted()).To(And(ContainElement(branch), Not(ContainElement(office))))
		expectReady()
	})

	DescribeTable("does not claim a list that is cleared while Octavia cannot be read", func(status int, cause string) {
		before := listener()
		octavia.fail("", status)
		update(cloud.octavia, "lbaas/listeners/"+before["id"].(string), "listener", resource{"allowed_cidrs": []string{}})
		awaitVerdict(u.cluster, metav1.ConditionUnknown, infrav1.UnverifiedReason, cause)
		expectReady()

		octavia.restore()
		awaitTrue()
		Expect(listener()).To(beActiveWith(ConsistOf(before["allowed_cidrs"])))
	},
		Entry("for a 403", http.StatusForbidden, "403"),
		Entry("for a 429", http.StatusTooManyRequests, "429"),
		Entry("for a 503", http.StatusServiceUnavailable, "503"),
		Entry("for a hang", noAnswer, "listener"),
	)

	It("claims nothing while it is externally managed", func() {
		handBack := func() { u.kubectl("annotate", "openstackcluster", "demo", clusterv1.ManagedByAnnotation+"-") }
		DeferCleanup(handBack)
		u.kubectl("annotate", "openstackcluster", "demo", clusterv1.ManagedByAnnotation+"=terraform")
		awaitVerdict(u.cluster, metav1.ConditionUnknown, infrav1.NotManagedReason, clusterv1.ManagedByAnnotation)
		soon(u.gauges).Should(HaveExactElements("1", "0"))
		expectReady()

		handBack()
		awaitTrue()
		soon(u.gauges).Should(HaveExactElements("1", "1"))
	})

	DescribeTable("misses its floating IP, and puts it back,", func(elsewhere func() any) {
		path := "floatingips/" + list(cloud.neutron, "floatingips?floating_ip_address="+endpoint)[0]["id"].(string)
		attach := func(port any) { update(cloud.neutron, path, "floatingip", resource{"port_id": port}) }
		DeferCleanup(attach, balancer.PortID)
		// Otherwise it would be back before the condition could be read.
		neutron.fail(http.MethodPut, http.StatusInternalServerError)
		attach(elsewhere())
		awaitVerdict(u.cluster, metav1.ConditionFalse, infrav1.EndpointMovedReason, endpoint)

		neutron.restore()
		awaitTrue()
		Expect(unwrap[resource](call(cloud.neutron, http.MethodGet, path, nil))).To(HaveKeyWithValue("port_id", balancer.PortID))
		u.wait("Ready")
	},
		Entry("when it is moved to a worker", func() any { return workerPortIDs[0] }),
		Entry("when it is detached", func() any { return nil }),
	)

	It("is exposed by a rule for ::/0 on a control-plane node with a global IPv6 address", func() {
		rule := unwrap[resource](call(cloud.neutron, http.MethodPost, "security-group-rules", resource{"security_group_rule": resource{
			"security_group_id": usersGroup, "direction": "ingress", "ethertype": "IPv6", "remote_ip_prefix": "::/0",
			"protocol": "tcp", "port_range_min": 6443, "port_range_max": 6443,
		}}))["id"].(string)
		func() {
			defer call(cloud.neutron, http.MethodDelete, "security-group-rules/"+rule, nil)
			awaitVerdict(u.cluster, metav1.ConditionFalse, infrav1.NodeExposedReason, rule, "2001:db8:6:")
			expectReady()
		}()
		awaitTrue()
	})

	It("is exposed by a worker's address pair of 0.0.0.0/0, and not by a pod range", func() {
		pair := func(cidr string) {
			update(cloud.neutron, "ports/"+workerPortIDs[0], "port", resource{"allowed_address_pairs": []resource{{"ip_address": cidr}}})
		}
		DeferCleanup(pair, "192.168.0.0/16")
		cloud.createForeign("floatingip", resource{"floating_network_id": cloud.externalNetworkID, "port_id": controlPlanePorts[0]})
		pair("0.0.0.0/0")
		awaitVerdict(u.cluster, metav1.ConditionFalse, infrav1.NodeExposedReason, "0.0.0.0/0", workerPortIDs[0])
		expectReady()

		pair("192.168.0.0/16")
		awaitTrue()
	})

	It("takes a revocation, and keeps its metrics, after only its OpenStackCluster was deleted", func() {
		const last = "192.0.2.9/32"
		u.kubectl("delete", "openstackcluster", "demo", "--wait=false")
		soon(u.reasonOf(clusterv1.ReadyCondition)).Should(Equal(clusterv1.DeletingReason))
		allow(last)
		soon(listener).Should(beActiveWith(And(ContainElement(last), Not(ContainElement(BeElementOf(office, branch))))))
		Expect(u.gauges()).To(HaveExactElements("1", Not(BeEmpty())))

		u.deleteClusters()
		Expect(cloud.mentioning(u.namespace)).To(BeEmpty())
		soon(u.gauges).Should(BeEmpty())
	})
})
