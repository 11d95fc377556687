package webhooks

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

func clusterUpdate(object string) admission.Request {
	return admission.Request{AdmissionRequest: admissionv1.AdmissionRequest{
		Operation: admissionv1.Update, Kind: metav1.GroupVersionKind{Kind: "OpenStackCluster"},
		Object: runtime.RawExtension{Raw: []byte(object)}, OldObject: runtime.RawExtension{Raw: []byte(`{}`)},
	}}
}

func withEmptyPorts(count int) admission.Request {
	return clusterUpdate(`{"spec": {"bastion": {"spec": {"ports": [` + strings.Repeat(`{},`, count-1) + `{}]}}}}`)
}

func TestNoWebhookSeesAnOversizedOrCancelledRequest(t *testing.T) {
	g, calls := NewWithT(t), 0
	guarded := guard{next: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
		calls++
		return admission.Allowed("").WithWarnings("a\x7f\nb")
	})}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	g.Expect(guarded.Handle(cancelled, withEmptyPorts(1)).Allowed).To(BeFalse())
	g.Expect(guarded.Handle(t.Context(), withEmptyPorts(320)).Result.Message).To(ContainSubstring("spec.bastion.spec.ports"))
	g.Expect(calls).To(BeZero())
	g.Expect(guarded.Handle(t.Context(), withEmptyPorts(32)).Warnings).To(ConsistOf(`a\x7f b`))
}

func TestAMigrationIsToldOfWhatIsOverALimit(t *testing.T) {
	template := &infrav1.OpenStackMachineTemplate{}
	template.Spec.Template.Spec.SSHKeyName = strings.Repeat("k", 256)
	NewWithT(t).Expect(Faults(template)).To(ContainElement(HaveField("Field", "spec.template.spec.sshKeyName")))
}

func BenchmarkOversized(b *testing.B) {
	for _, count := range []int{320, 32000, 1000000} {
		b.Run(fmt.Sprint(count, " ports"), func(b *testing.B) {
			req := withEmptyPorts(count)
			guard{}.Handle(b.Context(), req) // The first request reads the CRDs.
			for b.Loop() {
				guard{}.Handle(b.Context(), req)
			}
		})
	}
}

// The time should grow as the number of items does, up to the limits.
func BenchmarkFaults(b *testing.B) {
	for _, count := range []int{64, 256, 1024} {
		b.Run(fmt.Sprint(count, " bad items in each list"), func(b *testing.B) {
			items := func(item string) string { return "[" + strings.Repeat(item+",", count-1) + item + "]" }
			cluster := &infrav1.OpenStackCluster{}
			NewWithT(b).Expect(json.Unmarshal(fmt.Appendf(nil, `{"apiServerLoadBalancer": {"allowedCIDRs": %[1]s, "portAllowedCIDRs": [{"allowedCIDRs": %[1]s}]},
				"managedSecurityGroups": {"allNodesSecurityGroupRules": %[2]s, "workerNodesSecurityGroupRules": %[2]s}}`,
				items(`"bad"`), items(`{"protocol": "bad"}`)), &cluster.Spec)).To(Succeed())
			Faults(cluster)
			for b.Loop() {
				_ = refusal("OpenStackCluster", cluster, Faults(cluster))
			}
		})
	}
}
