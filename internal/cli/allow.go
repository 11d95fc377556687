package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/printable"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// maxText is the API's limit on a description, and on addedBy.
const maxText = 255

func (p *plugin) allowCommand() *cobra.Command {
	var (
		ch       = &change{plugin: p}
		lifetime time.Duration
		reason   string
	)
	command := &cobra.Command{
		Use:   "allow CLUSTER [CIDR...]",
		Short: "Admit ranges to a Restricted cluster, with or without an expiry",
		Long: "Admit ranges to a Restricted cluster, and wait until that is in force. They go in the OpenStackAllowList\n" +
			"CLUSTER-grants, so neither a ClusterClass nor Git undoes them.\n\n" + exitCodesHelp,
		Example: `  kubectl portcullis allow demo 203.0.113.50 --for 2h --reason "Incident 4711"
  kubectl portcullis allow demo -f offices.txt --dry-run`,
		Args:              argCount(1, math.MaxInt),
		ValidArgsFunction: offer(p.clusterNames),
	}
	command.RunE = run(func(ctx context.Context, args []string) error {
		switch {
		case command.Flags().Changed("for") && lifetime < time.Second:
			return badInput("--for is %s; give a second or more, or leave it out for no expiry", lifetime)
		case utf8.RuneCountInString(reason) > maxText:
			return badInput("--reason has %d characters; keep it within %d", utf8.RuneCountInString(reason), maxText)
		case printable.Text(reason) != reason:
			return badInput("--reason %q holds an unprintable character, or is not UTF-8; write plain text", reason)
		}
		if err := ch.begin(ctx, args); err != nil {
			return err
		}
		return ch.allow(ctx, lifetime, reason)
	})
	ch.addFlags(command)
	command.Flags().DurationVar(&lifetime, "for", 0, "Withdraw the ranges after this time, such as 90m or 48h (default: never)")
	command.Flags().StringVar(&reason, "reason", "", "Why the ranges are admitted, kept as their description")
	return command
}

type allowResult struct {
	changeResult
	Added []entry `json:"added,omitempty"`
	// Kept were already in the list, and last at least as long as was asked.
	Kept []entry `json:"kept,omitempty"`
	// NotAdmitted are stored in the list, but the cluster does not admit them.
	NotAdmitted []notAdmitted `json:"notAdmitted,omitempty"`
}

type notAdmitted struct {
	CIDR   netip.Prefix         `json:"cidr"`
	Reason allowlist.SkipReason `json:"reason"`
}

// withdrawn marks an entry that expired or was revoked during the wait.
const withdrawn allowlist.SkipReason = "Withdrawn"

func (ch *change) allow(ctx context.Context, lifetime time.Duration, reason string) error {
	if !ch.c.spec().Restricted() {
		fix := ch.adviser(ch.c).toRestrict()
		return fmt.Errorf("%s/%s is Open, so a new entry would change nothing: a list adds only to a Restricted cluster. %s",
			ch.api.namespace, ch.c.name(), strings.TrimSpace(fix.Text+"\n    "+fix.Command))
	}
	user, err := ch.api.whoami(ctx)
	if err != nil {
		return fmt.Errorf("asking the server who you are, to record it with the entry: %w", err)
	}
	asked := listEntry{AddedBy: fmt.Sprintf("%.*s", maxText, user)}
	asked.Description = reason
	if lifetime > 0 {
		asked.ExpiresAt = new(metav1.NewTime(time.Now().Add(lifetime).Round(time.Second)))
	}

	var result allowResult
	plan, err := ch.apply(ctx, func(entries []listEntry) ([]listEntry, error) {
		result = allowResult{}
		for _, prefix := range ch.ranges {
			entries = result.add(entries, ch.result.List, prefix, asked)
		}
		if len(entries) > allowlist.Limit {
			return nil, fmt.Errorf("it would have %d entries, and the limit is %d; merge or revoke some", len(entries), allowlist.Limit)
		}
		return entries, ch.checkRoom(entries, result.Added)
	})
	if err != nil {
		return err
	}

	for _, skipped := range plan.Skipped {
		if skipped.Source == allowlist.AllowList && skipped.Name == ch.result.List && slices.Contains(ch.ranges, skipped.Prefix) {
			result.NotAdmitted = append(result.NotAdmitted, notAdmitted{skipped.Prefix, skipped.Reason})
		}
	}
	if ch.waits() {
		overfull := func() bool {
			return slices.ContainsFunc(ch.leftOut(), func(n notAdmitted) bool { return n.Reason == allowlist.SkipLimit })
		}
		if ch.await(ctx, overfull); ch.result.InForce || overfull() {
			result.NotAdmitted = ch.leftOut()
		}
	}
	result.changeResult = ch.result
	switch {
	case len(result.NotAdmitted) > 0 && (!ch.waits() || result.State != stateUnknown):
		return ch.answer(result, exitNo)
	case ch.waits() && !result.InForce:
		return ch.answer(result, exitUnconfirmed)
	}
	return ch.answer(result, 0)
}

