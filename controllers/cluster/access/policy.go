package access

import (
	"cmp"
	"errors"
	"slices"

	"k8s.io/utils/ptr"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
	"github.com/portcullis-capi/portcullis/internal/access/sharedlists"
	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

// applyPolicies leaves out the entries that a policy forbids, and returns why it forbids the first. Admission
// cannot do this for two sources: it does not see which lists will select a cluster, nor a network's subnets.
func (p Plan) applyPolicies(in Inputs, evidence Evidence, entries []allowlist.Entry) (allowed []allowlist.Entry, forbidden []allowlist.Skipped, cause error) {
	if len(in.Policies) == 0 || !p.Restricted {
		return entries, nil, nil
	}
	for _, entry := range entries {
		var why string
		if entry.Source == allowlist.AllowList ||
			entry.Source == allowlist.Subnet && (!clusterspec.IsPrivate(entry.Prefix) || slices.Contains(in.OnSharedNetwork, entry.Prefix)) {
			for _, policy := range in.Policies {
				why = cmp.Or(why, sharedlists.Forbids(policy, entry))
			}
		}
		if why == "" || p.alreadyAdmits(in, evidence, entry) {
			allowed = append(allowed, entry)
			continue
		}
		forbidden, cause = append(forbidden, allowlist.Skipped{Entry: entry, Reason: allowlist.SkipPolicy}), cmp.Or(cause, errors.New(why))
	}
	return allowed, forbidden, cause
}

// alreadyAdmits reports whether a cluster had an entry before a policy forbade it. It then keeps it: a new policy cuts nobody off.
// Status says which source a range came from. Where status is lost or cut short, the list in force has to do.
func (p Plan) alreadyAdmits(in Inputs, evidence Evidence, entry allowlist.Entry) bool {
	includes := func(had allowlist.Entry) bool {
		return had.Source == entry.Source && had.Name == entry.Name && had.Prefix.Bits() <= entry.Prefix.Bits() && had.Prefix.Contains(entry.Prefix.Addr())
	}
	if in.Stored.open || slices.ContainsFunc(in.Stored.automatic, includes) || slices.ContainsFunc(in.Stored.listed, includes) {
		return true
	}
	port := in.Spec.APIPort()
	if confirmed, known := evidence.Ledger.InForce[port]; known {
		return !in.Stored.complete && confirmed.Covers(entry.Prefix)
	}
	return p.listInPlace(evidence, port).Covers(entry.Prefix)
}

// knowsListInPlace is false between the loss of status and the first reading.
func (p Plan) knowsListInPlace(evidence Evidence) bool {
	if p.GroupEnforces() {
		return len(evidence.Ledger.InForce) > 0 || evidence.Group.Known()
	}
	return len(evidence.Ledger.InForce) > 0 || evidence.Listeners.Known()
}

func renderPolicies(policies []*infrav1alpha1.OpenStackAccessPolicy) (limits []infrav1.APIAccessPolicy) {
	for _, policy := range policies {
		limits = append(limits, infrav1.APIAccessPolicy{
			Name: policy.Name, RequireAllowList: policy.Spec.RequireAllowList,
			ShortestPrefix: infrav1.ShortestPrefix(ptr.Deref(policy.Spec.ShortestPrefix, infrav1alpha1.ShortestPrefix{})),
		})
	}
	return limits
}
