package capo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	boolTag   = "!!bool"
	intTag    = "!!int"
	floatTag  = "!!float"
	nullTag   = "!!null"
	stringTag = "!!str"
	mergeTag  = "!!merge"
)

// pairs yields a mapping's keys and values, and nothing for any other node.
func pairs(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; node != nil && node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
			if !yield(node.Content[i], node.Content[i+1]) {
				return
			}
		}
	}
}

// items returns a sequence's items, and nothing for any other node.
func items(node *yaml.Node) []*yaml.Node {
	if node == nil || node.Kind != yaml.SequenceNode {
		return nil
	}
	return node.Content
}

// walk visits a node and all below it.
func walk(node *yaml.Node, visit func(*yaml.Node)) {
	visit(node)
	for _, child := range node.Content {
		walk(child, visit)
	}
}

// find follows keys, and returns nil if one is missing.
func find(node *yaml.Node, keys ...string) *yaml.Node {
	if len(keys) == 0 {
		return node
	}
	for key, value := range pairs(node) {
		if key.Value == keys[0] {
			return find(value, keys[1:]...)
		}
	}
	return nil
}

// textAt returns the scalar that keys lead to, or nothing.
func textAt(node *yaml.Node, keys ...string) string {
	if node = find(node, keys...); isNull(node) {
		return ""
	}
	return node.Value
}

func remove(mapping *yaml.Node, name string) {
	for key := range pairs(mapping) {
		if key.Value == name {
			i := slices.Index(mapping.Content, key)
			mapping.Content = slices.Delete(mapping.Content, i, i+2)
			return
		}
	}
}

func isNull(node *yaml.Node) bool { return node == nil || node.ShortTag() == nullTag }

// boolean reads a boolean as Kubernetes does, by YAML 1.1.
func boolean(node *yaml.Node) (value, ok bool) {
	if node.Kind != yaml.ScalarNode || node.Style != 0 {
		return false, false
	}
	switch node.Value {
	case "true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON":
		return true, true
	case "false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF":
		return false, true
	}
	return false, false
}

func commentsOf(nodes ...*yaml.Node) string {
	var all string
	for _, node := range nodes {
		all = joinComments(all, node.HeadComment, node.LineComment, node.FootComment)
	}
	return all
}

func joinComments(comments ...string) string {
	return strings.Join(slices.DeleteFunc(comments, func(comment string) bool { return comment == "" }), "\n")
}

func scalar(tag, value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Value: value}
}

func mappingOf(key string, value *yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{scalar(stringTag, key), value}}
}

// nodeOf takes a value of an unstructured object.
func nodeOf(value any) *yaml.Node {
	switch value := value.(type) {
	case nil:
		return scalar(nullTag, "null")
	case map[string]any:
		node := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			node.Content = append(node.Content, scalar(stringTag, key), nodeOf(value[key]))
		}
		return node
	case []any:
		node := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range value {
			node.Content = append(node.Content, nodeOf(item))
		}
		return node
	case bool:
		return scalar(boolTag, strconv.FormatBool(value))
	case int, int32, int64:
		return scalar(intTag, fmt.Sprint(value))
	case float64:
		return scalar(floatTag, fmt.Sprint(value))
	}
	node := scalar(stringTag, fmt.Sprint(value))
	if _, ambiguous := boolean(node); ambiguous {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

// valueOf is the inverse of nodeOf.
func valueOf(node *yaml.Node) any {
	switch {
	case isNull(node):
		return nil
	case node.Kind == yaml.MappingNode:
		fields := map[string]any{}
		for key, value := range pairs(node) {
			fields[key.Value] = valueOf(value)
		}
		return fields
	case node.Kind == yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			list[i] = valueOf(item)
		}
		return list
	}
	if value, ok := boolean(node); ok {
		return value
	}
	if value, err := strconv.ParseInt(node.Value, 0, 64); err == nil && node.ShortTag() == intTag {
		return value
	}
	if value, err := strconv.ParseFloat(node.Value, 64); err == nil && node.ShortTag() == floatTag {
		return value
	}
	return node.Value
}

// parse reads one document, with its aliases and merge keys written out, so that
// each node stands in one place. It returns nil for an empty one.
func parse(text string) (*yaml.Node, error) {
	var document yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(new(yaml.Node)); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("line %d: more follows the document that starts here; put --- between documents", document.Line)
	}
	// Decoding refuses a key given twice, and aliases that loop or multiply without end.
	if err := document.Decode(new(any)); err != nil {
		return nil, err
	}
	return expand(&document), nil
}

func expand(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		target := expand(node.Alias)
		walk(target, func(n *yaml.Node) { n.HeadComment, n.LineComment, n.FootComment = "", "", "" })
		target.HeadComment, target.LineComment, target.FootComment = node.HeadComment, node.LineComment, node.FootComment
		return target
	}
	expanded := *node
	expanded.Anchor, expanded.Content = "", nil
	for _, child := range node.Content {
		expanded.Content = append(expanded.Content, expand(child))
	}
	for key, value := range pairs(&expanded) {
		if key.ShortTag() == mergeTag {
			merge(&expanded, key, value)
			break
		}
	}
	return &expanded
}

// merge replaces a merge key with the fields that it brings.
func merge(mapping, mergeKey, sources *yaml.Node) {
	at := slices.Index(mapping.Content, mergeKey)
	mapping.Content = slices.Delete(mapping.Content, at, at+2)
	for _, source := range append([]*yaml.Node{sources}, items(sources)...) {
		for key, value := range pairs(source) {
			if find(mapping, key.Value) == nil {
				mapping.Content = slices.Insert(mapping.Content, at, key, value)
				at += 2
			}
		}
	}
	if len(mapping.Content) > 0 {
		mapping.Content[0].HeadComment = joinComments(commentsOf(mergeKey, sources), mapping.Content[0].HeadComment)
	}
}

// render writes YAML as kubectl does or, if indented, with lists indented below their keys.
func render(node *yaml.Node, indentLists bool) (string, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	if encoder.SetIndent(2); !indentLists {
		encoder.CompactSeqIndent()
	}
	if err := encoder.Encode(node); err != nil {
		return "", err
	}
	err := encoder.Close()
	return text.String(), err
}
