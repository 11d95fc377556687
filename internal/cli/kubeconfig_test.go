package cli

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const (
	gatewayURL = "https://127.0.0.1:8443/clusters/team/prod"

	managementConfig = `
current-context: mgmt
clusters: [{name: mgmt, cluster: {server: "https://127.0.0.1:6443", certificate-authority: pki/ca.crt, extensions: [{name: tool, extension: {a: b}}]}}]
contexts: [{name: mgmt, context: {cluster: mgmt, user: mgmt, namespace: team}}]
users: [{name: mgmt, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: ./login, interactiveMode: Never}}}]
`
)

func fileWith(t *testing.T, text string) string {
	file := filepath.Join(t.TempDir(), "config")
	NewWithT(t).Expect(os.WriteFile(file, []byte(text), 0o600)).To(Succeed())
	return file
}

func configIn(t *testing.T, file string) *clientcmdapi.Config {
	config, err := readKubeconfig(file)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return config
}

func mergeProd(t *testing.T, token string, flags credentialsFlags, files ...string) (merged, error) {
	flags.context = "prod"
	return mergeContext(t.Context(), files, credentials{Host: gatewayURL, CA: "ca of " + token, Token: token}, flags)
}

func TestMergeAddsThreeEntriesAndChangesNothingElse(t *testing.T) {
	g, file := NewWithT(t), fileWith(t, managementConfig)
	before := configIn(t, file)
	g.Expect(mergeProd(t, "one", credentialsFlags{}, file)).To(Equal(merged{file: file}))

	after := configIn(t, file)
	g.Expect(after.Clusters["prod"]).To(And(HaveField("Server", gatewayURL), HaveField("CertificateAuthorityData", BeEquivalentTo("ca of one"))))
	g.Expect(after.Contexts["prod"]).To(And(HaveField("Cluster", "prod"), HaveField("AuthInfo", "prod")))
	g.Expect(after.AuthInfos["prod"].Token).To(Equal("one"))
	delete(after.Clusters, "prod")
	delete(after.Contexts, "prod")
	delete(after.AuthInfos, "prod")
	g.Expect(after).To(Equal(before))
	g.Expect(os.ReadDir(filepath.Dir(file))).To(HaveLen(1))
}

func TestRerunRefreshesWhereTheContextIsAndKeepsTheUsersSettings(t *testing.T) {
	g, first, own := NewWithT(t), fileWith(t, managementConfig), filepath.Join(t.TempDir(), "new", "config")
	g.Expect(mergeProd(t, "one", credentialsFlags{}, own)).To(Equal(merged{file: own, current: true}))
	g.Expect(os.Stat(own)).To(HaveField("Mode()", fs.FileMode(0o600)))
	config := configIn(t, own)
	g.Expect(config.CurrentContext).To(Equal("prod"))
	config.Contexts["prod"].Namespace, config.Clusters["prod"].ProxyURL = "shop", "http://127.0.0.1:3128"
	g.Expect(clientcmd.WriteToFile(*config, own)).To(Succeed())

	files := []string{"", filepath.Join(t.TempDir(), "absent"), first, own}
	g.Expect(mergeProd(t, "two", credentialsFlags{}, files...)).To(Equal(merged{file: own}))
	g.Expect(os.ReadFile(first)).To(BeEquivalentTo(managementConfig))
	config.AuthInfos["prod"].Token, config.Clusters["prod"].CertificateAuthorityData = "two", []byte("ca of two")
	g.Expect(configIn(t, own)).To(Equal(config))

	g.Expect(mergeProd(t, "three", credentialsFlags{use: true}, files...)).To(Equal(merged{file: own, current: true}))
	g.Expect((&clientcmd.ClientConfigLoadingRules{Precedence: files}).Load()).To(HaveField("CurrentContext", "prod"))
}

func TestALaterFilesCurrentContextIsNotHidden(t *testing.T) {
	g, first := NewWithT(t), fileWith(t, "")
	g.Expect(mergeProd(t, "one", credentialsFlags{}, first, fileWith(t, managementConfig))).To(Equal(merged{file: first}))
	g.Expect(configIn(t, first).CurrentContext).To(BeEmpty())
}

