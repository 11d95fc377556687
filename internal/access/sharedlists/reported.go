package sharedlists

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// Key matches an entry of a list or a policy with its copy in a cluster's status.
type Key struct {
	Source     allowlist.Source
	Name, CIDR string
	ExpiresAt  int64
}

// Keys returns the keys of some entries, in their order.
func Keys(entries []allowlist.Entry) []Key {
	keys := make([]Key, len(entries))
	for i, e := range entries {
		keys[i] = Key{e.Source, e.Name, e.Prefix.String(), e.ExpiresAt.Unix()}
	}
	return keys
}

// KeyOf returns the key of an entry in status.
func KeyOf(e infrav1.APIAccessEntry) Key {
	return Key{allowlist.Source(e.Source), e.Name, e.CIDR, ptr.Deref(e.ExpiresAt, metav1.Time{}).Unix()}
}

// Reported is one port's list in a cluster's status, which may omit entries to stay small.
type Reported struct {
	Entries []infrav1.APIAccessEntry
	Skipped []infrav1.SkippedAPIAccessEntry
	Omitted int32
	// admitted has every admitted range. It is set only if entries are omitted.
	admitted sets.Set[string]
}

// ReportedOn returns a port's own list if it has one, and otherwise the cluster's.
func ReportedOn(access infrav1.APIAccessStatus, port int) Reported {
	r := Reported{Entries: access.Entries, Skipped: access.Skipped, Omitted: access.Omitted}
	var inForce []string
	for _, own := range access.Ports {
		if int(own.Port) == port {
			r, inForce = Reported{Entries: own.Entries, Skipped: own.Skipped, Omitted: own.Omitted}, own.AllowedCIDRs
		}
	}
	if r.Omitted > 0 {
		r.admitted = sets.New(inForce...)
		for _, e := range r.Entries {
			r.admitted.Insert(e.CIDR)
		}
	}
	return r
}

// Keys returns the keys of the admitted and skipped entries in status for which keep is true.
func (r Reported) Keys(keep func(Key) bool) []Key {
	var keys []Key
	add := func(e infrav1.APIAccessEntry) {
		if key := KeyOf(e); keep(key) {
			keys = append(keys, key)
		}
	}
	for _, e := range r.Entries {
		add(e)
	}
	for _, e := range r.Skipped {
		add(e.APIAccessEntry)
	}
	return keys
}

// InferOmitted infers whether a range is admitted or skipped when status may have omitted its entry. Status always shows each
// admitted range once, and one skipped range for each reason and address family. known is false if nothing is omitted, or
// if the range fits neither case, which means that the manager has not processed it yet.
func (r Reported) InferOmitted(cidr string) (skipped allowlist.SkipReason, known bool) {
	if r.Omitted == 0 || r.admitted.Has(cidr) {
		return "", r.Omitted > 0
	}
	for _, reason := range []allowlist.SkipReason{allowlist.SkipAddressFamily, allowlist.SkipLimit} {
		if slices.ContainsFunc(r.Skipped, func(e infrav1.SkippedAPIAccessEntry) bool {
			return e.Reason == string(reason) && isIPv6(e.CIDR) == isIPv6(cidr)
		}) {
			return reason, true
		}
	}
	return "", false
}

// isIPv6 takes a range in canonical form.
func isIPv6(cidr string) bool { return strings.Contains(cidr, ":") }

// Diff compares the wanted entries with those in status for which concerns is true. It returns the entries that the manager
// has yet to add, and those that it has yet to remove.
func (r Reported) Diff(wanted []Key, concerns func(Key) bool) (missing, leftover []Key) {
	shown := r.Keys(concerns)
	if slices.Equal(shown, wanted) {
		return nil, nil
	}
	isShown, isWanted := sets.New(shown...), sets.New(wanted...)
	for _, key := range wanted {
		if _, known := r.InferOmitted(key.CIDR); !known && !isShown.Has(key) {
			missing = append(missing, key)
		}
	}
	return missing, slices.DeleteFunc(shown, isWanted.Has)
}
