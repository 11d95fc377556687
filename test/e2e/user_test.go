package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// user works with kubectl on the cluster "demo" in a namespace of their own.
type user struct {
	namespace string
	// identityRef is what the cluster is created with.
	identityRef string
}

// newUser makes the namespace and its credentials.
func newUser() user {
	GinkgoHelper()
	u := newUserWith(fmt.Sprintf("{name: cloud, cloudName: %q}", cloud.name))
	u.apply(secret("cloud", cloud.cloudsYAML, cloud.caCert))
	return u
}

// newUserWith makes an empty namespace.
func newUserWith(identityRef string) user {
	GinkgoHelper()
	u := user{namespace: "e2e-" + strings.ToLower(rand.Text()[:8]), identityRef: identityRef}
	u.kubectl("create", "namespace", u.namespace)
	return u
}

func secret(name string, cloudsYAML, caCert []byte) string {
	GinkgoHelper()
	return string(must(json.Marshal(corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metav1.ObjectMeta{Name: name},
		Data: map[string][]byte{"clouds.yaml": cloudsYAML, "cacert": append([]byte{}, caCert...)},
	})))
}

func (u user) kubectl(args ...string) string {
	GinkgoHelper()
	return must(mgmt.Kubectl(ctx, append([]string{"--namespace", u.namespace}, args...)...))
}

func (u user) apply(manifest string) {
	GinkgoHelper()
	must(mgmt.Apply(ctx, manifest, "--namespace", u.namespace))
}

// createCluster takes the OpenStackCluster's spec, less its credentials, indented by two spaces.
func (u user) createCluster(spec string, args ...any) {
	GinkgoHelper()
	DeferCleanup(u.deleteClusters)
	u.applyCluster(spec, args...)
}

// applyCluster leaves the deletion to the caller.
func (u user) applyCluster(spec string, args ...any) {
	GinkgoHelper()
	u.apply(clusterManifest("demo", u.identityRef, cloud.externalNetworkID) + fmt.Sprintf(spec, args...))
}

// clusterManifest ends inside the OpenStackCluster's spec.
func clusterManifest(name, identityRef, externalNetworkID string) string {
	return fmt.Sprintf(`
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: %[1]s}
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: OpenStackCluster, name: %[1]s}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: OpenStackCluster
metadata: {name: %[1]s}
spec:
  identityRef: %[2]s
  externalNetwork: {id: %[3]s}
`, name, identityRef, externalNetworkID)
}

func (u user) deleteClusters() {
	GinkgoHelper()
	u.kubectl("delete", "clusters", "--all", "--timeout=10m")
}

func (u user) patch(spec string) {
	GinkgoHelper()
	u.kubectl("patch", "openstackcluster", "demo", "--type=merge", "--patch", `{"spec":`+spec+`}`)
}

func (u user) wait(condition string) {
	GinkgoHelper()
	_, err := mgmt.Kubectl(ctx, "--namespace", u.namespace, "wait", "openstackcluster/demo", "--for=condition="+condition, "--timeout=10m")
	Expect(err).NotTo(HaveOccurred(), func() string { return u.kubectl("get", "openstackcluster", "demo", "--output=yaml") })
}

func (u user) cluster() (cluster infrav1.OpenStackCluster) {
	GinkgoHelper()
	Expect(json.Unmarshal([]byte(u.kubectl("get", "openstackcluster", "demo", "--output=json")), &cluster)).To(Succeed())
	return cluster
}

func (u user) reasonOf(condition string) func() string {
	return func() string {
		return u.kubectl("get", "openstackcluster", "demo", fmt.Sprintf(`--output=jsonpath={.status.conditions[?(@.type=="%s")].reason}`, condition))
	}
}

// recheck has the provider check everything against the cloud.
func (u user) recheck() {
	GinkgoHelper()
	for _, paused := range []string{"true", "false"} {
		u.kubectl("patch", "cluster", "demo", "--type=merge", "--patch", `{"spec":{"paused":`+paused+`}}`)
		u.wait("Paused=" + paused)
	}
}
