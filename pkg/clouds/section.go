package clouds

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// section is a stack of YAML mappings, read as one: the first that has a key
// wins. A read that fails returns nothing and is kept for failure to report,
// so only keys that are used can make a file invalid.
type section struct {
	layers []*yaml.Node
	err    *error
}

func (s section) failure() error { return *s.err }

func (s section) fail(node *yaml.Node, format string, args ...any) {
	if *s.err == nil {
		*s.err = fmt.Errorf("line %d: %s", node.Line, fmt.Sprintf(format, args...))
	}
}

func (s section) at(mappings ...*yaml.Node) section { return section{layers: mappings, err: s.err} }

// under lays top over s.
func (s section) under(top section) section { return s.at(slices.Concat(top.layers, s.layers)...) }

// text is the first value that any of the keys has, without surrounding space.
func (s section) text(keys ...string) string {
	for _, key := range keys {
		if value := strings.TrimSpace(s.verbatim(key)); value != "" {
			return value
		}
	}
	return ""
}

// verbatim is the key's value as it was written, whatever type YAML would give it.
func (s section) verbatim(key string) string {
	for _, node := range s.find(key, sameSetting) {
		hasOwnTag := node.Style&yaml.TaggedStyle != 0 && !slices.Contains([]string{"!!str", "!!int", "!!bool", "!!null"}, node.Tag)
		switch {
		case node.Kind != yaml.ScalarNode, hasOwnTag:
			s.fail(node, "%s is not plain text; write one value, in quotes", key)
			return ""
		case !isNull(node):
			return node.Value
		}
	}
	return ""
}

// items is the key's list. A lone value is a list of one.
func (s section) items(key string) []*yaml.Node {
	found := s.find(key, sameSetting)
	switch {
	case len(found) == 0 || isNull(found[0]):
		return nil
	case found[0].Kind != yaml.SequenceNode:
		return found[:1]
	}
	return resolveAll(found[0].Content)
}

func (s section) section(key string) section { return s.mappings(key, s.find(key, sameSetting)) }

// sectionNamed is section for a name that the user chose, which must match exactly.
func (s section) sectionNamed(name string) section {
	return s.mappings(quote(name), s.find(name, func(a, b string) bool { return a == b }))
}

func (s section) mappings(label string, nodes []*yaml.Node) section {
	nodes = slices.DeleteFunc(nodes, isNull)
	for _, node := range nodes {
		if node.Kind != yaml.MappingNode {
			s.fail(node, `%s must hold "key: value" lines, indented below it`, label)
			return s.at()
		}
	}
	return s.at(nodes...)
}

// names lists, sorted, the keys that hold a mapping.
func (s section) names() []string {
	var names []string
	for _, layer := range s.layers {
		for _, mapping := range withMerged(layer) {
			for pair := range slices.Chunk(resolveAll(mapping.Content), 2) {
				if !isMerge(pair[0]) && pair[1].Kind == yaml.MappingNode {
					names = append(names, pair[0].Value)
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// find returns the key's value in each layer that has it.
func (s section) find(key string, same func(written, key string) bool) []*yaml.Node {
	var found []*yaml.Node
	for _, layer := range s.layers {
		for _, mapping := range withMerged(layer) {
			if value := s.findOwn(mapping, key, same); value != nil {
				found = append(found, value)
				break
			}
		}
	}
	return found
}

func (s section) findOwn(mapping *yaml.Node, key string, same func(written, key string) bool) (found *yaml.Node) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if !same(resolve(pair[0]).Value, key) {
			continue
		}
		value := resolve(pair[1])
		if found != nil && (found.Kind != yaml.ScalarNode || value.Kind != yaml.ScalarNode || found.Value != value.Value) {
			s.fail(pair[0], "%s is given twice; keep one", quote(key))
		}
		found = value
	}
	return found
}

// sameSetting lets a dash stand for an underscore, as OpenStack's clients do.
func sameSetting(written, key string) bool {
	return len(written) == len(key) && strings.ReplaceAll(written, "-", "_") == key
}

// withMerged is the mapping and all that it merges in with "<<", strongest first.
func withMerged(mapping *yaml.Node) []*yaml.Node { return appendMerged(nil, mapping) }

func appendMerged(all []*yaml.Node, mapping *yaml.Node) []*yaml.Node {
	all = append(all, mapping)
	for pair := range slices.Chunk(mapping.Content, 2) {
		if !isMerge(pair[0]) {
			continue
		}
		sources := resolveAll(pair[1:])
		if sources[0].Kind == yaml.SequenceNode {
			sources = resolveAll(sources[0].Content)
		}
		for _, source := range sources {
			if source.Kind == yaml.MappingNode {
				all = appendMerged(all, source)
			}
		}
	}
	return all
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func resolveAll(nodes []*yaml.Node) []*yaml.Node {
	resolved := make([]*yaml.Node, len(nodes))
	for i, node := range nodes {
		resolved[i] = resolve(node)
	}
	return resolved
}

func isNull(node *yaml.Node) bool  { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }
func isMerge(node *yaml.Node) bool { return node.Tag == "!!merge" }
