package clouds

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// section is a stack of YAML mappings, read as one: the first that has a key wins.
// A read that fails returns nothing, and failure reports the first such error. So a
// mistake in a cloud or a setting that is not used does not make the file invalid.
type section struct {
	layers []mapping
	err    *error
}

type mapping map[string]yaml.Node

func (s section) failure() error { return *s.err }

func (s section) fail(node *yaml.Node, format string, args ...any) {
	*s.err = cmp.Or(*s.err, fmt.Errorf("line %d: %s", node.Line, fmt.Sprintf(format, args...)))
}

// open makes a section of mapping nodes. The label names them in an error.
func (s section) open(label string, nodes ...*yaml.Node) section {
	opened := section{err: s.err}
	for _, node := range slices.DeleteFunc(nodes, isNull) {
		var layer mapping
		if node.Kind != yaml.MappingNode {
			s.fail(node, `%s must hold "key: value" lines, indented below it`, label)
		} else if err := node.Decode(&layer); err != nil {
			*s.err = cmp.Or(*s.err, fmt.Errorf("%s: %s has a key that is given twice or is not plain text, or a << that names no mapping",
				cmp.Or(errorLine.FindString(err.Error()), fmt.Sprint("line ", node.Line)), label))
		}
		opened.layers = append(opened.layers, layer)
	}
	return opened
}

// under returns s with the values of top laid over it.
func (s section) under(top section) section {
	return section{layers: slices.Concat(top.layers, s.layers), err: s.err}
}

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
		// YAML takes the start of an unquoted password such as "!abc def" for a tag.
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
func (s section) items(key string) (items []*yaml.Node) {
	found := s.find(key, sameSetting)
	switch {
	case len(found) == 0 || isNull(found[0]):
		return nil
	case found[0].Kind != yaml.SequenceNode:
		return found[:1]
	}
	for _, item := range found[0].Content {
		items = append(items, cmp.Or(item.Alias, item))
	}
	return items
}

func (s section) section(key string) section { return s.open(key, s.find(key, sameSetting)...) }

// sectionNamed is section for a name that the user chose, which must match exactly.
func (s section) sectionNamed(name string) section {
	return s.open(quote(name), s.find(name, func(a, b string) bool { return a == b })...)
}

// names lists, sorted, the keys that hold a mapping.
func (s section) names() []string {
	var names []string
	for _, layer := range s.layers {
		for name, value := range layer {
			if cmp.Or(value.Alias, &value).Kind == yaml.MappingNode {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// find returns the key's value in each layer that has it.
func (s section) find(key string, same func(written, key string) bool) (found []*yaml.Node) {
	for _, layer := range s.layers {
		var values []*yaml.Node
		for written := range layer {
			if same(written, key) {
				values = append(values, cmp.Or(layer[written].Alias, new(layer[written])))
			}
		}
		// The order is fixed, so that one file always gives one message.
		slices.SortFunc(values, func(a, b *yaml.Node) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
		for i, value := range values {
			if i == 0 {
				found = append(found, value)
			} else if value.Kind != yaml.ScalarNode || value.Value != values[0].Value {
				s.fail(value, "%s is given twice, with dashes and with underscores; keep one", key)
			}
		}
	}
	return found
}

// sameSetting lets a dash stand for an underscore, as OpenStack's clients do.
func sameSetting(written, key string) bool {
	return len(written) == len(key) && strings.ReplaceAll(written, "-", "_") == key
}
