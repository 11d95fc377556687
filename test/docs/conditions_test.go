package docs_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

const index = checkout + "/docs/reference/conditions.md"

// fromClusterAPI are the names that the provider reports, but that Cluster API declares.
var fromClusterAPI = map[string][]string{
	"Condition": {clusterv1.ReadyCondition, clusterv1.PausedCondition},
	"Reason": {
		clusterv1.ReadyReason, clusterv1.PausedReason, clusterv1.NotPausedReason, clusterv1.DeletingReason,
		clusterv1.WaitingForClusterInfrastructureReadyReason, clusterv1.WaitingForBootstrapDataReason,
	},
}

func TestIndexMatchesConstants(t *testing.T) {
	// Each word is both the suffix of the constants and the heading of a table's first column.
	for _, word := range []string{"Condition", "Reason", "Event"} {
		t.Run(word, func(t *testing.T) {
			declared, indexed := constants(t, word).Insert(fromClusterAPI[word]...), firstColumn(t, word)
			for _, name := range sets.List(declared.Difference(indexed)) {
				t.Errorf("%s lacks %s; add a row to a table whose first column is %s", index, name, word)
			}
			for _, name := range sets.List(indexed.Difference(declared)) {
				t.Errorf("%s lists %s, but no Xxx%s constant in api has that value", index, name, word)
			}
		})
	}
}

// constants returns the values of the constants in api whose names have a suffix.
func constants(t *testing.T, suffix string) sets.Set[string] {
	t.Helper()
	paths, err := filepath.Glob(checkout + "/api/*/*.go")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no source in api: %v", err)
	}
	values := sets.New[string]()
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.ValueSpec)
			if !ok {
				continue
			}
			for i, expression := range spec.Values {
				if name := spec.Names[i]; name.IsExported() && strings.HasSuffix(name.Name, suffix) {
					values.Insert(stringValue(t, name.Name, expression))
				}
			}
		}
	}
	return values
}

func stringValue(t *testing.T, name string, expression ast.Expr) string {
	t.Helper()
	literal, ok := expression.(*ast.BasicLit)
	if !ok {
		t.Fatalf("%s must be a string literal, so that this test can read it", name)
	}
	value, err := strconv.Unquote(literal.Value)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return value
}

// firstColumn returns the names in the first column of the index's tables, where that column has a title.
func firstColumn(t *testing.T, title string) sets.Set[string] {
	t.Helper()
	names := sets.New[string]()
	for block := range strings.SplitSeq(readProse(t, index), "\n\n") {
		if !strings.HasPrefix(block, "| "+title+" |") {
			continue
		}
		for row := range strings.Lines(block) {
			cell, _, _ := strings.Cut(strings.TrimPrefix(row, "|"), "|")
			for _, match := range codeSpan.FindAllStringSubmatch(cell, -1) {
				names.Insert(match[1])
			}
		}
	}
	return names
}
