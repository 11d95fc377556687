package capo

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// layout is how a document was written, so that its converted form differs as little as it can.
type layout struct {
	text        string
	scalars     []writtenScalar
	comments    []string
	indentLists bool
	// blank is a comment that stands for an empty line, which the YAML library would drop.
	blank string
}

type writtenScalar struct {
	node  *yaml.Node
	value string
}

// layoutOf records a document's layout. Call it before the document is converted.
func layoutOf(text string, document *yaml.Node) layout {
	l := layout{text: text, blank: "#" + unusedWord(text)}
	lines, spaced := strings.Split(text, "\n"), map[int]bool{}
	keepBlankBefore := func(node *yaml.Node) {
		above := min(node.Line-2, len(lines)-1)
		for above >= 0 && strings.HasPrefix(strings.TrimSpace(lines[above]), "#") {
			above--
		}
		if above > 0 && strings.TrimSpace(lines[above]) == "" && !spaced[node.Line] {
			spaced[node.Line], node.HeadComment = true, joinComments(l.blank, node.HeadComment)
		}
	}
	walk(document, func(node *yaml.Node) {
		l.comments = append(l.comments, strings.Split(commentsOf(node), "\n")...)
		if node.Kind == yaml.ScalarNode {
			l.scalars = append(l.scalars, writtenScalar{node, node.Value})
		}
		if node.Style&yaml.FlowStyle != 0 {
			return
		}
		for _, item := range items(node) {
			keepBlankBefore(item)
		}
		for key, value := range pairs(node) {
			keepBlankBefore(key)
			l.indentLists = l.indentLists || len(items(value)) > 0 && value.Style == 0 && value.Column > key.Column
		}
	})
	return l
}

// rewrite returns the text of the converted document. It tries each writer in turn, and
// takes the first text that parses back to the same value.
func (l layout) rewrite(document *yaml.Node) (string, error) {
	for _, write := range []func(*yaml.Node) string{l.editWords, l.writeAgain, l.writeQuoted} {
		text := write(document)
		if again, err := parse(text); err == nil && again != nil && reflect.DeepEqual(valueOf(again.Content[0]), valueOf(document.Content[0])) {
			return text, nil
		}
	}
	return "", errors.New("this document cannot be written again without changing its meaning")
}

// editWords changes scalars where they stand, which is all that most documents need.
func (l layout) editWords(*yaml.Node) string {
	lines := strings.Split(l.text, "\n")
	changed := slices.DeleteFunc(slices.Clone(l.scalars), func(s writtenScalar) bool { return s.node.Value == s.value || s.node.Line > len(lines) })
	lastFirst := func(a, b writtenScalar) int { return cmp.Or(b.node.Line-a.node.Line, b.node.Column-a.node.Column) }
	slices.SortFunc(changed, lastFirst)
	// An alias repeats the place of its anchor.
	for _, s := range slices.CompactFunc(changed, func(a, b writtenScalar) bool { return lastFirst(a, b) == 0 }) {
		line := []rune(lines[s.node.Line-1])
		at := min(s.node.Column-1, len(line))
		lines[s.node.Line-1] = string(line[:at]) + strings.Replace(string(line[at:]), s.value, s.node.Value, 1)
	}
	return strings.Join(lines, "\n")
}

func (l layout) writeAgain(document *yaml.Node) string {
	if json.Valid([]byte(l.text)) {
		return writeJSON(document)
	}
	// The library writes an empty value in a flow mapping as '', which is not null.
	walk(document, func(node *yaml.Node) {
		for _, child := range node.Content {
			if node.Style&yaml.FlowStyle != 0 && isNull(child) && child.Value == "" {
				child.Value = "null"
			}
		}
	})
	text, err := render(document, l.indentLists)
	if err != nil {
		return ""
	}
	var out []string
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) != l.blank {
			out = append(out, strings.ReplaceAll(line, l.blank, ""))
		} else if len(out) > 0 && out[len(out)-1] != "\n" {
			out = append(out, "\n")
		}
	}
	// A comment on something that is gone, such as an empty block, goes to the end.
	for _, comment := range l.comments {
		if !strings.Contains(text, comment) {
			out = append(out, comment+"\n")
		}
	}
	return strings.Join(out, "")
}

// writeQuoted is for the block scalars and flow collections that the library does not write back as it read them.
func (l layout) writeQuoted(document *yaml.Node) string {
	walk(document, func(node *yaml.Node) {
		if node.Style &^= yaml.FlowStyle; node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 || strings.Contains(node.Value, "\n") {
			node.Style = yaml.DoubleQuotedStyle
		}
	})
	l.text = ""
	return l.writeAgain(document)
}

func writeJSON(document *yaml.Node) string {
	walk(document, func(node *yaml.Node) {
		if node.HeadComment = ""; node.Kind != yaml.ScalarNode {
			node.Style = yaml.FlowStyle
		} else if node.ShortTag() == stringTag {
			node.Style = yaml.DoubleQuotedStyle
		}
	})
	text, err := render(document, false)
	var indented bytes.Buffer
	if err != nil || json.Indent(&indented, []byte(text), "", "    ") != nil {
		return ""
	}
	return indented.String()
}
