package migrate

import (
	"cmp"
	"net/netip"
	"strings"

	"k8s.io/utils/ptr"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/migrate/adoption"
	"github.com/portcullis-capi/portcullis/internal/migrate/capo"
	"github.com/portcullis-capi/portcullis/internal/openstack/server"
)

// Resource is a cloud resource with its parts, such as a load balancer's
// listeners, pools and members, or a server's trunks.
type Resource struct {
	Kind string `json:"kind"`
	// Name is the role, the address or the name by which a person knows it.
	Name string `json:"name,omitempty"`
	// ID is what CAPO recorded. Without one, it is looked for by its name or address.
	ID string `json:"id,omitempty"`
}

func (c *ClusterPlan) adopt(kind, name, id string) {
	c.Adopted = append(c.Adopted, Resource{kind, name, id})
}

func (c *ClusterPlan) leave(kind, name, id string) {
	c.Supplied = append(c.Supplied, Resource{kind, name, id})
}

func (c *ClusterPlan) addResources(cluster *infrav1.OpenStackCluster, recorded adoption.Recorded) {
	spec, status := clusterspec.Of(&cluster.Spec), cluster.Status
	network, router := ptr.Deref(status.Network, infrav1.NetworkStatusWithSubnets{}), ptr.Deref(status.Router, infrav1.Router{})
	if spec.ManagesNetwork() {
		c.adopt("network", network.Name, recorded.Network)
		c.adopt("subnet", spec.ManagedSubnets[0].CIDR, recorded.Subnet)
	} else {
		c.leave("network", network.Name, network.ID)
		for _, subnet := range network.Subnets {
			c.leave("subnet", subnet.CIDR, subnet.ID)
		}
	}
	if spec.Router != nil {
		c.leave("router", router.Name, router.ID)
	} else if spec.ManagesNetwork() && (spec.HasExternalNetwork() || router.ID != "") {
		c.adopt("router", router.Name, recorded.Router)
	}
	for _, role := range []string{"controlplane", "worker", "bastion"} {
		if spec.ManagedSecurityGroups != nil && (role != "bastion" || spec.HasBastion()) {
			c.adopt("security group", role, recorded.SecurityGroups[role])
		}
	}
	balancer := ptr.Deref(status.APIServerLoadBalancer, infrav1.LoadBalancer{})
	if spec.HasLoadBalancer() {
		c.adopt("load balancer", balancer.Name, recorded.LoadBalancer)
	}
	if spec.HasFloatingIP() {
		address := balancer.IP
		if host, err := netip.ParseAddr(spec.Endpoint().Host); err == nil {
			address = cmp.Or(address, host.String())
		}
		c.addFloatingIP(spec.APIServerFloatingIP, address)
	}
	if spec.HasBastion() && spec.Bastion.Spec != nil {
		c.addServer(c.Name+"-bastion", spec.Bastion.Spec, recorded)
		if spec.HasExternalNetwork() {
			c.addFloatingIP(spec.Bastion.FloatingIP, ptr.Deref(status.Bastion, infrav1.BastionStatus{}).FloatingIP)
		}
	}
}

func (c *ClusterPlan) addFloatingIP(named, inUse string) {
	if named != "" {
		c.leave("floating IP", named, "")
	} else {
		c.adopt("floating IP", strings.TrimSpace(inUse+" (if CAPO allocated it)"), "")
	}
}

func (c *ClusterPlan) checkMarkable(object objectKey, field, state string) {
	if !server.TakesMetadata(state) {
		c.block(object, field, "the server is %s, and cannot be marked in that state; bring it back into service, or have CAPO delete it", state)
	}
}

// blockShared blocks on a resource that two clusters would both adopt. CAPO
// finds resources by name, and names can collide.
func (p *Plan) blockShared() {
	adopters := map[string]*ClusterPlan{}
	for _, c := range p.Clusters {
		for _, resource := range c.Adopted {
			if first := adopters[resource.ID]; first == nil {
				adopters[resource.ID] = c
			} else if resource.ID != "" && first != c {
				c.block(objectKey{capo.ClusterKind, c.Namespace, c.OpenStackCluster}, "", "its %s %s is also that of %s/%s, and would be deleted with either; "+
					"replace one of the clusters by one of another name, or disable a bastion that they share", resource.Kind, resource.ID, first.Namespace, first.Name)
			}
		}
	}
}

func (c *ClusterPlan) addServer(name string, spec *infrav1.OpenStackMachineSpec, recorded adoption.Recorded) {
	c.adopt("server", name, recorded.Server)
	ports := make([]string, max(len(spec.Ports), len(recorded.Ports), 1))
	copy(ports, recorded.Ports)
	for _, id := range ports {
		c.adopt("port", "of "+name, id)
	}
	if spec.RootVolume != nil && spec.RootVolume.SizeGiB > 0 {
		c.adopt("volume", name+"-root", "")
	}
	for _, device := range spec.AdditionalBlockDevices {
		if device.Storage.Type == "Volume" {
			c.adopt("volume", name+"-"+device.Name, "")
		}
	}
}
