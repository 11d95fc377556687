package main

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestGatewayURL(t *testing.T) {
	g := NewWithT(t)
	for text, want := range map[string]string{
		"": "", "https://gateway.example.com/": "https://gateway.example.com", "HTTPS://[2001:db8::1]:8443": "https://[2001:db8::1]:8443",
	} {
		g.Expect(parseGatewayURL(text)).To(Equal(want))
	}
	for _, text := range []string{
		"gateway.example.com", "http://gateway.example.com", "https://", "https://:8443", "https://me@gateway.example.com", "https://example.com/gateway", "https://example.com?a",
	} {
		g.Expect(parseGatewayURL(text)).Error().To(MatchError(ContainSubstring("https://host:port")), text)
	}
}
