package admission_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	gomegatypes "github.com/onsi/gomega/types"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// Specs write fields as the inside of a YAML map, and objects are unstructured,
// so that empty strings and misspelt keys reach the server as people send them.
type object = unstructured.Unstructured

const (
	idA = "11111111-2222-4333-8444-aaaaaaaaaaaa"
	idB = "11111111-2222-4333-8444-bbbbbbbbbbbb"

	existingNetwork = `managedSubnets: null, network: {filter: {name: shared}}, `
	noBalancer      = `apiServerLoadBalancer: null, `
	private         = `disableAPIServerFloatingIP: true, `

	list = "spec.apiServerLoadBalancer.allowedCIDRs"

	topologyDryRun = `metadata: {annotations: {topology.cluster.x-k8s.io/dry-run: ""}}, `
)

func inTemplate(text string) string { return `spec: {template: {spec: {` + text + `}}}` }

func balancer(fields string) string {
	return `apiServerLoadBalancer: {` + fields + `}, `
}

func allowing(entries string) string { return balancer(`allowedCIDRs: [` + entries + `]`) }

func rule(fields string) string {
	return `managedSecurityGroups: {allNodesSecurityGroupRules: [{name: mine, direction: ingress, ` + fields + `}]}, `
}

// hosts writes count distinct entries from a pattern with two numbers in it.
func hosts(pattern string, count int) string {
	var entries strings.Builder
	for i := range count {
		fmt.Fprintf(&entries, `"`+pattern+`", `, i/200, i%200)
	}
	return entries.String()
}

func fields(text string) map[string]any {
	GinkgoHelper()
	var parsed map[string]any
	Expect(yaml.Unmarshal([]byte("{"+text+"}"), &parsed)).To(Succeed())
	return parsed
}

// spec is that of a plain cluster, with these top-level fields put in or, if null, taken out.
func spec(text string) map[string]any {
	return overlay(`identityRef: {name: credentials, cloudName: openstack}, managedSubnets: [{cidr: 10.6.0.0/24}], apiServerLoadBalancer: {enabled: true}`, text)
}

func overlay(base, text string) map[string]any {
	spec := fields(base)
	for name, value := range fields(text) {
		if spec[name] = value; value == nil {
			delete(spec, name)
		}
	}
	return spec
}

func newObject(kind string, spec map[string]any) *object {
	o := &object{Object: map[string]any{"spec": spec}}
	o.SetGroupVersionKind(infrav1.GroupVersion.WithKind(kind))
	o.SetNamespace("default")
	o.SetName(strings.ToLower(rand.Text()))
	return o
}

// objectsIn reads a manifest of several documents.
func objectsIn(manifest []byte) []*object {
	GinkgoHelper()
	var objects []*object
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifest)); ; {
		o := &object{}
		err := decoder.Decode(&o.Object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		Expect(err).NotTo(HaveOccurred())
		if len(o.Object) > 0 {
			objects = append(objects, o)
		}
	}
}

func cluster(text string) *object { return newObject("OpenStackCluster", spec(text)) }

func template(text string) *object {
	return newObject("OpenStackClusterTemplate", map[string]any{"template": map[string]any{"spec": spec(text)}})
}

func dryRun(o *object, opts ...client.CreateOption) error {
	warnings.texts = nil
	return user.Create(context.Background(), o, append(opts, client.DryRunAll)...)
}

func stored(o *object) *object {
	GinkgoHelper()
	Expect(user.Create(context.Background(), o)).To(Succeed())
	return o
}

func storedByEarlierRelease(o *object) *object {
	GinkgoHelper()
	kind := o.GroupVersionKind()
	o.SetAPIVersion(kind.Group + "/" + unvalidatedVersion)
	Eventually(earlierRelease.Create, patience).WithArguments(context.Background(), o).Should(Succeed())
	o.SetGroupVersionKind(kind)
	Expect(earlierRelease.Get(context.Background(), client.ObjectKeyFromObject(o), o)).To(Succeed())
	return o
}

func withStatus(o *object, text string) *object {
	GinkgoHelper()
	o.Object["status"] = fields(text)
	Expect(user.Status().Update(context.Background(), o)).To(Succeed())
	return o
}

// patch is `kubectl patch --type=merge`.
func patch(o *object, text string, opts ...client.PatchOption) error {
	GinkgoHelper()
	body, err := yaml.ToJSON([]byte("# YAML, not JSON\n{" + text + "}"))
	Expect(err).NotTo(HaveOccurred())
	warnings.texts = nil
	return user.Patch(context.Background(), o, client.RawPatch(types.MergePatchType, body), opts...)
}

func change(o *object, text string) error { return patch(o, "spec: {"+text+"}") }

// replace is `kubectl replace`.
func replace(o, manifest *object) error {
	manifest.SetName(o.GetName())
	manifest.SetResourceVersion(o.GetResourceVersion())
	warnings.texts = nil
	return user.Update(context.Background(), manifest)
}

// faults lists a refusal's causes, each as "field: message".
func faults(err error) ([]string, error) {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) {
		return nil, fmt.Errorf("expected a refusal, but the error is: %w", err)
	}
	var texts []string
	for _, cause := range refusal.ErrStatus.Details.Causes {
		texts = append(texts, cause.Field+": "+cause.Message)
	}
	return texts, nil
}

// about matches a fault or a warning that names this field and has these words.
func about(field string, words ...string) gomegatypes.GomegaMatcher {
	matchers := []gomegatypes.GomegaMatcher{HavePrefix(field + ": ")}
	for _, word := range words {
		matchers = append(matchers, ContainSubstring(word))
	}
	return And(matchers...)
}

// beRefused matches a refusal that has this one fault and no other.
func beRefused(field string, words ...string) gomegatypes.GomegaMatcher {
	return beRefusedFor(about(field, words...))
}

func beRefusedFor(each ...any) gomegatypes.GomegaMatcher {
	return And(HaveOccurred(), WithTransform(faults, ConsistOf(each...)))
}
