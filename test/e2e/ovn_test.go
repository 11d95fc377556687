package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A cluster on provider ovn", func() {
	It("has its lists enforced by the control plane's security group", func() {
		if offered, _ := ContainElement(HaveKeyWithValue("name", "ovn")).Match(list(cloud.octavia, "lbaas/providers")); !offered {
			Skip("this cloud has no provider ovn")
		}
		u := newUser()
		u.createCluster(`
  managedSubnets: [{cidr: 10.6.0.0/24}]
  managedSecurityGroups: {}
  apiServerLoadBalancer: {enabled: true, provider: ovn, allowedCIDRs: [198.51.100.0/24]}
`)
		u.wait("Ready")
		u.wait(enforced)
		status := u.cluster().Status
		Expect(status.APIAccess.EnforcedBy).To(BeEquivalentTo("SecurityGroup"))
		sources := func() (all []any) {
			for _, rule := range list(cloud.neutron, "security-group-rules?security_group_id="+status.ControlPlaneSecurityGroup.ID) {
				if rule["port_range_min"] == 6443.0 {
					all = append(all, rule["remote_ip_prefix"])
				}
			}
			return all
		}
		endpoint := status.APIServerLoadBalancer.IP + "/32"
		Expect(sources()).To(ConsistOf(append(automatic(u, "10.6.0.0/24"), endpoint, "198.51.100.0/24")))

		u.patch(`{"apiServerLoadBalancer":{"allowedCIDRs":["198.51.100.0/25"]}}`)
		u.apply(`---
{apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: OpenStackAllowList, metadata: {name: office},
  spec: {clusterName: demo, entries: [{cidr: 192.0.2.7}]}}`)
		u.kubectl("wait", "openstackallowlist/office", "--for=condition=InForce", "--timeout=5m")
		u.wait(enforced)
		Expect(sources()).To(ConsistOf(append(automatic(u, "10.6.0.0/24"), endpoint, "198.51.100.0/25", "192.0.2.7/32")))

		u.deleteClusters()
		Expect(cloud.mentioning(u.namespace)).To(BeEmpty())
	})
})
