package capo

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func objectOf(t testing.TB, text string) *unstructured.Unstructured {
	object := new(unstructured.Unstructured)
	NewWithT(t).Expect(yaml.Unmarshal([]byte(text), &object.Object)).To(Succeed())
	return object
}

func expectConversion(t *testing.T, given, want string) {
	g, object := NewWithT(t), objectOf(t, given)
	got, findings := Convert(object)
	g.Expect(findings).To(BeEmpty())
	g.Expect(got).To(BeComparableTo(objectOf(t, want)))
	g.Expect(object).To(Equal(objectOf(t, given)), "the original is left alone")
	g.Expect(Convert(got)).To(Equal(got), "converting again changes nothing")
}

const storedCluster = `
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: OpenStackCluster
metadata:
  labels: {a: "yes", b: "1", c: "null", d: ""}
  annotations:
    cluster.x-k8s.io/conversion-data: "{}"
    kubectl.kubernetes.io/last-applied-configuration: '{"apiVersion":"infrastructure.cluster.x-k8s.io/v1beta2","kind":"OpenStackCluster","spec":{"apiServer":{"port":1}}}'
  managedFields:
  - manager: topology
    operation: Apply
    apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    fieldsV1:
      f:spec:
        f:apiServer: {.: {}, f:enableFloatingIP: {}, f:managedLoadBalancer: {f:allowedCIDRs: {'v:"192.0.2.7"': {}}}}
        f:bastion: {f:spec: {f:flavor: {f:filter: {f:name: {}}}}}
  - {manager: edit, operation: Update, apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, fieldsV1: {f:spec: {f:tags: {}}}}
  - {manager: edit, operation: Update, apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, fieldsV1: {f:spec: {f:apiServer: {f:port: {}}}}}
  - {manager: capo, operation: Update, subresource: status, apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, fieldsV1: {f:status: {}}}
spec:
  apiServer: {port: 1, managedLoadBalancer: {allowedCIDRs: [192.0.2.7]}}
status:
  initialization: {provisioned: true}
  apiServerManagedLoadBalancer: {id: lb}
  failureDomains: [{name: a}]
  bastion: {resolved: {ports: [{enablePortSecurity: false}]}}
`

func TestStoredV1beta2Cluster(t *testing.T) {
	expectConversion(t, storedCluster, `
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: OpenStackCluster
metadata:
  labels: {a: "yes", b: "1", c: "null", d: ""}
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"infrastructure.cluster.x-k8s.io/v1beta1","kind":"OpenStackCluster","spec":{"apiServerPort":1}}
  managedFields:
  - manager: topology
    operation: Apply
    apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
    fieldsV1:
      f:spec:
        f:disableAPIServerFloatingIP: {}
        f:apiServerLoadBalancer: {f:allowedCIDRs: {'v:"192.0.2.7"': {}}}
        f:bastion: {f:spec: {f:flavor: {}}}
  - {manager: edit, operation: Update, apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, fieldsV1: {f:spec: {f:tags: {}, f:apiServerPort: {}}}}
spec: {apiServerPort: 1, apiServerLoadBalancer: {allowedCIDRs: [192.0.2.7]}}
status:
  ready: true
  initialization: {provisioned: true}
  apiServerLoadBalancer: {id: lb}
  failureDomains: [{name: a}]
  bastion: {resolved: {ports: [{disablePortSecurity: true}]}}
`)
}

func TestStoredV1beta1StatusTakesOurShape(t *testing.T) {
	cluster := manifest(V1beta1, ClusterKind, "{}")
	expectConversion(t, cluster+`status:
  ready: true
  failureReason: Old
  failureDomains: {b: {controlPlane: true}, a: {}}
  conditions: [{type: Ready, status: "True", severity: Info}]
`, cluster+`status:
  ready: true
  initialization: {provisioned: true}
  failureDomains: [{name: a}, {name: b, controlPlane: true}]
  conditions: [{type: Ready, status: "True", reason: NoReasonReported, message: ""}]
`)
}

func TestOwnerReferencesOfAnyObjectAreMended(t *testing.T) {
	secret := func(version string) string {
		return `{apiVersion: v1, kind: Secret, metadata: {ownerReferences: [
			{apiVersion: ` + version + `, kind: OpenStackMachine}, {apiVersion: ` + V1beta2 + `, kind: AWSMachine}]}}`
	}
	expectConversion(t, secret(V1beta2), secret(V1beta1))
}

func TestEveryMoveEndsAtAFieldOfOurs(t *testing.T) {
	for kind, moves := range movesOf {
		for _, m := range moves {
			root := specTypes[kind]
			if m.scope[0] == "status" {
				root = statusTypes[kind]
			}
			NewWithT(t).Expect(typeAt(root, m.scope[1:].with(m.to))).NotTo(BeNil(), "%s %s", kind, m.source())
		}
	}
}
