// Package faults takes clusters through their whole life while the cloud's writes and reads
// go wrong and others change it, and checks throughout what must hold whatever happens.
//
// Each life has a simulator, a namespace and a real manager of its own. Lives
// spend their time waiting, so they run side by side, which is why these are
// plain Go tests: Ginkgo runs one spec at a time in a process.
package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/management"
)

const seedVariable = "PORTCULLIS_FAULT_SEED"

var (
	ctx  = context.Background()
	mgmt *management.Bare
	k8s  client.WithWatch
	// seed decides which fault each write meets in a mix, how late a write lands, and each life's episodes.
	seed = rand.Uint64()
)

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	if text := os.Getenv(seedVariable); text != "" {
		if seed, err = strconv.ParseUint(text, 10, 64); err != nil {
			return fmt.Errorf("%s: %w", seedVariable, err)
		}
	}
	fmt.Printf("%s=%d\n", seedVariable, seed)

	log.SetLogger(klog.Background())
	if mgmt, err = management.StartBare(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, mgmt.Stop(err != nil)) }()

	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, clusterv1.AddToScheme, infrav1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return err
	}
	if k8s, err = client.NewWithWatch(mgmt.Config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	if m.Run() != 0 {
		return fmt.Errorf("failed with %s=%d; the managers' logs are under %s", seedVariable, seed, mgmt.Dir)
	}
	return nil
}
