// Package optional reads fields that may be unset.
package optional

import (
	"net/netip"

	"k8s.io/utils/ptr"
)

// Value returns what a pointer points to, or the zero value for nil.
func Value[T any](pointer *T) T {
	var zero T
	return ptr.Deref(pointer, zero)
}

// Addr parses an address. The result is invalid for an empty text or a DNS name.
func Addr(text string) netip.Addr {
	addr, _ := netip.ParseAddr(text)
	return addr
}
