package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

const balancerPath = "/spec/apiServerLoadBalancer"

// advice says what to change and, where one is safe to paste, gives the command.
type advice struct {
	Text    string `json:"text"`
	Command string `json:"command,omitempty"`
}

func (a advice) describe(w io.Writer) {
	say(w, "  %s", a.Text)
	if a.Command != "" {
		say(w, "    %s", a.Command)
	}
}

// adviser says how to change who can reach one cluster.
type adviser struct {
	*cluster
	// flags point a suggested command at the same server as this run. They never include credentials.
	flags []string
}

func (p *plugin) adviser(c *cluster) adviser {
	a := adviser{cluster: c}
	for _, flag := range [][]string{
		{"--kubeconfig", *p.kube.KubeConfig}, {"--context", *p.kube.Context}, {"--cluster", *p.kube.ClusterName}, {"--server", *p.kube.APIServer},
	} {
		if flag[1] != "" {
			a.flags = append(a.flags, flag...)
		}
	}
	return a
}

var plainWord = regexp.MustCompile(`^[\w./:=@-]+$`)

// kubectl returns a command line for the cluster's namespace.
func (a adviser) kubectl(args ...string) string {
	return a.kubectlClusterScoped(slices.Concat(args, []string{"-n", a.infra.Namespace})...)
}

func (a adviser) kubectlClusterScoped(args ...string) string {
	return shellLine(slices.Concat([]string{"kubectl"}, args, a.flags))
}

