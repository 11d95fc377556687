package capo

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	// separator matches a "---" line, or only the marker if a document starts on that line.
	separator = regexp.MustCompile(`(?m)^---([ \t]+#.*\n?|[ \t]*\r?(\n|\z)|[ \t])`)
	// variable is clusterctl's and Flux's, with any default.
	variable = regexp.MustCompile(`\$\{([^{}\n]|\{[^{}\n]*\})*\}`)
	// leftover matches CAPO's field names in a document that cannot be
	// converted, such as a Kustomization or a chart's values.
	leftover = regexp.MustCompile(`(?m)^[^#\n]*?(` + oldListKey + `|managedLoadBalancer|clusterNodesSecurityGroupRules|enablePortSecurity|enableExternalNetwork|` +
		`/spec/(apiServer|managedNetwork|managedRouter|flavor)\b)`)
	leftoverVersion = regexp.MustCompile(`(?m)^[^#\n]*?(` + regexp.QuoteMeta(V1beta2) + `|\bversion: *v1beta2)`)
	errorLine       = regexp.MustCompile(`\bline \d+`)
)

// Manifests is a converted stream of YAML documents.
type Manifests struct {
	Text string
	// Changed counts the documents that differ.
	Changed  int
	Findings Findings
}

// ConvertManifests converts a stream of YAML documents. One that needs no change,
// or has a finding that blocks, comes back byte for byte. The error is for YAML that cannot be read.
func ConvertManifests(text string) (Manifests, error) {
	var (
		result Manifests
		out    strings.Builder
		start  int
		lines  int
	)
	for _, span := range append(separator.FindAllStringIndex(text, -1), []int{len(text), len(text)}) {
		document := text[start:span[0]]
		converted, findings, err := convertDocument(document)
		if err != nil {
			return Manifests{}, placeError(err, lines)
		}
		for _, finding := range findings {
			finding.Line = lines + max(finding.Line, 1)
			result.Findings = append(result.Findings, finding)
		}
		if converted != document {
			result.Changed++
		}
		out.WriteString(converted + text[span[0]:span[1]])
		lines += strings.Count(text[start:span[1]], "\n")
		start = span[1]
	}
	result.Text = out.String()
	return result, nil
}

// placeError changes an error's line numbers to count from the top of the stream.
func placeError(err error, linesBefore int) error {
	message := errorLine.ReplaceAllStringFunc(strings.TrimPrefix(err.Error(), "yaml: "), func(place string) string {
		line, _ := strconv.Atoi(strings.TrimPrefix(place, "line "))
		return fmt.Sprint("line ", linesBefore+line)
	})
	if !errorLine.MatchString(message) {
		message = fmt.Sprintf("the document at line %d: %s", linesBefore+1, message)
	}
	return errors.New(strings.Join(strings.Fields(message), " "))
}

func convertDocument(original string) (string, Findings, error) {
	if !strings.Contains(original, "OpenStack") { // It neither is one of CAPO's objects nor names one.
		return original, leftovers(original), nil
	}
	if !strings.HasSuffix(original, "\n") { // The library misplaces a comment that ends with no line end.
		lineEnd := "\n"
		if strings.Contains(original, "\r\n") {
			lineEnd = "\r\n"
		}
		text, findings, err := convertDocument(original + lineEnd)
		if text == original+lineEnd {
			text = original
		}
		return text, findings, err
	}
	text, variables := newMask(strings.ReplaceAll(original, "\r\n", "\n"), variable)
	document, err := parse(text)
	switch {
	case err != nil && strings.Contains(text, "\n\t"):
		return "", nil, fmt.Errorf("%s; indent with spaces, not tabs", variables.unmask(err.Error()))
	case err != nil && strings.Contains(text, "{{"):
		return "", nil, fmt.Errorf("%s; if this is a chart's template, convert what `helm template` prints", variables.unmask(err.Error()))
	case err != nil:
		return "", nil, errors.New(variables.unmask(err.Error()))
	case document == nil:
		return original, nil, nil
	}

	var c converter
	root := document.Content[0]
	before, written := valueOf(root), layoutOf(text, document)
	c.unmasking(variables, func() {
		c.object(root)
		if c.findings.Has(Blocks) {
			c.findings = c.findings.only(Blocks)
		} else if !reflect.DeepEqual(before, valueOf(root)) {
			if text, err = written.rewrite(document); err != nil {
				c.findings = nil
				c.block(root, nil, "%v; write its strings in quotes, and each mapping on lines of its own", err)
			}
		}
		for i := range c.findings {
			c.findings[i].Object = strings.TrimSpace(textAt(root, "kind") + " " + textAt(root, "metadata", "name"))
		}
	})
	switch {
	case c.findings.Has(Blocks):
		return original, c.findings, nil
	case reflect.DeepEqual(before, valueOf(root)) && !isClusterAPIs(root):
		return original, append(c.findings, leftovers(original)...), nil
	case reflect.DeepEqual(before, valueOf(root)):
		return original, c.findings, nil
	case strings.Contains(original, "\r\n"):
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return variables.unmask(text), c.findings, nil
}

func isClusterAPIs(root *yaml.Node) bool {
	return strings.Contains(textAt(root, "apiVersion"), "cluster.x-k8s.io/") && textAt(root, "kind") != ""
}

func leftovers(document string) Findings {
	match := leftover.FindStringSubmatchIndex(document)
	if match == nil && (strings.Contains(document, ClusterKind) || strings.Contains(document, MachineKind)) {
		match = leftoverVersion.FindStringSubmatchIndex(document)
	}
	if match == nil {
		return nil
	}
	return Findings{{
		Line:    1 + strings.Count(document[:match[2]], "\n"),
		Message: fmt.Sprintf("%q is left as it is, in a document that is not an object to convert; if it patches or renders one, change it by hand", document[match[2]:match[3]]),
	}}
}
