package main

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestRender(t *testing.T) {
	const server = `{required: [size], properties: {
		size: {type: integer, format: int32, minimum: 1, maximum: 9, description: "size is <n>\nor more."},
		from: {type: string, default: Name, enum: [Name, Machine]},
		tags: {type: array, maxItems: 5, x-kubernetes-list-type: set, items: {type: string, pattern: "a|b"}}}}`

	g := NewWithT(t)
	var kinds []kind
	for _, crd := range [][2]string{{"Cluster", `{properties: {bastions: {type: array, items: ` + server + `}}}`}, {"Machine", server}, {"Twin", server}} {
		parsed, err := parseCRD([]byte(`spec: {group: example.com, names: {kind: ` + crd[0] + `},
			versions: [{name: v1, schema: {openAPIV3Schema: {properties: {spec: ` + crd[1] + `}}}}]}`))
		g.Expect(err).NotTo(HaveOccurred())
		kinds = append(kinds, parsed...)
	}

	page := render(kinds)
	g.Expect(strings.Split(page, "\n")).To(ContainElements(
		"### Machine `spec`",
		"Also for Twin `spec`, Cluster `spec.bastions[]`.",
		"| `bastions` | list of [object](#machine-spec) |  |  |  |  |",
		"| `size` | int32 | yes |  | 1 to 9 | size is &lt;n> or more. |",
		"| `from` | string |  | `Name` | `Name`, `Machine` |  |",
		"| `tags` | list of string |  |  | count ≤ 5; unique; each `a\\|b` |  |",
		"`spec` is the same as [Machine `spec`](#machine-spec).",
	))
	g.Expect(strings.Count(page, "`size`")).To(Equal(1))
}

func TestAFileThatIsNoCRDIsRefused(t *testing.T) {
	NewWithT(t).Expect(parseCRD([]byte("kind: Kustomization"))).Error().To(MatchError(ContainSubstring("not a CRD")))
}
