package capo

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"k8s.io/apimachinery/pkg/util/wait"
)

// cloudFields is a JSON object of a request or a reply. What is absent reads as empty.
type cloudFields map[string]any

func (f cloudFields) text(key string) string {
	text, _ := f[key].(string)
	return text
}

func (f cloudFields) sub(key string) cloudFields {
	sub, _ := f[key].(map[string]any)
	return sub
}

func (f cloudFields) list(key string) (all []cloudFields) {
	items, _ := f[key].([]any)
	for _, item := range items {
		fields, _ := item.(map[string]any)
		all = append(all, fields)
	}
	return all
}

// cloudBuilder sends requests until one fails, and none after that.
type cloudBuilder struct {
	*Made
	err error
}

func (b *cloudBuilder) call(ctx context.Context, service *gophercloud.ServiceClient, method, path string, body cloudFields) (reply cloudFields) {
	if b.err != nil {
		return nil
	}
	opts := &gophercloud.RequestOpts{OkCodes: []int{200, 201, 202, 204}}
	if body != nil {
		opts.JSONBody = body
	}
	if method != "DELETE" {
		opts.JSONResponse = &reply
	}
	_, b.err = service.Request(ctx, method, service.ResourceBaseURL()+path, opts) //nolint:bodyclose // Gophercloud closes it.
	return reply
}

func (b *cloudBuilder) create(ctx context.Context, service *gophercloud.ServiceClient, path, kind string, fields cloudFields) cloudFields {
	made := b.call(ctx, service, "POST", path, cloudFields{kind: fields}).sub(kind)
	if b.err == nil {
		b.ids = append(b.ids, made.text("id"))
	}
	return made
}

func (b *cloudBuilder) inNeutron(ctx context.Context, kind string, fields cloudFields) cloudFields {
	path := strings.ReplaceAll(kind, "_", "-") + "s"
	made := b.create(ctx, b.cloud.Network, path, kind, fields)
	if len(b.spec.Tags) > 0 {
		b.call(ctx, b.cloud.Network, "PUT", path+"/"+made.text("id")+"/tags", cloudFields{"tags": b.spec.Tags})
	}
	return made
}

func (b *cloudBuilder) inOctavia(ctx context.Context, path, kind string, fields cloudFields) cloudFields {
	if len(b.spec.Tags) > 0 && kind != "healthmonitor" {
		fields["tags"] = b.spec.Tags
	}
	made := b.create(ctx, b.cloud.LoadBalancer, "lbaas/"+path, kind, fields)
	if kind == "loadbalancer" {
		b.LoadBalancerID = made.text("id")
	}
	lb := b.await(ctx, b.cloud.LoadBalancer, "lbaas/loadbalancers/"+b.LoadBalancerID, "loadbalancer", "provisioning_status", "ACTIVE")
	if kind == "loadbalancer" {
		return lb
	}
	return made
}

// await returns a resource once one of its fields has a value.
func (b *cloudBuilder) await(ctx context.Context, service *gophercloud.ServiceClient, path, kind, field, wanted string) (found cloudFields) {
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 5*time.Minute, true, func(ctx context.Context) (bool, error) {
		found = b.call(ctx, service, "GET", path, nil).sub(kind)
		return found.text(field) == wanted || strings.EqualFold(found.text(field), "error"), b.err
	})
	if b.err == nil && (err != nil || found.text(field) != wanted) {
		b.err = fmt.Errorf("%s is %s, not %s", path, found.text(field), wanted)
	}
	return found
}
