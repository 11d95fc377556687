package capo

import (
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	templateAction = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	// templateLogic matches actions that do more than insert one value in one place.
	templateLogic = regexp.MustCompile(`\{\{-|-\}\}|\{\{\s*(/\*|(if|else|end|range|with|define|template|block)\b|\$\w*\s*:?=)|\b(n?indent|toYaml|toPrettyJson)\b`)
	listKeyInText = regexp.MustCompile(`(^|[\s{,"'])` + listKey + `["']?\s*:`)
	oldKeyInText  = regexp.MustCompile(`(^|[\s{,"'])` + oldListKey + `(["']?\s*:)`)
	variableStep  = regexp.MustCompile(`[^.\[\]]+`)
	plainVariable = regexp.MustCompile(`^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$`)
)

// writtenValue returns the operation's value, if its shape can be seen: a literal,
// or a template with no logic, whose actions are then masked.
func (p jsonPatch) writtenValue() (value *yaml.Node, actions *mask) {
	template := textAt(p.node, "valueFrom", "template")
	if template == "" || templateLogic.MatchString(template) {
		return find(p.node, "value"), nil
	}
	masked, actions := newMask(template, templateAction)
	document, err := parse(masked)
	if err != nil || document == nil {
		return nil, nil
	}
	return document.Content[0], actions
}

func (p jsonPatch) templateOf(value *yaml.Node, actions *mask, target path) string {
	text, err := render(value, false)
	if err != nil {
		p.block(p.node, target, "the template cannot be written again: %v", err)
	}
	if value.Kind == yaml.ScalarNode && strings.Count(text, "\n") == 1 {
		text = strings.TrimSuffix(text, "\n")
	}
	return actions.unmask(text)
}

// fixTemplateSpelling corrects allowedCidrs as a key in a template's text, but not as a variable's name.
func (p jsonPatch) fixTemplateSpelling(target path) {
	if template := find(p.node, "valueFrom", "template"); template != nil && oldKeyInText.MatchString(template.Value) {
		template.Value = oldKeyInText.ReplaceAllString(template.Value, "${1}"+listKey+"${2}")
		p.reportActivatedList(template, target)
	}
}

// lookUp writes valueFrom.variable's name, such as a.b[0], as a template's argument.
func lookUp(variable string) string {
	if plainVariable.MatchString(variable) {
		return "." + variable
	}
	text := "(index ."
	for _, step := range variableStep.FindAllString(variable, -1) {
		if !isItem(step) {
			step = strconv.Quote(step)
		}
		text += " " + step
	}
	return text + ")"
}

// variables are the schemas of a ClusterClass's variables, by name.
type variables map[string]*yaml.Node

func variablesOf(spec *yaml.Node) variables {
	known := variables{}
	for _, variable := range items(find(spec, "variables")) {
		known[textAt(variable, "name")] = find(variable, "schema", "openAPIV3Schema")
	}
	return known
}

// schema returns the schema of a variable or of a part of one, or nil if it is not known.
func (v variables) schema(name string) *yaml.Node {
	steps := variableStep.FindAllString(name, -1)
	if len(steps) == 0 {
		return nil
	}
	schema := v[steps[0]]
	for _, step := range steps[1:] {
		schema = schemaOfPart(schema, step)
	}
	return schema
}

// mayBring reports whether a variable that a template names can have a key, at any depth.
func (v variables) mayBring(template, key string) bool {
	for name, schema := range v {
		if schema == nil || !strings.Contains(template, name) {
			continue
		}
		open := false
		walk(schema, func(part *yaml.Node) { open = open || isFreeForm(part) })
		if open || declares(schema, key) {
			return true
		}
	}
	return false
}

func schemaOfPart(schema *yaml.Node, step string) *yaml.Node {
	if isItem(step) {
		return find(schema, "items")
	}
	return find(schema, "properties", step)
}

func isFreeForm(schema *yaml.Node) bool {
	return valueOf(find(schema, "x-kubernetes-preserve-unknown-fields")) == true || find(schema, "additionalProperties") != nil
}

// mayHold reports whether a value of a schema can have a field. Cluster API refuses those that are not declared.
func mayHold(schema *yaml.Node, field path) bool {
	if schema == nil || len(field) == 0 || isFreeForm(schema) {
		return true
	}
	part := schemaOfPart(schema, field[0])
	return part != nil && mayHold(part, field[1:])
}

// declares reports whether a schema names a key, at any depth.
func declares(schema *yaml.Node, key string) (found bool) {
	if schema != nil {
		walk(schema, func(part *yaml.Node) { found = found || find(part, "properties", key) != nil })
	}
	return found
}