func TestNamesakesAreReplacedOnlyOnRequest(t *testing.T) {
	const ours = `clusters: [{name: prod, cluster: {server: "` + gatewayURL + `"}}]` + "\n"
	for text, want := range map[string]string{
		`clusters: [{name: prod, cluster: {server: "https://127.0.0.2:6443", insecure-skip-tls-verify: true}}]`: "a cluster prod at https://127.0.0.2:6443",
		`contexts: [{name: prod, context: {cluster: mgmt, user: prod}}]`:                                        "a context prod",
		`users: [{name: prod, user: {token: theirs}}]`:                                                          "a user prod",
		ours + `users: [{name: prod, user: {client-key: admin.key}}]`:                                           "a user prod",
	} {
		g, first, theirs, fresh := NewWithT(t), fileWith(t, ""), fileWith(t, text), fileWith(t, "")
		g.Expect(mergeProd(t, "one", credentialsFlags{}, first, theirs)).Error().To(MatchError(And(ContainSubstring(want), ContainSubstring("--context-name"))))
		g.Expect(os.ReadFile(first)).To(BeEmpty())
		g.Expect(os.ReadFile(theirs)).To(BeEquivalentTo(text))

		g.Expect(mergeProd(t, "one", credentialsFlags{overwrite: true}, first, theirs)).To(Equal(merged{file: theirs, current: true}))
		g.Expect(mergeProd(t, "one", credentialsFlags{}, fresh)).Error().NotTo(HaveOccurred())
		g.Expect(configIn(t, theirs)).To(Equal(configIn(t, fresh)))
	}
}

func TestLinksAndModesAreKept(t *testing.T) {
	g, shared, missing := NewWithT(t), fileWith(t, managementConfig), filepath.Join(t.TempDir(), "missing")
	g.Expect(os.Chmod(shared, 0o640)).To(Succeed())
	for target, mode := range map[string]fs.FileMode{shared: 0o640, missing: 0o600} {
		link := filepath.Join(t.TempDir(), "link")
		g.Expect(os.Symlink(target, link)).To(Succeed())
		result, err := mergeProd(t, "one", credentialsFlags{}, link)
		g.Expect(result.shared, err).To(Equal(target == shared))
		g.Expect(os.Readlink(link)).To(Equal(target))
		g.Expect(os.Stat(target)).To(HaveField("Mode()", mode))
		g.Expect(configIn(t, target).Contexts).To(HaveKey("prod"))
	}
}

func TestWhatIsNoKubeconfigIsLeftAlone(t *testing.T) {
	g := NewWithT(t)
	for _, text := range []string{"users: [{name: a, user: {token: s3cret}}", "clouds: {a: {auth: {password: s3cret}}}", "apiVersion: v1\nkind: Secret\n", "s3cret"} {
		file := fileWith(t, text)
		g.Expect(mergeProd(t, "one", credentialsFlags{}, file)).Error().To(MatchError(And(ContainSubstring("not a kubeconfig"), Not(ContainSubstring("s3cret")))), text)
		g.Expect(os.ReadFile(file)).To(BeEquivalentTo(text))
	}
	g.Expect(mergeProd(t, "one", credentialsFlags{}, t.TempDir())).Error().To(MatchError(ContainSubstring("not a regular file")))
}

func TestRunsAtOnceLoseNoContextAndRespectKubectlsLock(t *testing.T) {
	g, file := NewWithT(t), fileWith(t, managementConfig)
	var runs sync.WaitGroup
	errs := make([]error, 8)
	for i := range errs {
		runs.Go(func() {
			_, errs[i] = mergeContext(t.Context(), []string{file}, credentials{Host: gatewayURL}, credentialsFlags{context: fmt.Sprint(i)})
		})
	}
	runs.Wait()
	g.Expect(errs).To(HaveEach(Succeed()))
	g.Expect(configIn(t, file).Contexts).To(HaveLen(1 + len(errs)))

	g.Expect(touch(file+".lock", 0)).To(Succeed())
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	g.Expect(editKubeconfig(ctx, file, nil)).To(MatchError(ContainSubstring("config.lock exists; remove it")))
	g.Expect(file + ".lock").To(BeAnExistingFile())
}
