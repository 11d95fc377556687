package workloadaccess

import (
	"net/netip"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/egress"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// Target checks an address that the cloud has reported, so that no route is written which the dialer would
// refuse. A tenant chooses its own subnets, and a link-local one would lead to the management cluster's metadata service.
func Target(guard egress.Guard, address string, port int) (netip.AddrPort, error) {
	addr, err := netip.ParseAddr(address)
	if err != nil || addr.Zone() != "" || port < 1 || port > 65535 {
		return netip.AddrPort{}, outcome.Block(infrav1.NoTrustedAddressReason,
			"the API is at %.100q, port %d, which is no plain IP address and port; build the cluster on another subnet", address, port)
	}
	target := netip.AddrPortFrom(addr.Unmap(), uint16(port))
	if err := guard.Check(addr); err != nil {
		return netip.AddrPort{}, notAllowed(target, err)
	}
	return target, nil
}

func notAllowed(target netip.AddrPort, cause error) error {
	return outcome.Block(infrav1.AddressNotAllowedReason, "the address of the workload cluster's API at %s is refused: %w", target, cause)
}
