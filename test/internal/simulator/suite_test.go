package simulator_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

var ctx = context.Background()

func TestSimulator(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	RunSpecs(t, "Simulator")
}

func start(options simulator.Options) *simulator.Cloud {
	GinkgoHelper()
	cloud := must(simulator.Start(options))
	DeferCleanup(cloud.Close)
	return cloud
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
