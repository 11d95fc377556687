package cli

import (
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
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/access/sharedlists"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

const pollInterval = 500 * time.Millisecond

// changeFlags are those that allow and revoke share.
type changeFlags struct {
	files   []string
	dryRun  string
	wait    bool
	timeout time.Duration
}

func (f *changeFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVarP(&f.files, "filename", "f", nil, "Read ranges from a file, or from standard input with -")
	flags.StringVar(&f.dryRun, "dry-run", "none", "Have the server check the change, and show who would gain or lose access: server or none")
	flags.Lookup("dry-run").NoOptDefVal = "server"
	flags.BoolVar(&f.wait, "wait", true, "Wait until the change is in force")
	flags.DurationVar(&f.timeout, "timeout", 5*time.Minute, "How long to wait")
}

// change is one run of allow or revoke.
type change struct {
	*plugin
	changeFlags
	api    api
	c      *cluster
	ranges []netip.Prefix
	result changeResult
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
func (p *plugin) begin(ctx context.Context, flags changeFlags, args []string) (*change, error) {
	switch {
	case flags.dryRun != "none" && flags.dryRun != "server":
		return nil, badInput("--dry-run is %q; use server or none, since only the server knows the policies", flags.dryRun)
	case flags.timeout <= 0:
		return nil, badInput("--timeout is %s; give a positive time, or --wait=false", flags.timeout)
	}
	ranges, err := p.gatherRanges(args[1:], flags.files)
	if err != nil {
		return nil, inputError{err}
	}
	a, c, err := p.open(ctx, args[0])
	if err != nil {
		return nil, err
	}
	if c.owner == nil {
		return nil, fmt.Errorf("no Cluster names OpenStackCluster %s/%s in spec.infrastructureRef, so no list can select it; create the Cluster first", a.namespace, c.name())
	}
	return &change{plugin: p, changeFlags: flags, api: a, c: c, ranges: ranges, result: changeResult{
		summary: c.summary(), List: pluginListName(c), DryRun: flags.dryRun == "server", Ports: c.portGroups()[0],
	}}, nil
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
		if !c.inPluginList(e) {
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
	for {
		c, err := ch.api.cluster(ctx, ch.c.name())
		switch {
		case err == nil:
			ch.c, ch.result.summary = c, c.summary()
			ch.result.InForce = ch.result.State == stateRestricted
			if ch.result.confirmed() || c.staysUnknown() || giveUp() {
				return
			}
			progress(ch.result.Reason + ": " + ch.result.Message)
		case ctx.Err() == nil:
			ch.result.summary = ch.result.with(stateUnknown, "Unreadable", err.Error())
			if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
				return
			}
			progress(err.Error())
		}
		select {
		case <-ctx.Done():
			ch.note("Stopped waiting after %s. The change is stored, and a running manager keeps trying.", time.Since(started).Round(time.Second))
			return
		case <-time.After(pollInterval):
		}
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
		for _, side := range []struct {
			verb     string
			prefixes []netip.Prefix
		}{{"gain", r.Gain}, {"lose", r.Lose}} {
			who := "nobody"
			if len(side.prefixes) > 0 {
				who = strings.Join(allowlist.Strings(side.prefixes), ", ")
			}
			say(w, "Would %s access on port %s: %s", side.verb, joinPorts(r.Ports), who)
		}
		say(w, "This was a dry run, and nothing was changed.")
	case r.InForce:
		say(w, "The list of %s/%s is in force on port %s.", r.Namespace, r.Cluster, joinPorts(r.Ports))
	}
	if r.State != stateRestricted {
		r.summary.describe(w)
	}
}
