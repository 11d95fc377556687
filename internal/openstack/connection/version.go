package connection

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/gophercloud/gophercloud/v2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/slots"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// versionCache lives as long as a token, so that an upgrade of the cloud is noticed.
type versionCache struct {
	// asking has a lock for each namespace, so that none waits for a request that is queued behind another's.
	asking slots.Pools[string]
	newest atomic.Pointer[[]int]
}

// LoadBalancerVersionAtLeast reports whether Octavia offers this API version or a later one.
func (c *Connection) LoadBalancerVersionAtLeast(ctx context.Context, major, minor int) (bool, error) {
	session, err := c.currentSession(ctx)
	if err != nil {
		return false, err
	}
	cache := &session.octavia
	release, err := cache.asking.Acquire(ctx, namespaceOf(ctx), 1, "")
	if err != nil {
		return false, interrupted(octavia, err)
	}
	defer release()
	if cache.newest.Load() == nil {
		newest, err := c.newestOctaviaVersion(ctx)
		if err != nil {
			return false, err
		}
		cache.newest.Store(&newest)
	}
	return slices.Compare(*cache.newest.Load(), []int{major, minor}) >= 0, nil
}

func (c *Connection) newestOctaviaVersion(ctx context.Context) ([]int, error) {
	client, err := c.LoadBalancer(ctx)
	if err != nil {
		return nil, err
	}
	var reply struct {
		Versions []struct {
			ID string `json:"id"`
		} `json:"versions"`
	}
	options := &gophercloud.RequestOpts{OkCodes: []int{http.StatusOK, http.StatusMultipleChoices}}
	if _, err := client.Get(ctx, client.Endpoint, &reply, options); err != nil { //nolint:bodyclose // gophercloud closes it.
		return nil, fmt.Errorf("list API versions: %w", err)
	}
	var newest []int
	for _, listed := range reply.Versions {
		version := make([]int, 2)
		if n, _ := fmt.Sscanf(listed.ID, "v%d.%d", &version[0], &version[1]); n > 0 && slices.Compare(version, newest) > 0 {
			newest = version
		}
	}
	if newest == nil {
		return nil, newError(outcome.Failed, infrav1.CloudUnavailableReason, nil, "Octavia lists no API version; %s", c.settingNames.endpointFix(octavia))
	}
	return newest, nil
}
