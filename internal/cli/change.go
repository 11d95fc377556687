package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go4.org/netipx"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/access/sharedlists"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

const pollInterval = 500 * time.Millisecond

// change is one run of allow or revoke.
type change struct {
	*plugin
	files   []string
	dryRun  string
	wait    bool
	timeout time.Duration

	api    api
	c      *cluster
	ranges []netip.Prefix
	result changeResult
}

func (ch *change) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVarP(&ch.files, "filename", "f", nil, "Read ranges from a file, or from standard input with -")
	flags.StringVar(&ch.dryRun, "dry-run", "none", "Have the server check the change, and show who would gain or lose access: server or none")
	flags.Lookup("dry-run").NoOptDefVal = "server"
	flags.BoolVar(&ch.wait, "wait", true, "Wait until the change is in force")
	flags.DurationVar(&ch.timeout, "timeout", 5*time.Minute, "How long to wait")
}

// changeResult is what allow and revoke both report.
type changeResult struct {
	summary
	List   string `json:"list"`
	DryRun bool   `json:"dryRun"`
	// InForce says that status shows the change, with APIAccessEnforced True and a manager running.
	InForce bool  `json:"inForce"`
	Ports   []int `json:"ports"`
	// Gain and Lose are the addresses that the change makes a difference to.
	Gain []netip.Prefix `json:"gain,omitempty"`
	Lose []netip.Prefix `json:"lose,omitempty"`
}

// begin checks all the input before it reads the cluster.
func (ch *change) begin(ctx context.Context, args []string) (err error) {
	switch {
	case ch.dryRun != "none" && ch.dryRun != "server":
		return badInput("--dry-run is %q; use server or none, since only the server knows the policies", ch.dryRun)
	case ch.timeout <= 0:
		return badInput("--timeout is %s; give a positive time, or --wait=false", ch.timeout)
	}
	if ch.ranges, err = ch.gatherRanges(args[1:], ch.files); err != nil {
		return inputError{err}
	}
	if ch.api, ch.c, err = ch.open(ctx, args[0]); err != nil {
		return err
	}
	if ch.c.owner == nil {
		return fmt.Errorf("no Cluster names OpenStackCluster %s/%s in spec.infrastructureRef, so no list can select it; create the Cluster first", ch.api.namespace, ch.c.name())
	}
	ch.result = changeResult{summary: ch.c.summary(), List: pluginListName(ch.c), DryRun: ch.dryRun == "server", Ports: ch.c.portGroups()[0]}
	return nil
}

// apply edits the plug-in's list, and returns the plan that the cluster should then have.
func (ch *change) apply(ctx context.Context, edit func([]listEntry) ([]listEntry, error)) (allowlist.Plan, error) {
	list, err := ch.api.editPluginList(ctx, ch.c, ch.result.DryRun, edit)
	if err != nil {
		return allowlist.Plan{}, err
	}
	before := clusterspec.ListOn(ch.c.access(), ch.c.spec().APIPort())
	plan := ch.c.planWith(list, before)
	if ch.c.spec().Restricted() && !before.IsOpen() {
		ch.result.Gain, ch.result.Lose = subtract(plan.List, before), subtract(before, plan.List)
	}
	ch.c.lists = append(slices.DeleteFunc(ch.c.lists, func(l *infrav1alpha1.OpenStackAllowList) bool { return l.Name == list.Name }), list)
	if !ch.result.DryRun {
		ch.c.now = time.Now()
		ch.result.summary = ch.c.summary()
	}
	return plan, nil
}

// planWith works the cluster's list out as the controller would, with one list replaced.
func (c *cluster) planWith(list *infrav1alpha1.OpenStackAllowList, inForce allowlist.List) allowlist.Plan {
	var wanted []allowlist.Entry
	for _, e := range c.entriesOn(c.spec().APIPort()) {
		if !c.inPluginList(e) && e.Skipped != string(allowlist.SkipPolicy) {
			wanted = append(wanted, allowlist.Entry{Prefix: e.prefix(), Source: allowlist.Source(e.Source), Name: e.Name})
		}
	}
	return allowlist.Restrict(append(wanted, sharedlists.Entries(list)...), c.vip(), inForce)
}

func (c *cluster) inPluginList(e entry) bool {
	return e.Source == string(allowlist.AllowList) && e.Name == pluginListName(c)
}

// subtract returns the addresses that one list admits and another does not.
func subtract(list, other allowlist.List) []netip.Prefix {
	var builder netipx.IPSetBuilder
	for _, prefix := range list.Prefixes() {
		builder.AddPrefix(prefix)
	}
	for _, prefix := range other.Prefixes() {
		builder.RemovePrefix(prefix)
	}
	set, _ := builder.IPSet() // An error names invalid prefixes, which hold no address.
	return set.Prefixes()
}

func (ch *change) waits() bool { return ch.wait && !ch.result.DryRun }

// await polls the cluster until its status matches its lists and is enforced, or until
// waiting cannot help. The result's summary says which. It goes on while there is no
// leader, since another manager may be about to take over.
func (ch *change) await(ctx context.Context, giveUp func() bool) {
	// A timer is used, not a deadline: near a deadline the client fails a
	// request early, which would look like a failed read.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(ch.timeout, cancel).Stop()
	started, last := time.Now(), ""
	progress := func(text string) {
		if text != last {
			ch.note("[%3.0fs] Waiting: %s", time.Since(started).Seconds(), text)
			last = text
		}
	}
	if err := (wait.Backoff{Duration: pollInterval}).DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		c, err := ch.api.cluster(ctx, ch.c.name())
		switch {
		case err == nil:
			ch.c, ch.result.summary = c, c.summary()
			ch.result.InForce = ch.result.State == stateRestricted
			if ch.result.confirmed() || c.staysUnknown() || giveUp() {
				return true, nil
			}
			progress(ch.result.Reason + ": " + ch.result.Message)
		case ctx.Err() == nil:
			ch.result.summary = ch.result.with(stateUnknown, "Unreadable", err.Error())
			if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
				return true, nil
			}
			progress(err.Error())
		}
		return false, nil
	}); err != nil {
		ch.note("Stopped waiting after %s. The change is stored, and a running manager keeps trying.", time.Since(started).Round(time.Second))
	}
}

// staysUnknown reports whether nothing can be confirmed until a person acts.
func (c *cluster) staysUnknown() bool {
	last := c.lastReport()
	return slices.Contains([]string{clusterv1.PausedReason, clusterv1.DeletingReason, infrav1.NotManagedReason}, last.Reason) ||
		c.manager.permanent() && (last.confirmed() || c.inForceButOverfull(last))
}

// would picks the wording for a real run or for a dry run.
func (r changeResult) would(done, notDone string) string {
	if r.DryRun {
		return notDone
	}
	return done
}

func (r changeResult) describe(w io.Writer) {
	switch {
	case r.DryRun:
		who := func(prefixes []netip.Prefix) string {
			return cmp.Or(strings.Join(allowlist.Strings(prefixes), ", "), "nobody")
		}
		say(w, "Would gain access on port %s: %s", joinPorts(r.Ports), who(r.Gain))
		say(w, "Would lose access on port %s: %s", joinPorts(r.Ports), who(r.Lose))
		say(w, "This was a dry run, and nothing was changed.")
	case r.InForce:
		say(w, "The list of %s/%s is in force on port %s.", r.Namespace, r.Cluster, joinPorts(r.Ports))
	}
	if r.State != stateRestricted {
		r.summary.describe(w)
	}
}
