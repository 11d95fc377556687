package cli

import (
	"context"
	"io"
	"math"
	"net/netip"
	"slices"

	"github.com/spf13/cobra"
)

func (p *plugin) revokeCommand() *cobra.Command {
	ch := &change{plugin: p}
	command := &cobra.Command{
		Use:   "revoke CLUSTER [CIDR...]",
		Short: "Withdraw ranges that allow added, and say what else admits them",
		Long: "Withdraw ranges that allow added, and wait until that is in force. Any other entry that admits them\n" +
			"is left alone, and the output says how to remove it.\n\n" + exitCodesHelp,
		Example:           "  kubectl portcullis revoke demo 203.0.113.50",
		Args:              argCount(1, math.MaxInt),
		ValidArgsFunction: offer(p.listedRanges),
		RunE:              run(ch.revoke),
	}
	ch.addFlags(command)
	return command
}

type revokeResult struct {
	changeResult
	// Confirmed says that the removal is in force, though other entries may be past the limit.
	Confirmed     bool            `json:"confirmed"`
	Removed       []entry         `json:"removed,omitempty"`
	NotListed     []netip.Prefix  `json:"notGranted,omitempty"`
	StillAdmitted []stillAdmitted `json:"stillAdmitted,omitempty"`
	// InGatewayList are the ranges from which, in part or whole, a grant can still be used.
	InGatewayList []netip.Prefix `json:"inGatewayList,omitempty"`
}

// stillAdmitted is an entry or an open port that still admits all or part of a revoked range.
type stillAdmitted struct {
	CIDR  netip.Prefix `json:"cidr"`
	Ports []int        `json:"ports"`
	// By is nil where the ports are open.
	By     *entry `json:"by,omitempty"`
	Advice advice `json:"advice"`
}

func (ch *change) revoke(ctx context.Context, args []string) error {
	if err := ch.begin(ctx, args); err != nil {
		return err
	}
	var result revokeResult
	_, err := ch.apply(ctx, func(entries []listEntry) ([]listEntry, error) {
		result = revokeResult{}
		for _, prefix := range ch.ranges {
			same := func(e listEntry) bool { return prefixOf(e.CIDR) == prefix }
			if i := slices.IndexFunc(entries, same); i < 0 {
				result.NotListed = append(result.NotListed, prefix)
			} else {
				result.Removed = append(result.Removed, entryOf(ch.result.List, entries[i]))
			}
			entries = slices.DeleteFunc(entries, same)
		}
		return entries, nil
	})
	if err != nil {
		return err
	}
	if ch.waits() {
		overfull := func() bool { return ch.c.inForceButOverfull(ch.result.summary) }
		// If nothing was removed and another entry admits a range, no wait changes the answer.
		ch.await(ctx, func() bool { return len(result.Removed) == 0 && len(ch.remaining()) > 0 || overfull() })
		result.Confirmed = ch.result.InForce || overfull()
	}
	result.changeResult, result.StillAdmitted = ch.result, ch.remaining()
	gateway := ch.c.gateway()
	result.InGatewayList = slices.DeleteFunc(slices.Clone(ch.ranges), func(prefix netip.Prefix) bool { return !gateway.overlaps(prefix) })
	switch {
	case len(result.StillAdmitted) > 0:
		return ch.answer(result, exitNo)
	case ch.waits() && !result.Confirmed:
		return ch.answer(result, exitUnconfirmed)
	}
	return ch.answer(result, 0)
}

// remaining finds what still admits the revoked ranges, on every port.
func (ch *change) remaining() []stillAdmitted {
	adviser, lists := ch.adviser(ch.c), statusOf(ch.c).Lists
	var found []stillAdmitted
	for _, prefix := range ch.ranges {
		for _, l := range lists {
			if !l.Restricted {
				found = append(found, stillAdmitted{CIDR: prefix, Ports: l.Ports, Advice: adviser.toRestrict()})
				continue
			}
			for _, e := range l.Entries {
				revoked := ch.c.inPluginList(e) && slices.Contains(ch.ranges, e.prefix())
				// If the revocation is in force and the entry is still there, somebody has added it again.
				if e.Skipped == "" && e.prefix().Overlaps(prefix) && (ch.result.InForce || !revoked) {
					found = append(found, stillAdmitted{CIDR: prefix, Ports: l.Ports, By: &e, Advice: adviser.toRemove(e, l.Ports[0])})
				}
			}
		}
	}
	return found
}

func (r revokeResult) describe(w io.Writer) {
	for _, e := range r.Removed {
		say(w, "%s %s from OpenStackAllowList %s.", r.would("Removed", "Would remove"), e.CIDR, r.List)
	}
	for _, prefix := range r.NotListed {
		say(w, "%s is not in OpenStackAllowList %s, the only list that revoke changes.", prefix, r.List)
	}
	if r.Confirmed && !r.InForce {
		say(w, "The removal is in force. The cluster is past its limit, so other entries are left out.")
	}
	r.changeResult.describe(w)
	for _, s := range r.StillAdmitted {
		part, cause := "", "because no restriction is asked for"
		if s.By != nil {
			cause = "by " + s.By.String()
			if s.By.prefix().Bits() > s.CIDR.Bits() {
				part = "Part of "
			}
		}
		say(w, "%s%s %s admitted on port %s, %s.", part, s.CIDR, r.would("is STILL", "would STILL be"), joinPorts(s.Ports), cause)
		s.Advice.describe(w)
	}
	for _, prefix := range r.InGatewayList {
		say(w, "%s overlaps spec.gateway.allowedCIDRs, so the holder of a ClusterAccessGrant can still connect from there.", prefix)
	}
}
