package format

import (
	"encoding/json"
	"net/http"
	"net/netip"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/routers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	. "github.com/onsi/gomega"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

const sshPort = 22

// strangers are in no list that is in force. The second one's entry has expired.
var strangers = []netip.Addr{netip.MustParseAddr("192.0.2.200"), netip.MustParseAddr("203.0.113.78")}

// plantNamesakes gives the fleet's networks, routers, groups and volumes a twin that has no mark.
func (u *upgrade) plantNamesakes() {
	ctx, clients, fleet := u.t.Context(), u.project.Clients(), u.project.Inventory()
	for _, r := range fleet {
		var err error
		switch r.Kind {
		case simulator.Network:
			err = networks.Create(ctx, clients.Network, networks.CreateOpts{Name: r.Name}).Err
		case simulator.Router:
			err = routers.Create(ctx, clients.Network, routers.CreateOpts{Name: r.Name}).Err
		case simulator.SecurityGroup:
			err = groups.Create(ctx, clients.Network, groups.CreateOpts{Name: r.Name}).Err
		case simulator.Volume:
			err = volumes.Create(ctx, clients.BlockStorage, volumes.CreateOpts{Name: r.Name, Description: r.Description, Size: 1}, nil).Err
		}
		u.Expect(err).NotTo(HaveOccurred())
	}
	u.Eventually(u.project.Volumes).Should(HaveEach(HaveField("Status", BeElementOf("available", "in-use"))))
	u.foreign = map[string]map[string]any{}
	for _, r := range u.project.Inventory() {
		if !slices.ContainsFunc(fleet, func(own simulator.Resource) bool { return own.ID == r.ID }) {
			u.foreign[r.ID] = u.project.Fields(r.ID)
		}
	}
}

func (u *upgrade) restricted() []*infrav1.OpenStackCluster {
	return slices.DeleteFunc(slices.Clone(u.clusters), func(c *infrav1.OpenStackCluster) bool { return c.Status.APIAccess.Mode != "Restricted" })
}

// rules are those in force on a port of a cluster, wherever the recorded release enforced them.
func (u *upgrade) rules(cluster *infrav1.OpenStackCluster, port int) simulator.Rules {
	if cluster.Status.APIAccess.EnforcedBy == infrav1.EnforcedBySecurityGroup {
		return u.project.GroupRules(cluster.Status.ControlPlaneSecurityGroup.ID, port)
	}
	for _, listener := range u.project.Listeners() {
		if listener.LoadBalancerID == cluster.Status.APIServerLoadBalancer.ID && listener.Port == port {
			return listener.Applied
		}
	}
	return simulator.Rules{}
}

// watchWrites fails the test for a write while the cloud is frozen, and if a Restricted cluster ever admits a stranger.
// It looks after each write, before the manager has the reply. A listener takes its list later, so its history counts too.
func (u *upgrade) watchWrites() {
	check := func() {
		for _, cluster := range u.restricted() {
			all := simulator.History{u.rules(cluster, apiPort)}
			for _, port := range cluster.Spec.APIServerLoadBalancer.AdditionalPorts {
				all = append(all, u.rules(cluster, int(port)))
			}
			if group := cluster.Status.BastionSecurityGroup; group != nil {
				all = append(all, u.project.GroupRules(group.ID, sshPort))
			}
			for _, listener := range slices.Concat(u.project.Listeners(), u.project.DeletedListeners()) {
				if cluster.Status.APIAccess.EnforcedBy != infrav1.EnforcedBySecurityGroup && listener.LoadBalancerID == cluster.Status.APIServerLoadBalancer.ID {
					all = append(append(all, listener.Requested), listener.History...)
				}
			}
			if slices.ContainsFunc(strangers, all.EverAdmitted) {
				u.t.Errorf("cluster %s has admitted a stranger: %v", cluster.Name, all)
			}
		}
	}
	u.Expect(u.restricted()).NotTo(BeEmpty())
	u.project.Intercept(func(r simulator.Request) *simulator.Fault {
		if !r.Writes() {
			return nil
		}
		if u.frozen.Load() && !u.repeatsListener(r) && !u.admitsOwnAddress(r) {
			u.t.Errorf("nothing was edited, and the manager sent %s", r)
		}
		return &simulator.Fault{Effect: simulator.Proceed, Landed: func(int) { check() }}
	})
	u.t.Cleanup(func() {
		u.mgmt.Manager.Kill()
		check()
	})
}

// resourcesButRules lists the project's IDs, but for those of security group rules.
func (u *upgrade) resourcesButRules() (ids []string) {
	for _, r := range u.project.Inventory() {
		if r.Kind != simulator.SecurityGroupRule {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// expectCloudUnchanged fails the test if the manager sends any write meanwhile but the two harmless kinds.
func (u *upgrade) expectCloudUnchanged(meanwhile func()) {
	before := u.resourcesButRules()
	u.frozen.Store(true)
	defer u.frozen.Store(false)
	meanwhile()
	u.Expect(u.resourcesButRules()).To(Equal(before))
}

// repeatsListener accepts an update that changes nothing of a listener but its tags.
func (u *upgrade) repeatsListener(r simulator.Request) bool {
	var body struct{ Listener map[string]any }
	if r.Method != http.MethodPut || !strings.Contains(r.Path, "/lbaas/listeners/") || json.Unmarshal([]byte(r.Body), &body) != nil {
		return false
	}
	stored := u.project.Fields(path.Base(r.Path))
	for key, value := range body.Listener {
		same := reflect.DeepEqual(value, stored[key])
		if key == "allowed_cidrs" {
			same = slices.Equal(sortedTexts(value), sortedTexts(stored[key]))
		}
		if !same && key != "tags" {
			return false
		}
	}
	return true
}

func sortedTexts(list any) (texts []string) {
	items, _ := list.([]any)
	for _, item := range items {
		text, _ := item.(string)
		texts = append(texts, text)
	}
	slices.Sort(texts)
	return texts
}

// admitsOwnAddress accepts new rules for the API's own floating IP, in a group that enforces. Version 1 made none.
func (u *upgrade) admitsOwnAddress(r simulator.Request) bool {
	type rule struct {
		Group     string `json:"security_group_id"`
		Direction string `json:"direction"`
		Source    string `json:"remote_ip_prefix"`
	}
	var body struct {
		One  *rule  `json:"security_group_rule"`
		Many []rule `json:"security_group_rules"`
	}
	if r.Method != http.MethodPost || !strings.HasSuffix(r.Path, "/security-group-rules") || json.Unmarshal([]byte(r.Body), &body) != nil {
		return false
	}
	if body.One != nil {
		body.Many = append(body.Many, *body.One)
	}
	var harmless []rule
	for _, cluster := range u.clusters {
		if cluster.Status.APIAccess.EnforcedBy == infrav1.EnforcedBySecurityGroup {
			harmless = append(harmless, rule{cluster.Status.ControlPlaneSecurityGroup.ID, "ingress", cluster.Spec.ControlPlaneEndpoint.Host + "/32"})
		}
	}
	return !slices.ContainsFunc(body.Many, func(sent rule) bool { return !slices.Contains(harmless, sent) })
}
