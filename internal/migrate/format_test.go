package migrate

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	metadatafake "k8s.io/client-go/metadata/fake"
)

// TestRecordedBackupsOpen reads what earlier releases wrote, as a rollback does before its first step.
func TestRecordedBackupsOpen(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join("..", "..", "test", "format", "testdata", "*", "backup.json.gz"))
	NewWithT(t).Expect(paths).NotTo(BeEmpty())
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			g := NewWithT(t)
			backupText := unpack(g, path)
			recordText, err := os.ReadFile(filepath.Join(filepath.Dir(path), "migration.json"))
			g.Expect(err).NotTo(HaveOccurred())
			m := migrationAfter(g, backupText, recordText)
			m.BackupPath = filepath.Join(t.TempDir(), "backup.json")
			g.Expect(os.WriteFile(m.BackupPath, backupText, 0o600)).To(Succeed())

			g.Expect(m.loadRecord(t.Context())).To(Succeed())
			g.Expect(m.loadBackup()).To(Succeed())
			expectWhole(g, m.record, recordText)
			expectWhole(g, m.backup, backupText)
			// A rollback undoes only the steps that it finds under these names.
			g.Expect(m.record.Apply.Done).To(ContainElements(
				stepBackup, stepStopCAPO, stepOwners, stepOpenCRDs, stepConvert, stepClasses, stepServers, stepInstall, stepUnpause))
		})
	}
}

func unpack(g Gomega, path string) []byte {
	file, err := os.Open(path)
	g.Expect(err).NotTo(HaveOccurred())
	defer file.Close()
	reader, err := gzip.NewReader(file)
	g.Expect(err).NotTo(HaveOccurred())
	text, err := io.ReadAll(reader)
	g.Expect(err).NotTo(HaveOccurred())
	return text
}

// migrationAfter is a new run, on the management cluster that the backup was taken of.
func migrationAfter(g Gomega, backupText, recordText []byte) *Migration {
	var taken struct{ Cluster types.UID }
	g.Expect(json.Unmarshal(backupText, &taken)).To(Succeed())
	scheme := runtime.NewScheme()
	g.Expect(corev1.AddToScheme(scheme)).To(Succeed())
	metadataScheme := metadatafake.NewTestScheme()
	g.Expect(metav1.AddMetaToScheme(metadataScheme)).To(Succeed())
	return &Migration{
		metadata: metadatafake.NewSimpleMetadataClient(metadataScheme, &metav1.PartialObjectMetadata{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: metav1.ObjectMeta{Name: "kube-system", UID: taken.Cluster},
		}),
		client: dynamicfake.NewSimpleDynamicClient(scheme, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "portcullis-migration"},
			Data:       map[string]string{"migration.v1.json": string(recordText)},
		}),
	}
}

// expectWhole writes what was read, and looks in that for each key of the original.
func expectWhole(g Gomega, read any, original []byte) {
	again, err := json.Marshal(read)
	g.Expect(err).NotTo(HaveOccurred())
	var got, want map[string]any
	g.Expect(json.Unmarshal(again, &got)).To(Succeed())
	g.Expect(json.Unmarshal(original, &want)).To(Succeed())
	for key, value := range want {
		g.Expect(got[key]).To(BeComparableTo(value), key)
	}
}
