package management_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/test/internal/management"
)

func TestManagement(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(200 * time.Millisecond)
	RunSpecs(t, "Management cluster")
}

var _ = Describe("A management cluster", Ordered, ContinueOnFailure, func() {
	var cluster *management.Cluster

	BeforeAll(func(ctx context.Context) {
		var err error
		cluster, err = management.Start(ctx, management.Options{
			Dir:             GinkgoT().TempDir(),
			ManagementCIDRs: []string{"127.0.0.1/32", "127.0.9.0/24"},
		})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(cluster.Stop)
	})

	leader := func(ctx context.Context) (string, error) {
		return cluster.Kubectl(ctx, "get", "leases", "-n", "portcullis-system", "-o", "jsonpath={.items[*].spec.holderIdentity}")
	}

	It("has Cluster API and this provider, installed by clusterctl", func(ctx context.Context) {
		names, err := cluster.Kubectl(ctx, "get", "providers", "-A", "-o", "jsonpath={.items[*].metadata.name}")
		Expect(err).NotTo(HaveOccurred())
		Expect(strings.Fields(names)).To(ConsistOf(
			"cluster-api", "bootstrap-kubeadm", "control-plane-kubeadm", "infrastructure-openstack-portcullis"))
	})

	It("reaches Cluster API's conversion and admission webhooks", func(ctx context.Context) {
		Expect(cluster.Apply(ctx, `
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: old}
spec:
  paused: true
  infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackCluster, name: old}`,
		)).To(ContainSubstring("created"))
		Expect(cluster.Kubectl(ctx, "get", "cluster", "old", "-o", "jsonpath={.spec.infrastructureRef.apiGroup}")).
			To(Equal("infrastructure.cluster.x-k8s.io"))

		_, err := cluster.Kubectl(ctx, "patch", "cluster", "old", "--type=merge", "-p", `{"spec": {"clusterNetwork": {"pods": {"cidrBlocks": ["x"]}}}}`)
		Expect(err).To(MatchError(ContainSubstring("invalid CIDR address")))
	})

	It("runs the manager with its Deployment's arguments", func() {
		Expect(arguments(cluster.Manager.PID())).To(ContainElements("--leader-elect", "--management-cidrs=127.0.0.1/32,127.0.9.0/24"))
	})

	It("ships components that need no variable to be set", func(ctx context.Context) {
		GinkgoT().Setenv("PORTCULLIS_MANAGEMENT_CIDRS", "") // Restores the caller's value afterwards.
		Expect(os.Unsetenv("PORTCULLIS_MANAGEMENT_CIDRS")).To(Succeed())

		Expect(cluster.Clusterctl(ctx, "generate", "provider", "--infrastructure", "openstack-portcullis")).
			To(ContainSubstring("- --management-cidrs=\n"))
	})

	It("ships a Deployment that the restricted Pod Security level admits", func(ctx context.Context) {
		spec, err := cluster.Kubectl(ctx, "get", "deployments", "-n", "portcullis-system", "-o", "jsonpath={.items[0].spec.template.spec}")
		Expect(err).NotTo(HaveOccurred())
		Expect(cluster.Kubectl(ctx, "label", "namespace", "portcullis-system", "pod-security.kubernetes.io/enforce=restricted")).To(ContainSubstring("labeled"))

		pod := `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "manager", "namespace": "portcullis-system"}, "spec": ` + spec + `}`
		Expect(cluster.Apply(ctx, pod, "--dry-run=server")).To(ContainSubstring("created"))

		By("seeing that the level is in force")
		_, err = cluster.Apply(ctx, strings.Replace(pod, `"runAsNonRoot":true`, `"runAsNonRoot":false`, 1), "--dry-run=server")
		Expect(err).To(MatchError(ContainSubstring(`violates PodSecurity "restricted`)))
	})

	It("listens on 127.0.0.1 alone", func() {
		Expect(processesOf(cluster)).To(HaveLen(7))
		Expect(listeningHosts(processesOf(cluster))).To(HaveEach("0100007F"))
	})

	It("restarts the manager with more arguments, and the new one leads", func(ctx context.Context) {
		Eventually(ctx, leader).WithTimeout(time.Minute).ShouldNot(BeEmpty())
		first, err := leader(ctx)
		Expect(err).NotTo(HaveOccurred())

		Expect(cluster.Manager.Restart(ctx, "--watch-filter=blue")).To(Succeed())

		Expect(arguments(cluster.Manager.PID())).To(ContainElement("--watch-filter=blue"))
		Expect(leader(ctx)).NotTo(Equal(first))
		Eventually(ctx, leader).WithTimeout(time.Minute).ShouldNot(BeEmpty())
	})

	It("brings back a manager that dies, but not one that it was told to kill", func() {
		first := cluster.Manager.PID()
		Expect(syscall.Kill(first, syscall.SIGKILL)).To(Succeed())
		Eventually(cluster.Manager.PID).ShouldNot(BeElementOf(0, first))

		cluster.Manager.Kill()
		Consistently(cluster.Manager.PID, 2*time.Second).Should(BeZero())
	})

	It("leaves no process when it stops", func() {
		Expect(cluster.Stop()).To(Succeed())
		Expect(processesOf(cluster)).To(BeEmpty())
	})
})

var _ = DescribeTable("The check of a manager's log",
	func(line string, outcome OmegaMatcher) {
		manager := &management.Manager{LogPath: filepath.Join(GinkgoT().TempDir(), "log")}
		Expect(os.WriteFile(manager.LogPath, []byte("starting\n"+line+"\n"), 0o600)).To(Succeed())
		Expect(manager.CheckLog()).To(outcome)
	},
	Entry("passes an ordinary error", `E0101 "Reconciler error" err="quota"`, Succeed()),
	Entry("fails on a race", "WARNING: DATA RACE", MatchError(ContainSubstring("DATA RACE"))),
	Entry("fails on a crash", "panic: nil map", MatchError(ContainSubstring("nil map"))),
	Entry("fails on a recovered panic", `E0101 "Observed a panic" panic="nil map"`, MatchError(ContainSubstring("nil map"))),
)

func arguments(pid int) []string {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // A process that has ended has none.
	return strings.Split(string(line), "\x00")
}

// processesOf finds the cluster's processes by the directory that their arguments name.
func processesOf(cluster *management.Cluster) []int {
	entries, err := os.ReadDir("/proc")
	Expect(err).NotTo(HaveOccurred())
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && strings.Contains(strings.Join(arguments(pid), " "), cluster.Dir+"/") {
			pids = append(pids, pid)
		}
	}
	return pids
}

// listeningHosts gives the address of each listening TCP socket of the processes, in the kernel's hexadecimal.
func listeningHosts(pids []int) []string {
	owned := map[string]bool{}
	for _, pid := range pids {
		descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		Expect(err).NotTo(HaveOccurred())
		for _, descriptor := range descriptors {
			target, _ := os.Readlink(descriptor) // It may have closed since.
			owned[target] = true
		}
	}

	const address, state, inode, listening = 1, 3, 9, "0A"
	var hosts []string
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		sockets, _ := os.ReadFile(table) // A kernel without IPv6 lacks the second.
		for line := range strings.Lines(string(sockets)) {
			if fields := strings.Fields(line); fields[state] == listening && owned["socket:["+fields[inode]+"]"] {
				host, _, _ := strings.Cut(fields[address], ":")
				hosts = append(hosts, host)
			}
		}
	}
	return hosts
}
