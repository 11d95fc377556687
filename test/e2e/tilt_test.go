package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
)

var _ = Describe("Tilt", simulated, Label("tilt"), func() {
	const root = "../.."
	BeforeEach(func() {
		if _, err := os.Stat(filepath.Join(root, "bin", "tilt")); err != nil || os.Getenv("PORTCULLIS_TEST_REAL") == "1" {
			Skip("run `make test-tilt`")
		}
	})
	finish := func(cmd *exec.Cmd) string {
		GinkgoHelper()
		cmd.Stderr = GinkgoWriter
		return string(must(cmd.Output()))
	}
	inRoot := func(name string, args ...string) string {
		GinkgoHelper()
		cmd := exec.CommandContext(ctx, name, args...)
		cmd.Dir = root
		return finish(cmd)
	}

	Describe("under Cluster API's Tiltfile", func() {
		It("finds in tilt-provider.json the provider's name, its image and all its source", func() {
			var provider struct {
				Name   string
				Config struct {
					Image, Label string
					Deps         []string `json:"live_reload_deps"`
				}
			}
			Expect(json.Unmarshal(must(os.ReadFile(filepath.Join(root, "tilt-provider.json"))), &provider)).To(Succeed())
			Expect(provider.Config.Label).NotTo(BeEmpty())
			Expect(inRoot("bin/kustomize", "build", "config/default")).To(ContainSubstring("image: " + provider.Config.Image + ":"))
			Expect(mgmt.Kubectl(ctx, "get", "namespaces,deployments", "--all-namespaces", "--output=jsonpath={.items[*].kind}",
				"--selector=cluster.x-k8s.io/provider=infrastructure-"+provider.Name)).To(Equal("Namespace Deployment"))

			const ownFiles = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{slice $.ImportPath (len $.Module.Path)}}/{{.}} {{end}}{{end}}`
			sources := map[string]bool{"go.mod": true, "go.sum": true}
			for _, file := range strings.Fields(inRoot("go", "list", "-deps", "-f", ownFiles, ".")) {
				sources[strings.Split(file, "/")[1]] = true
			}
			Expect(provider.Config.Deps).To(ConsistOf(slices.Collect(maps.Keys(sources))))
		})

		It("can build the manager from main.go alone, without cgo", func() {
			// -trimpath is added so that this shares what it can with a release's build.
			inRoot("env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-tags=fieldsv1string", "-o", filepath.Join(GinkgoT().TempDir(), "manager"), "main.go")
		})
	})

	It("brings a cluster up, restarts the manager when a Go file is saved, and takes it all down", func() {
		// A copy has a .dev/ of its own, and can be edited. Its tools are links.
		dir, home := GinkgoT().TempDir(), GinkgoT().TempDir()
		inRoot("bash", "-euc", `tar -c --anchored --exclude=./{.git,.dev,bin,out} . | tar -x -C "$1"
			mkdir "$1/bin" && ln -s "$PWD"/bin/{.kubernetes-source,kube*,etcd,kustomize,clusterctl,providers} "$1/bin"`, "bash", dir)
		tilt := func(args ...string) *exec.Cmd {
			// This is behind the refusing proxy: Tilt calls its makers even with analytics off.
			cmd := mgmt.Command(ctx, "tilt", args...)
			cmd.Dir, cmd.Env = dir, append(cmd.Env, "TILT_DISABLE_ANALYTICS=1", "TILT_DEV_DIR="+home, "XDG_RUNTIME_DIR="+home, "XDG_DATA_HOME="+home, "XDG_STATE_HOME="+home)
			return cmd
		}
		managerPID := func() string {
			return strings.TrimSpace(string(must(os.ReadFile(filepath.Join(dir, ".dev", "manager.pid")))))
		}

		Expect(finish(tilt("alpha", "tiltfile-result"))).To(ContainSubstring(filepath.Join(dir, "controllers")))

		DeferCleanup(func() { inRoot("make", "-C", dir, "dev-down") })
		up := must(gexec.Start(tilt("up", "--port=0", "--stream"), GinkgoWriter, GinkgoWriter))
		DeferCleanup(func() { up.Terminate().Wait(tenantPatience) })
		says := func(text string) {
			GinkgoHelper()
			Eventually(up).Should(gbytes.Say(text + "|Build Failed"))
			Expect(string(up.Out.Contents())).NotTo(ContainSubstring("Build Failed"))
		}
		says("The new manager is ready")
		first := managerPID()

		Expect(os.WriteFile(filepath.Join(dir, "controllers", "saved.go"),
			[]byte("package controllers\n\nfunc init() { println(\"Hello from the saved file\") }\n"), 0o600)).To(Succeed())
		says("The new manager is ready")
		Eventually(up.Out.Contents, tenantPatience).Should(ContainSubstring("Hello from the saved file"))
		second := managerPID()
		Expect(second).NotTo(Equal(first))

		Eventually(up.Signal(syscall.SIGINT), tenantPatience).Should(gexec.Exit())
		finish(tilt("down"))
		Expect("/proc/" + second).NotTo(BeADirectory())
		Expect(filepath.Join(dir, ".dev", "kubeconfig")).NotTo(BeAnExistingFile())
	})
})
