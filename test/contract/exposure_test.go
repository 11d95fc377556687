package contract

import (
	"encoding/json"
	"net/http"

	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/routers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/rules"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("What a tenant can read of its exposure", Ordered, ContinueOnFailure, func() {
	var subnet *subnets.Subnet

	BeforeAll(func() {
		subnet = newSubnet(newNetwork("").ID, "10.6.0.0/24")
		addInterface(newRouter().ID, routers.AddInterfaceOpts{SubnetID: subnet.ID})
	})

	get := func(path string) (object, error) { return send(neutron, http.MethodGet, path, nil) }
	port := func() string { return newPort(ports.CreateOpts{NetworkID: subnet.NetworkID}).ID }

	DescribeTable("is narrowed by repeated IDs, and trimmed to the fields that are asked for", func(path, key, field string, create func() string) {
		first, second := create(), create()
		create()
		Expect(get(path + "?id=" + first + "&id=" + second + "&id=" + absentID + "&fields=id&fields=" + field)).To(HaveKeyWithValue(key, And(
			ConsistOf(HaveKeyWithValue("id", first), HaveKeyWithValue("id", second)), HaveEach(And(HaveLen(2), HaveKey(field))))))
	},
		Entry("for ports", "ports", "ports", "binding:vnic_type", port),
		Entry("for networks", "networks", "networks", "router:external", func() string { return newNetwork("").ID }),
		Entry("for floating IPs", "floatingips", "floatingips", "port_id", func() string { return newFloatingIP("").ID }),
		Entry("for routers", "routers", "routers", "external_gateway_info", func() string {
			id := must(routers.Create(ctx, neutron, routers.CreateOpts{Name: run}).Extract()).ID
			deleteLater("routers/" + id)
			return id
		}),
		Entry("for groups", "security-groups", "security_groups", "security_group_rules", func() string { return newGroup().ID }),
	)

	It("passes over a field that the cloud does not know", func() {
		id := port()
		Expect(get("ports?id=" + id + "&fields=id&fields=colour")).To(HaveKeyWithValue("ports", ConsistOf(Equal(object{"id": id}))))
	})

	It("has load balancers by project, trimmed too", func() {
		lb := newBalancer(loadbalancers.CreateOpts{VipSubnetID: subnet.ID, Provider: "octavia"})
		lb.settle()
		listenerID := lb.newListener().ID
		query := "?project_id=" + subnet.ProjectID + "&fields=listeners&fields=admin_state_up&fields=provider&fields=vip_port_id&fields=colour"
		Expect(send(octavia, http.MethodGet, "lbaas/loadbalancers"+query, nil)).To(HaveKeyWithValue("loadbalancers", ContainElement(Equal(object{
			"listeners": []any{object{"id": listenerID}}, "admin_state_up": true, "provider": "octavia", "vip_port_id": lb.VipPortID,
		}))))
	})

	DescribeTable("shows groups on a port that they do not apply to", func(vnicType string) {
		groupID := newGroup().ID
		Expect(createPort(subnet.NetworkID, object{"binding:vnic_type": vnicType, "security_groups": []string{groupID}})).To(And(
			HaveKeyWithValue("binding:vnic_type", vnicType), HaveKeyWithValue("port_security_enabled", true),
			HaveKeyWithValue("security_groups", ConsistOf(groupID))))
	},
		Entry(nil, "direct"), Entry(nil, "direct-physical"), Entry(nil, "macvtap"), Entry(nil, "baremetal"),
	)

	It("says whether a group is stateful, which changes only while no port has it, and is never mixed on a port", func() {
		needExtension("stateful-security-group")
		stateful := newGroup()
		Expect(stateful.Stateful).To(BeTrue())
		stateless := must(groups.Create(ctx, neutron, groups.CreateOpts{Name: run, Stateful: new(false)}).Extract())
		deleteLater("security-groups/" + stateless.ID)
		Expect(groups.Get(ctx, neutron, stateless.ID).Extract()).To(HaveField("Stateful", false))
		both := object{"security_groups": []string{stateful.ID, stateless.ID}}
		Expect(errorOf(createPort(subnet.NetworkID, both))).To(beRefused(http.StatusConflict, "both stateful and stateless"))

		Expect(groups.Update(ctx, neutron, stateless.ID, groups.UpdateOpts{Stateful: new(true)}).Extract()).To(HaveField("Stateful", true))
		Expect(createPort(subnet.NetworkID, both)).Error().To(Succeed())
		Expect(groups.Update(ctx, neutron, stateless.ID, groups.UpdateOpts{Stateful: new(false)}).Err).To(beRefused(http.StatusConflict, "SecurityGroupInUse"))
	})

	It("has a group that another project shares by its ID, and not in a listing by project", func() {
		admin := needAdminNeutron()
		id := must(groups.Create(ctx, admin, groups.CreateOpts{Name: run}).Extract()).ID
		DeferCleanup(func() { Expect(groups.Delete(ctx, admin, id).Err).To(Succeed()) })
		Expect(rules.Create(ctx, admin, rules.CreateOpts{
			SecGroupID: id, Direction: rules.DirIngress, EtherType: rules.EtherType4, RemoteIPPrefix: "192.0.2.0/24",
		}).Err).To(Succeed())
		Expect(groups.Get(ctx, neutron, id).Err).To(beRefused(http.StatusNotFound))

		Expect(send(admin, http.MethodPost, "rbac-policies", object{"rbac_policy": object{
			"object_type": "security_group", "object_id": id, "action": "access_as_shared", "target_tenant": subnet.ProjectID,
		}})).Error().To(Succeed())
		shared := And(HaveKeyWithValue("shared", true), HaveKeyWithValue("security_group_rules", ContainElement(HaveKeyWithValue("remote_ip_prefix", "192.0.2.0/24"))))
		Expect(get("security-groups/" + id)).To(HaveKeyWithValue("security_group", shared))
		Expect(get("security-groups?id=" + id)).To(HaveKeyWithValue("security_groups", ConsistOf(shared)))
		Expect(all(groups.List(neutron, groups.ListOpts{}), groups.ExtractGroups)).To(ContainElement(withID(id)))
		Expect(all(groups.List(neutron, groups.ListOpts{ProjectID: subnet.ProjectID}), groups.ExtractGroups)).NotTo(ContainElement(withID(id)))
		Expect(all(rules.List(neutron, rules.ListOpts{SecGroupID: id}), rules.ExtractRules)).To(BeEmpty())
		Expect(createPort(subnet.NetworkID, object{"security_groups": []string{id}})).Error().To(Succeed())
	})

	It("has rule templates exactly where Neutron has their extension", func() {
		if errorOf(get("extensions/security-groups-default-rules")) == nil {
			Expect(get("default-security-group-rules")).To(HaveKey("default_security_group_rules"))
		} else {
			Expect(errorOf(get("default-security-group-rules"))).To(beRefused(http.StatusNotFound))
		}
	})

	It("has a floating IP's port forwardings in its body, and no port", func() {
		needExtension("floating-ip-port-forwarding")
		floating, target := newFloatingIP(""), newPort(ports.CreateOpts{NetworkID: subnet.NetworkID})
		path, address := "floatingips/"+floating.ID, target.FixedIPs[0].IPAddress
		made := must(send(neutron, http.MethodPost, path+"/port_forwardings", object{"port_forwarding": object{
			"protocol": "tcp", "external_port": 8443, "internal_port": 6443, "internal_port_id": target.ID, "internal_ip_address": address,
		}}))
		deleteLater(path + "/port_forwardings/" + made["port_forwarding"].(object)["id"].(string))
		listed := HaveKeyWithValue("port_forwardings", ConsistOf(And(
			HaveKeyWithValue("protocol", "tcp"), HaveKeyWithValue("external_port", json.Number("8443")), HaveKeyWithValue("internal_port", json.Number("6443")),
			HaveKeyWithValue("internal_port_id", target.ID), HaveKeyWithValue("internal_ip_address", address))))
		Expect(get(path)).To(HaveKeyWithValue("floatingip", And(HaveKeyWithValue("port_id", BeNil()), listed)))
		Expect(get(path + "/port_forwardings")).To(listed)
		Expect(floatingips.Update(ctx, neutron, floating.ID, floatingips.UpdateOpts{PortID: new(port())}).Err).To(beRefused(http.StatusConflict))

		Expect(ports.Delete(ctx, neutron, target.ID).Err).To(Succeed())
		Expect(get(path)).To(HaveKeyWithValue("floatingip", HaveKeyWithValue("port_forwardings", BeEmpty())))
	})
})
