package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"net/netip"
	"os"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/flood"
)

const (
	// floodingClusters is how many send each kind of reply.
	floodingClusters = 8
	// floodPatience is how long all of them may take to report a limit.
	floodPatience = 40 * time.Second
	// shippedLimitMiB is the memory limit in config/manager.
	shippedLimitMiB = 512
)

// memoryBesideFloods adds a namespace whose clusters each have their own credential and their own endpoint,
// which sends huge or endless replies: as Keystone for a quarter of them, and as Neutron and Octavia for the rest.
func (b *bench) memoryBesideFloods(ctx context.Context) error {
	tenant := &fleet{k8s: b.k8s, namespace: "floods", cloud: b.fleet.cloud}
	files := map[*cluster][]byte{}
	for i := range floodingClusters * len(flood.Kinds) {
		server := httptest.NewServer(flood.Kinds[i/floodingClusters])
		defer server.Close()
		c := &cluster{name: fmt.Sprintf("flood-%02d", i), project: tenant.cloud.NewProject(), guest: netip.MustParseAddr("127.1.0.1")}
		c.settings = fmt.Sprintf("    network_endpoint_override: %[1]s\n    load_balancer_endpoint_override: %[1]s\n", server.URL)
		if tenant.clusters = append(tenant.clusters, c); i%4 == 0 {
			files[c] = bytes.Replace(c.project.CloudsYAML(), []byte(c.project.AuthURL()), []byte(server.URL), 1)
		}
	}
	each := func(ctx context.Context, do func(context.Context, *cluster) error) error {
		return inParallel(ctx, len(tenant.clusters), writers, func(ctx context.Context, i int) error { return do(ctx, tenant.clusters[i]) })
	}

	return b.measure(ctx, "replies", b.clusters, func(ctx context.Context) error {
		pid := b.management.Manager.PID()
		// This sets the kernel's high-water mark back to the present size.
		if err := os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte("5"), 0o600); err != nil {
			return err
		}
		before := peakMiB(pid)
		if err := errors.Join(
			tenant.create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: tenant.namespace}}),
			each(ctx, func(ctx context.Context, c *cluster) error {
				if err := tenant.createCluster(ctx, c); err != nil || files[c] == nil {
					return err
				}
				return b.k8s.Patch(ctx, tenant.credentials(c.name, files[c]), client.MergeFrom(tenant.credentials(c.name, nil)))
			}),
		); err != nil {
			return err
		}
		var told int
		err := wait.PollUntilContextTimeout(ctx, time.Second, floodPatience, false, func(context.Context) (_ bool, err error) {
			told, err = tenant.countReason(ctx, infrav1.ReplyTooLargeReason)
			return told == len(tenant.clusters), err
		})
		if err != nil && !wait.Interrupted(err) {
			return err
		}

		// They own nothing in any cloud, and their endpoints would never let the manager confirm that.
		if err := errors.Join(
			b.k8s.DeleteAllOf(ctx, &clusterv1.Cluster{}, client.InNamespace(tenant.namespace)),
			b.k8s.DeleteAllOf(ctx, &infrav1.OpenStackCluster{}, client.InNamespace(tenant.namespace)),
			each(ctx, func(ctx context.Context, c *cluster) error {
				release := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))
				return client.IgnoreNotFound(b.k8s.Patch(ctx, &infrav1.OpenStackCluster{ObjectMeta: tenant.meta(c.name)}, release))
			}),
			b.calm(ctx),
		); err != nil {
			return err
		}

		name, peak := fmt.Sprintf("peak, with %d endpoints that send them", len(tenant.clusters)), peakMiB(pid)
		total := figure{group: floods, name: name, value: peak, unit: mebibytes, target: under(shippedLimitMiB), floor: before, note: "the floor is just before"}
		growth := figure{group: floods, name: "growth", value: peak - before, unit: mebibytes, target: under(100), note: fmt.Sprint(told, " clusters report ReplyTooLarge")}
		if peak == 0 {
			total.flaw = "the manager has ended, or /proc has no VmHWM"
		}
		if told < len(tenant.clusters) {
			growth.flaw = "not all have met a limit"
		}
		b.record(total, growth)
		return nil
	})
}

// countReason counts the clusters that have a condition with a reason.
func (f *fleet) countReason(ctx context.Context, reason string) (count int, _ error) {
	all := &infrav1.OpenStackClusterList{}
	err := f.k8s.List(ctx, all, client.InNamespace(f.namespace))
	for _, object := range all.Items {
		if slices.ContainsFunc(object.Status.Conditions, func(c metav1.Condition) bool { return c.Reason == reason }) {
			count++
		}
	}
	return count, err
}
