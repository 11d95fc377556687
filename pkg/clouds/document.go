package clouds

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxBytes = 256 << 10
	// maxNodes, maxText and maxDepth bound the document with its aliases expanded.
	maxNodes = 100_000
	maxText  = 4 * maxBytes
	maxDepth = 64
)

var (
	// YAML forbids a tab before a comment or on an empty line; editors leave them there.
	strayTabs = regexp.MustCompile(`(?m)^[ \t]+(#|\r?$)`)
	errorLine = regexp.MustCompile(`^yaml: (line \d+): `)
	shellLine = regexp.MustCompile(`(?m)^\s*(export\s+)?OS_[A-Z_]+=`)

	// YAML takes a no-break space for part of a key, and so would drop the setting silently.
	noBreakIndent = regexp.MustCompile(`(?m)^ *\x{a0}+ *[^\s\x{a0}]`)

	errSeveralDocuments = errors.New(`the file holds several YAML documents; join them under one "clouds:"`)
)

// pasteFaults are causes of a syntax error that are hard to see in an editor.
var pasteFaults = []struct {
	pattern *regexp.Regexp
	mend    string
}{
	{regexp.MustCompile("(?m)^```"), "remove the Markdown fence"},
	{regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`:\x{a0}`), "replace the no-break space after the colon with a plain one"},
}

// readDocument keeps the YAML as nodes, so that a value such as 007 or 1e5
// stays as it was written.
func readDocument(data []byte) (section, error) {
	if len(data) > maxBytes {
		return section{}, fmt.Errorf("the file is larger than %d KiB; keep only the cloud that is used", maxBytes>>10)
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if line := lineOf(noBreakIndent, data); line > 0 {
		return section{}, fmt.Errorf("line %d is indented with no-break spaces; replace them with plain ones", line)
	}
	root, err := decode(data)
	if err != nil {
		root, err = decode(strayTabs.ReplaceAll(data, []byte("$1")))
	}
	switch {
	case errors.Is(err, errSeveralDocuments):
		return section{}, err
	case (root == nil || root.Kind != yaml.MappingNode) && shellLine.Match(data):
		return section{}, errors.New("the file is an openrc script; use the cloud's clouds.yaml instead")
	case err != nil:
		return section{}, syntaxError(data, err)
	case root == nil:
		return section{}, errors.New("the file is empty; put the cloud's clouds.yaml there")
	case root.Kind != yaml.MappingNode:
		return section{}, errors.New(`the file has no top-level "clouds:"; check that it is a clouds.yaml, and not base64-encoded twice`)
	case !(&budget{nodes: maxNodes, text: maxText}).fits(root, 0):
		return section{}, errors.New("the file is too large or too deep once its aliases are expanded; keep only the cloud that is used")
	}
	return section{layers: []*yaml.Node{root}, err: new(error)}, nil
}

// decode returns the only document that is not empty, or nil.
func decode(data []byte) (root *yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, err
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			return nil, errSeveralDocuments
		default:
			root = document.Content[0]
		}
	}
}

// syntaxError keeps only the line number, because the parser's messages can
// quote the input: it takes an unquoted password that starts with * for an alias.
func syntaxError(data []byte, err error) error {
	for _, fault := range pasteFaults {
		if line := lineOf(fault.pattern, data); line > 0 {
			return fmt.Errorf("invalid YAML at line %d; %s", line, fault.mend)
		}
	}
	const mend = "indent with spaces, save as UTF-8, and quote values that hold punctuation"
	if match := errorLine.FindStringSubmatch(err.Error()); match != nil {
		return fmt.Errorf("invalid YAML at or just after %s; %s", match[1], mend)
	}
	if strings.Contains(err.Error(), "unknown anchor") {
		return errors.New("invalid YAML: a value starts with * and names no anchor; put it in quotes")
	}
	return errors.New("invalid YAML; " + mend)
}

// lineOf is the line of the first match, or 0.
func lineOf(pattern *regexp.Regexp, data []byte) int {
	at := pattern.FindIndex(data)
	if at == nil {
		return 0
	}
	return 1 + bytes.Count(data[:at[0]], []byte("\n"))
}

// budget is how many more nodes, and bytes of their text, a document may have.
type budget struct{ nodes, text int }

func (b *budget) fits(node *yaml.Node, depth int) bool {
	node = resolve(node)
	b.nodes, b.text = b.nodes-1, b.text-len(node.Value)
	if b.nodes < 0 || b.text < 0 || depth > maxDepth {
		return false
	}
	for _, child := range node.Content {
		if !b.fits(child, depth+1) {
			return false
		}
	}
	return true
}
