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

// Grant is access that an object gives and that a policy may forbid: one range,
// or the whole of an Open cluster.
type Grant struct {
	// Path is the field that gives it.
	Path *field.Path
	// ExpiresAt is zero for a grant that does not expire.
	ExpiresAt time.Time

	open   bool
	prefix netip.Prefix
	// port says which of a cluster's lists has the range: 0 for the main list, gatewayPort, or a port with its own list.
	port int32
}

const gatewayPort = -1

// ClusterGrants returns what a cluster's spec gives. The list of a gateway that
// is off gives nothing, so it is judged when the gateway is turned on.
func ClusterGrants(spec clusterspec.Spec) []Grant {
	var grants []Grant
	add := func(path *field.Path, port int32, texts []string) {
		for i, text := range texts {
			if prefix, err := allowlist.Parse(text); err == nil {
				grants = append(grants, Grant{Path: path.Index(i), prefix: prefix, port: port})
			}
		}
	}
	path := field.NewPath("spec", "apiServerLoadBalancer")
	if !spec.Restricted() {
		grants = append(grants, Grant{Path: path.Child("allowedCIDRs"), open: true})
	}
	add(path.Child("allowedCIDRs"), 0, spec.LoadBalancer().AllowedCIDRs)
	for i, own := range spec.LoadBalancer().PortAllowedCIDRs {
		add(path.Child("portAllowedCIDRs").Index(i).Child("allowedCIDRs"), own.Port, own.AllowedCIDRs)
	}
	if spec.HasGateway() {
		add(field.NewPath("spec", "gateway", "allowedCIDRs"), gatewayPort, spec.Gateway.AllowedCIDRs)
	}
	return grants
}

// ListGrants returns what a list gives at a time. An expired entry gives nothing.
func ListGrants(list *infrav1alpha1.OpenStackAllowList, now time.Time) []Grant {
	var grants []Grant
	for i, written := range list.Spec.Entries {
		prefix, err := allowlist.Parse(written.CIDR)
		if expiry := expiryOf(written); err == nil && (expiry.IsZero() || expiry.After(now)) {
			grants = append(grants, Grant{Path: field.NewPath("spec", "entries").Index(i).Child("cidr"), prefix: prefix, ExpiresAt: expiry})
		}
	}
	return grants
}

// Gained returns the grants of an object that it did not give before an edit.
// A range that is narrowed, or that expires sooner, is a removal and no gain.
func Gained(before, after []Grant) []Grant {
	return slices.DeleteFunc(slices.Clone(after), func(g Grant) bool { return slices.ContainsFunc(before, g.within) })
}

func (g Grant) within(other Grant) bool {
	if g.open || other.open {
		return g.open && other.open
	}
	return g.port == other.port &&
		other.prefix.Bits() <= g.prefix.Bits() && other.prefix.Contains(g.prefix.Addr()) &&
		(other.ExpiresAt.IsZero() || !g.ExpiresAt.IsZero() && !g.ExpiresAt.After(other.ExpiresAt))
}

// Violations returns the grants that a policy forbids, each with its fix.
func Violations(policy *infrav1alpha1.OpenStackAccessPolicy, grants []Grant) field.ErrorList {
	var violations field.ErrorList
	limits := ptr.Deref(policy.Spec.ShortestPrefix, infrav1alpha1.ShortestPrefix{})
	for _, grant := range grants {
		shortest := int(limits.IPv6)
		if grant.prefix.Addr().Is4() {
			shortest = int(limits.IPv4)
		}
		switch {
		case grant.open && policy.Spec.RequireAllowList:
			violations = append(violations, field.Forbidden(grant.Path, fmt.Sprintf(
				"OpenStackAccessPolicy %s allows no Open cluster; list the ranges that may connect, or set restricted: true", policy.Name)))
		case !grant.open && grant.prefix.Bits() < shortest:
			violations = append(violations, field.Forbidden(grant.Path, fmt.Sprintf(
				"%s is wider than OpenStackAccessPolicy %s allows; write the ranges that need access, each /%d or narrower", grant.prefix, policy.Name, shortest)))
		}
	}
	return violations
}
