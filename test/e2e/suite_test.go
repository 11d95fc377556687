// Package e2e does what users do, with kubectl, on a management cluster made by
// clusterctl init. With PORTCULLIS_TEST_REAL=1 the cloud is the one in OS_CLOUD,
// and otherwise the simulator. It judges by the cloud's own API.
package e2e

import (
	"context"
	"os"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/test/internal/management"
)

const managementCIDR = "127.0.0.1/32"

var (
	ctx   = context.Background()
	mgmt  *management.Cluster
	cloud *openStack
)

func TestEndToEnd(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(10 * time.Minute)
	SetDefaultEventuallyPollingInterval(time.Second)
	RunSpecs(t, "End to end")
}

var _ = BeforeSuite(func() {
	isReal := os.Getenv("PORTCULLIS_TEST_REAL") == "1"
	cloud = connect(isReal)
	mgmt = must(management.Start(ctx, management.Options{ManagementCIDRs: []string{managementCIDR}, RemoteClouds: isReal, Gateway: true, Progress: GinkgoWriter}))
	DeferCleanup(mgmt.Stop)
})

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
