package controllers

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/steps"
)

func TestOnlyClustersBeingBuiltTakeTurnsToWriteStatus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent atomic.Int32
		answer := make(chan struct{})
		slow := interceptor.NewClient(nil, interceptor.Funcs{
			SubResourcePatch: func(context.Context, client.Client, string, client.Object, client.Patch, ...client.SubResourcePatchOption) error {
				sent.Add(1)
				<-answer
				return nil
			},
		})
		r := &clusterReconciler{
			reconciler: reconciler{client: slow, written: &ownWrites{}, schedule: steps.NewSchedule(time.Hour, 0)},
			builders:   make(chan struct{}, builderWrites),
		}
		expectSent := func(when string, want int32) {
			t.Helper()
			synctest.Wait()
			if got := sent.Load(); got != want {
				t.Errorf("%s, %d writes have been sent, not %d", when, got, want)
			}
		}
		saveTen := func(building bool) {
			for range 10 {
				object := &infrav1.OpenStackCluster{}
				s := &scope[infrav1.OpenStackClusterStatus]{reconciler: r.reconciler, self: object, status: &object.Status, stored: object.Status.DeepCopy()}
				object.Status.DiscoveredRouterIPs = []string{"127.0.0.9"}
				go func() {
					if err := r.saveInTurn(t.Context(), s, building); err != nil {
						t.Error(err)
					}
				}()
			}
		}

		saveTen(true)
		expectSent("with ten new clusters", builderWrites)
		saveTen(false)
		expectSent("with ten running ones besides", builderWrites+10)
		close(answer)
		expectSent("once the API server answers", 20)
	})
}
