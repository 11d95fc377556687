package management

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// Issuer returns the issuer of an API server's service-account tokens, and the keys that verify them.
func Issuer(ctx context.Context, config *rest.Config) (url string, jwks []byte, err error) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return "", nil, err
	}
	document, err := client.RESTClient().Get().AbsPath("/.well-known/openid-configuration").DoRaw(ctx)
	if err != nil {
		return "", nil, fmt.Errorf("reading the issuer: %w", err)
	}
	var metadata struct {
		Issuer string `json:"issuer"`
	}
	if err := json.Unmarshal(document, &metadata); err != nil {
		return "", nil, fmt.Errorf("reading the issuer: %w", err)
	}
	if jwks, err = client.RESTClient().Get().AbsPath("/openid/v1/jwks").DoRaw(ctx); err != nil {
		return "", nil, fmt.Errorf("reading the issuer's keys: %w", err)
	}
	return metadata.Issuer, jwks, nil
}
