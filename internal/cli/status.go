package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

var errNameWithAllNamespaces = badInput("a cluster is named within one namespace; use -n instead of -A")

func (p *plugin) statusCommand() *cobra.Command {
	var allNamespaces bool
	command := &cobra.Command{
		Use:   "status [CLUSTER]",
		Short: "Show which clusters are open, restricted or not enforced, or one cluster's entries",
		Example: `  kubectl portcullis status -A
  kubectl portcullis status demo`,
		Args:              argCount(0, 1),
		ValidArgsFunction: offer(p.clusterNames),
		RunE: run(func(ctx context.Context, args []string) error {
			switch {
			case len(args) == 0:
				return p.fleetStatus(ctx, allNamespaces)
			case allNamespaces:
				return errNameWithAllNamespaces
			}
			_, c, err := p.open(ctx, args[0])
			if err != nil {
				return err
			}
			status := statusOf(c)
			return p.answer(status, codeOf(status))
		}),
	}
	command.Flags().BoolVarP(&allNamespaces, "all-namespaces", "A", false, "List the clusters of every namespace")
	return command
}

func (p *plugin) fleetStatus(ctx context.Context, allNamespaces bool) error {
	a, where, err := p.connectScoped(allNamespaces)
	if err != nil {
		return err
	}
	all, err := a.withAccess(ctx, a.clustersWith)
	if err != nil {
		return err
	}
	if len(all) == 0 {
		p.note("No OpenStack clusters found in %s.", where)
	}
	fleet := fleetStatus{Items: []clusterStatus{}, namespaces: allNamespaces}
	for _, c := range all {
		fleet.Items = append(fleet.Items, statusOf(c))
	}
	return p.answer(fleet, codeOf(fleet.Items...))
}

func codeOf(statuses ...clusterStatus) exitCode {
	if slices.ContainsFunc(statuses, func(s clusterStatus) bool { return !s.confirmed() }) {
		return exitUnconfirmed
	}
	return 0
}

type clusterStatus struct {
	summary
	OpenStackCluster string                    `json:"openStackCluster"`
	EnforcedBy       infrav1.APIAccessEnforcer `json:"enforcedBy,omitempty"`
	// Lists starts with that of the API's port.
	Lists []portsStatus `json:"lists"`
	// Identity is who last logged in for the cluster.
	Identity          *infrav1.IdentityStatus `json:"identity,omitempty"`
	CredentialsFaults []credentialsFault      `json:"credentialsFaults,omitempty"`
	Gateway           *gatewayStatus          `json:"gateway,omitempty"`
}

type portsStatus struct {
	Ports      []int   `json:"ports"`
	Restricted bool    `json:"restricted"`
	Entries    []entry `json:"entries,omitempty"`
}

func statusOf(c *cluster) clusterStatus {
	status := clusterStatus{summary: c.summary(), OpenStackCluster: c.infra.Name, EnforcedBy: c.access().EnforcedBy, Gateway: c.gateway()}
	status.Identity, status.CredentialsFaults = c.infra.Status.Identity, c.credentialsFaults()
	for _, ports := range c.portGroups() {
		status.Lists = append(status.Lists, portsStatus{Ports: ports, Restricted: c.spec().RestrictsPort(ports[0]), Entries: c.entriesOn(ports[0])})
	}
	return status
}

func (s clusterStatus) describe(w io.Writer) {
	s.summary.describe(w)
	if !s.confirmed() {
		say(w, "Below is the list as last reported, which may not be what the cloud admits.")
	}
	s.describeCredentials(w)
	for _, l := range s.Lists {
		fmt.Fprintln(w)
		if !l.Restricted {
			say(w, "Port %s: no restriction is asked for.", joinPorts(l.Ports))
			continue
		}
		say(w, "Port %s:", joinPorts(l.Ports))
		rows := [][]string{{"RANGE", "ORIGIN", "EXPIRES", "ADDED BY", "DESCRIPTION"}}
		for _, e := range l.Entries {
			if e.Skipped == "" {
				rows = append(rows, []string{e.CIDR, e.origin(), when(e.ExpiresAt), e.AddedBy, e.Description})
			}
		}
		table(w, rows)
		for _, e := range l.Entries {
			if e.Skipped != "" {
				say(w, "Skipped (%s): %s", e.Skipped, e)
			}
		}
	}
	if s.Gateway != nil {
		fmt.Fprintln(w)
		s.Gateway.describe(w)
	}
}

type fleetStatus struct {
	Items      []clusterStatus `json:"items"`
	namespaces bool
}

func (f fleetStatus) describe(w io.Writer) {
	if len(f.Items) == 0 {
		return
	}
	rows := [][]string{{"NAMESPACE", "CLUSTER", "STATE", "REASON", "ENFORCED BY", "ENTRIES", "NEXT EXPIRY"}}
	for _, s := range f.Items {
		var count int
		var next *metav1.Time
		for _, e := range s.Lists[0].Entries {
			if e.Skipped == "" {
				count++
				if next == nil || e.ExpiresAt.Before(next) {
					next = e.ExpiresAt
				}
			}
		}
		enforcer := s.EnforcedBy
		if s.State != stateRestricted {
			enforcer = ""
		}
		rows = append(rows, []string{s.Namespace, s.Cluster, string(s.State), s.Reason, string(enforcer), strconv.Itoa(count), when(next)})
	}
	if slices.ContainsFunc(f.Items, func(s clusterStatus) bool { return s.Gateway != nil }) {
		rows[0] = append(rows[0], "GATEWAY")
		for i, s := range f.Items {
			rows[i+1] = append(rows[i+1], ptr.Deref(s.Gateway, gatewayStatus{}).Reason)
		}
	}
	namespacedTable(w, f.namespaces, rows)
	if slices.ContainsFunc(f.Items, func(s clusterStatus) bool { return !s.confirmed() || len(s.CredentialsFaults) > 0 }) {
		fmt.Fprintln(w)
	}
	advised := sets.New[string]()
	for _, s := range f.Items {
		if advised.Has(s.NextStep) { // One manager that is down would repeat it for every cluster.
			s.NextStep = ""
		}
		if advised.Insert(s.NextStep); !s.confirmed() {
			s.summary.describe(w)
		}
		s.describeCredentials(w)
	}
}
