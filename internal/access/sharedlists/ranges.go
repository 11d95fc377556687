package sharedlists

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// Range is a range that an object admits, and that a policy may forbid. An Open cluster has one Range that stands for
// everyone.
type Range struct {
	// Path is the field that admits the range.
	Path *field.Path
	// ExpiresAt is zero for a range that does not expire.
	ExpiresAt time.Time

	open   bool
	prefix netip.Prefix
	// port says which of a cluster's lists has the range: 0 for the main list, gatewayPort, or a port with its own list.
	port int32
}

const gatewayPort = -1

// ClusterRanges returns the ranges that a cluster's spec admits. A disabled gateway admits none, so its list is checked
// when the gateway is enabled.
func ClusterRanges(spec clusterspec.Spec) []Range {
	var ranges []Range
	add := func(path *field.Path, port int32, texts []string) {
		for i, text := range texts {
			if prefix, err := allowlist.Parse(text); err == nil {
				ranges = append(ranges, Range{Path: path.Index(i), prefix: prefix, port: port})
			}
		}
	}
	path := field.NewPath("spec", "apiServerLoadBalancer")
	if !spec.Restricted() {
		ranges = append(ranges, Range{Path: path.Child("allowedCIDRs"), open: true})
	}
	add(path.Child("allowedCIDRs"), 0, spec.LoadBalancer().AllowedCIDRs)
	for i, own := range spec.LoadBalancer().PortAllowedCIDRs {
		add(path.Child("portAllowedCIDRs").Index(i).Child("allowedCIDRs"), own.Port, own.AllowedCIDRs)
	}
	if spec.HasGateway() {
		add(field.NewPath("spec", "gateway", "allowedCIDRs"), gatewayPort, spec.Gateway.AllowedCIDRs)
	}
	return ranges
}

// ListRanges returns a list's unexpired ranges.
func ListRanges(list *infrav1alpha1.OpenStackAllowList, now time.Time) []Range {
	var ranges []Range
	for i, written := range list.Spec.Entries {
		prefix, err := allowlist.Parse(written.CIDR)
		if expiry := expiryOf(written); err == nil && (expiry.IsZero() || expiry.After(now)) {
			ranges = append(ranges, Range{Path: field.NewPath("spec", "entries").Index(i).Child("cidr"), prefix: prefix, ExpiresAt: expiry})
		}
	}
	return ranges
}

// Gained returns the ranges that an object admits after an edit, and did not admit before. Narrowing a range, or making it
// expire sooner, gains nothing.
func Gained(before, after []Range) []Range {
	return slices.DeleteFunc(slices.Clone(after), func(r Range) bool { return slices.ContainsFunc(before, r.within) })
}

func (r Range) within(other Range) bool {
	if r.open || other.open {
		return r.open && other.open
	}
	return r.port == other.port &&
		other.prefix.Bits() <= r.prefix.Bits() && other.prefix.Contains(r.prefix.Addr()) &&
		(other.ExpiresAt.IsZero() || !r.ExpiresAt.IsZero() && !r.ExpiresAt.After(other.ExpiresAt))
}

// Violations returns an error, with its fix, for each range that a policy forbids.
func Violations(policy *infrav1alpha1.OpenStackAccessPolicy, ranges []Range) field.ErrorList {
	var violations field.ErrorList
	limits := ptr.Deref(policy.Spec.ShortestPrefix, infrav1alpha1.ShortestPrefix{})
	for _, r := range ranges {
		shortest := int(limits.IPv6)
		if r.prefix.Addr().Is4() {
			shortest = int(limits.IPv4)
		}
		switch {
		case r.open && policy.Spec.RequireAllowList:
			violations = append(violations, field.Forbidden(r.Path, fmt.Sprintf(
				"OpenStackAccessPolicy %s allows no Open cluster; list the ranges that may connect, or set restricted: true", policy.Name)))
		case !r.open && r.prefix.Bits() < shortest:
			violations = append(violations, field.Forbidden(r.Path, fmt.Sprintf(
				"%s is wider than OpenStackAccessPolicy %s allows; write the ranges that need access, each /%d or narrower", r.prefix, policy.Name, shortest)))
		}
	}
	return violations
}
