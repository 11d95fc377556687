package connection

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"golang.org/x/sync/semaphore"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// versionCache lives as long as a token, so that an upgrade of the cloud is noticed.
type versionCache struct {
	// lock is a semaphore, so that a caller can stop waiting for it.
	lock   *semaphore.Weighted
	newest []int
}

// LoadBalancerVersionAtLeast reports whether Octavia offers this API version or a later one.
func (c *Connection) LoadBalancerVersionAtLeast(ctx context.Context, major, minor int) (bool, error) {
	session, err := c.currentSession(ctx)
	if err != nil {
		return false, err
	}
	cache := &session.octavia
	if err := cache.lock.Acquire(ctx, 1); err != nil {
		return false, interrupted(octavia, err)
	}
	defer cache.lock.Release(1)
	if cache.newest == nil {
		if cache.newest, err = c.newestOctaviaVersion(ctx); err != nil {
			return false, err
		}
	}
	return slices.Compare(cache.newest, []int{major, minor}) >= 0, nil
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
