// Package integration runs the real manager, under its shipped RBAC, against a
// real API server, real Cluster API and the simulator. Specs judge by what is
// in the cloud and by who can connect.
//
// The processes of a parallel run share the management cluster. Each has its own
// simulator, and each spec its own namespace and project. A spec that restarts
// the manager is Serial, and `make test` gives those a run of their own beside the rest.
package integration

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/management"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

const managementCIDR = "127.0.0.1/32"

var (
	ctx = context.Background()
	// mgmt is set only in the first process, where Serial specs run.
	mgmt       *management.Cluster
	kubeconfig string
	k8s        client.WithWatch
	cloud      *simulator.Cloud
)

func TestIntegration(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	SetDefaultConsistentlyDuration(2 * time.Second)
	SetDefaultConsistentlyPollingInterval(100 * time.Millisecond)
	RunSpecs(t, "Integration")
}

var _ = SynchronizedBeforeSuite(func() []byte {
	var err error
	mgmt, err = management.Start(ctx, management.Options{
		ManagementCIDRs: []string{managementCIDR}, SkipKubeadm: true, Progress: GinkgoWriter,
		// Specs count requests, and expect none at rest.
		ManagerArgs: []string{"--drift-interval=0", "--late-write-window=2s"},
	})
	Expect(err).NotTo(HaveOccurred())
	return []byte(mgmt.Kubeconfig)
}, func(path []byte) {
	log.SetLogger(GinkgoLogr)
	kubeconfig = string(path)
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	Expect(err).NotTo(HaveOccurred())
	config.QPS = -1

	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, clusterv1.AddToScheme, ipamv1.AddToScheme, infrav1.AddToScheme, infrav1alpha1.AddToScheme)
	Expect(kinds.AddToScheme(scheme)).To(Succeed())
	k8s, err = client.NewWithWatch(config, client.Options{Scheme: scheme})
	Expect(err).NotTo(HaveOccurred())

	cloud, err = simulator.Start(simulator.Options{
		Zones: []string{"az1", "az2", "az3"}, LoadBalancerZones: []string{"lb-zone"}, LoadBalancerFlavors: []string{"small", "large"},
		VolumeTypes: []string{"fast"},
	})
	Expect(err).NotTo(HaveOccurred())
})

var _ = SynchronizedAfterSuite(func() {
	if cloud != nil {
		cloud.Close()
	}
}, func() {
	if mgmt != nil {
		Expect(mgmt.Stop()).To(Succeed())
	}
})
