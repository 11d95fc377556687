package migration

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	standin "github.com/portcullis-capi/portcullis/test/internal/capo"
)

// TestRecord migrates, and keeps the backup and the record for the tests of the stored format.
func TestRecord(t *testing.T) {
	version := os.Getenv("PORTCULLIS_RECORD_FORMAT")
	if version == "" {
		t.Skip("`make record-format` runs this")
	}
	dir := filepath.Join("..", "format", "testdata", version)
	backupPath := filepath.Join(dir, "backup.json.gz")
	NewWithT(t).Expect(backupPath).NotTo(BeAnExistingFile(), "a recording is never replaced")
	log.SetLogger(klog.Background())
	r := newRig(t, standin.V1Beta2)
	r.newBackup()
	r.Expect(r.apply(nil)).To(Succeed())

	backup, err := os.ReadFile(r.backup)
	r.Expect(err).NotTo(HaveOccurred())
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write(backup)
	r.Expect(errors.Join(err, packer.Close())).To(Succeed())
	record, _, _ := unstructured.NestedString(r.get("v1", "ConfigMap", "kube-system/portcullis-migration").Object, "data", "migration.v1.json")
	r.Expect(record).To(ContainSubstring(r.backup))

	r.Expect(os.MkdirAll(dir, 0o755)).To(Succeed())
	r.Expect(os.WriteFile(backupPath, packed.Bytes(), 0o644)).To(Succeed())
	r.Expect(os.WriteFile(filepath.Join(dir, "migration.json"), []byte(strings.ReplaceAll(record, r.backup, "backup.json")+"\n"), 0o644)).To(Succeed())
}
