package admission_test

import (
	"reflect"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// smallestValues gives, for every field under a type, a JSON value that has that
// field and nothing else. It reads the Go types, so a new field is covered too.
func smallestValues(t reflect.Type) []any {
	switch t { // These have required fields or values by their own convention.
	case reflect.TypeFor[metav1.Condition]():
		return []any{fields(`type: Ready, status: Unknown, reason: Building, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"`)}
	case reflect.TypeFor[clusterv1.FailureDomain]():
		return []any{fields(`name: nova`)}
	case reflect.TypeFor[clusterv1.MachineAddress]():
		return []any{fields(`type: InternalIP, address: 10.6.0.9`)}
	case reflect.TypeFor[infrav1.AddressPair]():
		return []any{fields(`ipAddress: text`), fields(`ipAddress: text, macAddress: text`)}
	case reflect.TypeFor[infrav1.ValueSpec]():
		return []any{fields(`name: text, key: text, value: text`)}
	case reflect.TypeFor[metav1.Time]():
		return []any{"2026-01-01T00:00:00Z"}
	case reflect.TypeFor[resource.Quantity]():
		return []any{"4Gi"}
	case reflect.TypeFor[infrav1.APIAccessMode]():
		return []any{"Open", "Restricted"}
	case reflect.TypeFor[infrav1.ListenerState]():
		return []any{"Owed", "Sent", "Failed", "Confirmed"}
	}

	var values []any
	switch t.Kind() {
	case reflect.Pointer:
		return smallestValues(t.Elem())
	case reflect.Slice:
		for _, item := range smallestValues(t.Elem()) {
			values = append(values, []any{item})
		}
	case reflect.Map:
		for _, item := range smallestValues(t.Elem()) {
			values = append(values, map[string]any{"key": item})
		}
	case reflect.Struct:
		values = append(values, map[string]any{})
		for field := range t.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			for _, value := range smallestValues(field.Type) {
				if !field.Anonymous {
					value = map[string]any{name: value}
				}
				values = append(values, value)
			}
		}
	case reflect.Bool:
		return []any{true}
	case reflect.String:
		return []any{"text"}
	default:
		return []any{int64(1)}
	}
	return values
}

var _ = Describe("A partial status", func() {
	DescribeTable("is valid and kept, whichever one field it has", func(ctx SpecContext, build func(string) *object, t reflect.Type, sample string) {
		o, statuses := stored(build(``)), smallestValues(t)
		Expect(statuses).To(ContainElement(fields(sample)))
		for _, status := range statuses {
			o.Object["status"] = status
			Expect(user.Status().Update(ctx, o)).To(Succeed(), "%v", status)
			Expect(o.Object["status"]).To(Equal(status))
		}
	},
		Entry("in a cluster", cluster, reflect.TypeFor[infrav1.OpenStackClusterStatus](), `apiServerLoadBalancer: {internalIP: text}`),
		Entry("in a machine", machine, reflect.TypeFor[infrav1.OpenStackMachineStatus](), `resolved: {ports: [{hostID: text}]}`),
		Entry("in a machine template", machineTemplate, reflect.TypeFor[infrav1.OpenStackMachineTemplateStatus](), `capacity: {key: 4Gi}`),
	)

	DescribeTable("does not stand in the way of a change", func(status string) {
		Expect(change(withStatus(stored(cluster(``)), status), allowing(`192.0.2.7`))).To(Succeed())
	},
		Entry(nil, `apiServerLoadBalancer: {}, network: {}, router: {}, bastion: {}, apiAccess: {entries: [{source: Node}]}`),
		Entry(nil, `apiServerLoadBalancer: {loadBalancerNetwork: {subnets: [{}]}}, discoveredRouterIPs: [""]`),
	)
})
