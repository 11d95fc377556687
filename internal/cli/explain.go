package cli

import (
	"context"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

func (p *plugin) explainCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "explain CLUSTER IP",
		Short:             "Say whether an address is admitted, on which ports and by which entry",
		Long:              "Say whether an address is admitted, on which ports and by which entry, or what would admit it.\nThe exit code is for the API's port.\n\n" + exitCodesHelp,
		Example:           "  kubectl portcullis explain demo 203.0.113.50",
		Args:              argCount(2, 2),
		ValidArgsFunction: offer(p.clusterNames),
		RunE: run(func(ctx context.Context, args []string) error {
			prefix, err := allowlist.Parse(args[1])
			if err != nil {
				return inputError{err}
			}
			if !prefix.IsSingleIP() {
				return badInput("%q is a range; give one address of it", args[1])
			}
			_, c, err := p.open(ctx, args[0])
			if err != nil {
				return err
			}
			e := explain(p.adviser(c), prefix.Addr())
			return p.answer(e, map[verdict]exitCode{refused: exitNo, unconfirmed: exitUnconfirmed}[e.Verdict])
		}),
	}
}

type verdict string

const (
	admitted    verdict = "Admitted"
	refused     verdict = "Refused"
	unconfirmed verdict = "Unknown"
)

type explanation struct {
	summary
	Address netip.Addr `json:"address"`
	// Verdict is that of the API's port.
	Verdict verdict            `json:"verdict"`
	Lists   []portsExplanation `json:"lists"`
	// Expired would have admitted the address.
	Expired []entry `json:"expired,omitempty"`
	// Gateway does not affect Verdict, since the gateway admits only the holders of a grant.
	Gateway *gatewayExplanation `json:"gateway,omitempty"`
	// disabled says that the load balancer was disabled at the last report.
	disabled bool
}

type gatewayExplanation struct {
	*gatewayStatus
	Listed bool `json:"listed"`
}

type portsExplanation struct {
	// Entries are only those that hold the address.
	portsStatus
	Verdict verdict `json:"verdict"`
	// Listed says that the address is meant to be admitted, whether or not it is.
	Listed bool `json:"listed"`
	// LastInForce are the removed ranges that hold the address and were last seen in force.
	LastInForce []string `json:"lastInForce,omitempty"`
	// Advice is only for an address that is refused.
	Advice *advice `json:"advice,omitempty"`
}

func explain(c adviser, address netip.Addr) explanation {
	status := statusOf(c.cluster)
	result := explanation{summary: status.summary, Address: address}
	if condition := c.condition(); condition != nil {
		result.disabled = condition.Reason == infrav1.LoadBalancerDisabledReason
	}
	if status.Gateway != nil {
		result.Gateway = &gatewayExplanation{status.Gateway, status.Gateway.overlaps(allowlist.Host(address))}
	}
	for _, l := range status.Lists {
		ports := portsExplanation{portsStatus: portsStatus{Ports: l.Ports, Restricted: l.Restricted}, Listed: !l.Restricted}
		for _, e := range l.Entries {
			if e.prefix().Contains(address) {
				ports.Entries = append(ports.Entries, e)
				ports.Listed = ports.Listed || e.Skipped == ""
			}
		}
		switch {
		case !status.confirmed():
			ports.Verdict = unconfirmed
			if !ports.Listed {
				ports.LastInForce = slices.DeleteFunc(slices.Clone(c.lastInForce(l.Ports[0])), func(cidr string) bool { return !prefixOf(cidr).Contains(address) })
			}
		case ports.Listed:
			ports.Verdict = admitted
		default:
			ports.Verdict, ports.Advice = refused, new(c.toAdmit(address, l.Ports[0]))
		}
		result.Lists = append(result.Lists, ports)
	}
	result.Verdict = result.Lists[0].Verdict
	if result.Lists[0].Listed {
		return result
	}
	for _, l := range c.lists {
		for _, e := range l.Spec.Entries {
			if expired(e, c.now) && prefixOf(e.CIDR).Contains(address) {
				result.Expired = append(result.Expired, entryOf(l.Name, e))
			}
		}
	}
	return result
}

func (e explanation) describe(w io.Writer) {
	e.summary.describe(w)
	for i, l := range e.Lists {
		fmt.Fprintln(w)
		ports := joinPorts(l.Ports)
		switch {
		case l.Verdict == admitted:
			say(w, "%s is admitted on port %s.", e.Address, ports)
		case l.Verdict == refused:
			say(w, "%s is not admitted on port %s.", e.Address, ports)
		case len(l.LastInForce) > 0:
			say(w, "%s has been removed from the list of port %s, but was last seen in force there, as %s.", e.Address, ports, strings.Join(l.LastInForce, ", "))
		case e.disabled && l.Listed:
			say(w, "By the last report port %s is meant to admit %s, but a disabled load balancer admits nobody.", ports, e.Address)
		case e.disabled:
			say(w, "%s is not in the last reported list of port %s, and a disabled load balancer admits nobody.", e.Address, ports)
		case l.Listed:
			say(w, "By the last report %s would get through on port %s, but that is not confirmed.", e.Address, ports)
		default:
			say(w, "%s is not in the last reported list of port %s, but may get through all the same.", e.Address, ports)
		}
		if !l.Restricted {
			say(w, "  No restriction is asked for.")
		}
		for _, held := range l.Entries {
			if held.Skipped == "" {
				say(w, "  By %s", held)
			} else {
				say(w, "  Skipped (%s): %s", held.Skipped, held)
			}
		}
		if i == 0 {
			for _, gone := range e.Expired {
				say(w, "  Expired: %s", gone)
			}
		}
		if l.Advice != nil {
			l.Advice.describe(w)
		}
	}
	switch {
	case e.Gateway == nil:
	case e.Gateway.Listed:
		fmt.Fprintln(w)
		say(w, "%s is in the gateway's list, so the holder of a grant may connect from there, whatever the lists above say.", e.Address)
		e.Gateway.describeFault(w)
	default:
		fmt.Fprintln(w)
		say(w, "%s is not in the gateway's list, spec.gateway.allowedCIDRs, so no grant can be used from there.", e.Address)
	}
}
