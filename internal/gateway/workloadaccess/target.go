package workloadaccess

import (
	"net/netip"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// Target checks an address that the cloud has reported. A tenant chooses its
// own subnets, and a link-local one would lead to the management cluster's metadata service.
func Target(address string, port int) (netip.AddrPort, error) {
	addr, err := netip.ParseAddr(address)
	plain := addr.Unmap()
	if err != nil || addr.Zone() != "" || !plain.IsGlobalUnicast() && !plain.IsLoopback() || port < 1 || port > 65535 {
		return netip.AddrPort{}, outcome.Block(infrav1.NoTrustedAddressReason,
			"the API is at %q, port %d, but only a unicast address that is not link-local is dialled; build the cluster on another subnet", address, port)
	}
	return netip.AddrPortFrom(plain, uint16(port)), nil
}
