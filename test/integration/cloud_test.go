package integration

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// attrs are the fields of a cloud resource, as its API spells them.
type attrs = map[string]any

// cloudCall is a request by another user of the project. It waits while Octavia is busy.
func (f *fixture) cloudCall(method string, kind simulator.Kind, path string, body attrs) attrs {
	GinkgoHelper()
	service, collection := f.Clients().Network, strings.ReplaceAll(string(kind), "_", "-")+"s"
	switch kind { //nolint:exhaustive // The rest are Neutron's.
	case simulator.LoadBalancer, simulator.Listener, simulator.Pool, simulator.HealthMonitor:
		service, collection = f.Clients().LoadBalancer, "lbaas/"+collection
	}
	var reply attrs
	Eventually(func() error {
		options := &gophercloud.RequestOpts{OkCodes: []int{200, 201, 202, 204}}
		if body != nil {
			options.JSONBody = body
		}
		if method != "DELETE" {
			options.JSONResponse = &reply
		}
		_, err := service.Request(ctx, method, service.ServiceURL(collection)+path, options) //nolint:bodyclose // Gophercloud closes it.
		if err != nil && !gophercloud.ResponseCodeIs(err, 409) {
			return StopTrying("the cloud refused").Wrap(err)
		}
		return err
	}).Should(Succeed())
	resource, _ := reply[string(kind)].(attrs)
	return resource
}

func (f *fixture) cloudCreate(kind simulator.Kind, fields attrs) (id string) {
	GinkgoHelper()
	return f.cloudCall("POST", kind, "", attrs{string(kind): fields})["id"].(string)
}

func (f *fixture) cloudRead(kind simulator.Kind, id string) attrs {
	GinkgoHelper()
	return f.cloudCall("GET", kind, "/"+id, nil)
}

func (f *fixture) cloudUpdate(kind simulator.Kind, id string, fields attrs) {
	GinkgoHelper()
	f.cloudCall("PUT", kind, "/"+id, attrs{string(kind): fields})
}

func (f *fixture) cloudDelete(kind simulator.Kind, id string) {
	GinkgoHelper()
	if kind == simulator.LoadBalancer {
		id += "?cascade=true"
	}
	f.cloudCall("DELETE", kind, "/"+id, nil)
}

// cloudOnly reads the project's one resource of a kind.
func (f *fixture) cloudOnly(kind simulator.Kind) attrs {
	GinkgoHelper()
	all := f.Inventory().Of(kind)
	Expect(all).To(HaveLen(1))
	return f.cloudRead(kind, all[0].ID)
}

// usersNetwork is a network that was there before the cluster.
type usersNetwork struct {
	id, routerID string
	subnetIDs    []string
}

// addUsersNetwork gives the network, its router and its subnets (name-0 and so on) one name.
func (f *fixture) addUsersNetwork(name string, cidrs ...string) usersNetwork {
	GinkgoHelper()
	n := usersNetwork{id: f.cloudCreate(simulator.Network, attrs{"name": name}), routerID: f.addUsersRouter(name)}
	for i, cidr := range cidrs {
		version := 4
		if netip.MustParsePrefix(cidr).Addr().Is6() {
			version = 6
		}
		id := f.cloudCreate(simulator.Subnet, attrs{"name": fmt.Sprintf("%s-%d", name, i), "network_id": n.id, "cidr": cidr, "ip_version": version})
		f.cloudCall("PUT", simulator.Router, "/"+n.routerID+"/add_router_interface", attrs{"subnet_id": id})
		n.subnetIDs = append(n.subnetIDs, id)
	}
	return n
}

func (f *fixture) addUsersRouter(name string) (id string) {
	GinkgoHelper()
	return f.cloudCreate(simulator.Router, attrs{"name": name, "external_gateway_info": attrs{"network_id": cloud.PublicNetworkID()}})
}

func (f *fixture) gatewayAddresses(routerID string) []string {
	GinkgoHelper()
	var addresses []string
	for _, ip := range f.cloudRead(simulator.Router, routerID)["external_gateway_info"].(attrs)["external_fixed_ips"].([]any) {
		addresses = append(addresses, ip.(attrs)["ip_address"].(string))
	}
	return addresses
}

// onLoopbackSubnet makes the cluster private, on an existing subnet that can be
// dialled; Neutron takes such a subnet only without DHCP. It returns the first
// three octets, with their dots.
func (f *fixture) onLoopbackSubnet() string {
	GinkgoHelper()
	octets := fmt.Sprintf("127.%d.%d.", 2+rand.N(8), rand.N(256)) //nolint:gosec // Only keeps parallel specs apart.
	id := f.cloudCreate(simulator.Network, attrs{"name": "loopback"})
	f.cloudCreate(simulator.Subnet, attrs{"network_id": id, "cidr": octets + "0/24", "ip_version": 4, "enable_dhcp": false})
	f.Spec.ManagedSubnets, f.Spec.Network, f.Spec.DisableAPIServerFloatingIP = nil, &infrav1.NetworkParam{ID: id}, new(true)
	return octets
}

// withoutLoadBalancer makes the cluster Open and quick to build.
func (f *fixture) withoutLoadBalancer() *fixture {
	f.Spec.APIServerLoadBalancer = nil
	return f
}

// sibling is another cluster with the same namespace, project, Secret and spec.
func (f *fixture) sibling(name string) *fixture {
	return &fixture{Project: f.Project, Namespace: f.Namespace, Name: name, Spec: *f.Spec.DeepCopy()}
}

// expectRecheckWritesNothing has everything read from the cloud again.
func (f *fixture) expectRecheckWritesNothing() {
	GinkgoHelper()
	f.ResetRequests()
	f.recheck()
	Eventually(func() simulator.Requests { return f.Requests().To(simulator.Nova) }).ShouldNot(BeEmpty())
	Consistently(func() simulator.Requests { return f.Requests().Writes() }, "500ms").Should(BeEmpty())
}

func filterByName(name string) *infrav1.NeutronFilter { return &infrav1.NeutronFilter{Name: name} }
