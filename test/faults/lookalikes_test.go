package faults

import (
	"net/http"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/internal/openstack/owner"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// attrs are the fields of a cloud resource, as its API spells them.
type attrs = map[string]any

// plantLookAlikes fills the project as a cluster of the same name would, in
// another management cluster. Only the mark tells its resources from ours.
func (l *life) plantLookAlikes(g Gomega) {
	o := owner.Owner{Mark: owner.NewMark(l.namespace, clusterName, "another"), Namespace: l.namespace, Cluster: clusterName}
	plant := func(kind simulator.Kind, path string, fields attrs) string {
		return l.behindItsBack(g, http.MethodPost, kind, path, fields)
	}
	public := l.cloud.PublicNetworkID()

	network := plant(simulator.Network, "networks", attrs{"name": o.NetworkName(), "description": o.Description("network")})
	subnet := plant(simulator.Subnet, "subnets", attrs{
		"name": o.NetworkName(), "description": o.Description("subnet"), "network_id": network, "cidr": "10.6.0.0/24", "ip_version": 4,
	})
	plant(simulator.Router, "routers", attrs{"name": o.NetworkName(), "description": o.Description("router"), "external_gateway_info": attrs{"network_id": public}})
	for _, role := range []string{"controlplane", "worker", "bastion"} {
		plant(simulator.SecurityGroup, "security-groups", attrs{"name": o.SecurityGroupName(role), "description": o.Description(role + " group")})
	}
	for _, role := range []string{"API address", "bastion address"} {
		plant(simulator.FloatingIP, "floatingips", attrs{"description": o.Description(role), "floating_network_id": public})
	}

	name, tags := o.ListenerName(apiPort), o.MarkedTags()
	balancer := plant(simulator.LoadBalancer, "lbaas/loadbalancers", attrs{"name": o.LoadBalancerName(), "tags": tags, "vip_subnet_id": subnet})
	listener := plant(simulator.Listener, "lbaas/listeners", attrs{"name": name, "tags": tags, "loadbalancer_id": balancer, "protocol": "TCP", "protocol_port": apiPort})
	plant(simulator.Pool, "lbaas/pools", attrs{"name": name, "tags": tags, "listener_id": listener, "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN"})

	var flavors struct{ Flavors []struct{ ID string } }
	nova := l.Clients().Compute
	g.Expect(nova.Get(ctx, nova.ServiceURL("flavors", "detail"), &flavors, nil)).Error().NotTo(HaveOccurred()) //nolint:bodyclose // Gophercloud closes it.
	image := l.AddImage(simulator.ImageSpec{Name: "theirs"})
	plant(simulator.Volume, "volumes", attrs{"name": controlPlaneName + "-root", "size": 1, "metadata": o.Mark.Metadata()})
	for _, server := range []string{controlPlaneName, clusterName + "-bastion"} {
		port := plant(simulator.Port, "ports", attrs{"name": server + "-0", "description": o.Description("port"), "network_id": network})
		plant(simulator.Trunk, "trunks", attrs{"name": server + "-0", "description": o.Description("port"), "port_id": port})
		plant(simulator.Server, "servers", attrs{
			"name": server, "metadata": o.Mark.Metadata(), "flavorRef": flavors.Flavors[0].ID, "imageRef": image, "networks": []attrs{{"port": port}},
		})
	}

	g.Eventually(func(g Gomega) {
		g.Expect(l.LoadBalancers()).To(HaveEach(HaveField("Status", "ACTIVE")))
		g.Expect(l.Servers()).To(HaveEach(HaveField("Status", "ACTIVE")))
		g.Expect(l.Volumes()).To(HaveEach(HaveField("Status", "available")))
	}, time.Minute, pollInterval).Should(Succeed())
	l.foreign = map[string]attrs{}
	for _, r := range l.Inventory() {
		l.foreign[r.ID] = l.Fields(r.ID)
	}
}

// behindItsBack is a write by another user of the project, who waits while
// Octavia is busy. It returns the resource's ID.
func (l *life) behindItsBack(g Gomega, method string, kind simulator.Kind, path string, fields attrs) string {
	clients := l.Clients()
	service := clients.Network
	switch {
	case strings.HasPrefix(path, "lbaas/"):
		service = clients.LoadBalancer
	case kind == simulator.Server:
		service = clients.Compute
	case kind == simulator.Volume:
		service = clients.BlockStorage
	}
	var id string
	g.Eventually(func() (err error) {
		id, err = send(service, method, kind, path, fields)
		if err != nil && !gophercloud.ResponseCodeIs(err, http.StatusConflict) {
			return StopTrying("the cloud refused").Wrap(err)
		}
		return err
	}, time.Minute, pollInterval).Should(Succeed())
	return id
}

func send(service *gophercloud.ServiceClient, method string, kind simulator.Kind, path string, fields attrs) (id string, err error) {
	var reply map[simulator.Kind]struct{ ID string }
	options := &gophercloud.RequestOpts{OkCodes: []int{200, 201, 202, 204}}
	if method != http.MethodDelete {
		options.JSONBody, options.JSONResponse = attrs{string(kind): fields}, &reply
	}
	_, err = service.Request(ctx, method, service.ServiceURL(path), options) //nolint:bodyclose // Gophercloud closes it.
	return reply[kind].ID, err
}
