package contract

import (
	"net/http"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/routers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("Marking what is in use", func() {
	read := func(client *gophercloud.ServiceClient, path, kind string) object {
		GinkgoHelper()
		return must(send(client, http.MethodGet, path, nil))[kind].(object)
	}
	// change sets one field, and checks that some others keep their values.
	change := func(client *gophercloud.ServiceClient, path, kind, field string, value any, settle func(), kept ...string) {
		GinkgoHelper()
		before := read(client, path, kind)
		must(send(client, http.MethodPut, path, object{kind: object{field: value}}))
		settle()
		after := read(client, path, kind)
		Expect(after).To(HaveKeyWithValue(field, value), path)
		for _, key := range append(kept, "name") {
			Expect([]any{after[key]}).To(Equal([]any{before[key]}), "%s of %s", key, path)
		}
	}
	describe := func(collection, kind, id string, kept ...string) {
		GinkgoHelper()
		change(neutron, collection+"/"+id, kind, "description", "marked", func() {}, kept...)
	}

	It("changes nothing but the description in Neutron", func() {
		network := newNetwork("")
		subnet, router := newSubnet(network.ID, "10.6.0.0/24"), newRouter()
		routerPort := addInterface(router.ID, routers.AddInterfaceOpts{SubnetID: subnet.ID}).PortID
		floating := newFloatingIP(newPort(ports.CreateOpts{NetworkID: network.ID}).ID)

		describe("networks", "network", network.ID, "subnets")
		describe("subnets", "subnet", subnet.ID, "gateway_ip", "allocation_pools")
		describe("routers", "router", router.ID, "external_gateway_info")
		describe("ports", "port", routerPort, "device_id", "device_owner", "fixed_ips")
		describe("floatingips", "floatingip", floating.ID, "port_id", "fixed_ip_address")
		describe("security-groups", "security_group", newGroup().ID)
	})

	It("changes nothing but the tags in Octavia, which finds a load balancer by its port", func() {
		lb := newBalancer(loadbalancers.CreateOpts{VipSubnetID: newSubnet(newNetwork("").ID, "10.6.0.0/24").ID})
		lb.settle()
		listener := lb.newListener("192.0.2.0/24")
		create := func(path, kind string, fields object) string {
			id := must(send(octavia, http.MethodPost, path, object{kind: fields}))[kind].(object)["id"].(string)
			lb.settle()
			return id
		}
		pool := create("lbaas/pools", "pool", object{"listener_id": listener.ID, "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN"})
		monitor := create("lbaas/healthmonitors", "healthmonitor", object{"pool_id": pool, "type": "TCP", "delay": 10, "timeout": 5, "max_retries": 5})
		member := create("lbaas/pools/"+pool+"/members", "member", object{"address": "10.6.0.50", "protocol_port": 6443})

		tag := func(path, kind string, kept ...string) {
			GinkgoHelper()
			change(octavia, "lbaas/"+path, kind, "tags", []any{"marked"}, lb.settle, append(kept, "admin_state_up")...)
		}
		tag("loadbalancers/"+lb.ID, "loadbalancer", "vip_address")
		tag("listeners/"+listener.ID, "listener", "allowed_cidrs", "default_pool_id")
		tag("pools/"+pool, "pool", "members", "healthmonitor_id")
		tag("healthmonitors/"+monitor, "healthmonitor", "delay", "max_retries_down")
		tag("pools/"+pool+"/members/"+member, "member", "weight", "backup")

		port := read(octavia, "lbaas/loadbalancers/"+lb.ID, "loadbalancer")["vip_port_id"].(string)
		for _, filter := range []loadbalancers.ListOpts{{VipPortID: port}, {ID: lb.ID}} {
			Expect(all(loadbalancers.List(octavia, filter), loadbalancers.ExtractLoadBalancers)).To(ConsistOf(withID(lb.ID)))
		}
	})

	It("adds to the metadata of a server that runs and of its volume, and describes its port and trunk", func() {
		needCinder()
		needExtension("trunk")
		at := newSite()
		port, volume := at.newPort().ID, newVolume(volumes.CreateOpts{Metadata: map[string]string{"own": "1"}}).ID
		trunk := newTrunk(port).ID
		awaitVolume(volume, "available")
		fields := withDevices(at.imageDevice(), volumeDevice(volume, -1, false))
		fields["metadata"] = object{"own": "1"}
		id := must(at.createServer(port, fields, nil))
		Expect(servers.UpdateMetadata(ctx, nova, id, servers.MetadataOpts{"mark": "2"}).Err).To(beRefused(http.StatusConflict))
		Expect(awaitServer(id, "ACTIVE").TenantID).NotTo(BeEmpty())
		awaitVolume(volume, "in-use")

		both := And(HaveKeyWithValue("own", "1"), HaveKeyWithValue("mark", "2"))
		Expect(servers.UpdateMetadata(ctx, nova, id, servers.MetadataOpts{"mark": "2"}).Err).To(Succeed())
		Expect(must(getServer(id)).Metadata).To(both)
		must(send(cinder, http.MethodPost, "volumes/"+volume+"/metadata", object{"metadata": object{"mark": "2"}}))
		Expect(must(getVolume(volume)).Metadata).To(both)
		describe("ports", "port", port, "device_id", "security_groups")
		describe("trunks", "trunk", trunk, "port_id")
	})
})