func shellLine(words []string) string {
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// operation is one step of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

func (a adviser) patch(resource, name string, operations ...operation) string {
	text, _ := json.Marshal(operations) // Only strings, numbers and booleans go in.
	return a.kubectl("patch", resource, name, "--type=json", "-p", string(text))
}

// removals returns the operations that remove every spelling of a range from the array at path. field is the path
// from an item to its text. Each item is tested first, since the array may have changed.
func removals(path, field string, texts []string, prefix netip.Prefix) []operation {
	var operations []operation
	for i, text := range slices.Backward(texts) {
		if prefixOf(text) == prefix {
			item := fmt.Sprintf("%s/%d", path, i)
			operations = append(operations, operation{"test", item + field, text}, operation{Op: "remove", Path: item})
		}
	}
	return operations
}

// class returns the ClusterClass that would undo an edit of the OpenStackCluster, if there is one.
func (c *cluster) class() string {
	if c.owner == nil || !metav1.HasLabel(c.infra.ObjectMeta, clusterv1.ClusterTopologyOwnedLabel) {
		return ""
	}
	return c.owner.Spec.Topology.ClassRef.Name
}

func (a adviser) toRestrict() advice {
	if class := a.class(); class != "" {
		return advice{Text: fmt.Sprintf("To restrict it, set the variable of ClusterClass %s that fills apiServerLoadBalancer.restricted or allowedCIDRs, "+
			"in spec.topology.variables of Cluster %s. That shuts out everyone who is not listed.", class, a.name())}
	}
	// Without enabled, a new block would ask for a load balancer.
	block := `{"restricted":true}`
	if a.infra.Spec.APIServerLoadBalancer == nil {
		block = `{"enabled":false,"restricted":true}`
	}
	return advice{
		"To restrict it, which shuts out everyone who is not listed:",
		a.kubectl("patch", "openstackcluster", a.infra.Name, "--type=merge", "-p", `{"spec":{"apiServerLoadBalancer":`+block+`}}`),
	}
}

func (a adviser) toAdmit(address netip.Addr, port int) advice {
	own := a.portListIndex(port)
	switch vip := a.vip(); {
	case vip.IsValid() && vip.Is4() != address.Is4():
		return advice{Text: fmt.Sprintf("No entry can admit it: the load balancer's address, %s, is of the other family.", vip)}
	case own < 0:
		return advice{"To admit it:", a.kubectl("portcullis", "allow", a.name(), address.String(), "--for", "2h")}
	case a.class() != "":
		return advice{Text: fmt.Sprintf("The port has its own list, which ClusterClass %s sets: add the address to what fills portAllowedCIDRs there.", a.class())}
	}
	path := fmt.Sprintf("%s/portAllowedCIDRs/%d", balancerPath, own)
	add := operation{"add", path + "/allowedCIDRs/-", address.String()}
	if len(a.spec().LoadBalancer().PortAllowedCIDRs[own].AllowedCIDRs) == 0 {
		add = operation{"add", path + "/allowedCIDRs", []string{address.String()}}
	}
	return advice{"The port has its own list. To admit it, change that in Git if it is kept there, or:",
		a.patch("openstackcluster", a.infra.Name, operation{"test", path + "/port", port}, add)}
}

func (a adviser) toRemove(e entry, port int) advice {
	switch allowlist.Source(e.Source) {
	case allowlist.Spec:
		if a.class() != "" {
			return a.toRemoveFromTopology(e.prefix(), port)
		}
		return a.toRemoveFromSpec(e.prefix(), port)
	case allowlist.AllowList:
		return a.toRemoveFromList(e)
	case allowlist.Policy:
		return advice{"The operator can remove it from spec.alwaysAllow, for every cluster under the policy:", a.kubectlClusterScoped("edit", "openstackaccesspolicy", e.Name)}
	case allowlist.Management:
		return advice{Text: "Cluster API connects from there. Only the operator can change that, with the manager's --management-cidrs or --management-cluster."}
	}
	return advice{Text: "The cluster itself connects from there, so it cannot be removed."}
}

var alreadyRemoved = advice{Text: "It has been removed there, and the manager has yet to withdraw it."}

func (a adviser) toRemoveFromList(e entry) advice {
	var texts []string
	for _, written := range a.written(e.Name) {
		texts = append(texts, written.CIDR)
	}
	operations := removals("/spec/entries", "/cidr", texts, e.prefix())
	switch {
	case len(operations) == 0:
		return alreadyRemoved
	case e.Name == pluginListName(a.cluster):
		return advice{"To remove that whole entry:", a.kubectl("portcullis", "revoke", a.name(), e.CIDR)}
	}
	return advice{"To remove that whole entry from every cluster that the list selects, change it in Git if it is kept there, or:",
		a.patch("openstackallowlist", e.Name, operations...)}
}

// opensWhenEmptied reports whether the port would become open if allowedCIDRs were empty. The advice
// for every entry warns of that, since the user may remove several in turn.
func (c *cluster) opensWhenEmptied(port int) bool {
	return c.portListIndex(port) < 0 && !ptr.Deref(c.spec().LoadBalancer().Restricted, false)
}

func (a adviser) toRemoveFromSpec(prefix netip.Prefix, port int) advice {
	lb := a.spec().LoadBalancer()
	operations := removals(balancerPath+"/allowedCIDRs", "", lb.AllowedCIDRs, prefix)
	if own := a.portListIndex(port); own >= 0 {
		operations = removals(fmt.Sprintf("%s/portAllowedCIDRs/%d/allowedCIDRs", balancerPath, own), "", lb.PortAllowedCIDRs[own].AllowedCIDRs, prefix)
	}
	if len(operations) == 0 {
		return alreadyRemoved
	}
	text := "To remove that whole entry, change the OpenStackCluster in Git if it is kept there, or:"
	if a.opensWhenEmptied(port) {
		text = "Set restricted too, since an emptied list opens the cluster. " + text
		operations = append(operations, operation{"add", balancerPath + "/restricted", true})
	}
	return advice{text, a.patch("openstackcluster", a.infra.Name, operations...)}
}

// toRemoveFromTopology names the variables but gives no patch. Only the ClusterClass says
// what else uses them, and the user may not be able to read it.
func (a adviser) toRemoveFromTopology(prefix netip.Prefix, port int) advice {
	var holders []string
	for _, variable := range a.owner.Spec.Topology.Variables {
		var value any
		if json.Unmarshal(variable.Value.Raw, &value) == nil && holds(value, prefix) {
			holders = append(holders, variable.Name)
		}
	}
	result := advice{Text: fmt.Sprintf("ClusterClass %s sets it, from none of the Cluster's variables: change the class or its template.", a.class())}
	if len(holders) > 0 {
		result = advice{
			fmt.Sprintf("ClusterClass %s sets it. Remove it from variable %s in the Cluster's spec.topology.variables, in Git if it is kept there, or:",
				a.class(), strings.Join(holders, " or ")),
			a.kubectl("edit", "clusters.cluster.x-k8s.io", a.name()),
		}
	}
	if a.opensWhenEmptied(port) {
		result.Text = "Have the class set restricted too, since an emptied list opens the cluster. " + result.Text
	}
	return result
}

// holds reports whether a range is anywhere in a JSON value.
func holds(value any, prefix netip.Prefix) bool {
	switch value := value.(type) {
	case string:
		return prefixOf(value) == prefix
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return holds(item, prefix) })
	case map[string]any:
		return holds(slices.Collect(maps.Values(value)), prefix)
	}
	return false
}
