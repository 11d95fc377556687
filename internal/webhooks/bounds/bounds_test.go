package bounds

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// place is a part of a spec. holding returns a whole object with a value there.
type place struct {
	kind, path string
	schema     apiextensionsv1.JSONSchemaProps
	node       *node
	holding    func(any) any
}

func (p place) walk(visit func(place)) {
	if p.node.refusal != "" || slices.ContainsFunc(p.schema.XValidations, func(r apiextensionsv1.ValidationRule) bool { return r.Rule == "false" }) {
		return // Any value is refused here.
	}
	visit(p)
	descend := func(step string, schema apiextensionsv1.JSONSchemaProps, n *node, wrap func(any) any) {
		place{p.kind, p.path + step, schema, n, func(value any) any { return p.holding(wrap(value)) }}.walk(visit)
	}
	for name, schema := range p.schema.Properties {
		descend("."+name, schema, p.node.fields[name], func(value any) any { return map[string]any{name: value} })
	}
	if items := p.schema.Items; items != nil {
		descend("[0]", *items.Schema, p.node.each, func(value any) any { return []any{value} })
	}
	if values := p.schema.AdditionalProperties; values != nil {
		descend("[key]", *values.Schema, p.node.each, func(value any) any { return map[string]any{"key": value} })
	}
}

// ofSize returns an object whose value at the place has a size, or nil if that value has none.
func (p place) ofSize(g Gomega, size int) []byte {
	var value any
	switch {
	case p.schema.Type == "string" && p.schema.Enum == nil:
		value = strings.Repeat("é", size)
	case p.schema.Type == "array":
		value = make([]any, size)
	case p.schema.AdditionalProperties != nil:
		values := map[string]string{}
		for i := range size {
			values[strconv.Itoa(i)] = ""
		}
		value = values
	default:
		return nil
	}
	object, err := json.Marshal(p.holding(value))
	g.Expect(err).NotTo(HaveOccurred())
	return object
}

func TestEveryListMapAndStringOfEverySpecHasALimit(t *testing.T) {
	g, limited := NewWithT(t), 0
	crds, err := readCRDs()
	g.Expect(err).NotTo(HaveOccurred())
	byKind, _ := specs()
	for _, crd := range crds {
		g.Expect(crd.Spec.Versions).To(HaveLen(1), "limits are read from the first version")
		kind, spec := crd.Spec.Names.Kind, crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
		place{kind, "spec", spec, byKind[kind], func(value any) any { return map[string]any{"spec": value} }}.walk(func(p place) {
			where, limit := kind+" "+p.path, p.node.limit
			if ptr.Deref(p.schema.XPreserveUnknownFields, false) && !p.node.strict || p.schema.XIntOrString {
				t.Errorf("%s is free-form; give it a type", where)
			}
			full, over := p.ofSize(g, limit), p.ofSize(g, limit+2)
			if full == nil {
				return
			}
			if limited++; limit == 0 {
				t.Errorf("%s has no limit; give it a marker, or a row in beyondSchema", where)
				return
			}
			refused := ConsistOf(HaveField("Field", p.path))
			g.Expect(Check(t.Context(), kind, nil, full)).To(BeEmpty(), where)
			g.Expect(Check(t.Context(), kind, nil, over)).To(refused, where)
			g.Expect(Check(t.Context(), kind, over, p.ofSize(g, limit+1))).To(BeEmpty(), "shortening "+where)
			g.Expect(Check(t.Context(), kind, p.ofSize(g, limit+1), over)).To(refused, "lengthening "+where)
		})
	}
	g.Expect(limited).To(BeNumerically(">", 800))
}

func TestWhatIsOutsideTheSpecOrUnprintable(t *testing.T) {
	annotated := func(key string) string {
		return fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, key, strings.Repeat("x", maxAnnotation+1))
	}
	for object, fields := range map[string][]string{
		annotated(infrav1.AdoptAnnotation):                                       {"metadata.annotations[" + infrav1.AdoptAnnotation + "]"},
		annotated("kubectl.kubernetes.io/last-applied-configuration"):            nil,
		annotated("portcullis.infrastructure.cluster.x-k8s.io/converted-fields"): nil,

		`{"metadata": {"annotations": {"note": "a` + "\x7f" + `"}}}`:                              {"metadata"},
		`{"status": {"resolved": {"ports": [` + strings.Repeat("null,", maxOtherItems) + `{}]}}}`: {"status"},

		`{"spec": {"ports": [{}, {"description": "\u007f"}], "flavor": "\u202e"}}`: {"spec.ports[1].description", "spec.flavor"},
		`{"spec": {"ports": [{"description": "two\n\tlines"}]}}`:                   nil,
		`{"spec": {"ports": {"a": [1]}, "flavor": [[]], "image": "x"}}`:            nil,
	} {
		g := NewWithT(t)
		faults, err := Check(t.Context(), "OpenStackMachine", nil, []byte(object))
		g.Expect(err).NotTo(HaveOccurred())
		var got []string
		for _, fault := range faults {
			got = append(got, fault.Field)
		}
		g.Expect(got).To(Equal(fields))
		g.Expect(Check(t.Context(), "OpenStackMachine", []byte(object), []byte(object))).To(BeEmpty())
	}
}

func TestACancelledCheckStops(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	NewWithT(t).Expect(Check(ctx, "OpenStackMachine", nil, []byte(`{}`))).Error().To(MatchError(context.Canceled))
}
