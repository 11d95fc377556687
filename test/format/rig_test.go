// Package format starts the current manager on what earlier releases stored: each
// directory in testdata has a fleet's objects and cloud, as one release left them.
package format

import (
	"encoding/base64"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/test/internal/management"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

const (
	namespace, apiPort     = "fleet", 6443
	objectsFile, cloudFile = "objects.yaml", "cloud.json"
	// unbuilt is a paused machine that has ports and volumes, but no server.
	unbuilt = "open-unbuilt"
)

type object = unstructured.Unstructured

// rig is a management cluster, with the shipped roles and webhooks, and a cloud. To save
// starting a second API server, the first is also the workload cluster behind the listeners.
type rig struct {
	*WithT
	t       *testing.T
	mgmt    *management.Cluster
	k8s     client.Client
	cloud   *simulator.Cloud
	project *simulator.Project
}

func newRig(t *testing.T) *rig {
	log.SetLogger(klog.Background())
	r := &rig{WithT: NewWithT(t), t: t}
	r.SetDefaultEventuallyTimeout(2 * time.Minute)
	r.SetDefaultEventuallyPollingInterval(250 * time.Millisecond)

	var err error
	r.cloud, err = simulator.Start(simulator.Options{TLS: true})
	r.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(r.cloud.Close)
	r.project, err = r.cloud.NewRecordedProject(t.Context())
	r.Expect(err).NotTo(HaveOccurred())

	r.mgmt, err = management.StartAlone(t.Context(), management.Options{
		ManagementCIDRs: []string{"127.0.0.1/32"}, Gateway: true, ManagerArgs: []string{"--drift-interval=3s"},
	})
	r.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() {
		if text, err := os.ReadFile(r.mgmt.Manager.LogPath); err == nil && t.Failed() {
			t.Logf("The manager's log ends:\n%s", text[max(0, len(text)-3000):])
		}
		r.Expect(r.mgmt.Stop()).To(Succeed())
	})
	scheme, kinds := runtime.NewScheme(), runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, clusterv1.AddToScheme, infrav1.AddToScheme, infrav1alpha1.AddToScheme)
	r.Expect(kinds.AddToScheme(scheme)).To(Succeed())
	r.k8s, err = client.New(r.mgmt.Config, client.Options{Scheme: scheme})
	r.Expect(err).NotTo(HaveOccurred())

	issuer, keys, err := management.Issuer(t.Context(), r.mgmt.Config)
	r.Expect(err).NotTo(HaveOccurred())
	r.cloud.TrustIssuer(simulator.Issuer{ID: "mgmt", URL: issuer, Audience: "keystone.example", JWKS: keys})
	r.project.MapSubject("system:serviceaccount:" + namespace + ":provider")
	r.Expect(r.project.SetBackend(apiPort, netip.MustParseAddrPort(strings.TrimPrefix(r.mgmt.Config.Host, "https://")))).To(Succeed())
	return r
}

// local returns, by path, the fields of an object that hold this run's credentials and ports. A recording lacks them.
func (r *rig) local(o *object) map[string]any {
	encode := base64.StdEncoding.EncodeToString
	switch kind := o.GetKind(); {
	case kind == "Secret" && o.GetName() == "cloud":
		return map[string]any{"data": map[string]any{"clouds.yaml": encode(r.project.CloudsYAML()), "cacert": encode(r.cloud.CACert())}}
	case kind == "Secret" && strings.HasSuffix(o.GetName(), "-kubeconfig"):
		kubeconfig, err := os.ReadFile(r.mgmt.Kubeconfig)
		r.Expect(err).NotTo(HaveOccurred())
		return map[string]any{"data": map[string]any{"value": encode(kubeconfig)}}
	case kind == "OpenStackIdentityProvider":
		return map[string]any{"spec.authURL": r.cloud.AuthURL(), "spec.caBundle": encode(r.cloud.CACert())}
	}
	return nil
}

// readObjects reads a list of objects, and fills in their local fields.
func (r *rig) readObjects(path string) []*object {
	text, err := os.ReadFile(path)
	r.Expect(err).NotTo(HaveOccurred())
	var objects []*object
	r.Expect(yaml.Unmarshal(text, &objects)).To(Succeed())
	for _, o := range objects {
		for path, value := range r.local(o) {
			r.Expect(unstructured.SetNestedField(o.Object, value, strings.Split(path, ".")...)).To(Succeed())
		}
	}
	return objects
}

// current reads what the API server now has of an object.
func (r *rig) current(o *object) (*object, error) {
	now := &object{}
	now.SetGroupVersionKind(o.GroupVersionKind())
	return now, r.k8s.Get(r.t.Context(), client.ObjectKeyFromObject(o), now)
}

func nameOf(o *object) string { return o.GetKind() + " " + client.ObjectKeyFromObject(o).String() }

// pauseUnbuilt takes the annotation's value as JSON.
func (r *rig) pauseUnbuilt(value string) {
	machine := &infrav1.OpenStackMachine{}
	machine.Namespace, machine.Name = namespace, unbuilt
	r.Expect(r.k8s.Patch(r.t.Context(), machine, mergePatch(`{"metadata": {"annotations": {"cluster.x-k8s.io/paused": `+value+`}}}`))).To(Succeed())
}

// field is nil if the object lacks it.
func field(o *object, path string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(o.Object, strings.Split(path, ".")...)
	return value
}

// conditionsOf returns an object's conditions by type.
func conditionsOf(o *object) map[string]map[string]any {
	byType := map[string]map[string]any{}
	all, _ := field(o, "status.conditions").([]any)
	for _, item := range all {
		condition := item.(map[string]any)
		byType[condition["type"].(string)] = condition
	}
	return byType
}
