package format

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/portcullis-capi/portcullis/internal/gateway/route"
)

const (
	routeKey     = "route.v1.json"
	gatewayLabel = "portcullis.infrastructure.cluster.x-k8s.io/gateway"
)

// TestRecord has the checkout's manager build testdata/fleet.yaml, and writes down what it stored.
func TestRecord(t *testing.T) {
	version := os.Getenv("PORTCULLIS_RECORD_FORMAT")
	if version == "" {
		t.Skip("`make record-format` runs this")
	}
	dir := filepath.Join("testdata", version)
	NewWithT(t).Expect(filepath.Join(dir, objectsFile)).NotTo(BeAnExistingFile(), "a recording is never replaced")
	r := newRig(t)
	recording := r.project.Record()
	fleet := r.readObjects(filepath.Join("testdata", "fleet.yaml"))
	r.create(fleet)
	r.Eventually(r.project.Requests).Should(ContainElement(SatisfyAll(HaveField("Path", HaveSuffix("/servers")), HaveField("Body", ContainSubstring(unbuilt)))))
	r.pauseUnbuilt(`""`)

	// The objects and the cloud must be of one moment, so both have to stand still.
	var objects, earlier []*object
	var writes int
	r.Eventually(func(g Gomega) {
		earlier, objects = objects, r.stored(fleet)
		earlierWrites := writes
		writes = len(recording())
		g.Expect(unhealthy(objects)).To(BeEmpty())
		g.Expect(writes).To(Equal(earlierWrites))
		g.Expect(objects).To(BeComparableTo(earlier))
	}).WithPolling(5 * time.Second).Should(Succeed())

	for _, o := range objects {
		r.scrub(o)
	}
	text, err := yaml.Marshal(objects)
	r.Expect(err).NotTo(HaveOccurred())
	var lines [][]byte
	for _, write := range recording()[:writes] {
		line, err := json.Marshal(write)
		r.Expect(err).NotTo(HaveOccurred())
		lines = append(lines, line)
	}
	r.Expect(os.MkdirAll(dir, 0o755)).To(Succeed())
	r.Expect(os.WriteFile(filepath.Join(dir, objectsFile), text, 0o644)).To(Succeed())
	r.Expect(os.WriteFile(filepath.Join(dir, cloudFile), slices.Concat([]byte("[\n"), bytes.Join(lines, []byte(",\n")), []byte("\n]\n")), 0o644)).To(Succeed())
}

// create does Cluster API's part too: the owner references, and the word that machines may start.
func (r *rig) create(fleet []*object) {
	uids := map[[2]string]types.UID{}
	for _, o := range fleet {
		owners := o.GetOwnerReferences()
		for i, owner := range owners {
			owners[i].UID = uids[[2]string{owner.Kind, owner.Name}]
		}
		o.SetOwnerReferences(owners)
		r.Expect(r.k8s.Create(r.t.Context(), o, client.FieldValidation("Strict"))).To(Succeed(), nameOf(o))
		uids[[2]string{o.GetKind(), o.GetName()}] = o.GetUID()
	}
	for _, o := range fleet {
		if o.GetKind() == "OpenStackCluster" {
			r.Eventually(func() (*object, error) { return r.current(o) }).Should(Satisfy(func(now *object) bool { return field(now, "status.ready") == true }))
			cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: o.GetName()}}
			r.Expect(r.k8s.Patch(r.t.Context(), cluster, mergePatch(`{"status": {"initialization": {"infrastructureProvisioned": true}}}`))).To(Succeed())
		}
	}
}

// stored returns the fleet as it is now, and then the objects that the manager has made.
func (r *rig) stored(fleet []*object) (objects []*object) {
	for _, o := range fleet {
		now, err := r.current(o)
		r.Expect(err).NotTo(HaveOccurred())
		objects = append(objects, now)
	}
	for _, o := range fleet {
		if o.GetKind() == "OpenStackAllowList" { // The client would take a list of carriers for this kind.
			carrier := o.DeepCopy()
			carrier.SetKind("OpenStackAllow")
			carrier, err := r.current(carrier)
			r.Expect(err).NotTo(HaveOccurred())
			objects = append(objects, carrier)
		}
	}
	const rbac = "rbac.authorization.k8s.io/v1"
	for _, made := range []struct {
		apiVersion, kind string
		labels           client.HasLabels
	}{
		{"v1", "Secret", client.HasLabels{route.Label}},
		{"v1", "ServiceAccount", client.HasLabels{gatewayLabel}},
		{rbac, "ClusterRole", client.HasLabels{gatewayLabel}},
		{rbac, "ClusterRoleBinding", client.HasLabels{gatewayLabel}},
		{rbac, "RoleBinding", client.HasLabels{gatewayLabel}},
	} {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(schema.FromAPIVersionAndKind(made.apiVersion, made.kind+"List"))
		r.Expect(r.k8s.List(r.t.Context(), list, made.labels)).To(Succeed())
		for i := range list.Items {
			objects = append(objects, &list.Items[i])
		}
	}
	return objects
}

func unhealthy(objects []*object) (faults []string) {
	withConditions := []string{"OpenStackCluster", "OpenStackMachine", "OpenStackAllowList", "OpenStackAccessPolicy", "ClusterAccessGrant"}
	for _, o := range objects {
		conditions := conditionsOf(o)
		if len(conditions) == 0 && slices.Contains(withConditions, o.GetKind()) {
			faults = append(faults, nameOf(o)+" has no conditions")
		}
		for name, c := range conditions {
			if c["status"] != "True" && name != "Paused" && c["reason"] != "Open" && o.GetName() != unbuilt {
				faults = append(faults, fmt.Sprintf("%s of %s: %s", name, nameOf(o), c["message"]))
			}
		}
	}
	return faults
}

// scrub removes the credentials, and what etcd does not hold or no release reads.
func (r *rig) scrub(o *object) {
	o.SetResourceVersion("")
	o.SetManagedFields(nil)
	for path := range r.local(o) {
		unstructured.RemoveNestedField(o.Object, strings.Split(path, ".")...)
	}
	if stored := r.routeIn(o); stored != nil {
		stored["token"] = "removed"
		text, err := json.Marshal(stored)
		r.Expect(err).NotTo(HaveOccurred())
		o.Object["data"] = map[string]any{routeKey: base64.StdEncoding.EncodeToString(text)}
	}
}

// routeIn is nil unless the object is a route's Secret.
func (r *rig) routeIn(o *object) (stored map[string]any) {
	if encoded, found, _ := unstructured.NestedString(o.Object, "data", routeKey); found {
		text, err := base64.StdEncoding.DecodeString(encoded)
		r.Expect(err).NotTo(HaveOccurred())
		r.Expect(json.Unmarshal(text, &stored)).To(Succeed())
	}
	return stored
}
