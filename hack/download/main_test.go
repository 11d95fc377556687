package main

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"
)

func TestDownload(t *testing.T) {
	const program = "#!/bin/sh\n"
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(program)))

	for name, test := range map[string]struct {
		files   map[string]string
		wantErr string
	}{
		"a bare sum":         {files: map[string]string{"kubectl": program, "kubectl.sha256": sum + "\n"}},
		"sha256sum's format": {files: map[string]string{"kubectl": program, "kubectl.sha256": sum + "  kubectl\n"}},
		"altered content":    {files: map[string]string{"kubectl": program + "exit\n", "kubectl.sha256": sum}, wantErr: "is published"},
		"an empty sum":       {files: map[string]string{"kubectl": program, "kubectl.sha256": ""}, wantErr: "is published"},
		"no sum":             {files: map[string]string{"kubectl": program}, wantErr: "kubectl.sha256: 404"},
		"no program":         {files: map[string]string{"kubectl.sha256": sum}, wantErr: "kubectl: 404"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			release := fstest.MapFS{}
			for path, content := range test.files {
				release[path] = &fstest.MapFile{Data: []byte(content)}
			}
			server := httptest.NewServer(http.FileServerFS(release))
			defer server.Close()
			file := filepath.Join(t.TempDir(), "kubectl")

			err := download(t.Context(), server.URL+"/kubectl", file)

			if test.wantErr != "" {
				g.Expect(err).To(MatchError(ContainSubstring(test.wantErr)))
				g.Expect(file).NotTo(BeAnExistingFile())
				return
			}
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(os.ReadFile(file)).To(BeEquivalentTo(program))
		})
	}
}
