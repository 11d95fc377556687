package simulator_test

import (
	"maps"
	"net/http"
	"net/netip"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

type object = map[string]any

// sitePort is the port of a site's listener, and of its members.
const sitePort = 16443

// site is a project with a routed network, and what a spec builds on that.
type site struct {
	*simulator.Project
	cloud                         *simulator.Cloud
	neutron, octavia              *gophercloud.ServiceClient
	networkID, subnetID, routerID string

	lbID, vipPortID, listenerID, poolID string
	// vip and endpoint are the listener's fixed and floating addresses.
	vip, endpoint netip.AddrPort
}

func newSite() *site {
	cloud := start(simulator.Options{})
	s := &site{Project: cloud.NewProject(), cloud: cloud}
	s.neutron, s.octavia = s.Clients().Network, s.Clients().LoadBalancer
	s.networkID = s.create("network", nil)
	s.subnetID = s.create("subnet", object{"network_id": s.networkID, "cidr": "10.6.0.0/24", "ip_version": 4})
	s.routerID = s.create("router", object{"external_gateway_info": object{"network_id": cloud.PublicNetworkID()}})
	must(request(s.neutron, http.MethodPut, "routers/"+s.routerID+"/add_router_interface", object{"subnet_id": s.subnetID}))
	return s
}

func request(client *gophercloud.ServiceClient, method, path string, body any) (object, error) {
	var reply object
	options := gophercloud.RequestOpts{JSONBody: body, JSONResponse: &reply, OkCodes: []int{http.StatusOK, http.StatusCreated, http.StatusNoContent}}
	_, err := client.Request(ctx, method, client.ResourceBaseURL()+path, &options) //nolint:bodyclose // gophercloud closes it.
	return reply, err
}

func failure(_ object, err error) error { return err }

func idIn(reply object, key string) string { return reply[key].(object)["id"].(string) }

func pathOf(kind string) string { return strings.ReplaceAll(kind, "_", "-") + "s" }

// create makes a Neutron resource, and returns its ID.
func (s *site) create(kind string, fields object) string {
	GinkgoHelper()
	body := object{}
	maps.Copy(body, fields)
	return idIn(must(request(s.neutron, http.MethodPost, pathOf(kind), object{kind: body})), kind)
}

func (s *site) update(kind, id string, fields object) {
	GinkgoHelper()
	must(request(s.neutron, http.MethodPut, pathOf(kind)+"/"+id, object{kind: fields}))
}

func (s *site) read(kind, id string) any {
	GinkgoHelper()
	return must(request(s.neutron, http.MethodGet, pathOf(kind)+"/"+id, nil))[kind]
}

// group makes a security group that admits some ranges to sitePort.
func (s *site) group(cidrs ...string) string {
	id := s.create("security_group", nil)
	for _, cidr := range cidrs {
		s.allow(id, cidr)
	}
	return id
}

func (s *site) allow(groupID, cidr string) {
	ethertype := "IPv4"
	if strings.Contains(cidr, ":") {
		ethertype = "IPv6"
	}
	s.create("security_group_rule", object{
		"security_group_id": groupID, "direction": "ingress", "ethertype": ethertype, "protocol": "tcp",
		"port_range_min": sitePort, "port_range_max": sitePort, "remote_ip_prefix": cidr,
	})
}

func (s *site) node(address string, groupIDs ...string) string {
	return s.create("port", object{"network_id": s.networkID, "fixed_ips": []object{{"ip_address": address}}, "security_groups": append([]string{}, groupIDs...)})
}

// float makes a floating IP, on a port unless that is "". It returns its ID, and its address with sitePort.
func (s *site) float(portID string) (string, netip.AddrPort) {
	id := s.create("floatingip", object{"floating_network_id": s.cloud.PublicNetworkID(), "port_id": portID})
	return id, at(s.Fields(id)["floating_ip_address"].(string))
}

func at(address string) netip.AddrPort {
	return netip.AddrPortFrom(netip.MustParseAddr(address), sitePort)
}

// write sends a request to Octavia, and waits until it has been carried out.
func (s *site) write(method, path, kind string, fields object) string {
	GinkgoHelper()
	reply := must(request(s.octavia, method, "lbaas/"+path, object{kind: fields}))
	Eventually(s.LoadBalancers).Should(HaveEach(HaveField("Status", "ACTIVE")))
	return idIn(reply, kind)
}

// balance makes a load balancer with a floating IP, a listener and an empty pool.
func (s *site) balance(provider string, cidrs ...string) {
	s.lbID = s.write(http.MethodPost, "loadbalancers", "loadbalancer", object{"vip_subnet_id": s.subnetID, "provider": provider})
	s.vipPortID, s.vip = s.LoadBalancers()[0].VIPPortID, at(s.LoadBalancers()[0].VIP.String())
	_, s.endpoint = s.float(s.vipPortID)
	s.listenerID = s.listen(sitePort, cidrs...)
	algorithm := "ROUND_ROBIN"
	if provider == "ovn" {
		algorithm = "SOURCE_IP_PORT"
	}
	s.poolID = s.write(http.MethodPost, "pools", "pool", object{"listener_id": s.listenerID, "protocol": "TCP", "lb_algorithm": algorithm})
}

func (s *site) listen(port int, cidrs ...string) string {
	return s.write(http.MethodPost, "listeners", "listener", object{"loadbalancer_id": s.lbID, "protocol": "TCP", "protocol_port": port, "allowed_cidrs": cidrs})
}

func (s *site) join() {
	s.write(http.MethodPost, "pools/"+s.poolID+"/members", "member", object{"address": "10.6.0.50", "protocol_port": sitePort})
}

func (s *site) setList(cidrs ...string) {
	s.write(http.MethodPut, "listeners/"+s.listenerID, "listener", object{"allowed_cidrs": cidrs})
}

// admitted lists which of 127.0.0.2 and 127.0.0.3 can connect to a listener, and holds its socket to the same answer.
func (s *site) admitted(to netip.AddrPort) []string {
	GinkgoHelper()
	var clients []string
	for _, client := range []string{alice, bob} {
		can := s.CanConnect(netip.MustParseAddr(client), to)
		Expect(simulator.Probe(ctx, netip.MustParseAddr(client), to)).To(Equal(can), "the socket disagrees about %s", client)
		if can {
			clients = append(clients, client)
		}
	}
	return clients
}

const alice, bob = "127.0.0.2", "127.0.0.3"
