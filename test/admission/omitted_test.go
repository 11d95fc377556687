package admission_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

const restrictedField = "spec.apiServerLoadBalancer.restricted"

// serverSideApply returns the object as it is then stored.
func serverSideApply(name, text string, opts ...client.ApplyOption) *object {
	GinkgoHelper()
	o := cluster(text)
	o.SetName(name)
	warnings.texts = nil
	Expect(user.Apply(context.Background(), client.ApplyConfigurationFromUnstructured(o), append(opts, client.FieldOwner("gitops"), client.ForceOwnership)...)).To(Succeed())
	return o
}

// putAsCAPO adds a finalizer as a controller does that has CAPO's Go types.
func putAsCAPO(o *object) *object {
	GinkgoHelper()
	for _, path := range [][]string{{"spec", "apiServerLoadBalancer", "restricted"}, {"spec", "apiServerLoadBalancer", "portAllowedCIDRs"}, {"spec", "gateway"}} {
		unstructured.RemoveNestedField(o.Object, path...)
	}
	o.SetFinalizers([]string{"example.test/janitor"})
	warnings.texts = nil
	Expect(user.Update(context.Background(), o)).To(Succeed())
	return o
}

func storedBalancer(o *object) any { return o.Object["spec"].(map[string]any)["apiServerLoadBalancer"] }

var _ = Describe("An update that leaves out a field that CAPO lacks", func() {
	const (
		ports = `enabled: true, additionalPorts: [8132, 9345], `
		ours  = `restricted: true, portAllowedCIDRs: [{port: 8132, allowedCIDRs: [192.0.2.7]}, {port: 9345}]`
	)

	DescribeTable("keeps the restrictions, and says how to clear them", func(update func(*object) *object) {
		o := update(serverSideApply(cluster(``).GetName(), balancer(ports+ours)))
		Expect(storedBalancer(o)).To(Equal(fields(ports + ours)))
		Expect(o.GetGeneration()).To(BeEquivalentTo(1))
		Expect(warnings.texts).To(ConsistOf(about(restrictedField, "kept", "restricted: false"), about(portLists, "kept", "8132", "9345", "portAllowedCIDRs: []")))
	},
		Entry("from a controller with CAPO's types", putAsCAPO),
		Entry("by kubectl replace", func(o *object) *object {
			manifest := cluster(balancer(ports))
			Expect(replace(o, manifest)).To(Succeed())
			return manifest
		}),
		Entry("by a merge patch, as client-side apply sends it", func(o *object) *object {
			Expect(change(o, balancer(`restricted: null, portAllowedCIDRs: null`))).To(Succeed())
			return o
		}),
		Entry("by server-side apply", func(o *object) *object { return serverSideApply(o.GetName(), balancer(ports)) }),
	)

	It("comes to rest under server-side apply, whose dry run then shows no change", func() {
		name := serverSideApply(cluster(``).GetName(), balancer(ports+ours)).GetName()
		applied := serverSideApply(name, balancer(ports))
		Expect(serverSideApply(name, balancer(ports), client.DryRunAll)).To(Equal(applied))
		Expect(storedBalancer(applied)).To(Equal(fields(ports + ours)))
		Expect(storedBalancer(serverSideApply(name, balancer(ports+`restricted: false, portAllowedCIDRs: []`)))).To(Equal(fields(ports + `restricted: false, portAllowedCIDRs: []`)))
		Expect(storedBalancer(serverSideApply(name, balancer(ports)))).To(Equal(fields(ports)))
		Expect(warnings.texts).To(BeEmpty())
	})

	It("is not what a Go client sends for false and an empty list", func(ctx SpecContext) {
		scheme := runtime.NewScheme()
		Expect(infrav1.AddToScheme(scheme)).To(Succeed())
		typed, err := client.New(administrator, client.Options{Scheme: scheme})
		Expect(err).NotTo(HaveOccurred())
		o := &infrav1.OpenStackCluster{}
		Expect(typed.Get(ctx, client.ObjectKeyFromObject(stored(cluster(balancer(ports+ours)))), o)).To(Succeed())
		o.Spec.APIServerLoadBalancer.Restricted, o.Spec.APIServerLoadBalancer.PortAllowedCIDRs = new(false), []infrav1.PortAllowedCIDRs{}
		Expect(typed.Update(ctx, o)).To(Succeed())
		Expect(o.Spec.APIServerLoadBalancer).To(And(HaveField("Restricted", HaveValue(BeFalse())), HaveField("PortAllowedCIDRs", BeEmpty())))
	})

	It("drops the list of a port that it removes", func() {
		o := stored(cluster(balancer(ports + ours)))
		Expect(change(o, balancer(`additionalPorts: [9345], portAllowedCIDRs: null`))).To(Succeed())
		Expect(storedBalancer(o)).To(HaveKeyWithValue("portAllowedCIDRs", ConsistOf(fields(`port: 9345`))))
	})

	It("keeps restricted when the block of a cluster with no load balancer goes", func() {
		o := stored(cluster(balancer(`enabled: false, restricted: true`) + `managedSecurityGroups: {}`))
		Expect(change(o, noBalancer)).To(Succeed())
		Expect(storedBalancer(o)).To(Equal(fields(`enabled: false, restricted: true`)))
	})

	It("is still refused if it drops the load balancer", func() {
		Expect(change(stored(cluster(balancer(ports+ours))), noBalancer)).To(beRefused("spec.apiServerLoadBalancer.enabled"))
	})

	DescribeTable("keeps the gateway if its sender does not know the field", func(text string) {
		o := putAsCAPO(stored(cluster(text + gateway(`192.0.2.7`))))
		Expect(o.Object["spec"]).To(HaveKeyWithValue("gateway", fields(`enabled: true, allowedCIDRs: [192.0.2.7]`)))
		Expect(warnings.texts).To(ContainElement(about("spec.gateway", "kept", "enabled: false")))
	},
		Entry("beside restricted", balancer(`restricted: true`)),
		Entry("alone", ``),
	)

	DescribeTable("removes the gateway", func(update func(*object) *object) {
		o := update(serverSideApply(cluster(``).GetName(), gateway(`192.0.2.7`)))
		Expect(o.Object["spec"]).NotTo(HaveKey("gateway"))
	},
		Entry("if it does nothing else", func(o *object) *object {
			Expect(change(o, `gateway: null`)).To(Succeed())
			return o
		}),
		Entry("if it has another such field", func(o *object) *object {
			Expect(change(o, `gateway: null, `+balancer(`restricted: true`))).To(Succeed())
			return o
		}),
		Entry("if it comes from the manager that set it", func(o *object) *object { return serverSideApply(o.GetName(), allowing(`192.0.2.8`)) }),
		Entry("if kubectl worked it out as a patch", func(o *object) *object {
			Expect(patch(o, `spec: {gateway: null, `+allowing(`192.0.2.8`)+`}`, client.FieldOwner("kubectl-client-side-apply"))).To(Succeed())
			return o
		}),
	)
})
