package clusterspec

import "net/netip"

// HasGateway reports whether the cluster asks for a URL on the gateway.
func (s Spec) HasGateway() bool { return s.Gateway != nil && s.Gateway.Enabled }

// GatewayCIDRs parses the gateway's list, and refuses it whole if one entry is
// bad. Nothing is ever added to this list, and an empty one admits nobody.
func (s Spec) GatewayCIDRs() ([]netip.Prefix, error) {
	if !s.HasGateway() {
		return nil, nil
	}
	return parseAll("spec.gateway.allowedCIDRs", s.Gateway.AllowedCIDRs)
}