// checkRoom refuses an entry that is past the cluster's limit. Storing it would
// admit nobody, and would turn APIAccessEnforced False.
func (ch *change) checkRoom(entries []listEntry, added []entry) error {
	list := &infrav1alpha1.OpenStackAllowList{ObjectMeta: metav1.ObjectMeta{Name: ch.result.List}, Spec: infrav1alpha1.OpenStackAllowListSpec{Entries: entries}}
	for _, skipped := range ch.c.planWith(list, clusterspec.ListOn(ch.c.access(), ch.c.spec().APIPort())).Skipped {
		if skipped.Reason == allowlist.SkipLimit && slices.ContainsFunc(added, func(e entry) bool { return e.prefix() == skipped.Prefix }) {
			return fmt.Errorf("the cluster has no room for %s within its %d entries; merge or remove others first", skipped.Prefix, allowlist.Limit)
		}
	}
	return nil
}

// add adds an entry, or extends the one that is there. It never shortens
// one, since somebody else may be counting on it.
func (r *allowResult) add(entries []listEntry, list string, prefix netip.Prefix, asked listEntry) []listEntry {
	asked.CIDR = prefix.String()
	switch i := slices.IndexFunc(entries, func(e listEntry) bool { return prefixOf(e.CIDR) == prefix }); {
	case i < 0:
		entries = append(entries, asked)
	case entries[i].ExpiresAt == nil, asked.ExpiresAt != nil && !entries[i].ExpiresAt.Before(asked.ExpiresAt):
		r.Kept = append(r.Kept, entryOf(list, entries[i]))
		return entries
	default:
		asked.Description = cmp.Or(asked.Description, entries[i].Description)
		entries[i] = asked
	}
	r.Added = append(r.Added, entryOf(list, asked))
	return entries
}

// leftOut returns the ranges that status does not show as admitted.
func (ch *change) leftOut() []notAdmitted {
	entries := ch.c.entriesOn(ch.c.spec().APIPort())
	var out []notAdmitted
	for _, prefix := range ch.ranges {
		if i := slices.IndexFunc(entries, func(e entry) bool { return ch.c.inPluginList(e) && e.prefix() == prefix }); i < 0 {
			out = append(out, notAdmitted{prefix, withdrawn})
		} else if entries[i].Skipped != "" {
			out = append(out, notAdmitted{prefix, allowlist.SkipReason(entries[i].Skipped)})
		}
	}
	return out
}

func (r allowResult) describe(w io.Writer) {
	for _, e := range r.Added {
		say(w, "%s %s to OpenStackAllowList %s, %s.", r.would("Added", "Would add"), e.CIDR, r.List, until(e.ExpiresAt))
	}
	for _, e := range r.Kept {
		say(w, "%s is already in the list %s, and stays as it is. To shorten or reword the entry, revoke it first.", e.CIDR, until(e.ExpiresAt))
	}
	r.changeResult.describe(w)
	outcome := r.would("is left out of the list", "would be left out of the list")
	if r.InForce {
		outcome = "is NOT admitted"
	}
	for _, n := range r.NotAdmitted {
		say(w, "%s %s (%s): %s.", n.CIDR, outcome, n.Reason, map[allowlist.SkipReason]string{
			allowlist.SkipAddressFamily: "the load balancer has no address of its family",
			allowlist.SkipLimit:         fmt.Sprintf("the cluster is past its %d entries; revoke it, or make room", allowlist.Limit),
			allowlist.SkipPolicy:        "a policy forbids it; revoke it, and allow narrower ranges",
			withdrawn:                   "it expired or was revoked during the wait",
		}[n.Reason])
	}
}
