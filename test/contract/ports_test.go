package contract

import (
	"maps"
	"net/http"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/attributestags"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/trunks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// needExtension skips a spec on a real cloud whose Neutron lacks an extension.
func needExtension(alias string) {
	GinkgoHelper()
	err := extensions.Get(ctx, neutron, alias).Err
	if gophercloud.ResponseCodeIs(err, http.StatusNotFound) && project == nil {
		Skip("Neutron lacks the extension " + alias)
	}
	Expect(err).NotTo(HaveOccurred())
}

func createPort(networkID string, fields object) (object, error) {
	body := object{"name": run, "network_id": networkID}
	maps.Copy(body, fields)
	reply, err := send(neutron, http.MethodPost, "ports", object{"port": body})
	port, made := reply["port"].(object)
	if made {
		deleteLater("ports/" + port["id"].(string))
	}
	return port, err
}

func newTrunk(portID string) *trunks.Trunk {
	GinkgoHelper()
	trunk := must(trunks.Create(ctx, neutron, trunks.CreateOpts{Name: run, Description: run, PortID: portID}).Extract())
	deleteLater("trunks/" + trunk.ID)
	return trunk
}

var _ = Describe("Neutron's ports", Ordered, ContinueOnFailure, func() {
	const mac = "fa:16:3e:00:00:07"
	var networkID string
	pairs := []object{{"ip_address": "10.9.0.9/24"}, {"ip_address": "10.8.0.1", "mac_address": "fa:16:3e:00:00:08"}}

	BeforeAll(func() {
		networkID = newNetwork("").ID
		newSubnet(networkID, "10.6.0.0/24")
	})

	It("take options, and give their own MAC address to a pair that has none", func() {
		port := must(createPort(networkID, object{"mac_address": mac, "admin_state_up": false, "binding:vnic_type": "direct", "allowed_address_pairs": pairs}))
		Expect(port).To(And(
			HaveKeyWithValue("mac_address", mac), HaveKeyWithValue("admin_state_up", false), HaveKeyWithValue("binding:vnic_type", "direct"),
			HaveKeyWithValue("allowed_address_pairs", ConsistOf(object{"ip_address": "10.9.0.9/24", "mac_address": mac}, pairs[1]))))
		Expect(port).NotTo(Or(HaveKey("binding:host_id"), HaveKey("binding:profile")))
		Expect(ports.Create(ctx, neutron, ports.CreateOpts{NetworkID: networkID, MACAddress: mac}).Err).To(beRefused(http.StatusConflict, "MacAddressInUse"))

		change := ports.UpdateOpts{AllowedAddressPairs: &[]ports.AddressPair{{IPAddress: "10.7.0.1"}}}
		Expect(ports.Update(ctx, neutron, port["id"].(string), change).Extract()).To(
			HaveField("AllowedAddressPairs", ConsistOf(ports.AddressPair{IPAddress: "10.7.0.1", MACAddress: mac})))
	})

	DescribeTable("take the field of an extension", func(alias, field string, value any) {
		needExtension(alias)
		Expect(createPort(networkID, object{field: value})).To(HaveKeyWithValue(field, value))
	},
		Entry("for the uplink's state", "uplink-status-propagation", "propagate_uplink_status", false),
		Entry("for DNS", "dns-integration", "dns_name", "node-1"),
	)

	It("read a boolean that is sent as a string", func() {
		Expect(createPort(networkID, object{"admin_state_up": "false"})).To(HaveKeyWithValue("admin_state_up", false))
	})

	DescribeTable("refuse", func(fields object, status int, text string) {
		Expect(errorOf(createPort(networkID, fields))).To(beRefused(status, text))
	},
		Entry("an unknown field", object{"colour": "red"}, http.StatusBadRequest, "Unrecognized attribute(s) 'colour'"),
		Entry("a bad MAC address", object{"mac_address": "fa:16"}, http.StatusBadRequest, "not a valid MAC address"),
		Entry("an unknown kind of interface", object{"binding:vnic_type": "wireless"}, http.StatusBadRequest, "binding:vnic_type"),
		Entry("a pair with a bad address", object{"allowed_address_pairs": []object{{"ip_address": "node"}}}, http.StatusBadRequest, "not a valid IP address"),
		Entry("a tenant's choice of host", object{"binding:host_id": "host"}, http.StatusForbidden, "binding:host_id"),
		Entry("a tenant's binding profile", object{"binding:profile": object{"trusted": true}}, http.StatusForbidden, "binding:profile"),
		Entry("pairs without port security",
			object{"port_security_enabled": false, "allowed_address_pairs": pairs}, http.StatusConflict, "AddressPairAndPortSecurityRequired"),
	)

	It("have security groups only with port security", func() {
		Expect(createPort(networkID, object{"port_security_enabled": false})).To(HaveKeyWithValue("security_groups", BeEmpty()))
		secured := newPort(ports.CreateOpts{NetworkID: networkID})
		Expect(errorOf(createPort(networkID, object{"port_security_enabled": false, "security_groups": secured.SecurityGroups}))).To(
			beRefused(http.StatusBadRequest, "PortSecurityAndIPRequiredForSecurityGroups"))
		Expect(errorOf(send(neutron, http.MethodPut, "ports/"+secured.ID, object{"port": object{"port_security_enabled": false}}))).To(
			beRefused(http.StatusConflict, "PortSecurityPortHasSecurityGroup"))
	})

	It("are listed by any value of a repeated filter, with only the fields asked for", func() {
		options := ports.CreateOpts{NetworkID: networkID}
		first, second, _ := newPort(options), newPort(options), newPort(options)
		Expect(send(neutron, http.MethodGet, "ports?fields=id&fields=name&id="+first.ID+"&id="+second.ID, nil)).To(
			HaveKeyWithValue("ports", ConsistOf(object{"id": first.ID, "name": run}, object{"id": second.ID, "name": run})))
	})

	It("are the parent of one trunk at most, and stay while they are", func() {
		needExtension("trunk")
		options := ports.CreateOpts{NetworkID: networkID}
		first, second := newPort(options), newPort(options)
		trunk, other := newTrunk(first.ID), newTrunk(second.ID)
		Expect(attributestags.ReplaceAll(ctx, neutron, "trunks", trunk.ID, attributestags.ReplaceAllOpts{Tags: []string{"a"}}).Err).To(Succeed())
		Expect(all(trunks.List(neutron, trunks.ListOpts{PortID: first.ID}), trunks.ExtractTrunks)).To(
			ConsistOf(And(withID(trunk.ID), HaveField("Description", run), HaveField("Tags", ConsistOf("a")))))
		Expect(send(neutron, http.MethodGet, "trunks?port_id="+first.ID+"&port_id="+second.ID, nil)).To(
			HaveKeyWithValue("trunks", ConsistOf(HaveKeyWithValue("id", trunk.ID), HaveKeyWithValue("id", other.ID))))

		Expect(trunks.Create(ctx, neutron, trunks.CreateOpts{PortID: first.ID}).Err).To(beRefused(http.StatusConflict, "ParentPortInUse"))
		Expect(ports.Delete(ctx, neutron, first.ID).Err).To(beRefused(http.StatusConflict, "PortInUseAsTrunkParent"))
		Expect(trunks.Delete(ctx, neutron, trunk.ID).Err).To(Succeed())
		Expect(ports.Delete(ctx, neutron, first.ID).Err).To(Succeed())
	})
})
